#include <array>

#include "library/compat/real_library.hpp"
#include "library/compat/vendor.hpp"

namespace gemmlt::compat {

const gemmltBackend_t kBackend = GEMMLT_BACKEND_CUDA;

// Unlike its address, a context's id is never reused.
std::optional<uint64_t> currentDevice() {
  static int (*const kContextGetId)(void* context, uint64_t* id) =
      findLoaded(std::array{"libcuda.so.1"}, "cuCtxGetId");
  uint64_t id = 0;
  if (kContextGetId == nullptr || kContextGetId(nullptr, &id) != 0) return std::nullopt;
  return id;
}

}  // namespace gemmlt::compat
