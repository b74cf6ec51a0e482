// What the convolution and each of its kernels must do. A new kernel needs no new test.
#include <gtest/gtest.h>

#include <algorithm>

#include <cmath>

#include "clients/common/operations.hpp"
#include "clients/tests/cases.hpp"
#include "clients/tests/operation_support.hpp"

namespace gemmlt::test {
namespace {

using Geometry = ConvolutionGeometry;

constexpr TypeSet kHalves{DataType::f16, DataType::f16, DataType::f16, Math::f32};
constexpr TypeSet kBf16{DataType::bf16, DataType::bf16, DataType::bf16, Math::f32};
constexpr std::array<int64_t, 7> kChannels{1, 3, 8, 24, 64, 72, 128};

// Height and width of the image, of the filter, of the stride and of the dilation; then the four paddings.
constexpr std::array<int64_t, 12> kWindows[] = {
    {7, 9, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1},
    {9, 8, 3, 3, 2, 2, 1, 1, 1, 1, 1, 1},  // The last column of padding is never reached.
    {11, 10, 7, 7, 2, 2, 1, 1, 3, 3, 3, 3},
    {8, 7, 1, 1, 2, 2, 1, 1, 0, 0, 0, 0},
    {5, 9, 2, 3, 1, 3, 1, 1, 0, 1, 2, 0},
    {4, 3, 2, 2, 1, 2, 1, 1, 4, 3, 5, 3},  // Some windows are all padding.
    {10, 11, 3, 2, 2, 1, 2, 3, 2, 1, 0, 3},
    {1, 1, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1},    // Each pixel is an image.
    {1, 300, 1, 4, 1, 1, 1, 1, 0, 0, 2, 1},  // A line is longer than a tile.
    {70, 1, 3, 1, 1, 1, 4, 1, 0, 5, 0, 0},
    {3, 4, 1, 1, 1, 1, 1, 1, 0, 1, 1, 0},
    {2, 3, 2, 3, 1, 1, 1, 1, 0, 0, 0, 0},     // The filter is the whole image.
    {21, 24, 2, 2, 9, 11, 1, 1, 1, 0, 0, 1},  // Most of the image is skipped.
    {3, 150, 1, 2, 1, 7, 1, 140, 0, 0, 135, 200},
};

Geometry geometryOf(const std::array<int64_t, 12>& w, int64_t channels) {
  return {1, w[0], w[1], channels, 1, w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]};
}

bool within(const Geometry& g, const KernelLimits& limits) {
  return std::max(g.strideY, g.strideX) <= limits.maxStride &&
         std::max({g.padTop, g.padBottom, g.padLeft, g.padRight, (g.filterHeight - 1) * g.dilationY,
                   (g.filterWidth - 1) * g.dilationX}) <= limits.maxReach;
}

int64_t depthOf(const Geometry& g) { return g.filterHeight * g.filterWidth * g.channels; }

// With as many images as give this many pixels. On small integers, with alpha not 1 and beta not 0.
Trial trialOf(const TypeSet& types, Geometry geometry, int64_t filters, int64_t pixels) {
  geometry.filters = filters;
  geometry.images = ceilDiv(pixels, clients::convolutionProblem(types, geometry).n);
  Trial trial;
  trial.problem = clients::convolutionProblem(types, geometry);
  trial.alpha = 2;
  trial.beta = -3;
  return trial;
}

// Each pointer is an odd multiple of the least that is allowed.
Trial misaligned(Trial trial, int64_t inputAlignment) {
  trial.offsets.a = trial.offsets.b = std::max<int64_t>(1, inputAlignment / bytesOf(trial.problem.types.a));
  trial.offsets.c = trial.offsets.d = trial.offsets.bias = trial.offsets.workspace = 1;
  return trial;
}

std::vector<Trial> withEveryEpilogue(const std::function<Trial()>& make) {
  std::vector<Trial> trials;
  for (const Activation activation :
       {Activation::none, Activation::relu, Activation::gelu, Activation::swish, Activation::clamp}) {
    for (int variant = 0; variant < 4; ++variant) {
      Trial& trial = trials.emplace_back(make());
      trial.problem.activation = activation;
      trial.problem.bias = variant == 0 ? Bias::none : Bias::perRow;
      if (variant == 1) trial.problem.biasType = DataType::f32;
      if (variant < 2) trial.beta = 0;
      trial.inPlace = variant == 3;
      // Brings the sums to where the smooth activations differ from ReLU.
      if (activation == Activation::gelu || activation == Activation::swish) trial.alpha = 1.0 / 32;
      trial.clampLow = -5;
      trial.clampHigh = 40;
    }
  }
  return trials;
}

class ConvolutionKernels : public KernelsOf<Operation::convolution> {
 protected:
  // The simulator keeps to a few steps along K.
  bool suits(const Geometry& geometry) const {
    return within(geometry, kernel.limits) &&
           depthOf(geometry) <= effort(10'000, 10'000, std::max(320, 4 * kernel.limits.channelMultiple));
  }

  int64_t allowed(int64_t channels) const { return roundUp(channels, kernel.limits.channelMultiple); }

  Geometry anyGeometry() {
    while (true) {
      const Geometry geometry = geometryOf(pick(kWindows, random), allowed(pick(kChannels, random)));
      if (suits(geometry)) return geometry;
    }
  }

  // Two tiles of pixels or more, or clusters of them, the last one ragged. Half the trials are misaligned.
  Trial ragged(const Solution& solution, const Geometry& geometry, bool twoTilesOfFilters) {
    const int64_t rows = int64_t{kernel.tile.m} * solution.cluster.m;
    const int64_t columns = int64_t{kernel.tile.n} * solution.cluster.n;
    const bool aligned = random.below(2) == 0;
    const int64_t filters = roundUp((twoTilesOfFilters ? rows : 0) + 1 + random.below(rows), aligned ? 8 : 1);
    Trial trial = trialOf(solution.types, geometry, filters, columns + 1 + random.below(columns / 2));
    trial.solution = &solution;
    return aligned ? trial : misaligned(trial, kernel.limits.alignment);
  }
  Trial ragged(const Geometry& geometry) {
    return ragged(*pick(solutions, random), geometry, random.below(effort(2, 2, 6)) == 0);
  }
};

TEST_P(ConvolutionKernels, TakeEveryWindow) {
  for (const auto& window : kWindows) {
    for (const int64_t channels : {allowed(1), allowed(pick(kChannels, random))}) {
      if (suits(geometryOf(window, channels))) trials.push_back(ragged(geometryOf(window, channels)));
    }
  }
  expectCorrect(trials, 14);
}

TEST_P(ConvolutionKernels, TakeEveryChannelCount) {
  for (const int64_t channels : kChannels)
    trials.push_back(
        ragged(geometryOf({5, 6, effort(3, 3, 1), 2, 1, 1, 1, 1, 1, 0, 1, 1}, allowed(channels))));
  expectCorrect(trials, trials.size());
}

TEST_P(ConvolutionKernels, ReachTheirLimits) {
  const int64_t stride = std::min(kernel.limits.maxStride, 40);
  const int64_t reach = std::min(kernel.limits.maxReach, 300);
  for (const std::array<int64_t, 12>& window :
       std::initializer_list<std::array<int64_t, 12>>{{2 * stride + 2, 3, 2, 1, stride, 1, 1, 1, 0, 0, 0, 0},
                                                      {3, 2 * stride + 2, 1, 2, 1, stride, 1, 1, 0, 0, 0, 0},
                                                      {3, 2, 2, 1, 1, 1, reach, 1, reach, 0, 0, 0},
                                                      {2, 3, 1, 2, 1, 1, 1, reach, 0, 0, 0, reach},
                                                      {reach + 2, 2, 2, 1, 1, 1, reach, 1, 0, 0, 0, 0},
                                                      {1, 2, 1, 1, 1, 1, 1, 1, 0, 0, reach, reach}}) {
    trials.push_back(ragged(geometryOf(window, allowed(8))));
  }
  expectCorrect(trials, 3);
}

// Up to three workers take four tiles or more, which carries the pipeline from one tile into the next.
TEST_P(ConvolutionKernels, RunEverySolutionOnASmallGrid) {
  for (const Solution* solution : solutions) {
    Trial& trial = trials.emplace_back(ragged(*solution, anyGeometry(), true));
    trial.partition = {static_cast<int32_t>(1 + random.below(3)) * solution->cluster.volume(), 1};
    trial.tight = true;
  }
  expectCorrect(trials, 2);
}

TEST_P(ConvolutionKernels, ApplyEveryEpilogue) {
  trials = withEveryEpilogue(
      [&] { return ragged(geometryOf({5, 6, 2, 1, 1, 2, 1, 1, 1, 0, 0, 1}, allowed(24))); });
  expectCorrect(trials, 5);
}

// A part of K then starts inside a tap, or a row of taps.
TEST_P(ConvolutionKernels, SplitKAnywhereAndRepeatTheirBits) {
  for (const Solution* solution : solutions) {
    const int32_t cluster = solution->cluster.volume();
    const auto geometry = geometryOf(kWindows[0], allowed(effort(136, 72, 40) * solution->cluster.k));
    std::vector<Partition> partitions{{0, 2}, {0, 3}, {3 * cluster, 0}, {5 * cluster, 0}};
    if (!solution->streamK) partitions = {{}};
    for (const Partition partition : partitions) {
      Trial& trial = trials.emplace_back(ragged(*solution, geometry, effort(true, true, false)));
      trial.partition = partition;
      if (random.below(2) == 0) continue;
      trial.data = clients::Initialization::normal;
      trial.runs = effort(3, 2, 1);
    }
  }
  expectCorrect(trials, 4);
}

// Padding that is a real element times zero would spread it to windows that do not hold it.
TEST_P(ConvolutionKernels, KeepANaNToTheWindowsThatHoldIt) {
  for (const int64_t channels : {allowed(3), allowed(24)}) {
    Trial& trial = trials.emplace_back(ragged(geometryOf({4, 5, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1}, channels)));
    trial.edit = [](Part part, const clients::Storage& storage, std::byte* values) {
      if (part != Part::b) return;
      for (const int64_t pixel : {int64_t{0}, int64_t{9}, storage.columns - 1})
        clients::storeElement(values, storage.type, storage.offset(0, pixel, 0), NAN);
    };
  }
  expectCorrect(trials, 2);
}

INSTANTIATE_TEST_SUITE_P(, ConvolutionKernels, testing::ValuesIn(kernelsOf(Operation::convolution)),
                         nameOfItsKernel);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ConvolutionKernels);

// The reference of the other tests sees a matmul. This one is the definition.
TEST(Convolutions, MatchSevenPlainLoops) {
  const Geometry g{2, 6, 7, 3, 5, 3, 2, 2, 1, 1, 3, 2, 1, 0, 4};
  const int64_t outputHeight = 4;
  const int64_t outputWidth = 8;
  Trial trial;
  trial.problem = clients::convolutionProblem({DataType::bf16, DataType::bf16, DataType::bf16, Math::f32}, g);
  ASSERT_EQ(trial.problem.n, g.images * outputHeight * outputWidth);
  const Outcome outcome = runAndKeep(trial);
  const auto& values = outcome.values;
  const auto& result = outcome.result;

  const auto sumAt = [&](int64_t image, int64_t row, int64_t column, int64_t filter) {
    double sum = 0;
    for (int64_t y = 0; y < g.filterHeight; ++y) {
      for (int64_t x = 0; x < g.filterWidth; ++x) {
        const int64_t h = row * g.strideY + y * g.dilationY - g.padTop;
        const int64_t w = column * g.strideX + x * g.dilationX - g.padLeft;
        if (h < 0 || h >= g.height || w < 0 || w >= g.width) continue;
        for (int64_t c = 0; c < g.channels; ++c) {
          sum += values.b.at(((image * g.height + h) * g.width + w) * g.channels + c) *
                 values.a.at(((filter * g.filterHeight + y) * g.filterWidth + x) * g.channels + c);
        }
      }
    }
    return sum;
  };
  int64_t at = 0;
  for (int64_t image = 0; image < g.images; ++image) {
    for (int64_t row = 0; row < outputHeight; ++row) {
      for (int64_t column = 0; column < outputWidth; ++column) {
        for (int64_t filter = 0; filter < g.filters; ++filter, ++at)
          ASSERT_EQ(clients::loadElement(result.data(), DataType::bf16, at),
                    sumAt(image, row, column, filter))
              << at;
      }
    }
  }
}

TEST(Convolutions, HaveASolutionForEveryGeometryWithOrWithoutAWorkspace) {
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
  for (const auto& window : kWindows) {
    for (const int64_t channels : kChannels) {
      const Geometry geometry = geometryOf(window, channels);
      if (runtime().simulated() && depthOf(geometry) > 320) continue;
      TypeSet types = pick(std::array{kHalves, kBf16}, random);
      if (random.below(4) == 0) types.output = DataType::f32;
      Trial trial = trialOf(types, geometry, 1 + random.below(80), 1 + random.below(effort(400, 200, 60)));
      if (random.below(3) == 0) trial = misaligned(trial, 1);
      if (random.below(2) == 0) trial.workspaceLimit = 0;
      trial.offers = trial.workspaceLimit == 0 ? static_cast<int>(random.below(2)) : effort(3, 1, 1);
      trials.push_back(trial);
    }
  }
  expectCorrect(trials, 40);
}

TEST(Convolutions, OfOnePixelRunAsMatmuls) {
  const auto pointwise = [] { return trialOf(kHalves, {1, 5, 7, 24}, 40, 70); };
  ASSERT_EQ(pointwise().problem.operation, Operation::matmul);
  std::vector<Trial> trials = withEveryEpilogue(pointwise);
  trials.push_back(misaligned(trialOf(kBf16, {1, 5, 7, 3}, 9, 70), 1));
  expectCorrect(trials, 3);
}

TEST(Convolutions, WithAlphaZeroReadNeitherInputNorFilters) {
  std::vector<Trial> trials =
      withEveryEpilogue([] { return trialOf(kBf16, geometryOf(kWindows[0], 64), 64, 100); });
  for (Trial& trial : trials) trial.alpha = 0;
  expectCorrect(trials, 2);
}

TEST(Convolutions, RunLayersOfAResidualNetwork) {
  std::vector<Trial> trials;
  const int64_t side = effort(56, 28, 8);
  for (const Geometry& geometry : {geometryOf({2 * side, 2 * side, 7, 7, 2, 2, 1, 1, 3, 3, 3, 3}, 3),
                                   geometryOf({side, side, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1}, 64),
                                   geometryOf({side, side, 1, 1, 2, 2, 1, 1, 0, 0, 0, 0}, 256)}) {
    Trial& trial = trials.emplace_back(trialOf(kHalves, geometry, 64, effort(12, 2, 1) * side * side));
    trial.data = clients::Initialization::normal;
    trial.problem.bias = Bias::perRow;
    trial.problem.activation = Activation::relu;
  }
  expectCorrect(trials, 1);
}

// A stride that skips nearly all of each line leaves the same sums as lines of four pixels do.
TEST(Convolutions, ReachPast4GiB) {
  constexpr int64_t kWidth = 3 << 21;
  Geometry geometry = geometryOf({2, 4, 2, 2, 1, 2, 1, 1, 0, 0, 0, 0}, 64);
  const Trial compact = trialOf(kHalves, geometry, 16, 6);
  geometry.width = kWidth;
  geometry.strideX = kWidth - 2;
  const Trial wide = trialOf(kHalves, geometry, 16, 6);
  ASSERT_GT(wide.b().bytes(), size_t{4} << 30);

  Lane lane;
  TrialMemory memory(compact, lane);
  const clients::Buffer input = runtime().allocate(wide.b().bytes());
  const size_t pixelBytes = geometry.channels * bytesOf(kHalves.b);
  for (int64_t pixel = 0; pixel < compact.b().columns; pixel += 2) {
    lane.queue.copy(input.get() + (pixel / 4 * kWidth + pixel / 2 % 2 * geometry.strideX) * pixelBytes,
                    memory.addresses().b + pixel * pixelBytes, 2 * pixelBytes);
  }
  const clients::Descriptors descriptors(wide, {}, 0);
  for (const gemmltMatmulHeuristicResult_t& offer : descriptors.heuristic(handle(), effort(100, 1, 3))) {
    SCOPED_TRACE(clients::solutionNameOf(handle(), offer.algo));
    clients::MatmulMemory addresses = memory.prepare(0);
    addresses.b = input.get();
    clients::check(descriptors.matmul(handle(), addresses, &offer.algo, lane.queue.stream()));
    memory.check(false);
  }
}

TEST(Convolutions, MayBeCaptured) {
  expectCorrectInAGraph(trialOf(kHalves, geometryOf(kWindows[1], 3), 16, 40));
}

}  // namespace
}  // namespace gemmlt::test
