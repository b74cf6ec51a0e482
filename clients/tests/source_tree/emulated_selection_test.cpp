// Which problems the shipped logic gives to the kernels that emulate f32.
#include "clients/common/case.hpp"
#include "clients/tests/source_tree/logic_support.hpp"
#include "library/select/select.hpp"

namespace gemmlt::test {
namespace {

constexpr Extent3 kLarge{8192, 8192, 8192};

Problem problemOf(Math math, Extent3 size) {
  return clients::packedProblem({DataType::f32, DataType::f32, DataType::f32, math}, {}, size.m, size.n,
                                size.k);
}

struct Card {
  explicit Card(std::string_view target) : catalog(catalogFrom(kShippedLogic, target)) {}

  std::vector<Candidate> rank(const Problem& problem) const { return selector.rank(problem, 32 << 20, 1000); }
  Math choiceFor(Math math, Extent3 size) const {
    return rank(problemOf(math, size)).front().plan.solution->types.math;
  }
  bool offersEmulation(const Problem& problem) const {
    return std::ranges::any_of(rank(problem), [](const Candidate& candidate) {
      return candidate.plan.solution->types.math == Math::emulated;
    });
  }

  const Catalog catalog;
  const DeviceLogic& logic = catalog.devices.front();
  const Selector selector{catalog, Device::of(logic.name, logic.computeUnits, logic), {}};
};

TEST(EmulatedSelection, TakesLargeProblemsAndLeavesSmallOrThinOnesToPlainF32) {
  for (const char* target : {"gfx950", "gfx1200", "gfx1201"}) {
    SCOPED_TRACE(target);
    const Card card(target);
    EXPECT_EQ(card.choiceFor(Math::emulated, kLarge), Math::emulated);
    EXPECT_EQ(card.choiceFor(Math::emulated, {16, 16, 16}), Math::f32);
    EXPECT_FALSE(card.offersEmulation(problemOf(Math::emulated, {8192, 8192, 127})));
  }
  EXPECT_EQ(Card("gfx950").choiceFor(Math::emulated, {8192, 8, 8192}), Math::f32);
}

TEST(EmulatedSelection, OffersPlainF32AndNeverTf32OnEveryTarget) {
  for (const Target& target : kTargets) {
    const Card card(target.name);
    const std::vector<Candidate> plain = card.rank(problemOf(Math::f32, kLarge));
    std::vector<Candidate> offered = card.rank(problemOf(Math::emulated, kLarge));
    std::erase_if(offered,
                  [](const Candidate& one) { return one.plan.solution->types.math == Math::emulated; });
    const auto solutionOf = [](const Candidate& one) { return one.plan.solution; };
    EXPECT_TRUE(std::ranges::equal(plain, offered, {}, solutionOf, solutionOf)) << target.name;
    EXPECT_FALSE(card.offersEmulation(problemOf(Math::f32, kLarge))) << target.name;
  }
}

TEST(EmulatedSelection, ServesTf32WhereThatHasNothingFaster) {
  EXPECT_EQ(Card("gfx1201").choiceFor(Math::tf32, kLarge), Math::emulated);
  EXPECT_EQ(Card("gfx950").choiceFor(Math::tf32, kLarge), Math::tf32);
}

TEST(EmulatedSelection, LeavesAUniformSummationOrderToPlainF32WhateverAKernelsWalk) {
  Catalog catalog = catalogFrom(kShippedLogic, "gfx1201");
  for (const Solution& solution : catalog.solutions) {
    if (solution.types.math == Math::emulated) catalog.kernels[solution.kernel].walk = Walk::ascending;
  }
  const DeviceLogic& logic = catalog.devices.front();
  const Selector selector(catalog, Device::of(logic.name, logic.computeUnits, logic), {});
  for (const Math math : {Math::emulated, Math::tf32}) {
    Problem problem = problemOf(math, kLarge);
    problem.uniformity = Uniformity::elements;
    for (const Candidate& candidate : selector.rank(problem, 0, 1000))
      EXPECT_NE(candidate.plan.solution->types.math, Math::emulated) << candidate.plan.solution->name;
  }
}

}  // namespace
}  // namespace gemmlt::test
