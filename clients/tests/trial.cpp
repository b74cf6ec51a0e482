#include "clients/tests/trial.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <atomic>
#include <mutex>

#include "clients/common/operations.hpp"
#include "clients/common/parallel.hpp"
#include "clients/tests/bench_line.hpp"
#include "clients/tests/supervisor.hpp"
#include "library/problem/epilogues.hpp"
#include "library/support/error.hpp"

namespace gemmlt::test {
namespace {

constexpr size_t kFullReports = 3;  // Per test, like the next.
constexpr size_t kShortReports = 24;
constexpr size_t kBytesAtOnce = size_t{4} << 30;

std::string wordFor(Scale scale) {
  return blockDepthOf(scale) == 0 ? "" : fmt::format(" {}", formatOf(scale).word);
}

std::string headlineOf(const Trial& trial) {
  const Problem& p = trial.problem;
  if (isConvolution(p)) {
    return fmt::format("{} convolution {}, alpha {} beta {}, {}{}{}", nameOf(p.types),
                       clients::textOf(ConvolutionGeometry::of(p)), trial.alpha, trial.beta,
                       nameIn(kActivationNames, p.activation), trial.inPlace ? ", in place" : "",
                       trial.features);
  }
  return fmt::format("{} {}{}{}{}{} {}x{}x{} {} {}, alpha {} beta {}{}", nameOf(p.types), nameOf(p.layout),
                     p.shuffledA ? " shuffled" : "", p.unsignedA ? " unsigned" : "", wordFor(p.scaleA),
                     wordFor(p.scaleB), p.m, p.n, p.k,
                     !trial.grouped()   ? "batch"
                     : p.groupsOnDevice ? "device groups"
                                        : "host groups",
                     p.batch, trial.alpha, trial.beta, trial.features);
}

class Run {
 public:
  Run(const Trial& trial, Lane& lane, int laneNumber)
      : trial_(&trial), lane_(lane), laneNumber_(laneNumber) {}

  void operator()() {
    const Trial& first = *trial_;
    const std::vector<std::byte> result = run();
    for (const Trial& twin : first.twins) {
      trial_ = &twin;
      const std::vector<std::byte> other = run();
      if (other == result) continue;
      const int64_t element =
          (std::ranges::mismatch(result, other).in1 - result.begin()) / bytesOf(twin.problem.types.output);
      fail(GEMMLT_STATUS_EXECUTION_FAILED,
           "D is within bounds, but from element {} on has other bits than for {}", element,
           headlineOf(first));
    }
  }

  // Of where it has got to.
  std::string headline() const { return fmt::format("{}: {}", algo_, headlineOf(*trial_)); }
  const std::string& benchLine() const { return benchLine_; }
  // Of each case that it began; 0 stands for the library's choice.
  const std::vector<SolutionIndex>& solutions() const { return solutions_; }

 private:
  std::vector<std::byte> run() {
    const Trial& trial = *trial_;
    const Solution* solution = trial.solution;
    begin(solution != nullptr ? solution->name : "no algo",
          solution != nullptr ? solution->index : SolutionIndex{}, trial.partition, trial.workspaceLimit);
    TrialMemory memory(trial, lane_);
    const clients::Descriptors descriptors(trial, memory.addresses(), trial.workspaceLimit);
    const auto runCase = [&](const gemmltMatmulAlgo_t* algo, SolutionIndex index, size_t workspaceBytes) {
      solutions_.push_back(index);
      if (trial.printsCases) fmt::print("{}\n", benchLine_);
      for (int pass = 0; pass < trial.runs; ++pass) {
        clients::check(
            descriptors.matmul(handle(), memory.prepare(workspaceBytes), algo, lane_.queue.stream()));
        memory.check(pass > 0);
      }
    };
    if (trial.offers == 0) runCase(nullptr, {}, trial.workspaceLimit);
    Offers offers = offersOf(descriptors);
    if (trial.revise) trial.revise(offers, descriptors);
    for (const gemmltMatmulHeuristicResult_t& offer : offers) {
      // With no room for their table, groups run one by one, on solutions of the library's choice.
      const bool oneByOne =
          trial.grouped() && offer.workspaceSize == 0 && runtime().backend() != GEMMLT_BACKEND_HOST;
      const SolutionIndex index{oneByOne ? 0 : clients::attributeOf(offer.algo, GEMMLT_ALGO_SOLUTION_INDEX)};
      const Partition partition{clients::attributeOf(offer.algo, GEMMLT_ALGO_GRID),
                                clients::attributeOf(offer.algo, GEMMLT_ALGO_SPLIT_K)};
      const size_t workspaceBytes = trial.wholeWorkspace ? trial.workspaceLimit : offer.workspaceSize;
      begin(clients::solutionNameOf(handle(), offer.algo), index, partition, workspaceBytes);
      if (offer.workspaceSize > trial.workspaceLimit) {
        fail(GEMMLT_STATUS_EXECUTION_FAILED, "it needs {} bytes of workspace, but the limit is {}",
             offer.workspaceSize, trial.workspaceLimit);
      }
      runCase(&offer.algo, index, workspaceBytes);
    }
    return memory.takeResult();
  }

  void begin(std::string name, SolutionIndex index, Partition partition, size_t workspaceBytes) {
    algo_ = std::move(name);
    benchLine_ = benchLineOf(*trial_, index, partition, workspaceBytes);
    announce(laneNumber_, fmt::format("{}\n    {}", headline(), benchLine_));
  }

  Offers offersOf(const clients::Descriptors& descriptors) const {
    if (trial_->offers == 0) return {};
    if (trial_->solution == nullptr) return descriptors.heuristic(handle(), trial_->offers);
    const auto [grid, splitK] = trial_->partition;
    return {descriptors.forced(handle(), static_cast<int32_t>(trial_->solution->index), grid, splitK)};
  }

  const Trial* trial_;
  Lane& lane_;
  int laneNumber_;
  std::string algo_;
  std::string benchLine_;
  std::vector<SolutionIndex> solutions_;
};

struct Failure {
  std::string headline;
  std::string benchLine;
  std::string error;
};

void report(const std::vector<std::optional<Failure>>& outcomes) {
  std::string text;
  size_t count = 0;
  for (const std::optional<Failure>& failure : outcomes) {
    if (!failure || ++count > kShortReports) continue;
    text += count <= kFullReports ? fmt::format("* {}\n{}\n", failure->headline, failure->error)
                                  : fmt::format("* {}: {:.100}\n", failure->headline,
                                                failure->error.substr(0, failure->error.find('\n')));
    text += fmt::format("    {}\n", failure->benchLine);
  }
  if (count != 0) ADD_FAILURE() << count << " of " << outcomes.size() << " trials failed:\n" << text;
}

}  // namespace

void expectCorrect(std::vector<Trial> trials, size_t fewInSimulator) {
  ASSERT_FALSE(trials.empty());
  clients::Random random = randomOfTest();
  for (Trial& trial : trials) {
    trial.seed = random.next();
    trial.tight |= runtime().simulated();  // The simulator checks every access.
    for (Trial& twin : trial.twins) twin.seed = trial.seed;
  }
  while (runtime().simulated() && trials.size() > fewInSimulator) {
    trials[random.below(std::ssize(trials))] = trials.back();
    trials.pop_back();
  }
  Tally tally;
  expectAllCorrect(trials, tally);
}

void expectAllCorrect(std::span<const Trial> trials, Tally& tally) {
  // Never freed, since at exit the runtime may already be gone.
  static auto& lanes = *new std::vector<Lane>(runtime().isHardware() ? kMaxLanes : 1);
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::vector<std::optional<Failure>> outcomes(trials.size());
  size_t width = std::min(lanes.size(), trials.size());
  for (const Trial& trial : trials)
    width = std::clamp<size_t>(kBytesAtOnce / (1 + trial.footprint()), 1, width);
  clients::parallelFor(width, [&](int64_t lane) {
    for (size_t i = next++; i < trials.size(); i = next++) {
      Run run(trials[i], lanes[lane], static_cast<int>(lane));
      try {
        runtime().makeCurrent();
        run();
      } catch (const std::exception& error) {
        outcomes[i] = {run.headline(), run.benchLine(), error.what()};
        if (deviceIsLost()) next = trials.size();
      }
      const std::scoped_lock lock(mutex);
      tally.cases += run.solutions().size();
      tally.failures += outcomes[i] ? 1 : 0;
      tally.solutions.insert(run.solutions().begin(), run.solutions().end());
    }
    announce(static_cast<int>(lane), {});
  });
  tally.solutions.erase(SolutionIndex{});
  announceRest();
  report(outcomes);
}

Outcome runAndKeep(Trial trial) {
  Outcome outcome;
  trial.edit = [&](Part part, const clients::Storage& storage, std::byte* bytes) {
    for (int64_t i = 0; i < storage.elements(); ++i)
      outcome.values[part].push_back(clients::loadElement(bytes, storage.type, i));
  };
  Lane lane;
  TrialMemory memory(trial, lane);
  const clients::MatmulMemory addresses = memory.prepare(0);
  clients::check(
      clients::Descriptors(trial, addresses, 0).matmul(handle(), addresses, nullptr, lane.queue.stream()));
  memory.check(false);
  outcome.result = memory.takeResult();
  return outcome;
}

}  // namespace gemmlt::test
