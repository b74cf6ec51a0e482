// The part of the HIP runtime that gemmlt calls, as ROCm 5, 6 and 7 agree on it. Building needs no ROCm.
#pragma once

#include <gemmlt/gemmlt.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "library/backend/gpu_runtime.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::hip {

enum class Result : int { success = 0, invalidValue = 1, outOfMemory = 2, noDevice = 100, notReady = 600 };
enum class DeviceId : int {};
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;

enum class DeviceAttribute : int {
  clockKhz = 5,
  integrated = 16,
  l2Bytes = 19,
  memoryBusBits = 59,
  memoryClockKhz = 60,
  multiprocessors = 63
};
enum class PointerAttribute : int { bufferId = 7 };

// The `extra` list of a launch: the kernel's arguments as one block of bytes.
struct ArgumentBlock {
  uintptr_t pointerTag = 1;
  const void* arguments;
  uintptr_t sizeTag = 2;
  const size_t* size;
  uintptr_t endTag = 3;
};

// The device-properties struct changed in ROCm 6, which fills the new one under a new name.
struct PropertiesLayout {
  const char* symbol;
  size_t architectureOffset;
};
inline constexpr PropertiesLayout kOldProperties{"hipGetDeviceProperties", 396};
inline constexpr PropertiesLayout kNewProperties{"hipGetDevicePropertiesR0600", 1160};
inline constexpr size_t kPropertiesBytes = 4096;  // More than either.

struct Runtime {
  SharedLibrary library;
  PropertiesLayout properties = library.has(kNewProperties.symbol) ? kNewProperties : kOldProperties;

  const char* (*getErrorString)(Result) = library["hipGetErrorString"];
  Result (*getLastError)() = library["hipGetLastError"];
  Result (*peekAtLastError)() = library["hipPeekAtLastError"];
  Result (*getVersion)(int*) = library["hipRuntimeGetVersion"];
  Result (*getDeviceCount)(int*) = library["hipGetDeviceCount"];
  Result (*getDevice)(DeviceId*) = library["hipGetDevice"];
  Result (*setDevice)(DeviceId) = library["hipSetDevice"];
  Result (*getDeviceProperties)(char*, DeviceId) = library[properties.symbol];
  Result (*deviceGetName)(char*, int, DeviceId) = library["hipDeviceGetName"];
  Result (*deviceGetAttribute)(int*, DeviceAttribute, DeviceId) = library["hipDeviceGetAttribute"];
  Result (*exchangeCaptureMode)(CaptureMode*) = library["hipThreadExchangeStreamCaptureMode"];
  Result (*streamCreate)(Stream*, StreamFlags) = library["hipStreamCreateWithFlags"];
  Result (*streamWait)(Stream) = library["hipStreamSynchronize"];
  Result (*streamDestroy)(Stream) = library["hipStreamDestroy"];
  Result (*eventCreate)(Event*) = library["hipEventCreate"];
  Result (*eventRecord)(Event, Stream) = library["hipEventRecord"];
  Result (*eventQuery)(Event) = library["hipEventQuery"];
  Result (*eventDestroy)(Event) = library["hipEventDestroy"];
  Result (*memoryAllocate)(std::byte**, size_t) = library["hipMalloc"];
  Result (*memoryFree)(void*) = library["hipFree"];
  Result (*pointerGetAttribute)(uint64_t*, PointerAttribute, std::byte*) = library["hipPointerGetAttribute"];
  Result (*hostRegister)(void*, size_t, RegisterFlags) = library["hipHostRegister"];
  Result (*hostUnregister)(void*) = library["hipHostUnregister"];
  Result (*hostGetDevicePointer)(int32_t**, void*, unsigned flags) = library["hipHostGetDevicePointer"];
  Result (*memsetAsync)(std::byte*, int, size_t, Stream) = library["hipMemsetAsync"];
  Result (*moduleLoad)(Module*, const std::byte*) = library["hipModuleLoadData"];
  Result (*moduleGetFunction)(Function*, Module, const char*) = library["hipModuleGetFunction"];
  Result (*launchKernel)(Function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                         unsigned blockY, unsigned blockZ, unsigned dynamicLds, Stream, void** parameters,
                         ArgumentBlock*) = library["hipModuleLaunchKernel"];

  // `action` completes "HIP could not ...".
  void check(Result result, const char* action, gemmltStatus_t status = GEMMLT_STATUS_EXECUTION_FAILED) const;

  // With the capture mode relaxed, it leaves the captures of other streams alone.
  Result streamSynchronize(Stream stream) const;

  DeviceId currentDevice() const;
  std::string nameOf(DeviceId device) const;
  std::string targetOf(DeviceId device) const;  // "gfx942", or "gfx11" for gfx1100 and its like
  int32_t computeUnitsOf(DeviceId device) const;
  int32_t reportOf(DeviceId device, DeviceAttribute attribute) const;  // 0 if the runtime does not know it.
};

// ROCm 7 keeps a thread's last error across later successes. gemmlt reports a failure by its own status or
// recovers from it, so the program's next hipGetLastError must not see it. An error that the program has yet
// to read stays an error.
class LastErrorGuard {
 public:
  explicit LastErrorGuard(const Runtime& runtime)
      : runtime_(runtime), wasClear_(runtime.peekAtLastError() == Result::success) {}
  LastErrorGuard(const LastErrorGuard&) = delete;
  LastErrorGuard& operator=(const LastErrorGuard&) = delete;
  ~LastErrorGuard() {
    if (wasClear_) runtime_.getLastError();
  }

 private:
  const Runtime& runtime_;
  bool wasClear_;
};

// Null if the runtime is not installed or has no device.
const Runtime* loadRuntime();

}  // namespace gemmlt::hip
