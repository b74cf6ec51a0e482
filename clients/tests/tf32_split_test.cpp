// gfx950's TF32 solutions that form each product from three bf16 products.
#include <gtest/gtest.h>

#include "clients/tests/cases.hpp"

namespace gemmlt::test {
namespace {

// Integers of 15 bits are a bf16 plus a bf16, so their products with small ones are exact. TF32 proper, or a
// split that lost a term, would round them.
TEST(Tf32Split, KeepsBothHalvesOfEitherInput) {
  std::vector<Trial> trials;
  for (const Solution& solution : catalog().solutions) {
    if (solution.types.math != Math::tf32 || catalog().kernelOf(solution).instruction.k != 32 ||
        solution.streamK)
      continue;
    for (const Part longer : {Part::a, Part::b}) {
      Trial& trial = trials.emplace_back(trialFor(solution, 20, 24, 40, 1, Alignment::full));
      trial.alpha = 1;
      trial.beta = 0;
      trial.edit = [=](Part part, const clients::Storage& storage, std::byte* values) {
        clients::Random random(0);
        for (int64_t column = 0; column < storage.columns && part == longer; ++column) {
          for (int64_t row = 0; row < storage.rows; ++row) {
            clients::storeElement(values, storage.type, storage.offset(row, column, 0),
                                  static_cast<double>(random.below(1 << 15)));
          }
        }
      };
    }
  }
  if (trials.empty()) GTEST_SKIP() << catalog().target << " has no such solution";
  expectCorrect(trials, trials.size());
}

}  // namespace
}  // namespace gemmlt::test
