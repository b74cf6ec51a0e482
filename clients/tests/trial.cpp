#include "clients/tests/trial.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <atomic>

#include "clients/common/parallel.hpp"

namespace gemmlt::test {
namespace {

constexpr int kMaxLanes = 16;
constexpr int kMaxReports = 5;  // Per test.

std::string describe(const Trial& trial) {
  constexpr std::array kActivations{"no activation", "ReLU", "GELU"};
  const Problem& p = trial.problem;
  const Offsets& o = trial.offsets;
  return fmt::format(
      "{} {}, m {} n {} k {} batch {}, alpha {} beta {}, {}, {}{}\n"
      "ld, stride and offset: A {} {} {}, B {} {} {}, C {} {} {}, D {} {} {}",
      nameOf(p.types), nameOf(p.layout), p.m, p.n, p.k, p.batch, trial.alpha, trial.beta,
      kActivations.at(static_cast<size_t>(p.activation)),
      p.bias == Bias::none ? "no bias"
                           : fmt::format("{}-byte bias at offset {}", bytesOf(p.biasType), o.bias),
      trial.inPlace ? ", in place" : "", p.a.ld, p.a.batch, o.a, p.b.ld, p.b.batch, o.b, p.c.ld, p.c.batch,
      o.c, p.d.ld, p.d.batch, o.d);
}

// Keeps `algoText` up to date for the report of a failure.
void run(const Trial& trial, Lane& lane, std::string& algoText) {
  TrialMemory memory(trial, lane);
  const clients::Descriptors descriptors(trial, memory.addresses(), trial.workspaceLimit);
  const auto runAlgo = [&](const gemmltMatmulAlgo_t* algo, size_t workspaceBytes) {
    for (int pass = 0; pass < trial.runs; ++pass) {
      clients::check(descriptors.matmul(handle(), memory.prepare(workspaceBytes), algo, lane.queue.stream()));
      memory.check(pass > 0);
    }
  };
  if (trial.offers == 0) return runAlgo(nullptr, trial.workspaceLimit);

  const auto [grid, splitK] = trial.partition;
  const auto offers = trial.solution == nullptr
                          ? descriptors.heuristic(handle(), trial.offers)
                          : std::vector{descriptors.forced(
                                handle(), static_cast<int32_t>(trial.solution->index), grid, splitK)};
  for (const gemmltMatmulHeuristicResult_t& offer : offers) {
    algoText = fmt::format("{}, grid {}, split {}", clients::solutionNameOf(handle(), offer.algo),
                           clients::attributeOf(offer.algo, GEMMLT_ALGO_GRID),
                           clients::attributeOf(offer.algo, GEMMLT_ALGO_SPLIT_K));
    if (trial.solution == nullptr) {
      EXPECT_LE(offer.workspaceSize, trial.workspaceLimit) << algoText;
    }
    runAlgo(&offer.algo, offer.workspaceSize);
  }
}

bool isLarge(const Trial& trial) {
  return trial.a().bytes() + trial.b().bytes() + trial.c().bytes() + trial.d().bytes() > size_t{1} << 27;
}

}  // namespace

void expectCorrect(std::vector<Trial> trials, size_t fewInSimulator) {
  ASSERT_FALSE(trials.empty());
  clients::Random random = randomOfTest();
  for (Trial& trial : trials) {
    trial.seed = random.next();
    trial.tight |= runtime().simulated();  // The simulator checks every access.
  }
  while (runtime().simulated() && trials.size() > fewInSimulator) {
    trials[random.below(std::ssize(trials))] = trials.back();
    trials.pop_back();
  }

  // Never freed, since at exit the runtime may already be gone.
  static auto& lanes = *new std::vector<Lane>(runtime().isHardware() ? kMaxLanes : 1);
  std::atomic<size_t> next = 0;
  std::atomic<int> failures = 0;
  const int64_t width = std::ranges::any_of(trials, isLarge) ? 1 : std::min(lanes.size(), trials.size());
  clients::parallelFor(width, [&](int64_t lane) {
    for (size_t i = next++; i < trials.size() && failures < kMaxReports; i = next++) {
      std::string algoText = "no algo";
      try {
        runtime().makeCurrent();
        run(trials[i], lanes[lane], algoText);
      } catch (const std::exception& error) {
        ++failures;
        ADD_FAILURE() << error.what() << "\n" << algoText << "\n" << describe(trials[i]);
      }
    }
  });
}

}  // namespace gemmlt::test
