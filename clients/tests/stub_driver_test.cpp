// The cuda back end and Hopper's planning, against a driver that refuses what its documentation forbids.
#include "clients/tests/stub_driver.hpp"

#include <thread>

#include "clients/tests/features.hpp"
#include "clients/tests/random_trial.hpp"
#include "clients/tests/refusals.hpp"
#include "library/backend/cuda/driver.hpp"
#include "library/tuning/stored_solutions.hpp"

namespace gemmlt::test {
namespace {

// A trial's buffers, each ending where its allocation does. Nothing reads or writes them.
class Addresses {
 public:
  explicit Addresses(const Trial& trial) : offsetOfWorkspace_(trial.offsets.workspace) {
    for (const Part part : clients::kParts) {
      if (!trial.has(part)) continue;
      const clients::Storage storage = trial.storage(part);
      memory_[part] = allocate(clients::bytesFor(storage.type, trial.offsets[part]), storage.bytes());
    }
    if (trial.inPlace) memory_.c = memory_.d;
  }

  const clients::MatmulMemory& with(size_t workspaceBytes) {
    memory_.workspace = {allocate(offsetOfWorkspace_, workspaceBytes), workspaceBytes};
    return memory_;
  }

 private:
  std::byte* allocate(size_t offset, size_t bytes) {
    return buffers_.emplace_back(runtime().allocate(offset + bytes)).get() + offset;
  }

  size_t offsetOfWorkspace_;
  std::vector<clients::Buffer> buffers_;
  clients::MatmulMemory memory_;
};

class StubDriver : public testing::Test {
 protected:
  void SetUp() override {
    if (!onStubDriver()) GTEST_SKIP() << "this needs the stub libcuda";
  }

  // With its solution, or with each that the heuristic offers.
  static void expectLaunched(const Trial& trial) {
    Addresses addresses(trial);
    const clients::Descriptors descriptors(trial, addresses.with(0), trial.workspaceLimit);
    Offers offers = trial.solution != nullptr
                        ? Offers{descriptors.forced(handle(), static_cast<int32_t>(trial.solution->index))}
                        : descriptors.heuristic(handle(), trial.offers);
    if (trial.revise) trial.revise(offers, descriptors);
    for (const gemmltMatmulHeuristicResult_t& offer : offers) {
      const size_t bytes = trial.wholeWorkspace ? trial.workspaceLimit : offer.workspaceSize;
      ASSERT_EQ(descriptors.matmul(handle(), addresses.with(bytes), &offer.algo, nullptr), kOk)
          << clients::solutionNameOf(handle(), offer.algo) << ": " << gemmltGetLastError();
    }
  }
};

TEST_F(StubDriver, AcceptsTheLaunchOfEverySolution) {
  clients::Random random = randomOfTest();
  for (const Solution& solution : catalog().solutions) {
    if (solution.operation > Operation::grouped) continue;
    SCOPED_TRACE(solution.name);
    const Kernel& kernel = catalog().kernelOf(solution);
    const Extent3 tile{kernel.tile.m * solution.cluster.m, kernel.tile.n * solution.cluster.n,
                       kernel.tile.k * solution.cluster.k};
    const uint64_t before = launches(kernel);
    expectLaunched(trialFor(solution, 1, 1, 1, 1, Alignment::full));
    expectLaunched(trialFor(solution, tile.m + 8, tile.n + 3, 5L * tile.k + 1, 3, Alignment::least));
    expectLaunched(trialFor(solution, 40L * tile.m, 9L * tile.n, 16L * tile.k, 1, Alignment::full));
    ASSERT_GE(launches(kernel), before + 3);
    for (const int64_t size : {1, 5000}) {
      const std::optional<Trial> gated =
          with(trialFor(solution, size, size, size, 2, Alignment::full), gates().front(), random);
      if (!gated || solution.outScale != Scale::none) break;
      const Kernel& twin = catalog().kernels[kernel.gatedTwin];
      const uint64_t earlier = launches(twin);
      expectLaunched(*gated);
      ASSERT_GT(launches(twin), earlier);
    }
  }
}

TEST_F(StubDriver, UsualMatmulsTakeAnEntryPointThatALaunchFetchesWhole) {
  uint64_t (*codeBytes)(const char*) = stubDriver()["gemmltStubCodeBytes"];
  size_t checked = 0;
  for (const Solution& solution : catalog().solutions) {
    const Kernel& kernel = catalog().kernelOf(solution);
    for (const CompactEntry& entry : kernel.compactEntries) {
      SCOPED_TRACE(solution.name);
      const auto launchesOf = [&](const Trial& trial) {
        const uint64_t before = launches(entry.name.c_str());
        expectLaunched(trial);
        return launches(entry.name.c_str()) - before;
      };
      if ((kernel.limits.oneType && solution.types.a != solution.types.b) ||
          solution.layout.b == Transpose::yes)
        continue;
      Solution scaled = solution;
      if (solution.types.a == DataType::i4) {
        const std::vector<Scale> scales = blockScalesAmong(solution.scalesOfA);
        scaled.scalesOfA = {*std::ranges::find_if(scales, [&](Scale scale) {
          return hasZeroPoints(scale) == entry.zeroPoints &&
                 blockDepthOf(scale) == (entry.shortGroups ? 32 : 128);
        })};
      }
      Trial trial = trialFor(scaled, 512, 512, 512, 1, Alignment::packed, WeightOrder::plain);
      trial.solution = &solution;
      trial.problem.shuffledA = entry.shuffled && hasBits<4>(solution.types.a);
      const bool readsC = entry.features.has(gemmlt::Feature::c);
      trial.beta = readsC ? 1 : 0;
      const bool suits =
          solution.types.a == entry.a && solution.types.b == entry.b && solution.types.output == entry.output;
      ASSERT_EQ(launchesOf(trial), suits ? 1 : 0);
      if (!suits) continue;
      // The largest tiles have no room for C, and then only the end of their store comes late.
      ASSERT_LE(codeBytes(entry.name.c_str()), (readsC ? 80 : 64) << 10);
      trial.problem.activation = Activation::relu;
      ASSERT_EQ(launchesOf(trial), 0);
      ++checked;
    }
  }
  EXPECT_GT(checked, 0);
}

TEST_F(StubDriver, AcceptsRandomProblemsOnEveryOffer) {
  const uint64_t seed = randomOfTest().next();
  const uint64_t before = launches();
  constexpr uint64_t kProblems = 2000;
  for (uint64_t number = 0; number < kProblems && !HasFailure(); ++number) {
    SCOPED_TRACE(fmt::format("problem {}", number));
    expectLaunched(randomTrial(seed + number));
  }
  EXPECT_GT(launches(), before + kProblems);
}

TEST_F(StubDriver, AcceptsMatricesThatSpanMoreThan4GiB) {
  for (const Layout layout : kLayouts) {
    for (Trial trial : spreadPast4GiB(packedTrial(typeSets().front(), layout, 136, 72, 200))) {
      trial.offers = kAllOffers;
      expectLaunched(trial);
    }
  }
}

cuda::Context currentContext() {
  cuda::Context context = nullptr;
  EXPECT_EQ(cuda::Driver{stubDriver()}.contextGetCurrent(&context), cuda::Result::success);
  return context;
}

TEST_F(StubDriver, AThreadWithoutAContextMultipliesAndIsLeftWithout) {
  const Trial trial = packedTrial(typeSets().front(), kLayouts[2], 64, 64, 64);
  Addresses addresses(trial);
  const clients::MatmulMemory memory = addresses.with(0);
  const uint64_t before = launches();
  std::jthread([&] {
    EXPECT_EQ(
        clients::Descriptors(trial, memory, 0).matmul(clients::createHandle(), memory, nullptr, nullptr), kOk)
        << gemmltGetLastError();
    EXPECT_EQ(currentContext(), nullptr);
  }).join();
  EXPECT_EQ(launches(), before + 1);
}

const Scenario kCapture("first calls in a capture on the stub", [] {
  const Trial trial = packedTrial(typeSets().front(), kLayouts[2], 64, 64, 64);
  Addresses addresses(trial);
  const clients::MatmulMemory memory = addresses.with(0);
  const clients::Queue queue(runtime());
  const auto startsEarly = [&] {
    clients::check(clients::Descriptors(trial, memory, 0)
                       .matmul(clients::createHandle(), memory, nullptr, queue.stream()));
    bool (*latest)() = stubDriver()["gemmltStubLatestLaunchStartsEarly"];
    return latest();
  };
  queue.capture([&] {
    EXPECT_TRUE(startsEarly());
    queue.fill(memory.d, std::byte{}, 1);
    EXPECT_FALSE(startsEarly());
    EXPECT_TRUE(startsEarly());
  });
});

TEST_F(StubDriver, TheFirstCallsMayBeCapturedAndStartEarlyBehindKernelsThatAllowIt) {
  runChild(kCapture, {});
}

// Scattered, the readers of a row of weights would each fetch it from L2.
TEST_F(StubDriver, ALayerThatNeedsItsClustersPlacedWaitsForAnIdleDevice) {
  const Solution* paired = findStored(catalog(), "sm_90a_BBS_TN_MT128x128x64_MI64x128x16_PP_S6_CL2x1x1");
  ASSERT_NE(paired, nullptr);
  bool (*startsEarly)() = stubDriver()["gemmltStubLatestLaunchStartsEarly"];
  expectLaunched(trialFor(*paired, 3072, 600, 8192, 1, Alignment::full));
  EXPECT_FALSE(startsEarly());
  expectLaunched(trialFor(*paired, 3072, 128, 8192, 1, Alignment::full));
  EXPECT_TRUE(startsEarly()) << "each row has one reader";
}

// The other tests would pass on a stub that checked nothing.
TEST_F(StubDriver, RefusesTensorMapsThatBreakARule) {
  const cuda::Driver driver{stubDriver()};
  const clients::Buffer buffer = runtime().allocate(64 * 512 * 2);
  const auto accepts = [&](size_t offset, uint64_t columns, uint64_t strideBytes,
                           std::array<uint32_t, 2> box) {
    const std::array<uint64_t, 2> sizes{56, columns};
    const std::array<uint32_t, 2> steps{1, 1};
    nvidia::TensorMap map;
    return driver.encodeTensorMap(&map, cuda::TensorElement::bits16, 2, buffer.get() + offset, sizes.data(),
                                  &strideBytes, box.data(), steps.data(), cuda::TensorInterleave::none,
                                  cuda::TensorSwizzle::bytes128, cuda::TensorPromotion::bytes128,
                                  cuda::TensorFill::zeros) == cuda::Result::success;
  };
  EXPECT_TRUE(accepts(16, 512, 128, {64, 256}));
  EXPECT_FALSE(accepts(8, 512, 128, {64, 256}));
  EXPECT_FALSE(accepts(16, 513, 128, {64, 256}));
  EXPECT_FALSE(accepts(16, 512, 120, {64, 256}));
  EXPECT_FALSE(accepts(16, 512, 128, {72, 256}));
  EXPECT_FALSE(accepts(16, 512, 128, {60, 256}));
  EXPECT_FALSE(accepts(16, 512, 128, {64, 257}));
}

TEST_F(StubDriver, RefusesLaunchesThatBreakARule) {
  const cuda::Driver driver{stubDriver()};
  const Kernel& kernel = *std::ranges::max_element(catalog().kernels, {}, &Kernel::sharedBytes);
  cuda::Module module = nullptr;
  cuda::Function function = nullptr;
  ASSERT_EQ(driver.moduleLoad(&module, readCodeObject(catalog(), kernel).data()), cuda::Result::success);
  ASSERT_EQ(driver.moduleGetFunction(&function, module, kernel.name.c_str()), cuda::Result::success);
  const auto accepts = [&](uint32_t grid, uint32_t cluster, uint32_t extraThreads, uint32_t sharedBytes) {
    const cuda::LaunchAttribute attribute{cuda::LaunchAttribute::Id::clusterSize, {cluster, 1, 1}};
    const cuda::LaunchConfig config{
        {grid, 1, 1}, {kernel.threads + extraThreads, 1, 1}, sharedBytes, nullptr, &attribute, 1};
    std::array<std::byte, 4096> arguments{};
    void* parameter = arguments.data();
    return driver.launchKernel(&config, function, &parameter, nullptr) == cuda::Result::success;
  };
  EXPECT_TRUE(accepts(16, 8, 0, 0));
  EXPECT_FALSE(accepts(0, 8, 0, 0));
  EXPECT_FALSE(accepts(12, 8, 0, 0));
  EXPECT_FALSE(accepts(16, 16, 0, 0));
  EXPECT_FALSE(accepts(16, 8, 32, 0));
  EXPECT_FALSE(accepts(16, 8, 0, kernel.sharedBytes));
}

}  // namespace
}  // namespace gemmlt::test
