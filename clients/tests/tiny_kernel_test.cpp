// The kernels whose tiles are whole products of a batch of tiny matrices.
#include "clients/tests/features.hpp"
#include "clients/tests/operation_support.hpp"
#include "library/select/tiny_tiling.hpp"

namespace gemmlt::test {
namespace {

constexpr std::array kAlignments{Alignment::packed, Alignment::full, Alignment::element};

// Between them they have every way of multiplying, and every kind of padding in shared memory.
constexpr std::array<Extent3, 14> kShapes{{{1, 1, 1},
                                           {1, 1, 32},
                                           {3, 1, 3},
                                           {1, 6, 8},
                                           {16, 1, 16},
                                           {2, 2, 2},
                                           {7, 9, 5},
                                           {8, 12, 6},
                                           {31, 29, 32},
                                           {4, 4, 4},
                                           {12, 20, 4},
                                           {16, 16, 16},
                                           {8, 24, 32},
                                           {32, 32, 32}}};

auto inputOf(const Solution* s) { return s->types.a; }
auto loopOf(const Solution* s) { return std::tuple(s->types.a, s->layout); }
auto outputOf(const Solution* s) { return s->types.output; }

class TinyKernels : public KernelsOf<Operation::matmul> {
 protected:
  // Two workers take three tiles, of which the last is short.
  Trial overTiles(const Solution& solution, Extent3 shape, Alignment alignment) {
    const int64_t tile =
        productsPerTile(trialFor(solution, shape.m, shape.n, shape.k, 1, alignment).problem, kernel);
    Trial trial = trialFor(solution, shape.m, shape.n, shape.k,
                           2 * tile + 1 + random.below(std::max<int64_t>(tile - 1, 1)), alignment);
    trial.partition = {2, 1};
    trial.tight = true;
    return trial;
  }

  const Solution& any() { return *pick(solutions, random); }
  Extent3 anyShape() {
    const auto side = [&] { return static_cast<int32_t>(1 + random.below(kernel.limits.maxSize)); };
    return {side(), side(), side()};
  }
};

TEST_P(TinyKernels, MultiplyExactlyInEveryLayout) {
  for (const Solution* solution : cover(solutions, random, loopOf, outputOf)) {
    for (const Extent3 shape : kShapes) {
      for (const Alignment alignment : kAlignments) {
        trials.push_back(overTiles(*solution, shape, alignment));
        if (random.below(2) == 0) trials.back().beta = 0;
      }
    }
  }
  expectCorrect(trials, trials.size());
}

TEST_P(TinyKernels, TakeAnySizes) {
  for (int i = 0; i < effort(300, 0, 20); ++i)
    trials.push_back(overTiles(any(), anyShape(), pick(kAlignments, random)));
  for (const Alignment alignment : kAlignments) {
    trials.push_back(overTiles(any(), {5, 3, 0}, alignment));
    trials.push_back(overTiles(any(), {8, 4, 0}, alignment));
    trials.push_back(trialFor(any(), 3, 2, 1, 1, alignment));
  }
  expectCorrect(trials, trials.size());
}

TEST_P(TinyKernels, TakeBatchesWithoutGapsAtAnyAddress) {
  for (const Extent3 shape : kShapes) {
    for (const Part part : {Part::a, Part::b, Part::c, Part::d}) {
      trials.push_back(overTiles(any(), shape, Alignment::packed));
      trials.back().offsets[part] = 1 + random.below(7);
    }
  }
  expectCorrect(trials, trials.size());
}

TEST_P(TinyKernels, TakeEachFeatureAloneAndMixed) {
  for (const Feature& feature : allFeatures()) {
    for (const Alignment alignment : kAlignments) {
      Trial plain = overTiles(any(), pick(kShapes, random), alignment);
      if (!with(plain, feature, random)) plain.problem.batch = 1;  // A bias gradient takes no batch.
      if (const auto trial = with(plain, feature, random)) trials.push_back(*trial);
    }
  }
  for (int i = 0; i < 20; ++i)
    trials.push_back(withAMix(overTiles(any(), anyShape(), pick(kAlignments, random)), random));
  expectCorrect(trials, trials.size());
}

// In these a thread has several blocks of one tile, and the grid is the library's choice.
TEST_P(TinyKernels, TakeLargeBatches) {
  for (const Solution* solution : cover(solutions, random, inputOf)) {
    for (const Extent3 shape : {Extent3{3, 1, 1}, Extent3{1, 1, 2}}) {
      const Trial trial =
          trialFor(*solution, shape.m, shape.n, shape.k, 2048 * kernel.threads + 77, Alignment::packed);
      EXPECT_GT(productsPerTile(trial.problem, kernel), kernel.threads);
      trials.push_back(trial);
    }
  }
  expectCorrect(trials, 1);
}

TEST_P(TinyKernels, RoundWithinBoundsAndGiveTheSameBitsOnEveryPath) {
  for (const Solution* solution : cover(solutions, random, inputOf, outputOf)) {
    for (const double beta : {0.0, 1.3}) {
      Trial trial =
          overTiles(*solution, beta == 0 ? Extent3{16, 16, 16} : Extent3{7, 9, 31}, Alignment::packed);
      trial.data = clients::Initialization::normal;
      trial.alpha = 0.7;
      trial.beta = beta;
      trial.runs = effort(3, 2, 1);
      Trial unaligned = trial;
      unaligned.offsets.a = unaligned.offsets.d = 1;
      unaligned.features += ", unaligned A and D";
      trial.twins = {unaligned, with(trial, {"device scalars"}, random)};
      trials.push_back(trial);
    }
  }
  expectCorrect(trials, trials.size());
}

TEST_P(TinyKernels, ReachPast4GiB) {
  trials = spreadPast4GiB(trialFor(any(), 8, 16, 24, 1, Alignment::full));
  expectCorrect(trials, trials.size());
}

std::vector<size_t> tinyKernels() {
  std::vector<size_t> kernels = kernelsOf(Operation::matmul);
  std::erase_if(kernels, [](size_t kernel) { return !catalog().kernels[kernel].tilesWholeProducts(); });
  return kernels;
}

INSTANTIATE_TEST_SUITE_P(, TinyKernels, testing::ValuesIn(tinyKernels()), nameOfItsKernel);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(TinyKernels);

}  // namespace
}  // namespace gemmlt::test
