// Emulated f32 beside plain f32 on the same data. A target without emulating kernels is held to the same
// through its plain ones.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>
#include <numbers>
#include <numeric>

#include "clients/tests/features.hpp"
#include "clients/tests/inspect.hpp"

namespace gemmlt::test {
namespace {

using clients::Random;

constexpr TypeSet kPlain{DataType::f32, DataType::f32, DataType::f32, Math::f32};
constexpr TypeSet kEmulated{DataType::f32, DataType::f32, DataType::f32, Math::emulated};

// The rows of op(A) or the columns of op(B).
using Lines = std::vector<std::vector<float>>;
using ValueAt = std::function<double(int64_t line, int64_t k)>;

Lines linesOf(int64_t count, int64_t depth, const ValueAt& valueAt) {
  Lines lines(count, std::vector<float>(depth));
  for (int64_t line = 0; line < count; ++line) {
    for (int64_t k = 0; k < depth; ++k) lines[line][k] = static_cast<float>(valueAt(line, k));
  }
  return lines;
}

struct Inputs {
  Lines a;
  Lines b;

  // D = A * B, for a solution of either type set.
  Trial trialOn(const Solution& solution, TypeSet types, int32_t splitK = 0) const {
    Trial trial = packedTrial(types, solution.layout, std::ssize(a), std::ssize(b), std::ssize(a.front()));
    trial.solution = &solution;
    trial.partition.splitK = splitK;
    trial.alpha = 1;
    trial.beta = 0;
    trial.edit = [*this, layout = solution.layout](Part part, const clients::Storage& storage,
                                                   std::byte* to) {
      if (part > Part::b) return;
      const Lines& lines = part == Part::a ? a : b;
      const bool alongK = part == Part::a ? layout.a == Transpose::yes : layout.b == Transpose::no;
      for (int64_t line = 0; line < std::ssize(lines); ++line) {
        for (int64_t k = 0; k < std::ssize(lines[line]); ++k) {
          const int64_t offset = alongK ? storage.offset(k, line, 0) : storage.offset(line, k, 0);
          clients::storeElement(to, storage.type, offset, lines[line][k]);
        }
      }
    };
    return padded(trial, Alignment::full);
  }

  // Column by column, like the next.
  std::vector<double> resultOn(const Solution& solution, TypeSet types, int32_t splitK = 0) const {
    std::vector<double> values;
    inspect(trialOn(solution, types, splitK), Part::d,
            [&](double value, int64_t, int64_t) { values.push_back(value); });
    return values;
  }

  struct Exact {
    double sum = 0;
    double magnitudes = 0;
  };

  std::vector<Exact> exact() const {
    std::vector<Exact> all;
    for (const std::vector<float>& column : b) {
      for (const std::vector<float>& row : a) {
        Exact& element = all.emplace_back();
        for (size_t k = 0; k < row.size(); ++k) {
          const double term = static_cast<double>(row[k]) * column[k];
          element.sum += term;
          element.magnitudes += std::abs(term);
        }
      }
    }
    return all;
  }
};

// Of the ratio that docs/testing.md defines, over all of D.
struct Ratios {
  double largest = 0;
  double meanOfWorst = 0;  // Of one element in 25.
  double rootMeanSquare = 0;

  Ratios(std::span<const double> values, std::span<const Inputs::Exact> exact) {
    std::vector<double> ratios;
    for (size_t i = 0; i < values.size(); ++i) {
      const double ratio = std::abs(values[i] - exact[i].sum) / (FLT_EPSILON * exact[i].magnitudes);
      ratios.push_back(std::isnan(ratio) ? HUGE_VAL : ratio);
      rootMeanSquare = std::hypot(rootMeanSquare, ratio / std::sqrt(values.size()));
    }
    std::ranges::sort(ratios, std::greater{});
    largest = ratios.front();
    const int64_t worst = std::ssize(ratios) / 25;
    meanOfWorst = std::accumulate(ratios.begin(), ratios.begin() + worst, 0.0) / static_cast<double>(worst);
  }
};

double normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

// Of either sign, with all of its bits in use, from 2^exponent up to twice that.
double ofBits(int bits, int exponent, Random& random) {
  const int64_t half = int64_t{1} << (bits - 1);
  return std::ldexp((random.below(2) == 0 ? 1 : -1) * ((half + random.below(half)) | 1), exponent - bits + 1);
}

std::string_view kindOf(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "infinity" : "minus infinity";
  return value == 0 ? "zero" : std::abs(value) < FLT_MIN ? "subnormal" : "normal";
}

class EmulatedF32 : public testing::Test {
 protected:
  // Neither fills a whole block.
  static constexpr int64_t kRows = 44;
  static constexpr int64_t kColumns = 28;

  // One that takes any size, and splits K only when it is told to.
  static const Solution* plainSolution(Layout layout, bool streamK) {
    const Solution* smallest = nullptr;
    for (const Solution& solution : catalog().solutions) {
      if (solution.types != kPlain || solution.layout != layout || solution.streamK != streamK ||
          solution.cluster.k != 1 || catalog().kernelOf(solution).tilesWholeProducts())
        continue;
      if (smallest == nullptr || areaOf(&solution) < areaOf(smallest)) smallest = &solution;
    }
    return smallest;
  }

  static int areaOf(const Solution* solution) {
    return catalog().kernelOf(*solution).tile.m * catalog().kernelOf(*solution).tile.n;
  }

  static std::vector<const Solution*> subjects(bool streamK = false) {
    std::vector<const Solution*> found;
    for (const Solution& solution : catalog().solutions) {
      if (solution.types == kEmulated && solution.streamK == streamK) found.push_back(&solution);
    }
    const Solution* plain = plainSolution({}, streamK);
    if (found.empty() && plain != nullptr) found.push_back(plain);
    return found;
  }

  // In the simulator, a few that have every tile and every layout between them.
  std::vector<const Solution*> fewSubjects(bool streamK = false) {
    if (!runtime().simulated()) return subjects(streamK);
    return cover(subjects(streamK), random, areaOf,
                 [](const Solution* solution) { return solution->layout; });
  }

  static int64_t leastDepthOf(const Solution* solution) {
    const Kernel& kernel = catalog().kernelOf(*solution);
    return std::max<int64_t>(kernel.limits.minK, kernel.tile.k);
  }

  // Each call of `draw` gives the values of one operand. The largest ratio may be `chance` times plain f32's.
  void expectNoWorseThanPlain(const std::function<ValueAt()>& draw, double chance = 1) {
    const auto compare = [&](const Solution* solution, int64_t depth, int32_t splitK) {
      const Inputs inputs{linesOf(kRows, depth, draw()), linesOf(kColumns, depth, draw())};
      const std::vector<Inputs::Exact> exact = inputs.exact();
      const Ratios emulated(inputs.resultOn(*solution, kEmulated, splitK), exact);
      const Ratios plain(inputs.resultOn(*plainSolution(solution->layout, splitK > 1), kPlain, splitK),
                         exact);
      SCOPED_TRACE(fmt::format("{}, k {}", solution->name, depth));
      EXPECT_LE(emulated.largest, chance * plain.largest);
      EXPECT_LE(emulated.meanOfWorst, plain.meanOfWorst);
      EXPECT_LE(emulated.rootMeanSquare, plain.rootMeanSquare);
    };
    for (const Solution* solution : fewSubjects()) {
      compare(solution, leastDepthOf(solution), 0);
      compare(solution, leastDepthOf(solution) + 900, 0);
    }
    for (const Solution* solution : fewSubjects(true)) compare(solution, 3 * leastDepthOf(solution) + 500, 3);
    std::vector<const Solution*> deep = subjects();
    if (!runtime().isHardware()) deep = {std::ranges::min(fewSubjects(), {}, areaOf)};
    for (const Solution* solution : deep) compare(solution, 65536, 0);
  }

  // The kinds must agree. A finite sum may be a unit in its last place off for each of its terms that is not
  // 0.
  static void expectLikePlain(const Solution& solution, const Inputs& inputs, int terms, int32_t splitK = 0) {
    const std::vector<double> emulated = inputs.resultOn(solution, kEmulated, splitK);
    const std::vector<double> plain = inputs.resultOn(*plainSolution(solution.layout, false), kPlain);
    const std::vector<Inputs::Exact> exact = inputs.exact();
    for (size_t i = 0; i < exact.size(); ++i) {
      SCOPED_TRACE(
          fmt::format("{}, row {}, column {}", solution.name, i % inputs.a.size(), i / inputs.a.size()));
      ASSERT_EQ(kindOf(emulated[i]), kindOf(plain[i])) << emulated[i] << " and " << plain[i];
      if (!std::isfinite(plain[i])) continue;
      ASSERT_NEAR(emulated[i], exact[i].sum, terms * (FLT_EPSILON * exact[i].magnitudes + FLT_TRUE_MIN));
    }
  }

  // Each sum has one term, somewhere along K.
  Inputs outerProduct(const Solution* solution, const std::vector<double>& ofRows,
                      const std::vector<double>& ofColumns) {
    const int64_t depth = leastDepthOf(solution) + 12;
    const int64_t place = random.below(depth);
    const auto lines = [&](const std::vector<double>& values) {
      return linesOf(std::ssize(values), depth,
                     [&](int64_t line, int64_t k) { return k == place ? values[line] : 0; });
    };
    return {lines(ofRows), lines(ofColumns)};
  }

  std::vector<double> drawn(int bits, int leastExponent, int greatestExponent) {
    std::vector<double> values(kRows);
    for (int i = 0; i < kRows; ++i)
      values[i] = ofBits(bits, leastExponent + i * (greatestExponent - leastExponent) / (kRows - 1), random);
    return values;
  }

  Random random = randomOfTest();
};

TEST_F(EmulatedF32, IsNoWorseThanPlainOnNormalData) {
  expectNoWorseThanPlain([&] { return [&](int64_t, int64_t) { return normal(random); }; });
}

TEST_F(EmulatedF32, IsNoWorseThanPlainOnPositiveData) {
  expectNoWorseThanPlain([&] { return [&](int64_t, int64_t) { return random.uniform(); }; });
}

TEST_F(EmulatedF32, IsNoWorseThanPlainOnLinesOfFarApartSizes) {
  expectNoWorseThanPlain([&] {
    return [&](int64_t line, int64_t) {
      return std::ldexp(normal(random), static_cast<int>(line % 7 * 10 - 30));
    };
  });
}

// A few terms make up each sum, so both round only a few times, and either may have the one worst element.
TEST_F(EmulatedF32, IsNoWorseThanPlainOnFarApartSizesWithinALine) {
  expectNoWorseThanPlain(
      [&] {
        return [&](int64_t, int64_t) {
          return std::ldexp(normal(random), static_cast<int>(random.below(61) - 30));
        };
      },
      2);
}

// A's largest values meet B's smallest, so a scale for each line would lose every term.
TEST_F(EmulatedF32, IsNoWorseThanPlainWhereFarApartSizesCancel) {
  int sign = 1;
  expectNoWorseThanPlain([&] {
    return [&, sign = sign = -sign](int64_t, int64_t k) {
      return std::ldexp(normal(random), sign * static_cast<int>(k * 7 % 61 - 30));
    };
  });
}

// Between them, these need each of the six products, from the least inputs up.
TEST_F(EmulatedF32, GivesAProductThatFitsExactly) {
  for (const Solution* solution : subjects()) {
    for (const Inputs& inputs : {outerProduct(solution, drawn(24, -149, 50), drawn(1, 0, 30)),
                                 outerProduct(solution, drawn(1, 0, 30), drawn(24, -149, 50)),
                                 outerProduct(solution, drawn(12, -62, 40), drawn(12, -62, 40))}) {
      const std::vector<double> values = inputs.resultOn(*solution, kEmulated);
      const std::vector<Inputs::Exact> exact = inputs.exact();
      for (size_t i = 0; i < exact.size(); ++i) ASSERT_EQ(values[i], exact[i].sum) << solution->name;
    }
  }
}

// None of these is large, since a large one may send a whole tile another way.
TEST_F(EmulatedF32, UnderflowsLikePlain) {
  const std::vector<double> values{FLT_TRUE_MIN,
                                   -3 * FLT_TRUE_MIN,
                                   FLT_MIN - FLT_TRUE_MIN,
                                   FLT_MIN,
                                   -FLT_MIN - FLT_TRUE_MIN,
                                   0x1.555556p-120,
                                   0x1.234566p-70,
                                   -0x1.fedcbap-63,
                                   0,
                                   0.75,
                                   1,
                                   -0x1.abcdeep30};
  for (const Solution* solution : fewSubjects())
    expectLikePlain(*solution, outerProduct(solution, values, values), 1);
}

// Each goes alone, so that no other brings on its repair. The largest and the next have a high part that
// rounds to infinity, without a boost and with one. The last overflows only with one.
TEST_F(EmulatedF32, TakesEachLargeInputLikePlain) {
  const std::vector<double> others{
      0, 1, -2, 0x1.234566p-3, -0x1.800002p0, FLT_MIN, FLT_TRUE_MIN, 0x1.555556p40};
  for (const Solution* solution : fewSubjects()) {
    for (const double large :
         {HUGE_VAL, -HUGE_VAL, double{NAN}, double{FLT_MAX}, -0x1.fffffep111, 0x1.abcdeep80}) {
      SCOPED_TRACE(large);
      const std::vector<double> with{0x1.333334p0, 0, large, FLT_TRUE_MIN};
      expectLikePlain(*solution, outerProduct(solution, with, others), 1);
      expectLikePlain(*solution, outerProduct(solution, others, with), 1);
    }
  }
}

TEST_F(EmulatedF32, KeepsInfinitiesAndNaNsToTheirOwnSums) {
  for (const bool streamK : {false, true}) {
    for (const Solution* solution : fewSubjects(streamK)) {
      const Extent3 tile = catalog().kernelOf(*solution).tile;
      const int64_t depth = 2 * leastDepthOf(solution) + 20;
      const ValueAt dense = [&](int64_t, int64_t) { return random.uniform() - 0.5; };
      Inputs inputs{linesOf(tile.m + 12, depth, dense), linesOf(kColumns, depth, dense)};
      inputs.a[1][3] = inputs.a[2][3] = inputs.b.back().back() = INFINITY;
      inputs.a[2][depth - 2] = -INFINITY;
      inputs.a.back()[depth / 2] = NAN;
      inputs.a[5][7] = FLT_MAX;
      inputs.b[0][3] = 0;
      inputs.b[1][3] = 1;
      expectLikePlain(*solution, inputs, static_cast<int>(depth), streamK ? 2 : 0);
    }
  }
}

// Integers of 19 bits need all three parts, and two of them still sum exactly.
TEST_F(EmulatedF32, KeepsEveryPartThroughRaggedTilesAndEpilogues) {
  std::vector<Trial> trials;
  for (const bool streamK : {false, true}) {
    for (const Solution* solution : subjects(streamK)) {
      const Extent3 tile = catalog().kernelOf(*solution).tile;
      for (const Feature& epilogue : commonEpilogues()) {
        const int64_t depth = leastDepthOf(solution) + 1 + random.below(tile.k);
        const ValueAt wide = [&](int64_t, int64_t) { return ofBits(19, 18, random); };
        const ValueAt sparse = [&](int64_t line, int64_t k) {
          return (k == line * 5 % depth) - (k == depth - 1);
        };
        const bool inA = random.below(2) == 0;
        const Inputs inputs{linesOf(tile.m + 1 + random.below(20), depth, inA ? wide : sparse),
                            linesOf(1 + random.below(tile.n), depth, inA ? sparse : wide)};
        Trial trial = inputs.trialOn(*solution, kEmulated, streamK ? 2 : 0);
        trial.alpha = 2;
        trial.beta = -3;
        trials.push_back(with(trial, epilogue, random).value_or(trial));
      }
    }
  }
  expectCorrect(trials, 24);
}

TEST_F(EmulatedF32, IsRightOnEveryOfferForAnySize) {
  std::vector<Trial> trials;
  for (const Layout layout : kLayouts) {
    for (const Extent3 size : {Extent3{1, 1, 1}, {33, 20, 0}, {70, 9, 127}, {67, 35, 131}}) {
      Trial& trial = trials.emplace_back(
          padded(packedTrial(kEmulated, layout, size.m, size.n, size.k, 2), Alignment::element));
      trial.data = clients::Initialization::normal;
      trial.offers = kAllOffers;
    }
  }
  expectCorrect(trials, trials.size());
}

TEST_F(EmulatedF32, GivesPlainF32sBitsUnderAUniformSummationOrder) {
  Trial plain = packedTrial(kPlain, {}, 128, effort(2048, 64, 64), 512);
  plain.problem.uniformity = Uniformity::columns;
  plain.data = clients::Initialization::normal;
  Trial emulated = plain;
  emulated.problem.types = kEmulated;
  emulated.offers = kAllOffers;
  plain.twins = {emulated};
  expectCorrect({plain}, 1);
}

}  // namespace
}  // namespace gemmlt::test
