#include <array>

#include "library/compat/real_library.hpp"
#include "library/compat/vendor.hpp"

namespace gemmlt::compat {

const gemmltBackend_t kBackend = GEMMLT_BACKEND_HIP;

// Were the program's runtime loaded under another name, gemmlt would load a second, which knows none of its
// streams.
std::optional<uint64_t> currentDevice() {
  constexpr std::array kRuntimes{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
  static int (*const kGetDevice)(int* device) = findLoaded(kRuntimes, "hipGetDevice");
  static int (*const kGetLastError)() = findLoaded(kRuntimes, "hipGetLastError");
  if (kGetDevice == nullptr) return std::nullopt;
  int device = 0;
  if (kGetDevice(&device) == 0) return device;
  kGetLastError();  // The call is handed over, so this failure is not the program's.
  return std::nullopt;
}

}  // namespace gemmlt::compat
