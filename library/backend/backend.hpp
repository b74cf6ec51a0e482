// Back ends: the only code that talks to a runtime.
#pragma once

#include <gemmlt/gemmlt.h>

#include <memory>
#include <optional>

#include "kernels/common/matrix_transform.hpp"
#include "library/select/plan.hpp"

namespace gemmlt {

namespace support {
struct Batch;
}

// Tells apart the handles that share a back end.
enum class Caller : uint32_t {};

// Runs plans on one device. Safe on any number of threads, and during graph capture.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const Device& device() const = 0;
  virtual void preloadKernels() = 0;
  // Enqueues the matmul. The workspace holds plan.workspaceBytes. If D is empty there is no plan, and only
  // BGRADA or BGRADB is written.
  virtual void launch(const Problem& problem, const Plan& plan, const Operands& operands, Caller caller) = 0;
  // Enqueues it. C is not empty.
  virtual void transform(const MatrixTransform& transform, Stream stream) = 0;
  // Looks for overlaps behind the arrays of a pointer-array batch, in stream order. The matmul
  // must be given the veto.
  virtual Veto checkBatch(const support::Batch& batch, Stream stream, Caller caller) = 0;
  // Describes an overlap or a refused group that the device has found since the last time, in a launch of the
  // caller's that had no status pointer.
  virtual std::optional<std::string> takeRefusal(Caller /*caller*/) { return std::nullopt; }
};

// The current device of a runtime.
struct FoundDevice {
  std::string name;
  std::string target;
};

// Each back end has these two. find gives nothing if the runtime is not installed or has no device, and fails
// if it is broken. open binds to the device that find saw; its catalog lives as long as the process.
namespace host {
std::optional<FoundDevice> find();
std::shared_ptr<Backend> open(const Catalog& catalog);
}  // namespace host

namespace hip {
std::optional<FoundDevice> find();
std::shared_ptr<Backend> open(const Catalog& catalog);
}  // namespace hip

namespace cuda {
std::optional<FoundDevice> find();
std::shared_ptr<Backend> open(const Catalog& catalog);
}  // namespace cuda

}  // namespace gemmlt
