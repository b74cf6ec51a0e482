// What is particular to the kernels that load straight to registers. They pass the tests of all kernels too.
#include <gtest/gtest.h>

#include "clients/tests/features.hpp"

namespace gemmlt::test {
namespace {

class SkinnyKernels : public testing::TestWithParam<size_t> {
 protected:
  // One for each pairing of inputs, with an output that hides no bit.
  std::vector<const Solution*> pairings() const {
    std::vector<const Solution*> solutions;
    for (const Solution& solution : catalog().solutions) {
      if (solution.kernel == GetParam() && bytesOf(solution.types.output) == 4)
        solutions.push_back(&solution);
    }
    return solutions;
  }

  const Kernel& kernel = catalog().kernels[GetParam()];
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
};

// The stages are unrolled, so each has code of its own for the end of K.
TEST_P(SkinnyKernels, EndAtEveryStageOfEveryLoop) {
  const int few = kernel.waveTile.n;
  for (const Solution* solution : pairings()) {
    for (int steps = 1; steps <= 3 * kernel.stages; ++steps) {
      const int64_t k = int64_t{steps} * kernel.tile.k - random.below(kernel.tile.k);
      for (const int64_t n : {1 + random.below(few), kernel.tile.n - random.below(kernel.tile.n - few)})
        trials.push_back(trialFor(*solution, 1 + random.below(kernel.tile.m), n, k, 1, Alignment::least));
    }
  }
  expectCorrect(trials, 8);
}

// The grid decides the height of the tiles, and so which lanes multiply a row.
TEST_P(SkinnyKernels, GiveTheSameBitsOnAnyGrid) {
  for (const Solution* solution : pairings()) {
    Trial trial = trialFor(*solution, 3 * kernel.tile.m - 1, 1 + random.below(kernel.tile.n),
                           (kernel.stages + 1) * kernel.tile.k, 1, Alignment::full);
    trial.data = clients::Initialization::normal;
    trial.partition = {1, 1};
    std::vector<Trial> twins(2, trial);
    twins[0].partition = {2, 1};
    twins[1].partition = {5, 1};
    trial.twins = twins;
    trials.push_back(trial);
  }
  expectCorrect(trials, 1);
}

std::vector<size_t> skinnyKernels() try {
  std::vector<size_t> kernels;
  for (uint32_t kernel = 0; kernel < catalog().kernels.size(); ++kernel) {
    // A gated twin has no solutions of its own.
    if (catalog().kernels[kernel].loadPath == LoadPath::directToRegisters &&
        std::ranges::count(catalog().solutions, kernel, &Solution::kernel) != 0) {
      kernels.push_back(kernel);
    }
  }
  return kernels;
} catch (const std::exception&) {
  return {};  // The tests of whole problems fail with the reason.
}

INSTANTIATE_TEST_SUITE_P(, SkinnyKernels, testing::ValuesIn(skinnyKernels()),
                         [](const auto& info) { return catalog().kernels[info.param].name; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SkinnyKernels);

}  // namespace
}  // namespace gemmlt::test
