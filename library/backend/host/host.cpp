// The host back end. Everything runs before the call returns.
#include <algorithm>

#include "kernels/common/support/batch_overlap.hpp"
#include "kernels/common/support/launch.hpp"
#include "library/backend/backend.hpp"
#include "library/backend/host/blas_memory.hpp"
#include "library/backend/host/operations.hpp"
#include "library/support/error.hpp"

namespace gemmlt::host {
namespace {

class HostBackend final : public Backend {
 public:
  HostBackend(const SharedLibrary& blas, const DeviceLogic& logic)
      : device_(Device::of("host", logic.computeUnits, logic)),
        blas_{blas["cblas_sgemm"], blas["cblas_dgemm"]} {}

  const Device& device() const override { return device_; }
  void preloadKernels() override {}

  void launch(const Problem& problem, const Plan& /*plan*/, const Operands& operands,
              Caller /*caller*/) override {
    const auto buffer = reserveBlasBuffer(blas_);
    if (problem.operation == Operation::grouped) return multiplyGroups(blas_, problem, operands);
    if (problem.operation == Operation::transform3d) return transformTensors(blas_, problem, operands);
    multiply(blas_, problem, operands);
  }

  void transform(const MatrixTransform& transform, Stream /*stream*/) override { transformMatrix(transform); }

  Veto checkBatch(const support::Batch& batch, Stream /*stream*/, Caller /*caller*/) override {
    const uint32_t count = batch.operands[0].count;
    std::vector<support::Entry> ds(count);
    for (uint32_t index = 0; index < count; ++index) ds[index] = {batch.operands[0].pointers[index], index};
    std::ranges::sort(ds, {}, &support::Entry::address);
    for (uint32_t index = 0; index < count; ++index) {
      if (greater(checkEntry(batch, index, 0, ds, count), checkEntryWithTheRest(batch, index)) ==
          support::Found::overlap)
        fail(kInvalid, "{}", describeOverlap(support::Batch::statusOf(index)));
    }
    return {};
  }

 private:
  Device device_;
  Blas blas_;
};

}  // namespace

std::optional<FoundDevice> find() {
  if (!loadBlas()) return std::nullopt;
  return FoundDevice{"host", "host"};
}

std::shared_ptr<Backend> open(const Catalog& catalog) {
  return std::make_shared<HostBackend>(loadBlas().value(), catalog.logicFor(1));
}

}  // namespace gemmlt::host
