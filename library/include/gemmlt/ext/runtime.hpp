// What Gemm and GroupedGemm ask of the program's own runtime, as the C API has neither events nor copies.
#ifndef GEMMLT_EXT_RUNTIME_HPP
#define GEMMLT_EXT_RUNTIME_HPP

#include <gemmlt/porting.h>

#include <cstring>
#include <gemmlt/ext/errors.hpp>

// One program may have files of both kinds, so what differs between them has a namespace for each.
#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
#define GEMMLT_EXT_HAS_HIP 1
#define GEMMLT_EXT_RUNTIME with_hip
#else
#define GEMMLT_EXT_HAS_HIP 0
#define GEMMLT_EXT_RUNTIME without_hip
#endif

namespace gemmlt_ext {
inline namespace v1 {

#if GEMMLT_EXT_HAS_HIP
using HipBufferDeleter = hipError_t (*)(void*);
using HipBufferPtr = std::unique_ptr<void, HipBufferDeleter>;
#endif

namespace detail {
inline namespace GEMMLT_EXT_RUNTIME {

#if GEMMLT_EXT_HAS_HIP
using Stream = hipStream_t;

inline void checkHip(const char* function, hipError_t error) {
  if (error != hipSuccess)
    throw Error(GEMMLT_STATUS_EXECUTION_FAILED,
                std::string(function) + " failed: " + hipGetErrorString(error));
}

inline void mark(hipEvent_t event, Stream stream) {
  if (event != nullptr) checkHip("hipEventRecord", hipEventRecord(event, stream));
}
#else
using Stream = void*;
#endif

// Waits for the stream, whose earlier work may write the bytes.
inline void download(gemmltHandle_t handle, void* to, const void* from, size_t bytes,
                     [[maybe_unused]] Stream stream) {
  gemmltBackend_t backend = GEMMLT_BACKEND_HOST;
  check(gemmltGetBackend(handle, &backend));
  if (backend == GEMMLT_BACKEND_HOST) {
    std::memcpy(to, from, bytes);
    return;
  }
  const std::string instead = "; gemmltGroupedMatmul reads sizes on the device";
#if GEMMLT_EXT_HAS_HIP
  if (backend == GEMMLT_BACKEND_HIP) {
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    checkHip("hipStreamIsCapturing", hipStreamIsCapturing(stream, &capture));
    if (capture != hipStreamCaptureStatusNone)
      unsupported("the stream is being captured, but UserArguments are read on the host" + instead);
    checkHip("hipMemcpyAsync", hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream));
    checkHip("hipStreamSynchronize", hipStreamSynchronize(stream));
    return;
  }
#endif
  unsupported("on a GPU, UserArguments need the hip back end and a program that is built with HIP" + instead);
}

}  // namespace GEMMLT_EXT_RUNTIME
}  // namespace detail
}  // namespace v1
}  // namespace gemmlt_ext

#endif
