// What the 3D transform and each of its kernels must do. On integers, results equal the three-GEMM form's.
#include <gtest/gtest.h>

#include <cmath>

#include "clients/tests/cases.hpp"
#include "clients/tests/operation_support.hpp"
#include "kernels/common/transform3d/shape.hpp"
#include "library/problem/operations.hpp"

namespace gemmlt::test {
namespace {

Trial packed(int64_t side, int64_t count) {
  Trial trial;
  trial.problem = TransformGeometry{side, count}.problem();
  trial.workspaceLimit = 0;
  return trial;
}

// Gaps between the tensors, and every pointer on 8 bytes but not on 16.
Trial misaligned(Trial trial) {
  const int64_t volume = trial.problem.k * trial.problem.k * trial.problem.k;
  trial.problem = TransformGeometry{trial.problem.k, trial.problem.batch, volume + 3, volume + 5}.problem();
  trial.offsets.a = trial.offsets.b = trial.offsets.d = 1;
  return trial;
}

Trial onRandomData(Trial trial) {
  trial.data = clients::Initialization::normal;
  trial.runs = effort(2, 2, 1);
  return trial;
}

class TransformKernels : public KernelsOf<Operation::transform3d> {
 protected:
  Trial forced(int64_t side, int64_t count, int32_t grid) const {
    Trial trial = packed(side, count);
    trial.solution = solutions.front();
    trial.partition = {grid, 1};
    return trial;
  }

  const int64_t leastSide = std::max<int64_t>(kernel.limits.minK, 1);
  const int64_t mostSide = std::min<int64_t>(kernel.limits.maxSize, transform3d::kMaxSide);
};

TEST_P(TransformKernels, TakeEverySideExactly) {
  for (int64_t side = leastSide; side <= mostSide; ++side)
    trials.push_back(misaligned(forced(side, effort(5, 2, 2), 2)));
  expectCorrect(trials, 6);
}

// One worker takes two tensors and the other one, so loads run ahead into the next and past the last.
TEST_P(TransformKernels, StayInsideTheirBuffersOnAnyGrid) {
  for (const int32_t grid : {2, 1, 5}) {
    trials.push_back(forced(mostSide, 3, grid));
    trials.back().tight = true;
  }
  expectCorrect(trials, 1);
}

TEST_P(TransformKernels, RoundWithinTheBoundAndRepeatTheirBits) {
  trials.push_back(onRandomData(forced(mostSide, effort(7, 2, 1), 0)));
  expectCorrect(trials, 1);
}

TEST_P(TransformKernels, KeepANaNToItsOwnTensor) {
  trials.push_back(forced(std::max(leastSide, mostSide / 2), 2, 1));
  trials.back().edit = [](Part part, const clients::Storage& storage, std::byte* values) {
    if (part == Part::a)
      clients::storeElement(values, storage.type, storage.offset(storage.rows - 1, storage.columns - 1, 0),
                            NAN);
  };
  expectCorrect(trials, 1);
}

TEST_P(TransformKernels, ReachPast4GiB) {
  constexpr int64_t kStride = (int64_t{1} << 29) + 2;
  for (Strides Problem::* operand : {&Problem::a, &Problem::d}) {
    trials.push_back(forced(leastSide, 2, 1));
    (trials.back().problem.*operand).batch = kStride;
  }
  expectCorrect(trials, 2);
}

INSTANTIATE_TEST_SUITE_P(, TransformKernels, testing::ValuesIn(kernelsOf(Operation::transform3d)),
                         nameOfItsKernel);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(TransformKernels);

// The reference of the other tests is the three-GEMM form. This one is the definition.
TEST(Transforms, MatchSixPlainLoops) {
  constexpr int64_t kSide = 3;
  constexpr int64_t kVolume = kSide * kSide * kSide;
  Trial trial = packed(kSide, 1);
  const Outcome outcome = runAndKeep(trial);
  const auto& values = outcome.values;
  const auto& result = outcome.result;
  for (int64_t abc = 0; abc < kVolume; ++abc) {
    double sum = 0;
    for (int64_t ijk = 0; ijk < kVolume; ++ijk) {
      double term = values.a.at(ijk);
      for (const int64_t step : {kSide * kSide, kSide, int64_t{1}})
        term *= values.b.at(ijk / step % kSide * kSide + abc / step % kSide);
      sum += term;
    }
    EXPECT_EQ(clients::loadElement(result.data(), DataType::f64, abc), sum) << abc;
  }
}

TEST(Transforms, AreExactOnIntegersForEverySide) {
  std::vector<Trial> trials;
  for (int64_t side = 1; side <= transform3d::kMaxSide; ++side) {
    trials.push_back(packed(side, effort(3, 2, 1)));
    trials.back().offers = static_cast<int>(side % 2);
  }
  expectCorrect(trials, trials.size());
}

TEST(Transforms, StayWithinTheBoundOnRandomDataForEverySide) {
  std::vector<Trial> trials;
  for (int64_t side = 1; side <= transform3d::kMaxSide; ++side)
    trials.push_back(onRandomData(misaligned(packed(side, effort(3, 2, 1)))));
  expectCorrect(trials, trials.size());
}

TEST(Transforms, TakeMoreTensorsThanWorkers) {
  std::vector<Trial> trials;
  for (const int64_t side : {2, 16, 20}) {
    trials.push_back(packed(side, effort(side == 2 ? 70'001 : 901, 11, 5)));
    trials.back().problem.computeUnitTarget = effort(0, 0, 2);
  }
  expectCorrect(trials, 1);
}

TEST(Transforms, PreferMatrixCoresWhereAKernelHasThem) {
  for (const size_t position : kernelsOf(Operation::transform3d)) {
    const Kernel& kernel = catalog().kernels[position];
    const Trial trial = packed(std::min(kernel.tile.k, transform3d::kMaxSide), 1000);
    const gemmltMatmulAlgo_t first = clients::Descriptors(trial, {}, 0).heuristic(handle(), 1).front().algo;
    const Solution* chosen =
        catalog().find(SolutionIndex{clients::attributeOf(first, GEMMLT_ALGO_SOLUTION_INDEX)});
    EXPECT_GE(catalog().kernelOf(*chosen).instruction.k, kernel.instruction.k) << chosen->name;
  }
}

TEST(Transforms, MayBeCaptured) { expectCorrectInAGraph(packed(6, 3)); }

}  // namespace
}  // namespace gemmlt::test
