// Subnormal, huge and infinite values, in every kernel. Most tests state the right results themselves.
#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "clients/common/operations.hpp"
#include "clients/tests/features.hpp"
#include "clients/tests/inspect.hpp"
#include "clients/tests/operation_support.hpp"
#include "clients/tests/refusals.hpp"
#include "kernels/targets.hpp"

namespace gemmlt::test {
namespace {

using clients::Storage;
using Values = std::vector<double>;
using ValueAt = std::function<double(int64_t row, int64_t column)>;

constexpr double kInfinity = HUGE_VAL;
constexpr double kNaN = NAN;
constexpr int64_t kSide = 16;

double cyclic(const Values& values, int64_t index) { return values[index % std::ssize(values)]; }

ValueAt everywhere(double value) {
  return [=](int64_t, int64_t) { return value; };
}

ValueAt byRow(const Values& values) {
  return [=](int64_t row, int64_t) { return cyclic(values, row); };
}

// Replaces what is drawn for a part.
void fill(Trial& trial, Part filled, const ValueAt& valueAt) {
  trial.edit = [=, earlier = trial.edit](Part part, const Storage& storage, std::byte* bytes) {
    if (earlier) earlier(part, storage, bytes);
    for (int64_t column = 0; part == filled && column < storage.columns; ++column) {
      for (int64_t row = 0; row < storage.rows; ++row)
        clients::storeElement(bytes, storage.type, storage.offset(row, column, 0), valueAt(row, column));
    }
  };
}

// Leaves one term in each sum, whose factors go by the row and the column of D.
void setFactors(Trial& trial, const Values& ofRows, const Values& ofColumns) {
  const Problem& problem = trial.problem;
  const auto lines = [](const Values& values, bool alongK, int64_t step) {
    return [=](int64_t row, int64_t column) {
      return (alongK ? row : column) == 0 ? cyclic(values, (alongK ? column : row) / step) : 0;
    };
  };
  fill(trial, Part::a, lines(ofRows, problem.layout.a == Transpose::yes, 1));
  fill(trial, Part::b,
       lines(ofColumns, problem.layout.b == Transpose::no, problem.convolution.x.input > 1 ? 2 : 1));
  if (problem.scaling() == Scaling::none) return;
  for (const Part scales : {Part::scaleA, Part::scaleB}) fill(trial, scales, everywhere(1));
}

// D = A * B. A convolution takes the first of each image's two pixels.
Trial productOn(const Solution& solution, Alignment alignment = Alignment::full) {
  Trial trial;
  if (solution.operation == Operation::convolution) {
    trial.problem = clients::convolutionProblem(solution.types, {kSide, 1, 2, 64, kSide, 1, 1, 1, 2});
    trial.solution = &solution;
  } else {
    trial = trialFor(solution, kSide, kSide, 40, 1, alignment);
    if (solution.types.a == DataType::i4) {  // Its codes are to be its values.
      trial.problem.scaleA = Scale::none;
      trial.problem.unsignedA = false;
    }
    if (trial.grouped()) trial = withGroups(trial, {{kSide, kSide, 40}});
  }
  trial.alpha = 1;
  trial.beta = 0;
  return trial;
}

Trial withEpilogue(Trial trial, Activation activation, Bias bias, bool aux) {
  Problem& problem = trial.problem;
  problem.activation = activation;
  problem.bias = bias;
  problem.aux = aux;
  problem.biasType = problem.auxType = accumulatorOf(problem.types.math);
  trial.clampLow = -2;
  trial.clampHigh = 3;
  return problem.operation == Operation::convolution ? trial : padded(trial, trial.alignment);
}

// Runs the trial, and holds each of those outputs to its values, rounded to its type.
void expectOutputs(const Trial& trial, const std::map<Part, ValueAt>& outputs, double tolerance = 0) {
  for (const auto& output : outputs) {
    const Part part = output.first;
    const DataType type = trial.matmuls().front().storage(part).type;
    inspect(trial, part, [&](double actual, int64_t row, int64_t column) {
      const double right = clients::roundTo(type, output.second(row, column));
      const bool near = std::isfinite(right) && std::abs(actual - right) <= tolerance * std::abs(right);
      ASSERT_TRUE(actual == right || near || (std::isnan(actual) && std::isnan(right)))
          << fmt::format("{} at {}, {} is {}, not {}", nameOf(part), row, column, actual, right);
    });
  }
}

bool isFloatingGemm(const Solution& solution) {
  return solution.operation != Operation::transform3d && solution.types.math != Math::i32 &&
         !solution.streamK;
}
bool hasWideInputs(const Solution& solution) {
  return isFloatingGemm(solution) && bytesOf(solution.types.a) > 1 && bytesOf(solution.types.b) > 1;
}
bool isFloatMatmul(const Solution& solution) {
  return isFloatingGemm(solution) && solution.operation == Operation::matmul &&
         solution.types.math != Math::f64;
}
bool isFloatingMatmulOrGroup(const Solution& solution) {
  return isFloatingGemm(solution) && solution.operation != Operation::convolution;
}
bool hasOuterScales(const Solution& solution) {
  return isFloatingMatmulOrGroup(solution) && solution.types.math != Math::f64 &&
         solution.scaling() == Scaling::none;
}
bool hasBlockScales(const Solution& solution) {
  return isFloatMatmul(solution) && solution.scaling() != Scaling::none &&
         solution.scaling() != Scaling::weights;
}

template <bool (*kWants)(const Solution&)>
class Extremes : public testing::TestWithParam<size_t> {
 public:
  static std::vector<size_t> kernels() { return kernelsWith(kWants); }

 protected:
  // A few of the kernel's solutions with the widest D, which has the range to show every value.
  template <class... Traits>
  std::vector<const Solution*> covering(const Traits&... traits) {
    std::vector<const Solution*> solutions;
    for (const Solution& solution : catalog().solutions) {
      if (solution.kernel == GetParam() && kWants(solution)) solutions.push_back(&solution);
    }
    const auto isNarrow = [](const Solution* solution) { return bytesOf(solution->types.output) < 4; };
    if (!std::ranges::all_of(solutions, isNarrow)) std::erase_if(solutions, isNarrow);
    return cover(solutions, random, traits...);
  }
  std::vector<const Solution*> ofEveryOperation() {
    return covering([](const Solution* s) {
      return std::tuple(s->operation, s->scaling(), s->types.math, scalesIntegerSums(s->types));
    });
  }
  std::vector<const Solution*> ofEveryInput() {
    return covering([](const Solution* s) { return std::tuple(s->operation, s->types.a, s->types.math); });
  }

  clients::Random random = randomOfTest();
};

using ExtremeInputKernels = Extremes<hasWideInputs>;
using ExtremeEpilogueKernels = Extremes<isFloatingGemm>;
using ExtremeFactorKernels = Extremes<isFloatingMatmulOrGroup>;
using ExtremeMatmulKernels = Extremes<isFloatMatmul>;
using ExtremeScaleKernels = Extremes<hasOuterScales>;
using ExtremeBlockScaleKernels = Extremes<hasBlockScales>;

void expectEveryProductOf(const Solution& solution, const Values& values, double tolerance = 0) {
  Trial trial = productOn(solution);
  setFactors(trial, values, values);
  const auto product = [&](int64_t row, int64_t column) {
    return cyclic(values, row) * cyclic(values, column);
  };
  expectOutputs(trial, {{Part::d, product}}, tolerance);
}

// Large values have a test of their own, since one of them may send a whole tile another way.
TEST_P(ExtremeInputKernels, KeepSubnormalInputsAndSums) {
  for (const Solution* solution : ofEveryInput()) {
    const DataType type = solution->types.a;
    const double normal = clients::leastNormalOf(type);
    const double least = normal * (solution->types.math == Math::tf32 ? 0x1p-10 : clients::epsilonOf(type));
    expectEveryProductOf(*solution,
                         {least, -3 * least, normal / 2, normal, std::sqrt(normal) / 32, 1, -32, 0});
  }
}

TEST_P(ExtremeInputKernels, KeepHugeAndInfiniteInputs) {
  for (const Solution* solution : ofEveryInput()) {
    const DataType type = solution->types.a;
    const double largest = clients::largestOf(type);
    const double tolerance = solution->types.math == Math::tf32 ? 0x1p-9 : 0;
    expectEveryProductOf(
        *solution,
        {kInfinity, -kInfinity, kNaN, largest, -largest, 0.5, 0, 1024, clients::leastNormalOf(type) / 2},
        tolerance);
  }
}

// Without the bits that TF32 lacks, this NaN is an infinity. AMD's xf32 instructions are given it as it is.
TEST_P(ExtremeInputKernels, KeepANaNWhosePayloadIsItsLastBit) {
  for (const Solution* solution : ofEveryInput()) {
    if (solution->types.a != DataType::f32) continue;
    if (solution->types.math == Math::tf32 && findTarget(catalog().target)->architecture.xf32) continue;
    Trial trial = productOn(*solution);
    setFactors(trial, {1}, {1});
    trial.edit = [earlier = trial.edit](Part part, const Storage& storage, std::byte* bytes) {
      constexpr uint32_t kBits = 0x7F800001;
      earlier(part, storage, bytes);
      if (part == Part::a) std::memcpy(bytes, &kBits, sizeof(kBits));
    };
    expectOutputs(trial, {{Part::d, [](int64_t row, int64_t) { return row == 0 ? kNaN : 1; }}});
  }
}

// A kernel that reads such inputs again must read the copies, if they were repacked.
TEST_P(ExtremeInputKernels, KeepANaNBehindPointerArrays) {
  std::vector<Trial> trials;
  for (const Solution* solution : ofEveryInput()) {
    if (solution->operation != Operation::matmul) continue;
    trials.push_back(with(productOn(*solution), {"a NaN in A", "pointer arrays"}, random));
  }
  if (!trials.empty()) expectCorrect(trials, 1);
}

TEST_P(ExtremeInputKernels, TakeOneLargeInputAmongManyTilesAndSteps) {
  const Solution* solution = pick(ofEveryInput(), random);
  const Kernel& kernel = catalog().kernelOf(*solution);
  const int64_t m = kernel.tile.m + 24;
  Trial trial = productOn(*solution);
  if (solution->operation == Operation::convolution) {
    trial.problem = clients::convolutionProblem(solution->types, {2, 3, 3, 64, m, 2, 2});
  } else {
    trial = trialFor(*solution, m, 24, 3 * kernel.tile.k + 8, 1, Alignment::least);
  }
  trial.data = clients::Initialization::uniform;
  trial.edit = [](Part part, const Storage& a, std::byte* bytes) {
    if (part != Part::a || a.elements() == 0) return;
    const double large = a.type == DataType::f16 ? 1000 : 0x1p120;
    clients::storeElement(bytes, a.type, a.offset(a.rows / 4, a.columns / 4, 0), large);
  };
  std::vector<Trial> trials{trial};
  if (const Solution* streamed = catalog().find(indexOfName(solution->name + "_SK"))) {
    trials.push_back(trial);
    trials.back().solution = streamed;
    trials.back().partition.splitK = 2;
  }
  expectCorrect(trials, trials.size());
}

TEST_P(ExtremeEpilogueKernels, GiveEachActivationsLimits) {
  constexpr double kHuge = 0x1p127;
  const Values arguments{-kInfinity, -kHuge, -0x1p64, -200, kNaN, 200, 0x1p64, kHuge, kInfinity};
  const Values rectified{0, 0, 0, 0, kNaN, 200, 0x1p64, kHuge, kInfinity};
  const std::map<Activation, Values> limits{{Activation::none, arguments},
                                            {Activation::relu, rectified},
                                            {Activation::gelu, rectified},
                                            {Activation::swish, rectified},
                                            {Activation::clamp, {-2, -2, -2, -2, kNaN, 3, 3, 3, 3}}};
  for (const Solution* solution : ofEveryOperation()) {
    for (const auto& [activation, values] : limits) {
      if (solution->types.math == Math::f64 && !takesAnyType(activation)) continue;
      SCOPED_TRACE(fmt::format("activation {}", static_cast<int>(activation)));
      // Which epilogue runs may depend on the alignment of D.
      for (const Alignment alignment : {Alignment::full, Alignment::least}) {
        if (alignment == Alignment::least && activation != Activation::gelu) continue;
        Trial trial = withEpilogue(productOn(*solution, alignment), activation, Bias::perRow, false);
        setFactors(trial, {0}, {0});
        fill(trial, Part::bias, byRow(arguments));
        expectOutputs(trial, {{Part::d, byRow(values)}});
      }
    }
  }
}

// Under a device's alpha of 0, and in a group whose k is 0, D is beta * C.
TEST_P(ExtremeFactorKernels, IgnoreInfiniteFactorsOfNoProduct) {
  std::vector<Trial> trials;
  for (const Solution* solution : ofEveryOperation()) {
    const Trial scaled = with(trialFor(*solution, kSide, kSide, 40, 1, Alignment::full),
                              {"vector scaleA", "scalar scaleB"}, random);
    trials.push_back(with(scaled, {"device alpha 0"}, random));
    if (!scaled.grouped()) continue;
    trials.push_back(scaled);
    trials.back().alpha = kInfinity;
  }
  for (Trial& trial : trials) {
    // The reference scales elements and not sums, so a group that has a product needs finite block scales.
    const Scaling scaling = trial.problem.scaling();
    if (scaling == Scaling::mx || (scaling != Scaling::none && trial.alpha != 0)) continue;
    fill(trial, Part::scaleA, byRow({kInfinity, 1, kNaN}));
    fill(trial, Part::scaleB, everywhere(-kInfinity));
  }
  expectCorrect(trials, trials.size());
}

TEST_P(ExtremeMatmulKernels, CarryInfinitiesThroughAuxAmaxAndTheScalesOfCAndD) {
  for (const Solution* solution : ofEveryOperation()) {
    Trial trial = with(withEpilogue(productOn(*solution), Activation::gelu, Bias::none, true),
                       {"scaleC", "scaleD", "scaleAux", "amax"}, random);
    trial.beta = 2;
    setFactors(trial, {0}, {0});
    fill(trial, Part::c, byRow({-kInfinity, -4, 4}));
    fill(trial, Part::scaleC, everywhere(0x1p124));
    fill(trial, Part::scaleD, everywhere(0x1p-126));
    fill(trial, Part::scaleAux, everywhere(-2));
    expectOutputs(trial, {{Part::d, byRow({0, 0, 2})},
                          {Part::aux, byRow({kInfinity, kInfinity, -kInfinity})},
                          {Part::amax, everywhere(0x1p127)}});
  }
}

TEST_P(ExtremeMatmulKernels, GiveTheLimitsOfGelusSlope) {
  const Values arguments{-kInfinity, -0x1p127, -0x1p64, -20, kNaN, 20, 0x1p64, 0x1p127, kInfinity};
  const Values slopes{0, 0, 0, 0, kNaN, 1, 1, 1, 1};
  for (const Solution* solution : ofEveryOperation()) {
    // With no workspace, a kernel of its own works D out again.
    for (const size_t workspace : {size_t{1} << 20, size_t{0}}) {
      Trial trial = withEpilogue(productOn(*solution), Activation::geluGradient, Bias::gradientOfD, true);
      const KernelLimits& limits = catalog().kernelOf(*solution).limits;
      if (workspace == 0 && (limits.alongK || solution->types.a != solution->types.b)) continue;
      trial.workspaceLimit = workspace;
      setFactors(trial, {1}, {1});
      fill(trial, Part::aux, byRow(arguments));
      const auto sums = [&](int64_t row, int64_t) { return cyclic(slopes, row) * kSide; };
      expectOutputs(trial, {{Part::d, byRow(slopes)}, {Part::bias, sums}});
    }
  }
}

// Any other order than (alpha * scaleA) * scaleB overflows.
TEST_P(ExtremeScaleKernels, ScaleAlphaByAAndThenByB) {
  for (const Solution* solution : ofEveryOperation()) {
    for (const bool vectors : {false, true}) {
      for (const double alpha : {0x1p-100, 0x1p100}) {
        Trial trial = productOn(*solution);
        trial.problem.scaleA = trial.problem.scaleB = vectors ? Scale::vector : Scale::scalar;
        trial.alpha = alpha;
        setFactors(trial, {2}, {1});
        fill(trial, Part::scaleA, everywhere(1 / alpha));
        fill(trial, Part::scaleB, everywhere(0x1p100));
        expectOutputs(trial, {{Part::d, everywhere(0x1p101)}});
      }
    }
  }
}

TEST_P(ExtremeBlockScaleKernels, MultiplyTwoScalesBeforeTheirSum) {
  for (const Solution* solution : ofEveryOperation()) {
    if (solution->scaling() == Scaling::f32Per128) {
      Trial trial = productOn(*solution);
      setFactors(trial, {2}, {-1});
      fill(trial, Part::scaleA, everywhere(kInfinity));
      expectOutputs(trial, {{Part::d, everywhere(-kInfinity)}});
    }
    Trial trial = withEpilogue(productOn(*solution), Activation::geluGradient, Bias::gradientOfD, true);
    const Kernel& kernel = catalog().kernelOf(*solution);
    // Room for copies of A and B, but not for row sums, so that D is worked out again.
    trial.workspaceLimit =
        WorkspaceLayout::of(trial.problem, kernel, Repacking::of(trial.problem, kernel.limits), false)
            .bytes();
    setFactors(trial, {4}, {2});
    fill(trial, Part::scaleA, everywhere(0x1p126));
    fill(trial, Part::scaleB, everywhere(0x1p-126));
    fill(trial, Part::aux, everywhere(kInfinity));
    expectOutputs(trial, {{Part::d, everywhere(8)}, {Part::bias, everywhere(8 * kSide)}});
  }
}

class ExtremeTransformKernels : public KernelsOf<Operation::transform3d> {};

// A kernel that pads its sums with zeros must not multiply those by the input.
TEST_P(ExtremeTransformKernels, KeepSubnormalsAndInfinities) {
  for (const double value : {0x1p-1074, -kInfinity}) {
    Trial trial;
    trial.problem = TransformGeometry{std::max<int64_t>(kernel.limits.minK, 3), 1}.problem();
    trial.solution = solutions.front();
    fill(trial, Part::a, [=](int64_t row, int64_t column) { return row == 1 && column == 2 ? value : 0; });
    fill(trial, Part::b, everywhere(2));
    expectOutputs(trial, {{Part::d, everywhere(8 * value)}});
  }
}

TEST(MatrixTransformExtremes, KeepSubnormalsAndInfinitiesAndIgnoreThemUnderAFactorOfZero) {
  constexpr float kHuge = 0x1p127F;
  const clients::Queue queue(runtime());
  const OnDevice<float> a(queue, {0x1p-149F, -INFINITY, kHuge, 1});
  const OnDevice<float> b(queue, {INFINITY, INFINITY, NAN, -INFINITY});
  const OnDevice<float> c(queue, std::vector<float>(4));
  const auto layout = clients::createLayout({DataType::f32, 4, 1, 1, {4, 0}}, false);
  gemmltMatrixTransformDesc_t desc = nullptr;
  clients::check(gemmltMatrixTransformDescCreate(&desc, GEMMLT_R_32F));
  const std::shared_ptr<void> owned(desc, gemmltMatrixTransformDescDestroy);
  const float alpha = 2;
  const float beta = 0;
  clients::check(gemmltMatrixTransform(handle().get(), desc, &alpha, a.data(), layout.get(), &beta, b.data(),
                                       layout.get(), c.data(), layout.get(), queue.stream()));
  EXPECT_EQ(c.read(), (std::vector<float>{0x1p-148F, -INFINITY, INFINITY, 2}));
}

#define GEMMLT_FOR_EACH_KERNEL(Suite, kernels)                                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(kernels), nameOfItsKernel); \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite)

GEMMLT_FOR_EACH_KERNEL(ExtremeInputKernels, ExtremeInputKernels::kernels());
GEMMLT_FOR_EACH_KERNEL(ExtremeEpilogueKernels, ExtremeEpilogueKernels::kernels());
GEMMLT_FOR_EACH_KERNEL(ExtremeFactorKernels, ExtremeFactorKernels::kernels());
GEMMLT_FOR_EACH_KERNEL(ExtremeMatmulKernels, ExtremeMatmulKernels::kernels());
GEMMLT_FOR_EACH_KERNEL(ExtremeScaleKernels, ExtremeScaleKernels::kernels());
GEMMLT_FOR_EACH_KERNEL(ExtremeBlockScaleKernels, ExtremeBlockScaleKernels::kernels());
GEMMLT_FOR_EACH_KERNEL(ExtremeTransformKernels, kernelsOf(Operation::transform3d));

}  // namespace
}  // namespace gemmlt::test
