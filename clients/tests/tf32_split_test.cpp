// gfx950's TF32 solutions that form each product from three bf16 products.
#include <gtest/gtest.h>

#include <cmath>

#include "clients/tests/cases.hpp"
#include "clients/tests/inspect.hpp"

namespace gemmlt::test {
namespace {

using ValueAt = std::function<double(Part, int64_t, int64_t)>;

class Tf32Split : public testing::Test {
 protected:
  void SetUp() override {
    if (catalog().target != "gfx950") GTEST_SKIP() << catalog().target << " does not split TF32";
    for (const Solution& solution : catalog().solutions) {
      if (solution.types.math == Math::tf32 && !solution.streamK &&
          catalog().kernelOf(solution).instruction.k == 32)
        solutions.push_back(&solution);
    }
    ASSERT_FALSE(solutions.empty());
  }

  // D = A * B, whose values come from their part, their row of A or column of B, and their k.
  static Trial productOf(const Solution& solution, const ValueAt& valueAt) {
    Trial trial = trialFor(solution, kSide, kSide, kDepth, 1, Alignment::full);
    trial.alpha = 1;
    trial.beta = 0;
    trial.edit = [=, layout = solution.layout](Part part, const clients::Storage& storage,
                                               std::byte* values) {
      const bool alongK = part == Part::a ? layout.a == Transpose::yes : layout.b == Transpose::no;
      for (int64_t line = 0; line < kSide && part <= Part::b; ++line) {
        for (int64_t k = 0; k < kDepth; ++k) {
          clients::storeElement(values, storage.type,
                                alongK ? storage.offset(k, line, 0) : storage.offset(line, k, 0),
                                valueAt(part, line, k));
        }
      }
    };
    return trial;
  }

  static int64_t drawn(Part part, int64_t line, int64_t k, int bits) {
    return clients::Random((line * kDepth + k) * 2 + (part == Part::b)).below(int64_t{1} << bits);
  }

  static constexpr int64_t kSide = 24;
  static constexpr int64_t kDepth = 40;
  std::vector<const Solution*> solutions;
};

// Integers of 15 bits are a bf16 plus a bf16, so their products with small ones are exact. TF32 proper, or a
// split that lost a term, would round them.
TEST_F(Tf32Split, KeepsBothHalvesOfEitherInput) {
  std::vector<Trial> trials;
  for (const Solution* solution : solutions) {
    for (const Part longer : {Part::a, Part::b}) {
      trials.push_back(productOf(*solution, [=](Part part, int64_t line, int64_t k) {
        return static_cast<double>(drawn(part, line, k, part == longer ? 15 : 2));
      }));
    }
  }
  expectCorrect(trials, trials.size());
}

TEST_F(Tf32Split, KeepsFourteenBitsOfAProduct) {
  const ValueAt valueAt = [](Part part, int64_t line, int64_t k) {
    return k == 0 ? 1 + std::ldexp(drawn(part, line, k, 23), -23) : 0;
  };
  for (const Solution* solution : solutions) {
    inspect(productOf(*solution, valueAt), Part::d, [&](double value, int64_t row, int64_t column) {
      const double exact = valueAt(Part::a, row, 0) * valueAt(Part::b, column, 0);
      EXPECT_NEAR(value, exact, 0x1p-14 * exact);
    });
  }
}

// The low half of such a value is below bf16's subnormals.
TEST_F(Tf32Split, KeepsFourteenBitsOfTheLeastNormalInputs) {
  const ValueAt valueAt = [](Part part, int64_t line, int64_t k) {
    return k == 0 ? std::ldexp(1 + std::ldexp(drawn(part, line, k, 23), -23), part == Part::a ? -126 : 60)
                  : 0;
  };
  for (const Solution* solution : solutions) {
    inspect(productOf(*solution, valueAt), Part::d, [&](double value, int64_t row, int64_t column) {
      const double exact = valueAt(Part::a, row, 0) * valueAt(Part::b, column, 0);
      EXPECT_NEAR(value, exact, 0x1p-14 * exact);
    });
  }
}

}  // namespace
}  // namespace gemmlt::test
