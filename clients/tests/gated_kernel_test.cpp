// What the gated twin of a kernel must do.
#include <cmath>

#include "clients/tests/kernel_fixture.hpp"

namespace gemmlt::test {
namespace {

class GatedKernels : public Kernels {
 public:
  static bool wants(const Solution& solution, const Kernel& kernel) {
    return kernel.limits.gateMultiple != 0 && solution.layout == kLayouts[2] && isForLayers(solution.types) &&
           solution.scaling() != Scaling::mx;
  }
  GatedKernels() : Kernels(wants) {}

 protected:
  Trial gated(const Trial& trial) { return withOneOf(trial, gates(), random); }
  Trial gated(Trial trial, bool interleaved) {
    trial = gated(trial);
    trial.problem.interleavedGate = interleaved;
    return trial;
  }
  Trial scaled(const Trial& trial) {
    return with(trial, {"SWIGLU_BIAS", "vector scaleA", "vector scaleB", "strided scaleA"}, random);
  }
  Depth depth() { return effort(Depth::pastOneLap, Depth::pastOneLap, Depth::shallow); }
};

TEST_P(GatedKernels, PairTheRowsInBothLayouts) {
  for (const bool interleaved : {false, true}) {
    for (const Solution* solution : cover(solutions, random, inputsOf, launchOf, outputOf)) {
      trials.push_back(gated(ragged(*solution, Depth::pastOneLap, 1, Alignment::full), interleaved));
      trials.push_back(scaled(ragged(*solution, Depth::pastOneLap)));
      trials.back().problem.interleavedGate = interleaved;
    }
    expectCorrect(std::exchange(trials, {}), 1);
  }
}

TEST_P(GatedKernels, ApplyEachGateOnEveryStorePath) {
  for (const Solution* solution : cover(solutions, random, outputOf)) {
    for (const Feature& gate : gates()) {
      for (const Alignment alignment : kAlignments)
        trials.push_back(with(ragged(*solution, Depth::shallow, 1, alignment), {gate.name}, random));
    }
    trials.push_back(with(gated(ragged(*solution, Depth::shallow, 2)), {"scaleD", "amax"}, random));
  }
  expectCorrect(trials, 1);
}

TEST_P(GatedKernels, TakeEachOtherFeature) {
  for (const Feature& feature : allFeatures().subspan(epilogues().size())) {
    if (const auto trial = with(gated(ragged(any(), Depth::shallow)), feature, random))
      trials.push_back(*trial);
  }
  if (const Solution& solution = any(); solution.operation == Operation::matmul)
    trials.push_back(gated(ragged(solution, Depth::shallow, 1, Alignment::element)));
  expectCorrect(trials, 1);
}

TEST_P(GatedKernels, CarryOnFromTileToTileAndSumTheirParts) {
  for (const Solution* solution : cover(solutions, random, launchOf, outputOf)) {
    Trial trial = gated(ragged(*solution, solution->streamK ? Depth::pastOneLap : depth(), 2));
    trial.partition = {3 * solution->cluster.volume(), solution->streamK ? 0 : 1};
    trial.data = clients::Initialization::normal;
    trial.runs = effort(3, 2, 1);
    trials.push_back(sometimes(trial, "fast accumulation"));
  }
  expectCorrect(trials, 1);
}

TEST_P(GatedKernels, TakeLessThanATileAndEveryWidth) {
  constexpr std::array kRows{2, 6, 18, 34};
  for (int32_t narrowing = 0; narrowing <= kernel.narrowings; ++narrowing) {
    const Solution& solution = any();
    const Extent3 tile = kernel.tileOfWidth(kernel.width() - narrowing * kernel.widthStep);
    // Two clusters along the width, so that a store into the next tile shows.
    const int64_t m = int64_t{tile.m} * solution.cluster.m * (kernel.exchanged ? 2 : 1);
    const int64_t n = int64_t{tile.n} * solution.cluster.n * (kernel.exchanged ? 1 : 2) - random.below(3);
    for (const Alignment alignment : kAlignments) {
      trials.push_back(gated(trialFor(solution, m, n, kernel.tile.k, 1, alignment)));
      trials.back().partition = {2 * solution.cluster.volume(), 1};
    }
  }
  for (const Solution* solution : cover(solutions, random, launchOf)) {
    trials.push_back(gated(trialFor(*solution, pick(kRows, random), 1 + random.below(3),
                                    kernel.tile.k * random.below(3), 1, pick(kAlignments, random))));
  }
  expectCorrect(trials, 1);
}

// Kernels read one scale for a run of rows, where the up rows start on such a run.
TEST_P(GatedKernels, FindTheUpRowsWithinABlockOfScales) {
  for (const int64_t m : {384, 352}) {
    const Solution& solution =
        **std::ranges::max_element(solutions, {}, [](const Solution* s) { return isAllE4m3(s->types); });
    Trial trial = trialFor(solution, m, 5, 2 * kernel.tile.k, 1, Alignment::full);
    if (solution.scalesOfA.has(Scale::block128)) trial.problem.scaleA = Scale::block128;
    trials.push_back(gated(trial, false));
  }
  expectCorrect(trials, 1);
}

TEST_P(GatedKernels, StayInsideTheirBuffers) {
  for (const bool interleaved : {false, true}) {
    for (const Alignment alignment : kAlignments) {
      Trial trial = scaled(ragged(any(), depth(), 1, alignment));
      trial.problem.interleavedGate = interleaved;
      trial.tight = true;
      trials.push_back(trial);
    }
  }
  expectCorrect(trials, 1);
}

// The up rows start about 2 GiB after the gate rows, or as far as the kernel reaches.
TEST_P(GatedKernels, ReachHalvesThatLieFarApart) {
  Trial trial = gated(trialFor(any(), 48, 5, kernel.tile.k, 1, Alignment::full), false);
  if (trial.grouped()) trial = withGroups(trial, {trial.groups.at(2)});
  const KernelLimits& limits = kernel.limits;
  int64_t bytes = std::min((int64_t{9} << 29) / trial.problem.m, limits.maxLdBytes);
  if (limits.maxGateBytes != 0)
    bytes = std::min<int64_t>(bytes, limits.maxGateBytes / Gate::reachOfTile(trial.problem.m));
  const int64_t ld = bytes / kFullAlignment * elementsIn(kFullAlignment, trial.problem.types.a);
  trial.problem.a = {ld, 0};
  if (trial.grouped()) trial.groups.front().lda = ld;
  expectCorrect({trial}, 1);
}

GEMMLT_TEST_KERNELS(GatedKernels);

}  // namespace
}  // namespace gemmlt::test
