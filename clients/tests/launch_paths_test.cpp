// Each way in which a call reaches the runtime, when that fails and when threads meet there.
#include <sys/wait.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "clients/common/operations.hpp"
#include "clients/tests/cases.hpp"
#include "clients/tests/refusals.hpp"
#include "clients/tests/simulator.hpp"
#include "clients/tests/stub_driver.hpp"
#include "kernels/targets.hpp"
#include "library/support/partial_write.hpp"

namespace gemmlt::test {
namespace {

constexpr TypeSet kTypes{DataType::f16, DataType::f16, DataType::f32, Math::f32};

struct Path {
  const char* name;
  Trial trial;
  bool launchesAfterD;  // On a GPU.
};

// The smallest of the stream-K solutions that need aligned operands. The host has none.
const Solution* alignedSolution() {
  const Solution* best = nullptr;
  const auto volume = [](const Solution& solution) { return catalog().kernelOf(solution).tile.volume(); };
  for (const Solution& solution : catalog().solutions) {
    if (Kind::of(solution) == Kind{kTypes, {}} && solution.streamK &&
        catalog().kernelOf(solution).limits.alignment > bytesOf(kTypes.a) &&
        (best == nullptr || volume(solution) < volume(*best))) {
      best = &solution;
    }
  }
  return best;
}

std::vector<Path> allPaths() {
  std::vector<Path> paths;
  const auto add = [&](const char* name, Trial trial, bool launchesAfterD = false) -> Trial& {
    trial.workspaceLimit = size_t{256} << 10;
    return paths.emplace_back(Path{name, std::move(trial), launchesAfterD}).trial;
  };
  const Trial plain = packedTrial(kTypes, {}, 16, 8, 32);
  add("amax", plain).problem.amax = true;

  Problem& gelu = add("DGELU_BGRAD", plain, true).problem;
  gelu.activation = Activation::geluGradient;
  gelu.bias = Bias::gradientOfD;
  gelu.aux = true;
  clients::pack(gelu);

  Trial& summed = add("BGRADA with alpha 0", plain, true);
  summed.problem.bias = Bias::gradientOfA;
  summed.alpha = 0;

  const Kind groupedKind{kTypes, {}, Scaling::none, Operation::grouped};
  const Trial grouped = packedTrial(groupedKind, 16, 8, 32, 2);
  add("groups", grouped);
  // Behind a tuned kernel, a general one takes the groups that are less aligned.
  const auto tuned = std::ranges::find_if(catalog().solutions, [&](const Solution& solution) {
    return Kind::of(solution) == groupedKind && catalog().kernelOf(solution).limits.alignment > 1;
  });
  Trial& onDevice = add("groups on the device", grouped, true);
  onDevice.problem.groupsOnDevice = true;
  if (tuned != catalog().solutions.end()) onDevice.solution = &*tuned;
  add("groups one by one", grouped, true).workspaceLimit = 0;

  add("convolution", plain).problem = clients::convolutionProblem(kTypes, {1, 4, 4, 8, 8, 2, 2});
  add("3D transform", {}).problem = TransformGeometry{4, 2}.problem();

  if (const Solution* solution = alignedSolution()) {
    const Kernel& kernel = catalog().kernelOf(*solution);
    Trial& split = add("a split of K", trialFor(*solution, 16, 8, 2L * kernel.tile.k, 1, Alignment::full));
    split.partition = {0, 2};

    Trial& sliced = add("slices of copies", trialFor(*solution, 13, 11, 37, 2, Alignment::element), true);
    sliced.partition = {0, 1};
    Problem slice = sliced.problem;
    slice.batch = 1;
    sliced.workspaceLimit = WorkspaceLayout::of(slice, kernel, {true, true}, false).bytes();
  }
  return paths;
}

// A path's buffers and descriptors. Making one loads no kernel.
class Prepared {
 public:
  Prepared(const Trial& trial, clients::Handle on)
      : handle_(std::move(on)),
        memory_(trial, lane_),
        addresses_(memory_.prepare(trial.workspaceLimit)),
        descriptors_(trial, addresses_, trial.workspaceLimit),
        bytesOfD_(trial.d().bytes()) {
    if (trial.solution == nullptr) return;
    const auto [grid, splitK] = trial.partition;
    algo_ = descriptors_.forced(handle_, static_cast<int32_t>(trial.solution->index), grid, splitK).algo;
  }

  gemmltStatus_t run() const {
    return descriptors_.matmul(handle_, addresses_, algo_ ? &*algo_ : nullptr, lane_.queue.stream());
  }
  void check() { memory_.check(false); }

  std::vector<std::byte> d() const {
    std::vector<std::byte> bytes(bytesOfD_);
    lane_.queue.download(bytes, addresses_.d);
    return bytes;
  }

 private:
  clients::Handle handle_;
  Lane lane_;
  TrialMemory memory_;
  clients::MatmulMemory addresses_;
  clients::Descriptors descriptors_;
  size_t bytesOfD_;
  std::optional<gemmltMatmulAlgo_t> algo_;
};

// Also a child's exit status.
enum Outcome : uint8_t { kWrong = 1, kNoSuchCall = 10, kHarmless, kFailed, kFailedAfterWriting };

// Fails each call of the runtime in `call` in turn, and then has `check` use the library again. Each turn is
// a process of its own, because the first use of a device or of a kernel makes calls that later ones do not.
std::multiset<int> failEachCall(const std::function<gemmltStatus_t()>& call,
                                const std::function<void(Outcome)>& check) {
  const bool cuda = onStubDriver();
  const FailCall failCall = cuda ? stubDriver()["gemmltStubFailCall"] : simulator()["gemmltSimFailCall"];
  const auto attempt = [&](uint64_t nth) {
    const bool memory = nth % 2 == 0;
    gemmltStatus_t status = kOk;
    if (!withFailingCall(
            nth, memory ? HipError::outOfMemory : HipError::launchFailure, [&] { status = call(); },
            failCall)) {
      clients::check(status);
      return kNoSuchCall;
    }
    EXPECT_TRUE(cuda || takeLastError() == HipError::none);
    Outcome outcome = kHarmless;  // Such as a failure to destroy a stream.
    if (status != kOk) {
      const bool noDevice =
          std::string_view(gemmltGetLastError()).find("find the current device") != std::string_view::npos;
      const gemmltStatus_t otherwise =
          noDevice ? GEMMLT_STATUS_NOT_INITIALIZED : GEMMLT_STATUS_EXECUTION_FAILED;
      EXPECT_TRUE(failed(status, memory ? GEMMLT_STATUS_ALLOC_FAILED : otherwise,
                         {cuda ? "CUDA could not" : "HIP could not"}));
      outcome =
          std::string_view(gemmltGetLastError()).ends_with(kPartialWrite) ? kFailedAfterWriting : kFailed;
    }
    check(outcome);
    return outcome;
  };
  std::multiset<int> outcomes;
  for (uint64_t nth = 1; !outcomes.contains(kNoSuchCall); ++nth) {
    SCOPED_TRACE(fmt::format("with call {} failing", nth));
    std::fflush(stdout);
    if (fork() == 0) {
      Outcome outcome = kWrong;
      EXPECT_NO_THROW(outcome = attempt(nth));
      std::exit(testing::UnitTest::GetInstance()->Failed() ? kWrong : outcome);
    }
    int status = 0;
    wait(&status);
    if (WEXITSTATUS(status) < kNoSuchCall || WEXITSTATUS(status) > kFailedAfterWriting)
      fail(GEMMLT_STATUS_INTERNAL_ERROR, "with call {} failing, the wait status is {}", nth, status);
    outcomes.insert(WEXITSTATUS(status));
  }
  EXPECT_TRUE(outcomes.contains(kFailed));
  return outcomes;
}

size_t freeMemory() {
  int (*getInfo)(size_t*, size_t*) =
      onStubDriver() ? stubDriver()["cuMemGetInfo_v2"] : simulator()["hipMemGetInfo"];
  size_t free = 0;
  size_t total = 0;
  EXPECT_EQ(getInfo(&free, &total), 0);
  return free;
}

// The stub runs no kernel, so there is no result to check.
void expectLaunchesAgain(const std::function<gemmltStatus_t()>& call) {
  const uint64_t before = launches();
  EXPECT_EQ(call(), kOk) << gemmltGetLastError();
  EXPECT_GT(launches(), before);
}

void actAsRocm60() {
  HipError (*setVersion)(int) = simulator()["gemmltSimSetVersion"];
  ASSERT_EQ(setVersion(60'032'831), HipError::none);
}

void failEachCallOfACreate() {
  runtime();
  const size_t before = freeMemory();
  gemmltHandle_t created = nullptr;
  failEachCall([&] { return gemmltCreate(&created); },
               [&](Outcome outcome) {
                 EXPECT_EQ(created != nullptr, outcome == kHarmless);
                 EXPECT_EQ(freeMemory() != before, outcome == kHarmless);
                 Call call(smallCase(16, 8, 256));
                 EXPECT_TRUE(onStubDriver() ? call.run() == kOk : bool{call.runsCorrectly()})
                     << gemmltGetLastError();
               });
}

const Scenario kFailingCreate("failing create", failEachCallOfACreate);

const Scenario kFailingOldCreate("failing create on ROCm 6.0", [] {
  actAsRocm60();
  failEachCallOfACreate();
});

const Scenario kOldCapture("first calls in a capture on ROCm 6.0", [] {
  actAsRocm60();
  const Trial trial = packedTrial(kTypes, {}, 16, 8, 1024);
  Lane lane;
  TrialMemory memory(trial, lane);
  const clients::MatmulMemory addresses = memory.prepare(size_t{1} << 20);
  const clients::Descriptors descriptors(trial, addresses, addresses.workspace.size());
  lane.queue.capture([&] {
    clients::check(descriptors.matmul(clients::createHandle(), addresses, nullptr, lane.queue.stream()));
  })();
  memory.check(false);
});

const Scenario kOldRefusal("generic code on ROCm 6.0", [] {
  actAsRocm60();
  gemmltHandle_t created = nullptr;
  EXPECT_EQ(gemmltCreate(&created), GEMMLT_STATUS_ARCH_MISMATCH);
  EXPECT_TRUE(mentions(gemmltGetLastError(), {"need HIP 6.4 or later", "this is HIP 6.0"}));
});

// The program's next buffer takes the address that gemmlt's counters had.
const Scenario kReset("a handle after a reset", [] {
  runtime();
  clients::Handle earlier = clients::createHandle();
  HipError (*reset)() = simulator()["hipDeviceReset"];
  ASSERT_EQ(reset(), HipError::none);
  earlier = {};
  const clients::Buffer taken = runtime().allocate(size_t{4} << 20);
  Trial trial = trialFor(*alignedSolution(), 16, 8, 1024, 1, Alignment::full);
  trial.partition = {0, 2};
  trial.workspaceLimit = size_t{256} << 10;
  Prepared prepared(trial, clients::createHandle());
  clients::check(prepared.run());
  prepared.check();
});

const Scenario kFailingLaunches("failing launches", [] {
  for (const Path& path : allPaths()) {
    SCOPED_TRACE(path.name);
    Prepared prepared(path.trial, handle());
    const std::vector<std::byte> before = prepared.d();
    const auto check = [&](Outcome outcome) {
      if (onStubDriver()) return expectLaunchesAgain([&] { return prepared.run(); });
      EXPECT_EQ(prepared.d() == before, outcome == kFailed) << gemmltGetLastError();
      if (outcome != kHarmless) clients::check(prepared.run());
      prepared.check();
    };
    EXPECT_EQ(failEachCall([&] { return prepared.run(); }, check).contains(kFailedAfterWriting),
              path.launchesAfterD);
  }
});

const Scenario kFailingTransform("failing transform", [] {
  const clients::Queue queue(runtime());
  const OnDevice<float> values(queue, {1, 2, 3});
  const auto layout = clients::createLayout({DataType::f32, 3, 1, 1, {3, 0}}, false);
  gemmltMatrixTransformDesc_t desc = nullptr;
  clients::check(gemmltMatrixTransformDescCreate(&desc, GEMMLT_R_32F));
  const std::shared_ptr<void> owned(desc, gemmltMatrixTransformDescDestroy);
  const auto doubleThem = [&, on = handle()] {
    const float alpha = 2;
    return gemmltMatrixTransform(on.get(), desc, &alpha, values.data(), layout.get(), nullptr, nullptr,
                                 nullptr, values.data(), layout.get(), queue.stream());
  };
  failEachCall(doubleThem, [&](Outcome outcome) {
    if (onStubDriver()) return expectLaunchesAgain(doubleThem);
    if (outcome != kHarmless) clients::check(doubleThem());
    EXPECT_EQ(values.read(), (std::vector<float>{2, 4, 6}));
  });
});

class RuntimeFailures : public testing::Test {
  void SetUp() override {
    if (!runtime().simulated() && !onStubDriver())
      GTEST_SKIP() << "only the simulator and the stub libcuda can make a call fail";
  }
};

class SimulatedHip : public testing::Test {
  void SetUp() override {
    if (!runtime().simulated()) GTEST_SKIP() << "this needs the simulator";
  }
};

TEST_F(RuntimeFailures, OfACreateLeaveNothingBehind) { runChild(kFailingCreate, {}); }
TEST_F(RuntimeFailures, OfALaunchSayWhetherDWasWrittenAndLeaveTheHandleUsable) {
  runChild(kFailingLaunches, {});
}
TEST_F(RuntimeFailures, OfATransformWriteNothing) { runChild(kFailingTransform, {}); }

bool hasGenericCode() { return !findTarget(catalog().target)->members.empty(); }

TEST_F(SimulatedHip, OfRocm60LetsTheFirstCallsBeCaptured) {
  if (hasGenericCode()) GTEST_SKIP() << "this target needs a later ROCm";
  runChild(kOldCapture, {});
}
TEST_F(SimulatedHip, OfRocm60KeepsNothingOfAFailedCreate) {
  if (hasGenericCode()) GTEST_SKIP() << "this target needs a later ROCm";
  runChild(kFailingOldCreate, {});
}
TEST_F(SimulatedHip, OfRocm60IsTooOldForGenericCode) {
  if (!hasGenericCode()) GTEST_SKIP() << "this target has code of its own";
  runChild(kOldRefusal, {});
}

TEST_F(SimulatedHip, TakesANewHandleAfterADeviceReset) { runChild(kReset, {}); }

TEST_F(SimulatedHip, StillHasTheProgramsOwnErrorAfterAMatmul) {
  Call call(smallCase(16, 8, 32));
  HipError (*setDevice)(int) = simulator()["hipSetDevice"];
  ASSERT_EQ(setDevice(7), HipError::invalidDevice);
  EXPECT_TRUE(call.runsCorrectly());
  EXPECT_EQ(takeLastError(), HipError::invalidDevice);
}

constexpr size_t kThreads = 16;

// They make the process's first handles and first launches, all at once.
const Scenario kThreadsOnEveryPath("threads on every path", [] {
  const std::vector<Path> paths = allPaths();
  runtime();
  std::once_flag first;
  clients::Handle shared;
  std::vector<std::jthread> threads(kThreads);
  for (size_t thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      runtime().makeCurrent();
      const clients::Handle own = clients::createHandle();
      std::call_once(first, [&] { shared = own; });
      for (size_t i = 0; i < paths.size(); ++i) {
        Prepared prepared(paths[(i + thread / 4) % paths.size()].trial, shared);
        EXPECT_EQ(prepared.run(), kOk) << gemmltGetLastError();
        EXPECT_NO_THROW(prepared.check());
      }
    });
  }
});

// The log's lock would hide races from TSan.
TEST(Threads, TakeEveryPathOnOneHandle) { runChild(kThreadsOnEveryPath, {}); }

TEST(Threads, TakeEveryPathOnOneHandleAndOneLog) {
  const TemporaryFolder folder;
  const ChildOutput child = runChild(
      kThreadsOnEveryPath, {"GEMMLT_LOG_MASK=127", "GEMMLT_LOG_FILE=" + (folder.path() / "log").string()});
  EXPECT_EQ(child.err, "");
  size_t replays = 0;
  size_t profiled = 0;
  for (const std::string& line : linesWith(folder.read("log"), "")) {
    if (line.starts_with("gemmlt-bench ") && line.ends_with(" --iters 0")) {
      ++replays;
    } else if (line.starts_with("- { function: ") && line.ends_with(" }")) {
      profiled += std::stoul(line.substr(line.rfind(':') + 1));
    } else {
      EXPECT_EQ(line.rfind("][GEMMLT]["), std::string_view("[2026-03-02 09:14:07").size()) << line;
    }
  }
  // On a GPU, the two groups that run one by one are two matmuls.
  EXPECT_EQ(replays, kThreads * (allPaths().size() + (catalog().target == "host" ? 0 : 1)));
  EXPECT_EQ(profiled, replays);
}

}  // namespace
}  // namespace gemmlt::test
