#include <array>
#include <atomic>

#include "library/compat/device.hpp"

namespace gemmlt::compat {
namespace {

constexpr std::array kRuntimes{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
constinit const Interface kHip{"hip", "DeviceReset", "PeekAtLastError", kRuntimes};

std::atomic<uint64_t> resets;

struct Resetter {
  Copy copy;
  Status (*reset)() = copy["DeviceReset"];
};

// Were the program's runtime loaded under another name, gemmlt would load a second, which knows none of its
// streams.
struct Runtime {
  static Symbol find(const char* name) { return findLoaded(kRuntimes, name); }

  int (*getLastError)() = find("hipGetLastError");
  int (*getDevice)(int* device) = find("hipGetDevice");
  int (*isCapturing)(Stream, int* status) = find("hipStreamIsCapturing");
  int (*exchangeCaptureMode)(int* mode) = find("hipThreadExchangeStreamCaptureMode");
  int (*allocate)(std::byte** memory, size_t bytes) = find("hipMalloc");
  int (*free)(std::byte* memory) = find("hipFree");
};

template <auto kFunction, class... Args>
bool succeeds(Args... arguments) {
  static const Runtime kRuntime;
  if (kRuntime.*kFunction == nullptr) return false;
  if ((kRuntime.*kFunction)(arguments...) == 0) return true;
  kRuntime.getLastError();  // The call is handed over, so this failure is not the program's.
  return false;
}

}  // namespace

// A reset frees the memory behind a gemmlt handle, so a device then counts as another.
GEMMLT_INTERCEPT(kHip, hipDeviceReset) {
  constexpr Status kNotInitialized{3};
  const auto* runtime = libraryOf<Resetter>(kHip, GEMMLT_CALLER);
  ++resets;
  return runtime == nullptr ? kNotInitialized : callReal(runtime->reset);
}

const gemmltBackend_t kBackend = GEMMLT_BACKEND_HIP;

std::optional<uint64_t> currentDevice() {
  int device = 0;
  return succeeds<&Runtime::getDevice>(&device) ? std::optional(resets << 32 | device) : std::nullopt;
}

// rocBLAS has a program wait for a stream before destroying it, so a reused address is harmless. One address,
// though, means each thread's own stream.
std::optional<uint64_t> eagerStream(Stream stream) {
  int capturing = 0;
  if (!succeeds<&Runtime::isCapturing>(stream, &capturing) || capturing != 0) return std::nullopt;
  constexpr uintptr_t kPerThread = 2;
  static constinit std::atomic<uint64_t> pastAddresses = uint64_t{1} << 63;
  thread_local const uint64_t kOfThisThread = pastAddresses++;
  const auto address = reinterpret_cast<uintptr_t>(stream);
  return address == kPerThread ? kOfThisThread : address;
}

constinit const MemoryCalls kMemoryCalls{succeeds<&Runtime::exchangeCaptureMode>,
                                         succeeds<&Runtime::allocate>, succeeds<&Runtime::free>};

// No AMD GPU has been measured.
Objection knownLoss(const Translation& /*call*/) { return {}; }

}  // namespace gemmlt::compat
