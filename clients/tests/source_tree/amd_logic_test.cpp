// What the AMD logic files build, and what gemmlt-catalog says about a tile line that it cannot build.
#include <algorithm>

#include "clients/tests/support.hpp"
#include "python-free-tools/catalog/build.hpp"

namespace gemmlt::test {
namespace {

using namespace catalog;

std::vector<Recipe> shippedRecipes(std::string_view target) {
  return recipesOf(readLogic(GEMMLT_SOURCE_DIR "/logic", target));
}

TEST(AmdLogic, HasAGeneralAndATunedKernelForEveryTypeAndLayout) {
  for (const std::string_view target : {"gfx90a", "gfx942", "gfx950", "gfx1200", "gfx1201"}) {
    const std::vector<Recipe> recipes = shippedRecipes(target);
    const bool gfx12 = target.starts_with("gfx12");
    for (const NamedTypeSet& named : allTypeSets()) {
      if (named.name == (gfx12 ? "D" : "I8II")) continue;
      for (const std::string_view layout : {"NN", "NT", "TN", "TT"}) {
        const auto offers = [&](bool general, bool streamK) {
          return std::ranges::any_of(recipes, [&](const Recipe& recipe) {
            return (recipe.kernel.limits == KernelLimits{}) == general &&
                   std::ranges::any_of(recipe.solutions, [&](const Solution& solution) {
                     return solution.types == named.types && nameOf(solution.layout) == layout &&
                            solution.streamK == streamK;
                   });
          });
        };
        SCOPED_TRACE(fmt::format("{} {} {}", target, named.name, layout));
        EXPECT_TRUE(offers(true, false));
        EXPECT_TRUE(offers(false, false));
        EXPECT_TRUE(offers(false, true) || (named.name == "D" && target != "gfx950"));
      }
    }
  }
}

std::vector<Recipe> recipesOfLine(std::string_view target, std::string_view line) {
  const TemporaryFolder folder;
  folder.write("card.yaml", fmt::format(R"(format: 1
name: card
target: {}
hardware:
  {{compute_units: 8, chiplets: 1, clock_ghz: 1, memory_gbps: 1, l2_mib: 1,
   flops_per_cycle: {{BBS: 1, BSS: 1, S: 1, SSX: 1, D: 1, I8II: 1}}}}
model: {{source: a test}}
kernels:
  - {{family: tuned, layouts: [TN], {}}}
)",
                                        target, line));
  return recipesOf(readLogic(folder.path(), target));
}

TEST(AmdLogic, BuildsOneKernelForBothOutputTypesAndBothSchedules) {
  const std::vector<Recipe> recipes = recipesOfLine(
      "gfx942", "types: [BBS, BSS], tile: 256x256x64, waves: [2, 4], stages: 1, stream_k: true");
  ASSERT_EQ(recipes.size(), 1U);
  ASSERT_EQ(recipes[0].solutions.size(), 4U);
  EXPECT_EQ(recipes[0].solutions[1].name, "gfx942_BBS_TN_MT256x256x64_MI16x16x16_SK");
}

TEST(AmdLogic, RunsTf32OnTheF32KernelWhereThereIsNoXf32) {
  constexpr std::string_view kLine = "types: [S, SSX], tile: 64x64x16, waves: [2, 2], stages: 2";
  EXPECT_EQ(recipesOfLine("gfx942", kLine).size(), 2U);
  EXPECT_EQ(recipesOfLine("gfx950", kLine).size(), 1U);
}

TEST(AmdLogic, RefusesWhatCannotBeBuiltWithThePlaceAndTheCause) {
  const auto refuses = [](std::string_view target, std::string_view line, std::string_view cause) {
    return mentions(refusalOf([&] { recipesOfLine(target, line); }), {"card.yaml:9", cause});
  };
  EXPECT_TRUE(refuses("gfx942", "types: BBS, tile: 48x64x64, waves: [2, 2], stages: 1", "multiple of 32"));
  EXPECT_TRUE(
      refuses("gfx942", "types: BBS, tile: 64x64x16, waves: [2, 2], stages: 1", "power of two from 32"));
  EXPECT_TRUE(refuses("gfx942", "types: BBS, tile: 64x64x96, waves: [2, 2], stages: 1", "power of two"));
  EXPECT_TRUE(refuses("gfx942", "types: BBS, tile: 64x64x64, waves: 4, stages: 1", "two counts"));
  EXPECT_TRUE(refuses("gfx942", "types: BBS, tile: 64x64x64, waves: [4, 4], stages: 1", "the limit is 8"));
  EXPECT_TRUE(
      refuses("gfx942", "types: BBS, tile: 256x256x64, waves: [2, 4], stages: 2", "131072 bytes of LDS"));
  EXPECT_TRUE(refuses("gfx1201", "types: D, tile: 64x64x16, waves: [2, 2], stages: 1", "no gfx1201 kernels"));
  EXPECT_TRUE(refuses("gfx942", "types: BBS, tile: 64x64x64, waves: [2, 2], stages: 2, direct_to_lds: true",
                      "needs gfx950"));
  EXPECT_TRUE(refuses("gfx950", "types: BBS, tile: 16x64x64, waves: [1, 4], stages: 2, direct_to_lds: true",
                      "32 rows at once"));
}

std::string reportOf(int scratch, int spills, int wavesPerSimd, int lds) {
  return fmt::format(
      "ScratchSize [bytes/lane]: {} \nOccupancy [waves/SIMD]: {} \nSGPRs Spill: {} \nVGPRs Spill: 0 \nLDS "
      "Size [bytes/block]: {} \n",
      scratch, wavesPerSimd, spills, lds);
}

TEST(AmdLogic, TakesOccupancyFromTheCompilerAndRefusesSpills) {
  Kernel kernel =
      recipesOfLine("gfx942", "types: BBS, tile: 64x64x64, waves: [2, 1], stages: 1").at(0).kernel;
  EXPECT_FALSE(kAmd.inspect(kernel, reportOf(0, 0, 2, 8192), {}));
  EXPECT_EQ(kernel.occupancy, 4);
  EXPECT_FALSE(kAmd.inspect(kernel, reportOf(0, 0, 2, 20000), {}));
  EXPECT_EQ(kernel.occupancy, 3);
  EXPECT_EQ(kernel.sharedBytes, 20000);

  EXPECT_TRUE(kAmd.inspect(kernel, reportOf(16, 0, 2, 8192), {}));
  EXPECT_TRUE(kAmd.inspect(kernel, reportOf(0, 3, 2, 8192), {}));
  EXPECT_TRUE(mentions(refusalOf([&] { kAmd.inspect(kernel, "", {}); }), {"did not report"}));
}

}  // namespace
}  // namespace gemmlt::test
