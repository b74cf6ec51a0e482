// Selection under a uniform summation order, for every shipped device.
#include <set>

#include "clients/common/case.hpp"
#include "clients/tests/source_tree/logic_support.hpp"
#include "library/select/select.hpp"

namespace gemmlt::test {
namespace {

using enum DataType;

constexpr TypeSet kBf16{bf16, bf16, bf16, Math::f32};
constexpr TypeSet kF32{f32, f32, f32, Math::f32};
constexpr size_t kWorkspace = size_t{32} << 20;
constexpr size_t kAll = 1000;

Problem problemOf(TypeSet types, int64_t m, int64_t n, int64_t k) {
  Problem problem = clients::packedProblem(types, {Transpose::yes, Transpose::no}, m, n, k);
  problem.uniformity = Uniformity::columns;
  return problem;
}

Catalog catalogThatRepacks(std::string_view target) {
  Catalog catalog = catalogFrom(kShippedLogic, target);
  catalog.kernels.emplace_back().arguments = ArgumentLayout::repack;
  return catalog;
}

struct Card {
  explicit Card(std::string_view target, SelectionSettings settings = {})
      : catalog(catalogThatRepacks(target)),
        selector(catalog, Device::of("card", catalog.devices.front().computeUnits, catalog.devices.front()),
                 settings) {}

  // The parts of K of every plan that is offered.
  std::set<int32_t> partsOf(const Problem& problem, size_t workspace = kWorkspace) const {
    std::set<int32_t> parts;
    for (const Candidate& candidate : selector.rank(problem, workspace, kAll))
      parts.insert(candidate.plan.solution->cluster.k * candidate.plan.partition.splitK);
    return parts;
  }

  Catalog catalog;
  Selector selector;
};

TEST(UniformSelection, TheOrderIgnoresNAlignmentWorkspaceAndComputeUnits) {
  for (const std::string_view target :
       {"sm_80", "sm_90a", "sm_120", "gfx942", "gfx950", "gfx11", "gfx1201"}) {
    const Card card(target);
    for (const auto& [m, k] : {std::pair(64, 8192), {1280, 2048}, {4096, 2880}}) {
      SCOPED_TRACE(fmt::format("{} {}x{}", target, m, k));
      const SummationOrder order = card.selector.orderFor(problemOf(kBf16, m, 1, k)).value();
      for (const int64_t n : {1, 16, 300, 4096}) {
        Problem problem = problemOf(kBf16, m, n, k);
        EXPECT_EQ(card.partsOf(problem), std::set{order.parts});
        EXPECT_EQ(card.selector.rank(problem, kWorkspace, 1).front().plan.solution,
                  card.selector.rank(problem, kWorkspace, kAll).front().plan.solution);
        problem.pointerAlignment = 2;
        problem.computeUnitTarget = 1;
        EXPECT_EQ(card.selector.orderFor(problem), order);
        EXPECT_EQ(card.partsOf(problem, 0), std::set{order.parts});
      }
    }
  }
}

TEST(UniformSelection, HopperSplitsFewRowsUnlessTheOrderMustIgnoreThem) {
  const Card hopper("sm_90a");
  const Problem few = problemOf(kBf16, 64, 16, 8192);
  EXPECT_GT(*hopper.partsOf(few).begin(), 1);
  EXPECT_EQ(hopper.partsOf(problemOf(kBf16, 28672, 16, 4096)), std::set{1});
  Problem elements = few;
  elements.uniformity = Uniformity::elements;
  EXPECT_EQ(hopper.partsOf(elements), std::set{1});
  Problem rowOrder = few;
  rowOrder.transposed = true;
  EXPECT_EQ(hopper.partsOf(rowOrder), std::set{1});
  EXPECT_EQ(Card("sm_90a", {.method = SelectionMethod::dataParallel}).partsOf(few), std::set{1});
}

TEST(UniformSelection, LeavesOutKernelsWithAnOrderOfTheirOwnUnlessSumsAreExact) {
  const auto offers = [](const Card& card, const Problem& problem, std::string_view part) {
    return std::ranges::any_of(card.selector.rank(problem, kWorkspace, kAll),
                               [&](const Candidate& candidate) {
                                 return candidate.plan.solution->name.find(part) != std::string::npos;
                               });
  };
  const Card hopper("sm_90a");
  const Card amd("gfx942");
  const Problem weights = problemOf({i4, bf16, bf16, Math::f32}, 4096, 8, 4096);
  for (const auto& [card, problem, part] :
       {std::tuple(&hopper, weights, "_SL"),
        {&hopper, weights, "x16x256"},
        {&hopper, problemOf({f32, f32, f32, Math::tf32}, 4096, 8, 4096), "_FMA"},
        {&hopper, problemOf(kBf16, 8, 8, 8), "_TINY"},
        {&amd, problemOf(kBf16, 4096, 8, 4096), "_DTV"}}) {
    Problem free = problem;
    free.uniformity = Uniformity::off;
    EXPECT_TRUE(offers(*card, free, part)) << part;
    EXPECT_FALSE(offers(*card, problem, part)) << part;
  }
  EXPECT_TRUE(offers(amd, problemOf({i8, i8, i32, Math::i32}, 4096, 8, 4096), "_DTV"));
}

TEST(UniformSelection, RefusesWithTheCause) {
  const Card old("gfx90a");
  EXPECT_TRUE(mentions(
      refusalOf([&] { old.partsOf(problemOf(kBf16, 512, 512, 512)); }),
      {"gfx90a has no uniform summation order for the types BBS", "sums a whole tile in another order"}));
  EXPECT_EQ(old.partsOf(problemOf(kF32, 512, 512, 512)), std::set{1});

  // The general kernel's last step starts elsewhere than that of the tuned ones.
  const Card amd("gfx942");
  Problem odd = problemOf(kBf16, 4096, 16, 4064);
  odd.pointerAlignment = 2;
  EXPECT_EQ(amd.partsOf(odd), std::set{1});
  EXPECT_TRUE(mentions(refusalOf([&] { amd.partsOf(odd, 0); }),
                       {"in the uniform summation order", "bytes of workspace to repack"}));
}

}  // namespace
}  // namespace gemmlt::test
