// What the programs for hipBLASLt share. They include it as buffer.hpp, after the manual's rename.
#pragma once

#include <gtest/gtest.h>
#include <hipblaslt/hipblaslt.h>

#include <cstdlib>
#include <string_view>

#define CHECK_HIP(call) ASSERT_EQ(call, hipSuccess)
#define CHECK_LT(call)                                                    \
  do {                                                                    \
    const hipblasStatus_t status = (call);                                \
    ASSERT_EQ(status, HIPBLAS_STATUS_SUCCESS)                             \
        << hipblasStatusToString(status) << ": " << gemmltGetLastError(); \
  } while (false)

inline bool onHost() {
  const char* backend = std::getenv("GEMMLT_BACKEND");
  return backend != nullptr && std::string_view(backend) == "host";
}

// Small whole numbers in pinned memory, and their copy on the device.
template <class T>
struct Buffer {
  explicit Buffer(int64_t count, int64_t seed = 0) : bytes(count * sizeof(T)) {
    EXPECT_EQ(hipHostMalloc(&host, bytes), hipSuccess);
    EXPECT_EQ(onHost() ? hipMallocManaged(&device, bytes) : hipMalloc(&device, bytes), hipSuccess);
    for (int64_t i = 0; i < count; ++i)
      host[i] = static_cast<T>((i * i + count + seed * (i / 5)) % 11 % 7 - 3);
    upload();
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() {
    EXPECT_EQ(hipFree(host), hipSuccess);
    EXPECT_EQ(hipFree(device), hipSuccess);
  }

  void upload() { CHECK_HIP(hipMemcpy(device, host, bytes, hipMemcpyDefault)); }
  void download(hipStream_t stream) {
    CHECK_HIP(hipMemcpyAsync(host, device, bytes, hipMemcpyDefault, stream));
    CHECK_HIP(hipStreamSynchronize(stream));
  }
  float operator[](int64_t index) const { return static_cast<float>(host[index]); }

  size_t bytes;
  T* host = nullptr;
  void* device = nullptr;
};
