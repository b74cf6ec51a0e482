// The part of the CUDA driver API that gemmlt calls, declared here so that building needs no toolkit.
#pragma once

#include <gemmlt/gemmlt.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/nvidia/ptx/hardware.hpp"
#include "library/backend/gpu_runtime.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::cuda {

enum class Result : int { success = 0, outOfMemory = 2, stubLibrary = 34, noDevice = 100 };
enum class DeviceId : int {};
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using GraphNode = struct OpaqueGraphNode*;

enum class CaptureStatus : int { none = 0, active = 1 };
enum class DeviceAttribute : int {
  clockKhz = 13,
  computeUnits = 16,
  memoryClockKhz = 36,
  memoryBusBits = 37,
  l2Bytes = 38,
  capabilityMajor = 75,
  capabilityMinor = 76,
  unitSharedBytes = 81
};
enum class FunctionAttribute : int { maxDynamicSharedBytes = 8 };

enum class TensorElement : int { bits8 = 0, bits16 = 1, bits32 = 2, roundedToTf32 = 11 };
enum class TensorInterleave : int { none = 0 };
enum class TensorSwizzle : int { bytes32 = 1, bytes64 = 2, bytes128 = 3 };
enum class TensorPromotion : int { bytes128 = 2, bytes256 = 3 };
enum class TensorFill : int { zeros = 0 };

struct LaunchAttribute {
  enum class Id : int { clusterSize = 4, dependentLaunch = 6 };
  Id id;
  using Value = std::array<uint32_t, 16>;
  alignas(8) Value value;
};

struct LaunchConfig {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t sharedBytes;
  Stream stream;
  const LaunchAttribute* attributes;
  uint32_t attributeCount;
};

struct Driver {
  SharedLibrary library;

  Result (*init)(unsigned) = library["cuInit"];
  Result (*getErrorString)(Result, const char**) = library["cuGetErrorString"];
  Result (*deviceGet)(DeviceId*, int) = library["cuDeviceGet"];
  Result (*deviceGetName)(char*, int, DeviceId) = library["cuDeviceGetName"];
  Result (*deviceGetAttribute)(int*, DeviceAttribute, DeviceId) = library["cuDeviceGetAttribute"];
  Result (*primaryContextRetain)(Context*, DeviceId) = library["cuDevicePrimaryCtxRetain"];
  Result (*contextGetCurrent)(Context*) = library["cuCtxGetCurrent"];
  Result (*contextGetDevice)(DeviceId*) = library["cuCtxGetDevice"];
  Result (*contextGetId)(Context, uint64_t*) = library["cuCtxGetId"];
  Result (*contextPush)(Context) = library["cuCtxPushCurrent_v2"];
  Result (*contextPop)(Context*) = library["cuCtxPopCurrent_v2"];
  Result (*exchangeCaptureMode)(CaptureMode*) = library["cuThreadExchangeStreamCaptureMode"];
  Result (*getCaptureInfo)(Stream, CaptureStatus*, uint64_t* id, void** graph, const GraphNode** lastNodes,
                           size_t* count) = library["cuStreamGetCaptureInfo_v2"];
  Result (*nodeGetAttribute)(GraphNode, LaunchAttribute::Id,
                             LaunchAttribute::Value*) = library["cuGraphKernelNodeGetAttribute"];
  Result (*streamCreate)(Stream*, StreamFlags) = library["cuStreamCreate"];
  Result (*streamSynchronize)(Stream) = library["cuStreamSynchronize"];
  Result (*streamDestroy)(Stream) = library["cuStreamDestroy_v2"];
  Result (*memoryAllocate)(std::byte**, size_t) = library["cuMemAlloc_v2"];
  Result (*memoryFree)(void*) = library["cuMemFree_v2"];
  Result (*hostRegister)(void*, size_t, RegisterFlags) = library["cuMemHostRegister_v2"];
  Result (*hostUnregister)(void*) = library["cuMemHostUnregister"];
  Result (*hostGetDevicePointer)(int32_t**, void*, unsigned flags) = library["cuMemHostGetDevicePointer_v2"];
  Result (*memsetAsync)(std::byte*, uint8_t, size_t, Stream) = library["cuMemsetD8Async"];
  Result (*moduleLoad)(Module*, const std::byte*) = library["cuModuleLoadData"];
  Result (*moduleGetFunction)(Function*, Module, const char*) = library["cuModuleGetFunction"];
  Result (*functionSetAttribute)(Function, FunctionAttribute, int) = library["cuFuncSetAttribute"];
  Result (*maxActiveClusters)(int*, Function, const LaunchConfig*) = library["cuOccupancyMaxActiveClusters"];
  Result (*launchKernel)(const LaunchConfig*, Function, void**, void**) = library["cuLaunchKernelEx"];
  Result (*encodeTensorMap)(nvidia::TensorMap*, TensorElement, uint32_t rank, const std::byte*,
                            const uint64_t* sizes, const uint64_t* strideBytes, const uint32_t* box,
                            const uint32_t* elementSteps, TensorInterleave, TensorSwizzle, TensorPromotion,
                            TensorFill) = library["cuTensorMapEncodeTiled"];
  Result (*encodePixelMap)(nvidia::TensorMap*, TensorElement, uint32_t rank, const std::byte*,
                           const uint64_t* sizes, const uint64_t* strideBytes, const int* lowerCorner,
                           const int* upperCorner, uint32_t channels, uint32_t pixels,
                           const uint32_t* elementSteps, TensorInterleave, TensorSwizzle, TensorPromotion,
                           TensorFill) = library["cuTensorMapEncodeIm2col"];

  // `action` completes "CUDA could not ...".
  void check(Result result, const char* action, gemmltStatus_t status = GEMMLT_STATUS_EXECUTION_FAILED) const;
  // Null if the thread has none.
  Context currentContext() const;
};

// Null if the driver is not installed or has no device.
const Driver* loadDriver();

}  // namespace gemmlt::cuda
