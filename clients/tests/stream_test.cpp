// Graph capture, and several streams on one handle.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "clients/tests/api_support.hpp"
#include "clients/tests/cases.hpp"
#include "clients/tests/operation_support.hpp"
#include "clients/tests/simulator.hpp"
#include "clients/tests/supervisor.hpp"
#include "library/backend/gpu_launch.hpp"

namespace gemmlt::test {
namespace {

bool isPlainStreamK(const Solution& solution) {
  return solution.streamK && solution.operation == Operation::matmul && solution.scaling() == Scaling::none;
}

// Few tiles and a long K, for which the heuristic splits K where it can.
Trial deepTrial() {
  Trial trial = packedTrial(typeSets().front(), kLayouts[2], 136, 72, effort(8192, 1024, 1024));
  trial.data = clients::Initialization::uniform;
  return trial;
}

TEST(Streams, TheFirstCallsOfAProcessMayBeCaptured) {
  const testing::UnitTest& suite = *testing::UnitTest::GetInstance();
  if (suite.test_to_run_count() > 1) {
    const std::string alone = fmt::format(
        "env -u GTEST_TOTAL_SHARDS -u GTEST_SHARD_INDEX -u GTEST_OUTPUT /proc/{}/exe --gtest_brief=1 "
        "--gtest_filter=Streams.{}",
        getpid(), suite.current_test_info()->name());
    ASSERT_EQ(std::system(alone.c_str()), 0);  // NOLINT(bugprone-command-processor): the command is our own.
    return;
  }
  const Trial trial = deepTrial();
  constexpr size_t kWorkspaceBytes = size_t{4} << 20;
  Lane lane;
  TrialMemory memory(trial, lane);
  const clients::MatmulMemory addresses = memory.prepare(kWorkspaceBytes);
  clients::Handle first;
  const clients::Graph replay = lane.queue.capture([&] {
    first = clients::createHandle();
    const clients::Descriptors descriptors(trial, {}, kWorkspaceBytes);
    const auto offers = descriptors.heuristic(first, 1);
    clients::check(descriptors.matmul(first, addresses, &offers[0].algo, lane.queue.stream()));
  });
  for (int pass = 0; pass < 3; ++pass) {
    ASSERT_EQ(memory.prepare(kWorkspaceBytes).workspace.data(), addresses.workspace.data());
    replay();
    memory.check(pass > 0);
  }
}

// Verifies one matmul, then repeats it on a stream of its own and gives the different results, up to two.
std::vector<std::string> distinctResults(const Trial& trial, int launches) {
  runtime().makeCurrent();
  Lane lane;
  TrialMemory memory(trial, lane);
  const clients::Descriptors descriptors(trial, memory.addresses(), trial.workspaceLimit);
  const auto offer =
      descriptors.forced(handle(), static_cast<int32_t>(trial.solution->index), trial.partition.grid);
  clients::MatmulMemory addresses = memory.prepare(offer.workspaceSize);
  clients::check(descriptors.matmul(handle(), addresses, &offer.algo, lane.queue.stream()));
  memory.check(false);

  const int burst = std::min(launches, 100);
  const size_t bytes = trial.d().bytes();
  std::string results(burst * bytes, '\0');
  const clients::Buffer outputs = runtime().allocate(results.size());
  std::vector<std::string> distinct;
  for (int done = 0; done < launches; done += burst) {
    lane.queue.fill(outputs.get(), std::byte{0xFF}, results.size());
    for (int i = 0; i < burst; ++i) {
      addresses.d = outputs.get() + i * bytes;
      clients::check(descriptors.matmul(handle(), addresses, &offer.algo, lane.queue.stream()));
    }
    lane.queue.download(std::as_writable_bytes(std::span(results)), outputs.get());
    for (int i = 0; i < burst && distinct.size() < 2; ++i) {
      const std::string_view result(&results[i * bytes], bytes);
      if (std::ranges::count(distinct, result) == 0) distinct.emplace_back(result);
    }
  }
  return distinct;
}

// Keeps most of the compute units busy, so that other launches are only partly resident.
void occupyDevice(const std::atomic<bool>& stop) {
  runtime().makeCurrent();
  Trial trial = packedTrial(typeSets().front(), kLayouts[2], 4096, 4096, 2048);
  trial.problem.computeUnitTarget = catalog().logicFor(0).computeUnits * 15 / 16;
  Lane lane;
  TrialMemory memory(trial, lane);
  const clients::MatmulMemory addresses = memory.prepare(0);
  const clients::Descriptors descriptors(trial, {}, 0);
  do {
    for (int i = 0; i < 8; ++i)
      clients::check(descriptors.matmul(handle(), addresses, nullptr, lane.queue.stream()));
    lane.queue.synchronize();
  } while (!stop);
  memory.check(false);
}

void expectTheSameBitsOnTwoStreams(const Solution& solution) {
  const Extent3 tile = catalog().kernelOf(solution).tile;
  Trial trial = trialFor(solution, tile.m + effort(16, 0, 0), tile.n + effort(16, 0, 0),
                         tile.k * effort(64, 0, 6), 1, Alignment::full);
  trial.problem.d = {trial.problem.m, 0};
  trial.data = clients::Initialization::uniform;
  trial.partition.grid = effort(13, 0, 5) * solution.cluster.volume();
  SCOPED_TRACE(solution.name);

  std::atomic<bool> stop = false;
  auto neighbour = std::async(std::launch::async, [&] {
    if (runtime().isHardware()) occupyDevice(stop);
  });
  announce(0, solution.name);
  const int launches = effort(2000, 0, 2);
  auto one = std::async(std::launch::async, distinctResults, trial, launches);
  auto other = std::async(std::launch::async, distinctResults, trial, launches);
  one.wait();
  other.wait();
  stop = true;
  neighbour.get();
  const std::vector<std::string> results = one.get();
  EXPECT_EQ(results.size(), 1U);
  EXPECT_TRUE(results == other.get());
}

TEST(Streams, StreamKOnTwoStreamsOfOneHandleRepeatsItsBits) {
  std::vector<const Solution*> solutions;
  for (const Solution& solution : catalog().solutions) {
    if (isPlainStreamK(solution)) solutions.push_back(&solution);
  }
  if (solutions.empty())
    GTEST_SKIP() << "stream-K needs a GPU, and the back end in use is " << catalog().target;
  clients::Random random = randomOfTest();
  const auto familyOf = [](const Solution* solution) { return catalog().kernelOf(*solution).family; };
  for (const Solution* solution : cover(solutions, random, familyOf))
    expectTheSameBitsOnTwoStreams(*solution);
}

Trial splitInTwo(const Solution& solution) {
  Trial trial = trialFor(solution, 16, 16, 2 * catalog().kernelOf(solution).tile.k * solution.cluster.k, 1,
                         Alignment::full);
  trial.partition.splitK = 2;
  return trial;
}

// Only in a process of its own, since the pool stays used up.
void useUpThePool(const Trial& split) {
  std::vector<Trial> trials(CounterPool::kSets + 8, split);
  for (size_t i = 0; i < trials.size(); ++i) trials[i].offsets.workspace = static_cast<int64_t>(i + 1);
  expectCorrect(trials, trials.size());
}

const Scenario kPastThePool("more workspaces than counter sets", [] {
  useUpThePool(splitInTwo(*std::ranges::find_if(catalog().solutions, isPlainStreamK)));
});

TEST(Streams, StreamKCountsInAPoisonedWorkspaceOnceThePoolIsUsedUp) {
  if (std::ranges::none_of(catalog().solutions, isPlainStreamK))
    GTEST_SKIP() << "this catalog has no stream-K solution";
  runChild(kPastThePool, {});
}

// ROCm 7.0 replays a captured memset with a stale pattern, and the simulator can be made to.
const Scenario kClearingInAGraph("clearing amax and counters in a graph", [] {
  if (runtime().simulated()) {
    void (*spoilCapturedMemsets)(bool) = simulator()["gemmltSimSpoilCapturedMemsets"];
    spoilCapturedMemsets(true);
  }
  Trial withAmax = packedTrial(typeSets().front(), kLayouts[2], 16, 16, 32);
  withAmax.problem.amax = true;
  expectCorrectInAGraph(withAmax);

  const auto solution = std::ranges::find_if(catalog().solutions, isPlainStreamK);
  if (solution == catalog().solutions.end()) return;
  const Trial split = splitInTwo(*solution);
  useUpThePool(split);
  expectCorrectInAGraph(split);
});

TEST(Streams, AGraphClearsAmaxAndCountersWithoutAMemset) { runChild(kClearingInAGraph, {}); }

}  // namespace
}  // namespace gemmlt::test
