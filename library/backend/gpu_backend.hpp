// The launches that make up one call, which are the same on HIP and CUDA.
#pragma once

#include "kernels/common/support/launch.hpp"
#include "library/backend/backend.hpp"
#include "library/backend/gpu_launch.hpp"

namespace gemmlt {

// Its calls need the device to be current, which OnItsDevice sees to.
class GpuBackend : public Backend {
 public:
  void preloadKernels() override;
  void launch(const Problem& problem, const Plan& plan, const Operands& operands, Caller caller) override;
  void transform(const MatrixTransform& transform, Stream stream) override;
  Veto checkBatch(const support::Batch& batch, Stream stream, Caller caller) override;
  std::optional<std::string> takeRefusal(Caller caller) override;

 protected:
  GpuBackend(const Catalog& catalog, CounterPool::Memory counters, MappedWords refusals);

  const Catalog& catalog() const { return catalog_; }
  // Its position in the catalog.
  uint32_t supportKernel(ArgumentLayout support) const;

  template <class Arguments>
  void enqueue(uint32_t kernel, uint32_t workgroups, const Arguments& arguments, Stream stream) {
    enqueueKernel(kernel, workgroups, std::as_bytes(std::span(&arguments, 1)), stream);
  }

  // `problem` is as the kernel sees it, after any repacking. A back end adds the layouts that only it has.
  virtual void enqueueGemm(const Problem& problem, const Plan& plan, const GemmArguments& gemm,
                           Stream stream);
  // For GroupJob::fillTable.
  virtual void enqueueSetUp(const Problem& problem, const Plan& plan,
                            const support::GroupArguments& arguments, Stream stream);

 private:
  virtual void load(uint32_t kernel) = 0;
  virtual void enqueueKernel(uint32_t kernel, uint32_t workgroups, std::span<const std::byte> arguments,
                             Stream stream) = 0;

  // By a kernel, since in a graph ROCm 7.0 replays a memset with a stale pattern.
  void enqueueZeros(std::span<std::byte> words, Stream stream, Veto veto = {});
  // For groups on the device that the plan's kernel may be unable to take.
  std::optional<Plan> generalPlanBehind(const Problem& problem, const Plan& plan) const;
  void launchGroups(const Problem& problem, const Plan& plan, const Operands& operands,
                    const Workspace& workspace, Caller caller);
  GemmArguments gemmOf(const Problem& problem, const Plan& plan, const Operands& operands,
                       const Workspace& workspace) const;
  void launchRepacked(const Problem& problem, const Plan& plan, const Operands& operands,
                      const Workspace& workspace);
  void launchSlices(const Problem& problem, const Plan& plan, const Operands& operands,
                    const ScalesOfOperands& scales, const Workspace& workspace, Repacking repacking);
  // The GEMM reads the copies `read`, of which an earlier round has left those that are not `made`.
  void launchRound(const Problem& problem, const Plan& plan, const Operands& operands,
                   const ScalesOfOperands& scales, const Workspace& workspace, Repacking read,
                   Repacking made);

  const Catalog& catalog_;
  CounterPool counters_;
  MappedWords refusals_;  // One for each caller. See GroupArguments::unreported.
  std::vector<const Solution*> generalGrouped_;
  std::array<std::optional<uint32_t>, static_cast<size_t>(ArgumentLayout::count)> supportKernels_;
};

// Completes a runtime's back end, whose makeCurrent() gives a guard. The calling thread may have another
// device.
template <class Base>
class OnItsDevice final : public Base {
 public:
  using Base::Base;

  void preloadKernels() override {
    const auto current = Base::makeCurrent();
    Base::preloadKernels();
  }
  void launch(const Problem& problem, const Plan& plan, const Operands& operands, Caller caller) override {
    const auto current = Base::makeCurrent();
    Base::launch(problem, plan, operands, caller);
  }
  void transform(const MatrixTransform& transform, Stream stream) override {
    const auto current = Base::makeCurrent();
    Base::transform(transform, stream);
  }
  Veto checkBatch(const support::Batch& batch, Stream stream, Caller caller) override {
    const auto current = Base::makeCurrent();
    return Base::checkBatch(batch, stream, caller);
  }
};

}  // namespace gemmlt
