#include <array>
#include <atomic>

#include "library/compat/real_library.hpp"
#include "library/compat/vendor.hpp"

namespace gemmlt::compat {

const gemmltBackend_t kBackend = GEMMLT_BACKEND_CUDA;

// Unlike its address, a context's id is never reused.
std::optional<uint64_t> currentDevice() {
  static std::atomic<int (*)(void* context, uint64_t* id)> contextGetId;
  if (contextGetId == nullptr) contextGetId.store(findLoaded(std::array{"libcuda.so.1"}, "cuCtxGetId"));
  uint64_t id = 0;
  if (contextGetId == nullptr || contextGetId.load()(nullptr, &id) != 0) return std::nullopt;
  return id;
}

}  // namespace gemmlt::compat
