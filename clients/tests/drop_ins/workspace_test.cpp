// Which workspace a call of classic cuBLAS or rocBLAS gets.
#include <thread>

#include "clients/tests/drop_ins/gemm.hpp"
#include "clients/tests/simulator.hpp"

namespace gemmlt::tests {
namespace {

using ClassicWorkspace = testing::TestWithParam<Classic>;
INSTANTIATE_TEST_SUITE_P(, ClassicWorkspace, testing::Values(kCublas, kRocblas),
                         testing::PrintToStringParamName());

// How many workspaces the drop-in allocates, or if negative frees.
int64_t allocatedBy(const std::function<void()>& action) {
  int (*const getInfo)(int64_t* free, int64_t* total) = test::simulator()["hipMemGetInfo"];
  int64_t before = 0, after = 0, total = 0;
  getInfo(&before, &total);
  action();
  getInfo(&after, &total);
  return (before - after) / static_cast<int64_t>(kOwnWorkspaceBytes);
}

class DeepGemm : public Gemm {
 public:
  explicit DeepGemm(const Classic& classic) : Gemm(classic, kF32, kDeep) {}

  bool writesWorkspace() {
    return isWrittenBy(workspace, [&] { expectOurs(); });
  }

 private:
  clients::Buffer buffer_ = runtime.allocate(1 << 20);

 public:
  std::span<std::byte> workspace{buffer_.get(), 1 << 20};
};

TEST_P(ClassicWorkspace, IsTheProgramsIfItHasSetOne) {
  DeepGemm gemm(GetParam());
  gemm.setWorkspace(gemm.workspace);
  EXPECT_EQ(allocatedBy([&] { EXPECT_TRUE(gemm.writesWorkspace()); }), 0);
  gemm.queue.capture([&] { EXPECT_TRUE(gemm.run()); })();
  gemm.expectD(2);
  EXPECT_EQ(gemm.handle->lentBytes, 0);
}

TEST(CublasWorkspace, EndsWhenAStreamIsSetAndStaysAfterARefusedOne) {
  DeepGemm gemm(kCublas);
  gemm.setWorkspace(gemm.workspace.first(1 << 19));
  EXPECT_NE(gemm.setWorkspace(gemm.workspace.subspan((1 << 19) + 4)), 0);
  EXPECT_FALSE(gemm.isWrittenBy(gemm.workspace.subspan(1 << 19), [&] {
    EXPECT_TRUE(gemm.isWrittenBy(gemm.workspace.first(1 << 19), [&] { gemm.expectOurs(); }));
  }));
  gemm.setStream(gemm.queue.stream());
  EXPECT_FALSE(gemm.writesWorkspace());
}

TEST(CublasWorkspace, OfNoBytesKeepsTheDropInFromAllocating) {
  DeepGemm gemm(kCublas);
  gemm.setWorkspace({});
  EXPECT_EQ(allocatedBy([&] { gemm.expectOurs(); }), 0);
}

TEST(RocblasWorkspace, OutlastsAStreamButIsLeftAloneWhilePartOfItIsLent) {
  DeepGemm gemm(kRocblas);
  gemm.setWorkspace(gemm.workspace.first(gemm.workspace.size() - 1));
  gemm.setStream(gemm.queue.stream());
  EXPECT_TRUE(gemm.writesWorkspace());
  gemm.handle->lentBytes = 4096;
  EXPECT_FALSE(gemm.writesWorkspace());
}

TEST_P(ClassicWorkspace, IsAllocatedOnlyForAProblemThatWantsOne) {
  Gemm gemm(GetParam());
  EXPECT_EQ(allocatedBy([&] { gemm.expectOurs(); }), 0);
}

TEST_P(ClassicWorkspace, IsAllocatedForEachOfFourStreamsAndFreedWithTheHandle) {
  Gemm gemm(GetParam(), kF32, kDeep);
  std::vector<clients::Queue> queues;
  for (int i = 0; i < 5; ++i) {
    gemm.setStream(queues.emplace_back(gemm.runtime).stream());
    EXPECT_EQ(allocatedBy([&] { EXPECT_EQ(gemm.run(), i < 4); }), i < 4 ? 1 : 0);
    queues.back().synchronize();
  }
  gemm.setStream(queues.front().stream());
  EXPECT_EQ(allocatedBy([&] { EXPECT_TRUE(gemm.run()); }), 0);
  queues.front().synchronize();
  gemm.expectD(5);
  EXPECT_EQ(allocatedBy([&] { gemm.handle.reset(); }), -4);
}

// That one address is another stream in each thread, and a pool passes handles from thread to thread.
TEST_P(ClassicWorkspace, IsAllocatedForEachThreadsOwnStream) {
  constexpr uintptr_t kPerThread = 2;
  const Gemm gemm(GetParam(), kF32, kDeep);
  gemm.setStream(reinterpret_cast<void*>(kPerThread));  // NOLINT(performance-no-int-to-ptr)
  const auto multiplyTwice = [&] { EXPECT_TRUE(gemm.run() && gemm.run()); };
  for (int thread = 0; thread < 2; ++thread)
    EXPECT_EQ(allocatedBy([&] { std::thread(multiplyTwice).join(); }), 1);
}

// A graph may run on another stream, beside later calls on this one.
TEST_P(ClassicWorkspace, OfTheDropInsNeverEntersAGraph) {
  Gemm gemm(GetParam(), kF32, kDeep);
  const auto capture = [&] { gemm.queue.capture([&] { EXPECT_FALSE(gemm.run()); }); };
  EXPECT_EQ(allocatedBy(capture), 0);
  gemm.expectOurs();
  capture();
}

TEST_P(ClassicWorkspace, IsAllocatedWithoutSpoilingTheCaptureOfAnotherStream) {
  const Gemm gemm(GetParam(), kF32, kDeep);
  const clients::Queue other(gemm.runtime);
  EXPECT_EQ(allocatedBy([&] { other.capture([&] { EXPECT_TRUE(gemm.run()); }); }), 1);
  gemm.expectD(1);
}

TEST_P(ClassicWorkspace, ThatCannotBeHadSendsTheCallToTheRealLibrary) {
  Gemm(GetParam(), kF32, kDeep).expectOurs();  // A failure to start would be for good.
  int handedOver = 0;
  bool injected = true;
  for (uint64_t nth = 1; injected; ++nth) {
    const Gemm gemm(GetParam(), kF32, kDeep);
    bool ours = false;
    injected = test::withFailingCall(nth, test::HipError::outOfMemory, [&] { ours = gemm.run(); });
    EXPECT_EQ(test::takeLastError(), test::HipError::none) << "with call " << nth << " failing";
    gemm.expectD(ours ? 1 : 0);
    handedOver += ours ? 0 : 1;
  }
  EXPECT_GE(handedOver, 4);
}

TEST(RocblasWorkspace, IsNeitherUsedNorFreedAfterADeviceReset) {
  const auto multiply = [] {
    // A reset frees its buffers and its stream, so it is never destroyed.
    static auto* const kGemm = new Gemm(kRocblas, kF32, kDeep);
    kGemm->expectOurs();
    int (*const reset)() = test::simulator()["hipDeviceReset"];
    ASSERT_EQ(reset(), 0);
    const clients::Buffer taken = kGemm->runtime.allocate(2 * kOwnWorkspaceBytes);
    EXPECT_FALSE(kGemm->run());
    EXPECT_EQ(allocatedBy([] { kGemm->handle.reset(); }), 0);
    EXPECT_EQ(test::takeLastError(), test::HipError::none);
  };
  expectLog({{"GEMMLT_LOG_MASK", "4"}}, multiply,
            "1 because the thread's device or context is not the handle's");
}

TEST_P(ClassicWorkspace, KeepsThreadsApart) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&] {
      for (int i = 0; i < 2; ++i) Gemm(GetParam(), kF32, kDeep).expectOurs();
    });
  }
}

}  // namespace
}  // namespace gemmlt::tests
