// Repacking with a workspace that holds only a slice of the copy.
#include "library/select/slices.hpp"

#include <gtest/gtest.h>

#include "clients/tests/features.hpp"

namespace gemmlt::test {
namespace {

constexpr std::array<Slicing::Side, 3> kSides{&Problem::m, &Problem::n, &Problem::batch};

const Kernel& kernelOf(const Solution* solution) { return catalog().kernelOf(*solution); }

class Slices : public testing::Test {
 protected:
  void SetUp() override {
    for (const Solution& s : catalog().solutions) {
      if (s.operation == Operation::matmul && (s.scaling() == Scaling::none || s.scaling() == Scaling::mx) &&
          kernelOf(&s).limits.alignment > std::max(bytesOf(s.types.a), bytesOf(s.types.b)) &&
          kernelOf(&s).tile.m * kernelOf(&s).tile.n <= effort(256 * 256, 0, 64 * 64)) {
        (s.scaling() == Scaling::mx ? mxSolutions : solutions).push_back(&s);
      }
    }
    if (solutions.empty()) GTEST_SKIP() << "this back end repacks nothing";
  }

  // Whole tiles, and no less than a line of a copy.
  static int64_t unitOf(const Solution& solution, Slicing::Side side) {
    if (side == &Problem::batch) return 1;
    const Extent3& tile = kernelOf(&solution).tile;
    return roundUp(kCopyLineBytes,
                   int64_t{side == &Problem::m ? tile.m * solution.cluster.m : tile.n * solution.cluster.n});
  }

  // Three slices along that side, the last of them ragged. Neither A nor B is aligned.
  static Trial longAlong(const Solution& solution, Slicing::Side side, int64_t k) {
    Problem sizes;
    sizes.m = 13;
    sizes.n = 11;
    sizes.*side = 2 * unitOf(solution, side) + (side == &Problem::batch ? 1 : 7);
    return trialFor(solution, sizes.m, sizes.n, k, sizes.batch, Alignment::element);
  }

  // Leaves it room for one slice, along every side if none is given. Its twin has room for the whole copy.
  void add(Trial trial, Slicing::Side side, int32_t splitK = 1) {
    // Weights with block scales are not sliced.
    if (trial.problem.scaling() == Scaling::weights) trial.problem.scaleA = Scale::none;
    const Solution& solution = *trial.solution;
    const Kernel& kernel = kernelOf(&solution);
    const auto bytesFor = [&](const Problem& problem) {
      const int64_t tiles = Tiling::of(problem, solution, kernel).tiles;
      return WorkspaceLayout::of(problem, kernel, {true, true}, false)
          .stream(solution, kernel, tiles * splitK, splitK == 1 ? 0 : tiles)
          .bytes();
    };
    Problem slice = trial.problem;
    for (const Slicing::Side cut : kSides) {
      if (side == nullptr || side == cut) slice.*cut = unitOf(solution, cut);
    }
    ASSERT_LT(bytesFor(slice), bytesFor(trial.problem));
    trial.partition = {0, splitK};
    trial.data = clients::Initialization::normal;
    trial.twins = {trial};
    trial.workspaceLimit = bytesFor(slice);
    trials.push_back(trial);
  }

  std::vector<const Solution*> solutions;
  std::vector<const Solution*> mxSolutions;
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
};

TEST_F(Slices, GiveTheBitsOfOneLaunch) {
  const auto kernel = [](const Solution* s) { return s->kernel; };
  const auto inputs = [](const Solution* s) { return std::tuple(s->types.a, s->types.b, s->layout); };
  const auto launch = [](const Solution* s) { return std::tuple(s->cluster, s->streamK); };
  for (const Solution* solution : cover(solutions, random, kernel, inputs, launch)) {
    const int64_t k = 4 * kernelOf(solution).tile.k * solution->cluster.k + 5;
    for (const Slicing::Side side : kSides)
      add(longAlong(*solution, side, k), side, solution->streamK ? 3 : 1);
  }
  expectCorrect(trials, 60);
}

// With a batch, since a slice's scales lie as far apart as those of the whole problem.
TEST_F(Slices, OffsetMxScales) {
  if (mxSolutions.empty()) GTEST_SKIP() << "this back end repacks no MX";
  const auto inputs = [](const Solution* s) { return std::tuple(bitsOf(s->types.a), s->layout); };
  for (const Solution* solution : cover(mxSolutions, random, inputs)) {
    for (const Slicing::Side side : kSides) {
      Trial trial = with(longAlong(*solution, side, 64), {"batch"}, random);
      trial.problem.scaleA = pick(std::array{Scale::mx, Scale::mxSwizzled}, random);
      trial.problem.scaleB = pick(std::array{Scale::mx, Scale::mxSwizzled}, random);
      add(trial, side);
    }
  }
  expectCorrect(trials, 24);
}

// Neither copy fits whole, nor does either copy of one matrix.
TEST_F(Slices, CutEverySideAtOnce) {
  for (const auto* list : {&solutions, &mxSolutions}) {
    for (const Solution* solution : cover(*list, random, [](const Solution* s) { return s->layout; })) {
      Trial trial =
          trialFor(*solution, unitOf(*solution, &Problem::m) + 7, unitOf(*solution, &Problem::n) + 5,
                   kernelOf(solution).tile.k + 5, 2, Alignment::element);
      add(with(trial, {"GELU_AUX_BIAS", "alpha vector", "vector scaleB", "amax"}, random), nullptr,
          solution->streamK ? 2 : 1);
    }
  }
  expectCorrect(trials, trials.size());
}

TEST_F(Slices, OffsetEveryFeature) {
  for (const Feature& feature : allFeatures()) {
    for (const Slicing::Side side : kSides) {
      std::optional<Trial> trial;
      for (int attempt = 0; attempt < 50 && !trial; ++attempt)
        trial = with(longAlong(*pick(solutions, random), side, 37), feature, random);
      if (!trial) continue;
      const Problem& p = trial->problem;
      if (p.bias == Bias::gradientOfD || p.swizzledA || p.swizzledB || (p.gated() && side == &Problem::m) ||
          (p.pointerArrays && side != &Problem::batch)) {
        continue;
      }
      add(*trial, side);
      // A bias and an alpha vector run along n under a row-order D.
      if (p.bias == Bias::perRow || p.scalars == Scalars::alphaVector)
        add(with(*trial, {"row-order D"}, random), side);
    }
  }
  expectCorrect(trials, trials.size());
}

TEST_F(Slices, AreOfferedByTheHeuristic) {
  const int64_t size = effort(2048, 0, 136);
  for (const Slicing::Side side : kSides) {
    const Solution& solution = *pick(solutions, random);
    Problem sizes;
    sizes.m = sizes.n = size / 4;
    sizes.*side = side == &Problem::batch ? 5 : size;
    Trial trial = padded(packedTrial(Kind::of(solution), sizes.m, sizes.n, 2 * size + 1, sizes.batch),
                         Alignment::element);
    trial.workspaceLimit =
        WorkspaceLayout::of(trial.problem, kernelOf(&solution), {true, true}, false).bytes() * 3 / 4;
    trial.offers = effort(kAllOffers, 0, 6);
    trials.push_back(trial);
  }
  expectCorrect(trials, trials.size());
}

}  // namespace
}  // namespace gemmlt::test
