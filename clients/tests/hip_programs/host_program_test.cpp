// What an ordinary HIP host program asks of its runtime, through ROCm's own declarations.
#include <dlfcn.h>
#include <gemmlt/gemmlt.h>
#include <gtest/gtest.h>
#include <hip/hip_runtime.h>

#include <array>
#include <gemmlt/gemmlt.hpp>

#define CHECK_HIP(call) ASSERT_EQ(call, hipSuccess)

namespace {

class HostProgram : public testing::Test {
 protected:
  void SetUp() override {
    CHECK_HIP(hipStreamCreateWithPriority(&main, hipStreamNonBlocking, 0));
    CHECK_HIP(hipStreamCreateWithFlags(&side, hipStreamNonBlocking));
    CHECK_HIP(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    CHECK_HIP(hipHostMalloc(&pinned, 16));
  }
  void TearDown() override {
    CHECK_HIP(hipHostFree(pinned));
    CHECK_HIP(hipEventDestroy(event));
    for (hipStream_t stream : {main, side}) CHECK_HIP(hipStreamDestroy(stream));
  }

  void follow(hipStream_t later, hipStream_t earlier) const {
    CHECK_HIP(hipEventRecord(event, earlier));
    CHECK_HIP(hipStreamWaitEvent(later, event, 0));
  }

  hipStream_t main = nullptr;
  hipStream_t side = nullptr;
  hipEvent_t event = nullptr;
  hipGraph_t graph = nullptr;
  uint8_t* pinned = nullptr;
};

TEST_F(HostProgram, GetsTheSimulatorHoweverItAsksForHip) {
  hipDeviceProp_t properties{};
  CHECK_HIP(hipGetDeviceProperties(&properties, 0));
  EXPECT_STREQ(properties.name, "AMD Instinct MI300X (simulated)");
  int threads = 0;
  CHECK_HIP(hipDeviceGetAttribute(&threads, hipDeviceAttributeMaxThreadsPerBlock, 0));
  EXPECT_EQ(threads, properties.maxThreadsPerBlock);
  for (const char* name : {"libamdhip64.so", "libamdhip64.so.5", "libamdhip64.so.6", GEMMLT_HIP_LIBRARY}) {
    void* library = dlopen(name, RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    EXPECT_EQ(dlsym(library, "hipFree"), dlsym(RTLD_DEFAULT, "hipFree")) << name;
  }
}

TEST_F(HostProgram, IsToldWhatTheDeviceCanDo) {
  hipDeviceProp_t properties{};
  CHECK_HIP(hipGetDeviceProperties(&properties, 0));
  EXPECT_EQ(std::tie(properties.major, properties.minor, properties.l2CacheSize, properties.managedMemory),
            std::tuple(9, 4, 4 << 20, 1));
  for (const auto& [attribute, expected] : {std::pair{hipDeviceAttributeManagedMemory, 1},
                                            {hipDeviceAttributeMemoryPoolsSupported, 1},
                                            {hipDeviceAttributeCanMapHostMemory, 1},
                                            {hipDeviceAttributeConcurrentManagedAccess, 1},
                                            {hipDeviceAttributeComputeCapabilityMajor, 9},
                                            {hipDeviceAttributeComputeCapabilityMinor, 4}}) {
    int value = 0;
    CHECK_HIP(hipDeviceGetAttribute(&value, attribute, 0));
    EXPECT_EQ(value, expected) << attribute;
  }
}

TEST_F(HostProgram, FindsAnEventCompleteOnceItHasWaited) {
  CHECK_HIP(hipEventQuery(event));
  CHECK_HIP(hipEventRecord(event, main));
  CHECK_HIP(hipEventSynchronize(event));
  CHECK_HIP(hipEventQuery(event));
  CHECK_HIP(hipEventRecord(event, main));
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_HIP(hipEventQuery(event));
}

TEST_F(HostProgram, ReachesAnyPartOfRegisteredMemory) {
  std::array<uint8_t, 4> bytes{};
  void* onDevice = nullptr;
  CHECK_HIP(hipHostRegister(bytes.data(), bytes.size(), 0));
  CHECK_HIP(hipHostGetDevicePointer(&onDevice, &bytes[2], 0));
  CHECK_HIP(hipMemset(onDevice, 7, 2));
  CHECK_HIP(hipMemset(&bytes[1], 5, 1));
  EXPECT_EQ(bytes, (std::array<uint8_t, 4>{0, 5, 7, 7}));
  CHECK_HIP(hipHostUnregister(bytes.data()));
}

TEST_F(HostProgram, KeepsItsLastErrorUntilItIsRead) {
  EXPECT_EQ(hipSetDevice(1), hipErrorInvalidDevice);
  EXPECT_STREQ(hipGetErrorName(hipGetLastError()), "hipErrorInvalidDevice");
  EXPECT_EQ(hipGetLastError(), hipSuccess);
}

TEST_F(HostProgram, MultipliesInPinnedAndManagedMemory) {
  float* x = nullptr;
  float* y = nullptr;
  CHECK_HIP(hipHostMalloc(&x, 2 * sizeof(float)));
  CHECK_HIP(hipMallocManaged(&y, sizeof(float)));
  x[0] = 3;
  x[1] = 4;
  const gemmlt::Handle handle;
  gemmlt::MatmulOptions options;
  options.stream = hipStreamPerThread;
  gemmlt::matmul(handle, {{x, GEMMLT_R_32F}, gemmlt::columnMajor(1, 2)},
                 {{x, GEMMLT_R_32F}, gemmlt::columnMajor(2, 1)},
                 {{y, GEMMLT_R_32F}, gemmlt::columnMajor(1, 1)}, options);
  CHECK_HIP(hipStreamSynchronize(hipStreamPerThread));
  EXPECT_EQ(*y, 25);
  CHECK_HIP(hipFree(y));
  CHECK_HIP(hipHostFree(x));
  EXPECT_EQ(hipHostFree(x), hipErrorInvalidValue);
}

TEST_F(HostProgram, CopiesRowsWithAPitch) {
  void* memory = nullptr;
  const std::array<uint8_t, 6> rows{1, 2, 0, 3, 4, 0};
  CHECK_HIP(hipMallocAsync(&memory, 4, main));
  CHECK_HIP(hipMemcpy2DAsync(memory, 2, rows.data(), 3, 2, 2, hipMemcpyHostToDevice, main));
  CHECK_HIP(hipMemcpyDtoH(pinned, memory, 4));
  EXPECT_EQ(std::vector(pinned, pinned + 4), (std::vector<uint8_t>{1, 2, 3, 4}));
  EXPECT_EQ(hipMemcpy(pinned, memory, 4, hipMemcpyHostToDevice), hipErrorInvalidValue);
  CHECK_HIP(hipFreeAsync(memory, main));
}

TEST_F(HostProgram, ReplaysAGraphThatForksAllocatesAndCallsBack) {
  void* memory = nullptr;
  CHECK_HIP(hipStreamBeginCapture(main, hipStreamCaptureModeGlobal));
  CHECK_HIP(hipMallocAsync(&memory, 1, main));
  follow(side, main);
  CHECK_HIP(hipMemsetAsync(memory, 7, 1, side));
  follow(main, side);
  CHECK_HIP(hipMemcpyAsync(pinned, memory, 1, hipMemcpyDeviceToHost, main));
  CHECK_HIP(hipFreeAsync(memory, main));
  // ROCm 5.2 declares it, but has nothing to link to.
  const auto callBack =
      reinterpret_cast<decltype(&hipLaunchHostFunc)>(dlsym(RTLD_DEFAULT, "hipLaunchHostFunc"));
  CHECK_HIP(callBack(main, [](void* byte) { ++*static_cast<uint8_t*>(byte); }, pinned));
  CHECK_HIP(hipStreamEndCapture(main, &graph));
  hipGraphExec_t executable = nullptr;
  CHECK_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int replay = 0; replay < 2; ++replay) {
    pinned[0] = 0;
    CHECK_HIP(hipGraphLaunch(executable, side));
    CHECK_HIP(hipStreamSynchronize(side));
    EXPECT_EQ(pinned[0], 8);
  }
}

TEST_F(HostProgram, CannotEndACaptureBeforeAllItsStreamsHaveJoined) {
  CHECK_HIP(hipStreamBeginCapture(main, hipStreamCaptureModeGlobal));
  follow(side, main);
  CHECK_HIP(hipMemsetAsync(pinned, 7, 1, side));
  EXPECT_EQ(hipStreamEndCapture(side, &graph), hipErrorStreamCaptureUnmatched);
  EXPECT_EQ(hipStreamEndCapture(main, &graph), hipErrorStreamCaptureUnjoined);
  EXPECT_EQ(hipStreamQuery(side), hipSuccess);
}

}  // namespace
