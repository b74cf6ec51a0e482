// The family for few columns: its tile lines, and where selection takes it.
#include "clients/common/case.hpp"
#include "clients/tests/source_tree/logic_support.hpp"
#include "library/select/select.hpp"

namespace gemmlt::test {
namespace {

using catalog::Recipe;

std::vector<Recipe> recipesOfLine(std::string_view target, std::string_view line) {
  return recipesOfEntry(target, fmt::format("family: skinny, waves: 4, tiles: [{{{}}}]", line));
}

TEST(SkinnyLogic, SharesAKernelAmongPairingsAndGivesAShorterTileMoreStages) {
  const std::vector<Recipe> recipes = recipesOfLine("gfx942", "types: [F8N*, B8NF8N*], rows: 16");
  ASSERT_EQ(recipes.size(), 1U);
  EXPECT_EQ(recipes[0].kernel.name, "gfx942_f8_TN_MT16x16x1024_MI16x16x32_S3_DTV");
  EXPECT_EQ(recipesOfLine("gfx942", "types: BBS, rows: 16, narrowest: 9").at(0).solutions.at(0).name,
            "gfx942_BBS_TN_MT16x16x512_MI16x16x16_S5_DTV");
}

TEST(SkinnyLogic, RefusesWhatCannotBeBuiltWithThePlaceAndTheCause) {
  const auto refuses = [](std::string_view target, std::string_view line, std::string_view cause) {
    return mentions(refusalOf([&] { recipesOfLine(target, line); }), {"card.yaml:9", cause});
  };
  EXPECT_TRUE(refuses("gfx90a", "types: BBS, rows: 16", "no skinny gfx90a kernels"));
  EXPECT_TRUE(refuses("gfx942", "types: S, rows: 16", "no skinny gfx942 kernels"));
  EXPECT_TRUE(refuses("gfx942", "types: F8*, rows: 16", "no skinny gfx942 kernels"));
  EXPECT_TRUE(refuses("gfx942", "types: BBS, rows: 24", "power of two"));
  EXPECT_TRUE(refuses("gfx942", "types: BBS, rows: 16, narrowest: 17", "narrowest"));
  EXPECT_TRUE(refuses("gfx942", "types: BBS, rows: 16, narrowest: 4", "needs 72 loads"));
  EXPECT_TRUE(refuses("gfx942", "types: BBS, rows: 16, waves: 2", "multiple of the 4 SIMDs"));
  EXPECT_TRUE(refuses("gfx942", "types: BBS, rows: 32, waves: 8", "bytes of LDS"));
}

struct Card {
  const char* name;
  const char* target;
  DataType fp8;
};

// The built catalogs have each kernel's occupancy, which the choice depends on.
class SkinnySelection : public testing::TestWithParam<Card> {
 protected:
  static constexpr size_t kWorkspace = size_t{128} << 20;

  void SetUp() override {
    if (!exists(catalogRootOfProgram() / GetParam().target)) GTEST_SKIP() << "its catalog was not built";
    catalog = loadCatalog(catalogRootOfProgram(), GetParam().target);
    logic = *std::ranges::find(catalog.devices, GetParam().name, &DeviceLogic::name);
  }

  Selector selector() const { return {catalog, Device::of(logic.name, logic.computeUnits, logic), {}}; }
  bool isSkinny(const Plan& plan) const { return catalog.kernelOf(*plan.solution).family == "skinny"; }

  static Problem layer(DataType input, int64_t m, int64_t n, int64_t k) {
    const TypeSet types = input == DataType::i8 ? TypeSet{input, input, DataType::i32, Math::i32}
                                                : TypeSet{input, input, DataType::f32, Math::f32};
    return clients::packedProblem(types, {Transpose::yes, Transpose::no}, m, n, k);
  }

  Catalog catalog;
  DeviceLogic logic;
};

TEST_P(SkinnySelection, DecodeLayersFillTheDeviceWithNoWorkspace) {
  constexpr std::pair<int, int> kLayers[]{{1280, 8192}, {2048, 8192},  {2560, 8192}, {3584, 18944},
                                          {4096, 4096}, {4096, 14336}, {6144, 4096}, {8192, 28672}};
  const Selector selection = selector();
  for (const DataType input : {DataType::f16, DataType::bf16, GetParam().fp8, DataType::i8}) {
    for (const auto& [m, k] : kLayers) {
      // With more rows and columns than these, tuned tiles fill the device too, and are as fast.
      for (int n = 1; n <= (m <= 4096 ? 16 : 4); ++n) {
        const Plan plan = selection.rank(layer(input, m, n, k), kWorkspace, 1).front().plan;
        SCOPED_TRACE(fmt::format("{}x{}x{}: {}", m, n, k, plan.solution->name));
        EXPECT_TRUE(isSkinny(plan));
        EXPECT_EQ(plan.workspaceBytes, 0U);
        EXPECT_LE(plan.partition.grid, logic.computeUnits);
        // Tiles have whole rows, so 1,280 of them fill only 256 of 304 units.
        EXPECT_GE(plan.partition.grid, (m < 2048 ? 0.84 : 0.93) * logic.computeUnits);
      }
    }
  }
}

TEST_P(SkinnySelection, TheLastRoundIsNearlyFull) {
  const Selector selection = selector();
  for (int m = 4096; m <= 150'000; m += m / 7) {
    const std::vector<Candidate> ranked = selection.rank(layer(DataType::bf16, m, 1, 4096), 0, 100);
    const auto best =
        std::ranges::find_if(ranked, [&](const Candidate& each) { return isSkinny(each.plan); });
    ASSERT_NE(best, ranked.end());
    const Tiling tiling =
        Tiling::of(layer(DataType::bf16, m, 1, 4096), best->plan, catalog.kernelOf(*best->plan.solution));
    const int64_t busiest = ceilDiv(tiling.tiles, best->plan.partition.grid) * tiling.tile.m;
    EXPECT_GE(m, 0.9 * static_cast<double>(busiest * logic.computeUnits)) << best->plan.solution->name;
  }
}

TEST_P(SkinnySelection, ManyColumnsGoElsewhere) {
  for (const int n : {32, 64, 4096})
    EXPECT_FALSE(isSkinny(selector().rank(layer(DataType::bf16, 4096, n, 4096), 0, 1).front().plan)) << n;
}

TEST_P(SkinnySelection, AFewUnitsReadMemoryAtTheirOwnRate) {
  constexpr int kUnits = 32;
  Problem problem = layer(DataType::bf16, 32768, 1, 8192);
  problem.computeUnitTarget = kUnits;
  const double mibOfAUnit = 2.0 * 32768 * 8192 / (1 << 20) / kUnits;
  const double bound = mibOfAUnit * logic.model.unitReadTime;
  const double limited = selector().rank(problem, 0, 1).front().estimate.microseconds;
  EXPECT_GT(limited, bound);
  EXPECT_LT(limited, 1.1 * bound);
}

INSTANTIATE_TEST_SUITE_P(, SkinnySelection,
                         testing::Values(Card{"mi300x", "gfx942", DataType::e4m3Fnuz},
                                         Card{"mi355x", "gfx950", DataType::e4m3}),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace gemmlt::test
