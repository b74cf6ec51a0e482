// The host back end. Everything runs before the call returns.
#include "library/backend/backend.hpp"
#include "library/backend/host/blas_memory.hpp"
#include "library/backend/host/operations.hpp"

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
