// Where the shipped logic chooses the kernel for tiny matrices, and which of its lines are refused.
#include "clients/common/case.hpp"
#include "clients/tests/source_tree/logic_support.hpp"
#include "library/select/select.hpp"
#include "library/select/tiny_tiling.hpp"

namespace gemmlt::test {
namespace {

using enum DataType;

constexpr TypeSet kBf16{bf16, bf16, bf16, Math::f32};
constexpr TypeSet kF32{f32, f32, f32, Math::f32};
constexpr TypeSet kTf32{f32, f32, f32, Math::tf32};
constexpr TypeSet kF64{f64, f64, f64, Math::f64};
constexpr size_t kWorkspace = size_t{32} << 20;

class TinySelection : public testing::TestWithParam<const char*> {
 protected:
  std::vector<TypeSet> typeSets() const {
    if (catalog.target.starts_with("gfx1")) return {kBf16, kF32, kTf32};
    return {kBf16, kF32, kTf32, kF64};
  }

  bool choosesTiny(TypeSet types, Extent3 shape, int64_t batch) const {
    const Problem problem = clients::packedProblem(types, {}, shape.m, shape.n, shape.k, batch);
    const Solution* found = selector.rank(problem, kWorkspace, 1).front().plan.solution;
    EXPECT_EQ(found, selector.rank(problem, kWorkspace, 2).front().plan.solution) << "a floor hides the best";
    return catalog.kernelOf(*found).tilesWholeProducts();
  }

  const Catalog catalog = catalogFrom(kShippedLogic, GetParam());
  const DeviceLogic& logic = catalog.devices.front();
  const Selector selector{catalog, Device::of(logic.name, logic.computeUnits, logic), {}};
};

TEST_P(TinySelection, WinsLargeBatchesOfTinyMatrices) {
  for (const TypeSet& types : typeSets()) {
    for (const Extent3 shape : {Extent3{3, 1, 3}, {4, 4, 4}, {7, 9, 5}, {16, 16, 16}}) {
      for (const int64_t batch : {int64_t{100'000}, int64_t{INT32_MAX}})
        EXPECT_TRUE(choosesTiny(types, shape, batch))
            << nameOf(types) << ", m " << shape.m << ", batch " << batch;
    }
  }
}

TEST_P(TinySelection, LeavesSmallBatchesAndLargerMatricesAlone) {
  for (const TypeSet& types : typeSets()) {
    for (const Extent3 shape : {Extent3{3, 1, 3}, {8, 8, 8}, {16, 16, 16}, {32, 32, 32}}) {
      for (const int64_t batch : {1, 8})
        EXPECT_FALSE(choosesTiny(types, shape, batch))
            << nameOf(types) << ", m " << shape.m << ", batch " << batch;
    }
    for (const Extent3 shape : {Extent3{33, 4, 4}, {4, 33, 4}, {4, 4, 33}})
      EXPECT_FALSE(choosesTiny(types, shape, 100'000));
  }
}

TEST_P(TinySelection, EveryTileFitsSharedMemory) {
  constexpr int64_t kSide = tiny::kMaxSide;
  for (const Solution& solution : catalog.solutions) {
    const Kernel& kernel = catalog.kernelOf(solution);
    if (!kernel.tilesWholeProducts() || solution.types.a != solution.types.output) continue;
    for (int64_t i = 0; i < kSide * kSide * (kSide + 1); ++i) {
      const Problem problem{.m = 1 + i % kSide,
                            .n = 1 + i / kSide % kSide,
                            .k = i / kSide / kSide,
                            .batch = INT32_MAX,
                            .a = {},
                            .b = {},
                            .c = {},
                            .d = {},
                            .layout = solution.layout,
                            .types = solution.types};
      const tiny::Footprint footprint = footprintOf(problem);
      const int64_t products = productsPerTile(problem, kernel);
      const int64_t sums = products * problem.m * problem.n + tiny::kBlockSide - 1;
      ASSERT_LE(
          footprint.a.bytes(products) + footprint.b.bytes(products) + sums * footprint.accumulatorBytes(),
          kernel.stagingBytes)
          << solution.name << ", " << problem.m << "x" << problem.n << "x" << problem.k;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, TinySelection,
                         testing::Values("sm_80", "sm_90a", "gfx90a", "gfx942", "gfx950", "gfx11", "gfx1201"),
                         [](const auto& target) { return std::string(target.param); });

TEST(TinyLogic, RefusesWhatTheKernelCannotBe) {
  for (const auto& [line, cause] : std::initializer_list<std::array<std::string_view, 2>>{
           {"types: [HHS, S], staging_kib: 26, occupancy: 8", "a tiny kernel takes"},
           {"types: [D], staging_kib: 24, occupancy: 4", "does not hold one product"},
           {"types: [S], staging_kib: 32, occupancy: 8", "a workgroup may have"}}) {
    const std::string entry = fmt::format("family: tiny, layouts: [NN], waves: 4, {}", line);
    EXPECT_TRUE(mentions(refusalOf([&] { recipesOfEntry("sm_90a", entry); }), {cause}));
  }
}

}  // namespace
}  // namespace gemmlt::test
