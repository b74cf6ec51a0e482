// MX in every transpose: where its scales lie, and both ways to read it.
#include <gtest/gtest.h>

#include "clients/tests/features.hpp"

namespace gemmlt::test {
namespace {

class MxLayoutKernels : public testing::Test {
 protected:
  void SetUp() override {
    for (const Kind& kind : kindsOf(Operation::matmul)) {
      if (kind.scaling == Scaling::mx && kind.types.output == DataType::f32) kinds.push_back(kind);
    }
    if (kinds.empty()) GTEST_SKIP() << "this back end has no MX";
  }

  // Every format on either side, along K and across it.
  std::vector<Kind> everyOperand() {
    return cover(
        kinds, random, [](const Kind& k) { return std::tuple(k.types.a, k.layout.a); },
        [](const Kind& k) { return std::tuple(k.types.b, k.layout.b); },
        [](const Kind& k) { return k.layout; });
  }

  std::vector<Kind> kinds;
  clients::Random random = randomOfTest();
};

// The indices are those of docs/mx.md, and do not pass through the reference.
TEST_F(MxLayoutKernels, PlainScalesLieAsTheirMatrixDoes) {
  constexpr int64_t kM = 12;
  constexpr int64_t kN = 8;
  constexpr int64_t kK = 96;
  for (const Kind& kind : everyOperand()) {
    Trial trial = packedTrial(kind, kM, kN, kK);
    trial.problem.scaleA = trial.problem.scaleB = Scale::mx;
    trial.alpha = 1;
    trial.beta = 0;
    const Outcome outcome = runAndKeep(trial);
    const auto scaled = [&](Part values, Part scales, bool alongK, int64_t lines, int64_t r, int64_t l) {
      return alongK
                 ? outcome.values[values].at(r * kK + l) * outcome.values[scales].at(r * (kK / 32) + l / 32)
                 : outcome.values[values].at(l * lines + r) * outcome.values[scales].at(l / 32 * lines + r);
    };
    const clients::Elements d(outcome.result.data(), DataType::f32);
    for (int64_t at = 0; at < kM * kN; ++at) {
      double sum = 0;
      for (int64_t l = 0; l < kK; ++l) {
        sum += scaled(Part::a, Part::scaleA, kind.layout.a == Transpose::yes, kM, at % kM, l) *
               scaled(Part::b, Part::scaleB, kind.layout.b == Transpose::no, kN, at / kM, l);
      }
      ASSERT_EQ(d[at], sum) << nameOf(kind.types) << " " << nameOf(kind.layout) << ", element " << at;
    }
  }
}

// Lines end inside a byte, and a copy has several tiles and patches each way.
TEST_F(MxLayoutKernels, RunInPlaceAndFromACopy) {
  std::vector<Trial> trials;
  for (const Kind& kind : everyOperand()) {
    const bool tall = random.below(2) == 0;
    Trial trial = packedTrial(kind, tall ? 131 : 5, tall ? 7 : 133, 288, 2);
    trial.problem.scaleA = trial.problem.scaleB = Scale::mx;
    trial.tight = true;
    trial = with(padded(trial, pick(std::array{Alignment::packed, Alignment::element}, random)),
                 {pick(std::array{"batch", "pointer arrays", "shared A", "row-order D"}, random)}, random);
    trial.workspaceLimit = 0;
    trials.push_back(trial);

    const auto tuned = std::ranges::find_if(catalog().solutions, [&](const Solution& solution) {
      return Kind::of(solution) == kind && catalog().kernelOf(solution).limits.alongK && !solution.streamK;
    });
    if (tuned == catalog().solutions.end()) continue;
    trial.solution = &*tuned;
    trial.workspaceLimit = Trial{}.workspaceLimit;
    trials.push_back(trial);
  }
  expectCorrect(trials, trials.size());
}

TEST_F(MxLayoutKernels, ABiasGradientNeedsNoWorkspace) {
  std::vector<Trial> trials;
  for (const Kind& kind : everyOperand()) {
    trials.push_back(with(packedTrial(kind, 7, 5, 64), {"DGELU_BGRAD"}, random));
    trials.back().workspaceLimit = 0;
    trials.back().tight = true;
  }
  expectCorrect(trials, trials.size());
}

}  // namespace
}  // namespace gemmlt::test
