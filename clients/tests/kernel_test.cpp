// What every kernel of the catalog must do. Sizes follow from its tile, so a new kernel needs no new test.
#include <gtest/gtest.h>

#include <algorithm>

#include "clients/tests/cases.hpp"

namespace gemmlt::test {
namespace {

constexpr std::array kAlignments{Alignment::full, Alignment::least};

enum class Depth : uint8_t { shallow, pastOneLap };

class Kernels : public testing::TestWithParam<size_t> {
 protected:
  Kernels() {
    for (const Solution& solution : catalog().solutions) {
      if (solution.kernel == GetParam()) solutions.push_back(&solution);
    }
  }

  // Two by two tiles, or clusters of them: one whole, the others ragged. The last K step is partial.
  Trial ragged(const Solution& solution, Depth depth, int64_t batch, Alignment alignment) {
    const auto beyond = [&](int64_t whole, int64_t unit) {
      // Rounding up to the kernel's multiple must not fill the last unit.
      return whole * unit + 1 + random.below(std::max<int64_t>(1, unit - kernel.limits.rowMultiple));
    };
    const int64_t m = beyond(1, kernel.tile.m * solution.cluster.m);
    const int64_t n = beyond(1, kernel.tile.n * solution.cluster.n);
    const int64_t steps =
        depth == Depth::shallow ? 0 : kernel.stages * solution.cluster.k + 1 + random.below(2);
    return trialFor(solution, m, n, beyond(steps, kernel.tile.k), batch, alignment);
  }

  Trial withAnyEpilogue(const Trial& trial) {
    return withEpilogue(trial, pick(epiloguesOf(trial.problem.types), random));
  }

  // One solution, at random, of each type set.
  std::vector<const Solution*> oneOfEachTypeSet() {
    std::vector<const Solution*> chosen;
    for (const TypeSet& types : typeSets()) {
      std::vector<const Solution*> same = solutions;
      std::erase_if(same, [&](const Solution* solution) { return solution->types != types; });
      if (!same.empty()) chosen.push_back(pick(same, random));
    }
    return chosen;
  }

  const Kernel& kernel = catalog().kernels[GetParam()];
  std::vector<const Solution*> solutions;
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
};

TEST_P(Kernels, ScaleAndAddExactly) {
  for (const Solution* solution : solutions) {
    trials.push_back(ragged(*solution, Depth::pastOneLap, 1, pick(kAlignments, random)));
  }
  expectCorrect(trials, trials.size());
}

// Three workers take eight tiles, which carries the pipeline from one tile into the next.
TEST_P(Kernels, IgnoreCOverABatchOnASmallGrid) {
  for (const Solution* solution : solutions) {
    const Depth depth = random.below(2) == 0 ? Depth::pastOneLap : Depth::shallow;
    Trial& trial = trials.emplace_back(ragged(*solution, depth, 2, pick(kAlignments, random)));
    trial.beta = 0;
    trial.partition = {static_cast<int32_t>(1 + random.below(3)) * solution->cluster.volume(), 1};
    if (random.below(2) == 0) trial = withAnyEpilogue(trial);
  }
  expectCorrect(trials, 2);
}

TEST_P(Kernels, ApplyEveryEpilogueOnEveryStorePath) {
  for (const Solution* solution : oneOfEachTypeSet()) {
    for (const Epilogue& epilogue : epiloguesOf(solution->types)) {
      for (const Alignment alignment : kAlignments) {
        for (const double beta : {0, 2}) {
          trials.push_back(withEpilogue(ragged(*solution, Depth::shallow, 1, alignment), epilogue));
          trials.back().beta = beta;
        }
      }
    }
    // D opens the wide stores, and one of its companions does not.
    for (int64_t Offsets::* odd : {&Offsets::c, &Offsets::bias}) {
      trials.push_back(withEpilogue(ragged(*solution, Depth::shallow, 1, Alignment::full),
                                    {Activation::none, Bias::perRow, solution->types.output}));
      trials.back().offsets.*odd = 1;
    }
    Trial& inPlace = trials.emplace_back(ragged(*solution, Depth::shallow, 2, Alignment::full));
    inPlace.inPlace = true;
    inPlace.problem.c = inPlace.problem.d;
  }
  expectCorrect(trials, 6);
}

TEST_P(Kernels, RoundWithinBoundsAndRepeatTheirBits) {
  for (const Solution* solution : oneOfEachTypeSet()) {
    const int64_t k = effort(1000, 1000, 3 * kernel.tile.k) + random.below(kernel.tile.k);
    Trial trial = trialFor(*solution, kernel.tile.m, kernel.tile.n, k, 1, pick(kAlignments, random));
    trial.data = clients::Initialization::normal;
    if (solution->types.math != Math::i32) std::tie(trial.alpha, trial.beta) = std::pair(0.7, 1.3);
    trial.runs = effort(3, 2, 1);
    trials.push_back(withAnyEpilogue(trial));
  }
  expectCorrect(trials, 1);
}

TEST_P(Kernels, TakeLessThanATileAndWholeTiles) {
  constexpr std::array kSizes{1, 2, 3, 5, 9};
  for (const Solution* solution : solutions) {
    const auto size = [&](int64_t tile) { return random.below(3) == 0 ? tile : pick(kSizes, random); };
    const std::array sizes{size(kernel.tile.m), size(kernel.tile.n), size(kernel.tile.k) * random.below(3)};
    trials.push_back(
        withAnyEpilogue(trialFor(*solution, sizes[0], sizes[1], sizes[2], 1, pick(kAlignments, random))));
  }
  expectCorrect(trials, 4);
}

TEST_P(Kernels, ReachPast4GiB) {
  const Trial trial = trialFor(*pick(solutions, random), 41, 35, kernel.tile.k + 7, 1, Alignment::full);
  expectCorrect(spreadPast4GiB(trial, kernel.limits), 2);
}

// The test to run under a memory checker: --gtest_filter='*StayInsideTheirBuffers*'
TEST_P(Kernels, StayInsideTheirBuffers) {
  const Solution& richest = **std::ranges::max_element(solutions, {}, [](const Solution* solution) {
    return std::pair(solution->streamK, solution->cluster.volume());
  });
  for (const Alignment alignment : kAlignments) {
    const Solution& solution = alignment == Alignment::full ? richest : *pick(solutions, random);
    Trial trial = ragged(solution, Depth::pastOneLap, 1, alignment);
    trial.tight = true;
    trial.partition = {3 * solution.cluster.volume(), solution.streamK ? 0 : 1};
    trials.push_back(withEpilogue(trial, {Activation::relu, Bias::perRow, solution.types.output}));
  }
  expectCorrect(trials, 1);
}

class StreamKKernels : public Kernels {
 protected:
  StreamKKernels() {
    std::erase_if(solutions, [](const Solution* solution) { return !solution->streamK; });
  }

  // For four tiles a matrix: tiles cut into equal parts, more workers than tiles, and fewer.
  std::array<Trial, 3> splits(const Solution& solution) {
    std::array<Trial, 3> split;
    for (size_t i = 0; i < split.size(); ++i) {
      split.at(i) =
          withAnyEpilogue(ragged(solution, Depth::pastOneLap, i == 2 ? 2 : 1, pick(kAlignments, random)));
    }
    const int32_t cluster = solution.cluster.volume();
    split[0].partition = {0, pick(std::array{2, 3}, random)};
    split[1].partition = {pick(std::array{5, 7, 11}, random) * cluster, 0};
    split[2].partition = {pick(std::array{3, 5}, random) * cluster, 0};
    return split;
  }
};

TEST_P(StreamKKernels, SumTheirPartsExactly) {
  for (const Solution* solution : solutions) std::ranges::copy(splits(*solution), std::back_inserter(trials));
  expectCorrect(trials, 3);
}

TEST_P(StreamKKernels, RepeatTheirBits) {
  for (const Solution* solution : oneOfEachTypeSet()) {
    // A sum of two does not depend on its order.
    Trial trial = trialFor(*solution, kernel.tile.m, kernel.tile.n, 6 * kernel.tile.k, 1, Alignment::full);
    trial.partition = {pick(std::array{3, 4, 5}, random) * solution->cluster.volume(), 0};
    trial.data = clients::Initialization::normal;
    trial.runs = effort(10, 2, 2);
    trials.push_back(trial);
  }
  expectCorrect(trials, 1);
}

std::vector<size_t> kernelsWith(bool streamK) try {
  std::vector<size_t> kernels;
  for (size_t kernel = 0; kernel < catalog().kernels.size(); ++kernel) {
    const auto serves = [&](const Solution& solution) {
      return solution.kernel == kernel && (solution.streamK || !streamK);
    };
    if (std::ranges::any_of(catalog().solutions, serves)) kernels.push_back(kernel);
  }
  return kernels;
} catch (const std::exception&) {
  return {};  // The tests of whole problems fail with the reason.
}

std::string nameOfKernel(const testing::TestParamInfo<size_t>& info) {
  return catalog().kernels[info.param].name;
}

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::ValuesIn(kernelsWith(false)), nameOfKernel);
INSTANTIATE_TEST_SUITE_P(, StreamKKernels, testing::ValuesIn(kernelsWith(true)), nameOfKernel);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(StreamKKernels);

}  // namespace
}  // namespace gemmlt::test
