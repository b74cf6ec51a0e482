// A weight is (q - z) * s rounded once to the type of B, in every kernel that widens weights, and products of
// i8 are summed exactly. Each trial here leaves the reference no allowance for its sums.
#include <cmath>

#include "clients/common/weight_scales.hpp"
#include "clients/tests/features.hpp"
#include "clients/tests/operation_support.hpp"

namespace gemmlt::test {
namespace {

using clients::Storage;
using Codes = std::vector<uint32_t>;
using Solutions = std::vector<const Solution*>;
using Wanted = bool (*)(const TypeSet&);

constexpr int64_t kCodes = 16;  // Of four bits.

// Of an element of 4, 8 or 16 bits.
void storeCode(std::byte* bytes, int bits, int64_t index, uint32_t code) {
  const int shift = bits == 4 ? static_cast<int>(index % 2) * 4 : 0;
  std::byte* at = bytes + index * bits / 8;
  if (bits == 4) code = (std::to_integer<uint32_t>(*at) & 0xF0 >> shift) | (code % 16) << shift;
  at[0] = static_cast<std::byte>(code);
  if (bits == 16) at[1] = static_cast<std::byte>(code >> 8);
}

void forEachElement(const Storage& storage, const std::function<void(int64_t, int64_t, int64_t)>& action) {
  for (int64_t column = 0; column < storage.columns; ++column) {
    for (int64_t row = 0; row < storage.rows; ++row) action(storage.offset(row, column, 0), row, column);
  }
}

// The operands as codes. Every group of a line has the same scale and zero point.
struct Contents {
  std::function<uint32_t(int64_t line, int64_t depth)> weight;
  std::function<double(int64_t depth, int64_t token, int64_t k)> activation;
  std::function<uint32_t(int64_t line)> scale = {};
  std::function<uint32_t(int64_t line)> zeroPoint = {};

  void operator()(Part part, const Storage& storage, std::byte* bytes) const {
    const int bits = bitsOf(storage.type);
    forEachElement(storage, [&](int64_t index, int64_t row, int64_t column) {
      if (part == Part::a) storeCode(bytes, bits, index, weight(column, row));
      if (part == Part::b)
        clients::storeElement(bytes, storage.type, index, activation(row, column, storage.rows));
      if (part == Part::scaleA) storeCode(bytes, bits, index, scale(column));
    });
    forEachElement(clients::zeroPointsBehind(storage), [&](int64_t index, int64_t row, int64_t column) {
      storeCode(bytes, 4, index, zeroPoint(8 * column + row % 8));
    });
  }
};

// Each of 16 tokens picks one weight of a line, at a depth of its own modulo 16. Those depths spread over K.
double picksOneWeight(int64_t depth, int64_t token, int64_t k) {
  return depth == token + kCodes * (token * 7 % (k / kCodes)) ? 1 : 0;
}

// For lines of equal weights. With no zero among the activations, an infinite weight stays one, and with
// these no finite sum overflows.
double takesAllWeights(int64_t /*depth*/, int64_t /*token*/, int64_t /*k*/) { return 0x1p-10; }

// No product of one of these with up to 15 overflows.
Codes finiteScalesOf(DataType type) {
  const uint32_t one = type == DataType::f16 ? 0x3C00 : 0x3F80;
  const uint32_t leastNormal = type == DataType::f16 ? 0x0400 : 0x0080;
  const uint32_t infinity = type == DataType::f16 ? 0x7C00 : 0x7F80;
  return {one + 1,          // Three times this is a tie that rounds up,
          one + 3,          // and three times this is one that rounds down.
          one - 1,          // Every bit of the significand is set.
          0x8000 + 0x2A55,  // It is negative.
          0,
          1,
          leastNormal - 1,
          leastNormal / 4 + 1,
          infinity - 4 * leastNormal - 1};
}

// Some codes overflow with the first two and others do not.
Codes extremeScalesOf(Scale scale) {
  if (scale == Scale::mx) return {127 + 14, 127 + 16, 253, 254, 255, 127};
  if (scale == Scale::ue4m3Per16) return {0x7E, 0x7F, 0x38, 0xFF};
  if (formatOf(scale).type == DataType::f16) return {0x7BFF, 0x7155, 0x7C00, 0x3C00, 0x7E00, 0xFC00};
  return {0x7F7F, 0x7E2B, 0x7F80, 0x3F80, 0x7FC0, 0xFF80};
}

// Scales that a kernel's shortest way to widen may not reach. With these no weight overflows.
Codes largeScalesOf(Scale scale, DataType tokens) {
  if (scale == Scale::ue4m3Per16) return {0x70, 0x7E};
  if (scale == Scale::mx) return tokens == DataType::f16 ? Codes{134, 135, 140} : Codes{134, 135, 160, 217};
  return tokens == DataType::f16 ? Codes{0x5800, 0x5BFF, 0xE400} : Codes{0x4300, 0x437F, 0xC3C0, 0x6C80};
}

Codes smallScalesOf(Scale scale, DataType tokens) {
  if (scale == Scale::ue4m3Per16) return {0, 1, 7};
  if (scale == Scale::mx) return tokens == DataType::f16 ? Codes{0, 102, 110} : Codes{0, 0, 1};
  return tokens == DataType::f16 ? Codes{1, 0x8201, 0x03FF} : Codes{1, 0x8041, 0x007F};
}

// Puts a few extreme scales among the random ones, all in three groups of K. Three tokens in four each see
// one of those groups alone, and the fourth sees all the others. So every sum is exact, and yet no product
// hides behind a larger one.
class RareExtremes {
 public:
  static constexpr int64_t kPlaces = 3;

  RareExtremes(Scale scale, DataType tokens, int64_t m, int64_t k, clients::Random& random)
      : depthOfGroup_(blockDepthOf(scale)), seed_(random.next()) {
    const int64_t groups = ceilDiv(k, depthOfGroup_);
    int64_t line = random.below(m);
    while (std::ssize(places_) < kPlaces) {
      const int64_t group = random.below(groups);
      if (std::ranges::count(places_, group, &Place::group) != 0) continue;
      // The factor keeps the sums, and a gate's product of two, within D's range.
      const bool small = places_.empty();
      const double factor = tokens == DataType::f16 ? (small ? 4 : 0x1p-8) : (small ? 0x1p40 : 0x1p-50);
      places_.push_back({group, factor});
      // Each place shares a line with the one before.
      for (int i = 0; i < 3; ++i) {
        if (i != 0) line = random.below(m);
        extremes_.push_back(
            {line, group, pick(small ? smallScalesOf(scale, tokens) : largeScalesOf(scale, tokens), random)});
      }
    }
  }

  void operator()(Part part, const Storage& storage, std::byte* bytes) const {
    if (part == Part::scaleA) {
      for (const auto& [line, group, code] : extremes_)
        storeCode(bytes, bitsOf(storage.type), storage.offset(group, line, 0), code);
    }
    if (part != Part::b) return;
    forEachElement(storage, [&](int64_t index, int64_t depth, int64_t token) {
      const auto place = std::ranges::find(places_, depth / depthOfGroup_, &Place::group);
      const bool seen = place - places_.begin() == token % (kPlaces + 1);
      const auto value = static_cast<double>(clients::Random(seed_ + (token << 32) + depth).below(7) - 3);
      clients::storeElement(bytes, storage.type, index,
                            seen ? value * (place == places_.end() ? 1 : place->factor) : 0);
    });
  }

 private:
  struct Place {
    int64_t group;
    double factor;  // Of the activations.
  };
  struct Extreme {
    int64_t line;
    int64_t group;
    uint32_t code;
  };

  int64_t depthOfGroup_;
  uint64_t seed_;
  std::vector<Place> places_;
  std::vector<Extreme> extremes_;
};

template <Wanted kWants>
class KernelsFor : public testing::TestWithParam<size_t> {
 public:
  // Weights lie along K, and an FP8 D would hide bits.
  static bool wants(const Solution& solution) {
    const bool alongK = solution.layout == kLayouts[2];
    return kWants(solution.types) && (alongK || !widensWeights(solution.types)) &&
           bytesOf(solution.types.output) > 1;
  }

  static std::vector<size_t> kernels() { return kernelsWith(wants); }

 protected:
  // The simulator has time for only one with each value of the trait.
  Solutions solutionsBy(const auto& trait) {
    Solutions solutions;
    for (const Solution& solution : catalog().solutions) {
      if (solution.kernel == GetParam() && wants(solution)) solutions.push_back(&solution);
    }
    return runtime().simulated() ? cover(solutions, random, trait) : solutions;
  }

  // D = A * B, for one matrix or one group. k grows to what the kernel and the scales need.
  Trial& addProduct(const Solution& solution, int64_t m, int64_t n, int64_t k, Scale scale = Scale::none) {
    Solution narrowed = solution;
    narrowed.scalesOfA = {scale};
    const Alignment alignment = pick(std::array{Alignment::full, Alignment::least}, random);
    Trial trial = trialFor(narrowed, m, n, k, 1, alignment, WeightOrder::plain);
    trial.solution = &solution;
    trial.problem.unsignedA = solution.types.a == DataType::i4 && random.below(2) == 0;
    trial.alpha = 1;
    trial.beta = 0;
    return trials.emplace_back(trial.grouped() ? withGroups(trial, {{m, n, k}}) : trial);
  }

  // Runs 4-bit weights in the shuffled order too, if the kernel reads it.
  void expectExact(size_t fewInSimulator) {
    for (Trial trial : std::vector(trials)) {
      trial.problem.shuffledA = kernel.limits.readsShuffled && bitsOf(trial.problem.types.a) == 4;
      if (trial.problem.shuffledA) trials.push_back(padded(trial, trial.alignment));
    }
    for (const Trial& trial : trials)
      ASSERT_EQ(accuracyOf(trial, trial.data, runtime().backend()), clients::Accuracy::exact);
    expectCorrect(trials, fewInSimulator);
  }

  const Kernel& kernel = catalog().kernels[GetParam()];
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
};

bool isInt4(const TypeSet& types) { return types.a == DataType::i4; }
bool isFp4(const TypeSet& types) { return widensWeights(types) && types.a == DataType::e2m1; }
bool isFourBits(const TypeSet& types) { return isInt4(types) || isFp4(types); }
bool showsTinySums(const TypeSet& types) {
  return isFourBits(types) && types.b == DataType::bf16 && types.output == DataType::f32;
}
bool isEightBits(const TypeSet& types) { return widensWeights(types) && bitsOf(types.a) == 8; }
bool showsIntegerSums(const TypeSet& types) {
  return scalesIntegerSums(types) && types.output == DataType::f32;
}

template <Wanted kWants>
class WeightKernels : public KernelsFor<kWants> {
 protected:
  const Solutions solutions =
      this->solutionsBy([](const Solution* s) { return std::pair(s->types.a, s->types.b); });
  // A whole step and a part of one. It is odd where the kernel and the scales allow.
  const int64_t k = std::min<int64_t>(this->kernel.tile.k, 128) + 17;
};

using Int4Kernels = WeightKernels<isInt4>;
using Fp4Kernels = WeightKernels<isFp4>;
using FourBitKernels = WeightKernels<isFourBits>;
using TinySumKernels = WeightKernels<showsTinySums>;
using EightBitKernels = WeightKernels<isEightBits>;
using ScaledIntegerKernels = KernelsFor<showsIntegerSums>;

uint32_t everyCodeInALine(int64_t line, int64_t depth) { return (line + depth) % kCodes; }

// There is a line for each zero point of each scale.
TEST_P(Int4Kernels, RoundEachCodeLessEachZeroPointOnce) {
  for (const Solution* solution : solutions) {
    const Codes scales = finiteScalesOf(solution->types.b);
    for (const Scale scale : blockScalesAmong(solution->scalesOfA)) {
      for (const bool isUnsigned : {false, true}) {
        if (runtime().simulated() && !hasZeroPoints(scale))
          continue;  // They have fewer differences to round.
        Trial& trial = addProduct(*solution, kCodes * std::ssize(scales), kCodes, k, scale);
        trial.problem.unsignedA = isUnsigned;
        trial.edit =
            Contents{everyCodeInALine, picksOneWeight, [=](int64_t line) { return scales.at(line / kCodes); },
                     [](int64_t line) { return static_cast<uint32_t>(line % kCodes); }};
      }
    }
  }
  expectExact(2);
}

// There is a line for each code of the scale. UE4M3 has those with the sign bit too.
TEST_P(Fp4Kernels, RoundEachCodeTimesEachScaleOnce) {
  for (const Solution* solution : solutions) {
    for (const Scale scale : blockScalesAmong(solution->scalesOfA)) {
      addProduct(*solution, 256, kCodes, k, scale).edit = Contents{
          everyCodeInALine, picksOneWeight, [](int64_t line) { return static_cast<uint32_t>(line); }};
    }
  }
  expectExact(4);
}

// Two products far apart make a sum just above f32's subnormals, which needs nearly all of its bits.
TEST_P(TinySumKernels, KeepEveryBit) {
  const auto twoWeights = [](int64_t depth, int64_t token, int64_t k) {
    return picksOneWeight(depth, token, k) * 0x1p-115 + picksOneWeight(depth ^ 1, token, k) * 0x1.02p-126;
  };
  for (const Solution* solution : solutions) {
    for (const Scale scale : blockScalesAmong(solution->scalesOfA)) {
      // These are 2^-11, 2^-9 and 2^-12.
      const uint32_t code = scale == Scale::mx ? 127 - 11 : scale == Scale::ue4m3Per16 ? 1 : (127 - 12) << 7;
      addProduct(*solution, 2 * kCodes, kCodes, k, scale).edit =
          Contents{everyCodeInALine, twoWeights, [=](int64_t) { return code; },
                   [](int64_t line) { return static_cast<uint32_t>(line * 3 % kCodes); }};
    }
  }
  expectExact(2);
}

// A line has one code throughout. Neither the padding past k nor a neighbour's scale may make it NaN.
TEST_P(FourBitKernels, KeepOverflowsInfinitiesAndNaNsToTheirLines) {
  for (const Solution* solution : solutions) {
    for (const Scale scale : blockScalesAmong(solution->scalesOfA)) {
      const Codes scales = extremeScalesOf(scale);
      const int64_t count = std::ssize(scales);
      addProduct(*solution, kCodes * count, 2, k, scale).edit =
          Contents{[=](int64_t line, int64_t) { return static_cast<uint32_t>(line / count); },
                   takesAllWeights, [=](int64_t line) { return scales.at(line % count); },
                   [=](int64_t line) { return static_cast<uint32_t>(5 * (line % count) % kCodes); }};
    }
  }
  expectExact(2);
}

// Scales and zero points are random here, so one from a wrong place shows. Past k, B and the padding of the
// scales hold NaN, and A holds other codes.
TEST_P(FourBitKernels, FindEachGroupsScaleInEveryModeAndEndAnywhereInAGroup) {
  for (const Solution* solution : solutions) {
    for (const Scale scale : blockScalesAmong(solution->scalesOfA)) {
      const int64_t group = blockDepthOf(scale);
      for (const int64_t depth :
           {int64_t{1}, group - 1, group + 1, 2 * group, 2 * group + 2 + random.below(group)})
        addProduct(*solution, 1 + random.below(40), 1 + random.below(kCodes), depth, scale);
    }
    if (solution->scalesOfA.has(Scale::none)) addProduct(*solution, 9, 3, k);
  }
  expectExact(4);
}

// A kernel may notice such a scale and work its line out again by another path, wherever K is split.
TEST_P(FourBitKernels, TakeAFewExtremeScalesAmongOrdinaryOnes) {
  const auto add = [&](const Solution& solution, Scale scale, bool gated, bool gathers) {
    const Extent3 cluster = solution.cluster;
    const int64_t m = int64_t{kernel.tile.m} * cluster.m + 2 * random.below(16);
    const int64_t n = 8 + random.below(runtime().simulated() ? 8 : kernel.tile.n * cluster.n);
    const int64_t steps = effort(3, 3, 1) * cluster.k + 2;
    const int64_t depth =
        std::max<int64_t>(steps * kernel.tile.k, 5 * blockDepthOf(scale)) + 32 * random.below(4);
    Trial& trial = addProduct(solution, m, n, depth, scale);
    trial.problem.groupsOnDevice |= gathers;
    if (trial.grouped()) trial = withGroups(trial, {{m, n, depth}, {m, 5, depth}});
    if (gathers)
      trial = with(trial, {pick(std::array{"gathered by offsets", "gathered by counts"}, random)}, random);
    if (gated) trial = with(trial, {"SWIGLU"}, random);
    if ((gated && !trial.problem.gated()) || (gathers && !trial.problem.gathers)) return trials.pop_back();
    if (gathers) trial.picks.source = 64;
    if (solution.streamK) {
      const bool splitsEvenly = !trial.grouped() && random.below(2) == 0;
      trial.partition = splitsEvenly ? Partition{0, 2} : Partition{3 * cluster.volume(), 0};
    }
    trial.edit = RareExtremes(scale, solution.types.b, m, depth, random);
  };
  const auto pathOf = [](const Solution* s) {
    return std::tuple(s->types.a, s->types.b, s->cluster, s->streamK, s->operation);
  };
  for (const Solution* solution : cover(solutionsBy(pathOf), random, pathOf)) {
    std::vector<Scale> scales = blockScalesAmong(solution->scalesOfA);
    scales = cover(scales, random, [](Scale scale) { return std::pair(isMx(scale), hasZeroPoints(scale)); });
    for (const Scale scale : scales) {
      for (const bool gated : {false, true}) {
        add(*solution, scale, gated, false);
        if (solution->operation == Operation::grouped) add(*solution, scale, gated, true);
      }
    }
  }
  expectExact(1);
}

// First each finite code at several places of a word, and then each code in a line of its own.
TEST_P(EightBitKernels, WidenEveryCode) {
  for (const Solution* solution : solutions) {
    const auto finite = [type = solution->types.a](int64_t line, int64_t depth) {
      const auto code = static_cast<std::byte>(kCodes * line + (depth + line / kCodes) % kCodes);
      return std::isnan(clients::loadElement(&code, type, 0)) ? 0 : std::to_integer<uint32_t>(code);
    };
    addProduct(*solution, 4 * kCodes, kCodes, k).edit = Contents{finite, picksOneWeight};
    if (isInteger(solution->types.a)) continue;
    addProduct(*solution, 256, 2, k).edit =
        Contents{[](int64_t line, int64_t) { return static_cast<uint32_t>(line); }, takesAllWeights};
  }
  expectExact(2);
}

// Sums pass 2^24 with every low bit in use. Where k has room, those of odd columns then come back to near 0,
// where f32 would show what it had lost.
TEST_P(ScaledIntegerKernels, SumExactlyAndConvertOnce) {
  const int64_t k = runtime().simulated() && kernel.tile.m * kernel.tile.n > 64 * 64 ? 1152 : 2304;
  for (const Solution* solution : solutionsBy([](const Solution* s) { return s->streamK; })) {
    Trial& trial = addProduct(*solution, 16, 16, k);
    trial.partition = solution->streamK ? Partition{0, 2} : Partition{solution->cluster.volume(), 1};
    trial.edit = [k, alongK = solution->layout.b == Transpose::no](Part part, const Storage& storage,
                                                                   std::byte* bytes) {
      forEachElement(storage, [&](int64_t index, int64_t row, int64_t column) {
        const bool returns = part == Part::b && k > 2048 && (alongK ? column : row) % 2 == 1 &&
                             (alongK ? row : column) >= k / 2;
        const int64_t below = clients::Random(2 * index + static_cast<int>(part)).below(4);
        clients::storeElement(bytes, storage.type, index,
                              static_cast<double>(returns ? below - 128 : 127 - below));
      });
    };
  }
  expectExact(1);
}

#define GEMMLT_TEST_KERNELS(Suite)                                                         \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(Suite::kernels()), nameOfItsKernel); \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite)

GEMMLT_TEST_KERNELS(Int4Kernels);
GEMMLT_TEST_KERNELS(Fp4Kernels);
GEMMLT_TEST_KERNELS(FourBitKernels);
GEMMLT_TEST_KERNELS(TinySumKernels);
GEMMLT_TEST_KERNELS(EightBitKernels);
GEMMLT_TEST_KERNELS(ScaledIntegerKernels);

}  // namespace
}  // namespace gemmlt::test
