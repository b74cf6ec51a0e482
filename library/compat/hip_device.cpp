#include <array>
#include <atomic>

#include "library/compat/real_library.hpp"
#include "library/compat/vendor.hpp"

namespace gemmlt::compat {
namespace {

constexpr std::array kRuntimes{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};

std::atomic<uint64_t> resets;

}  // namespace

// A reset frees the memory behind a gemmlt handle, so a device then counts as another.
extern "C" GEMMLT_API int hipDeviceReset() {
  constexpr int kNotInitialized = 3;
  int (*const reset)() = findLoaded(kRuntimes, "hipDeviceReset");
  ++resets;
  return reset == nullptr ? kNotInitialized : reset();
}

const gemmltBackend_t kBackend = GEMMLT_BACKEND_HIP;

// Were the program's runtime loaded under another name, gemmlt would load a second, which knows none of its
// streams.
std::optional<uint64_t> currentDevice() {
  static int (*const kGetDevice)(int* device) = findLoaded(kRuntimes, "hipGetDevice");
  static int (*const kGetLastError)() = findLoaded(kRuntimes, "hipGetLastError");
  if (kGetDevice == nullptr) return std::nullopt;
  int device = 0;
  if (kGetDevice(&device) == 0) return resets << 32 | device;
  kGetLastError();  // The call is handed over, so this failure is not the program's.
  return std::nullopt;
}

}  // namespace gemmlt::compat
