// What the AMD logic files build, and what gemmlt-catalog says about a tile line that it cannot build.
#include <algorithm>

#include "clients/tests/source_tree/logic_support.hpp"
#include "python-free-tools/catalog/toolchain.hpp"

namespace gemmlt::test {
namespace {

using namespace catalog;

bool hasKernelsFor(std::string_view target, const TypeSet& types) {
  return std::ranges::all_of(std::array{types.a, types.b}, [&](DataType type) {
    if (isNarrowFloat(type))
      return bitsOf(type) == 8 && target != "gfx90a" && target != "gfx11" &&
             isFnuz(type) == (target == "gfx942");
    return type != DataType::f64 || !target.starts_with("gfx1");
  });
}

bool hasWeightKernelsFor(std::string_view target, const TypeSet& types) {
  return widensWeights(types) && bitsOf(types.output) > 8 && (!isFnuz(types.a) || target == "gfx942");
}

// What a target has for one kind of problem.
struct Offer {
  bool general = false;
  bool tuned = false;
  bool streamK = false;
};

using Kind = std::tuple<Operation, Scaling, std::string_view, std::string_view>;

std::map<Kind, Offer> offersOf(std::string_view target) {
  std::map<Kind, Offer> offers;
  for (const Recipe& recipe : recipesOf(readLogic(kShippedLogic, target))) {
    if (recipe.kernel.tilesWholeProducts()) continue;  // It takes only tiny matrices.
    const bool general = recipe.kernel.limits == KernelLimits{};
    for (const Solution& solution : recipe.solutions) {
      Offer& offer =
          offers[{solution.operation, solution.scaling(), nameOf(solution.types), nameOf(solution.layout)}];
      (general ? offer.general : solution.streamK ? offer.streamK : offer.tuned) = true;
    }
  }
  return offers;
}

TEST(AmdLogic, HasAGeneralAndATunedKernelForEveryKindOfProblem) {
  for (const std::string_view target : {"gfx90a", "gfx942", "gfx950", "gfx11", "gfx1200", "gfx1201"}) {
    std::map<Kind, Offer> offers = offersOf(target);
    for (const NamedTypeSet& named : allTypeSets()) {
      const auto expect = [&](Operation operation, Scaling scaling, std::string_view layout, bool wanted,
                              bool streams) {
        const Offer offer = offers[{operation, scaling, named.name, layout}];
        SCOPED_TRACE(fmt::format("{} {} {}, operation {}, scaling {}", target, named.name, layout,
                                 static_cast<int>(operation), static_cast<int>(scaling)));
        // Plain f32 takes what the emulating kernels cannot.
        const bool emulated = named.types.math == Math::emulated;
        if (emulated) wanted = wanted && (target == "gfx950" || target.starts_with("gfx12"));
        EXPECT_EQ(offer.general, wanted && !emulated);
        EXPECT_EQ(offer.tuned, wanted);
        EXPECT_EQ(offer.streamK, wanted && streams);
      };
      const TypeSet& types = named.types;
      const bool built = hasKernelsFor(target, types) && !isWeightOnly(types);
      const bool weights = hasWeightKernelsFor(target, types);
      const bool fp8 = isNarrowFloat(types.a) && isNarrowFloat(types.b);
      const bool halves = bytesOf(types.a) == 2 && types.a == types.b;
      for (const std::string_view layout : {"NN", "NT", "TN", "TT"}) {
        const bool widens = weights && layout == "TN";
        const Scaling scaling = widens && types.a == DataType::e2m1 ? Scaling::weights : Scaling::none;
        expect(Operation::matmul, scaling, layout, built || widens, named.name != "D" || target == "gfx950");
        if (scalesIntegerSums(types) &&
            layout != "TN") {  // Its tuned kernels read a copy, which groups do not get.
          EXPECT_TRUE((offers[{Operation::grouped, scaling, named.name, layout}].general));
          continue;
        }
        expect(Operation::grouped, scaling, layout,
               widens || scalesIntegerSums(types) || (built && (fp8 || halves)), false);
      }
      expect(Operation::matmul, Scaling::f32Per128, "TN", built && fp8, true);
      expect(Operation::grouped, Scaling::f32Per128, "TN", built && fp8, false);
      expect(Operation::convolution, Scaling::none, "TN", halves, true);
    }
  }
}

std::vector<Recipe> recipesOfLine(std::string_view target, std::string_view line) {
  return recipesOfEntry(target, fmt::format("family: tuned, layouts: [TN], tiles: [{{{}}}]", line));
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

TEST(AmdLogic, SharesAKernelAmongPairingsAndAmongTheLayoutsThatItCan) {
  const auto recipes = [](std::string_view keys, std::string_view layouts = "NN, TN") {
    return recipesOfLine(
        "gfx942",
        fmt::format("types: [F8N*, B8NF8N*], layouts: [{}], waves: [2, 2], stages: 1, {}", layouts, keys));
  };
  EXPECT_EQ(recipes("tile: 64x64x64").size(), 2U);
  EXPECT_EQ(recipes("tile: 64x64x64, family: general").size(), 1U);
  // Its threads divide a step of A only along K.
  EXPECT_EQ(recipes("tile: 96x64x64, family: general", "TN, TT").size(), 2U);
  const std::vector<Recipe> repacking = recipes("tile: 64x64x64, repack: true, grouped: true");
  ASSERT_EQ(repacking.size(), 1U);
  EXPECT_TRUE(repacking[0].kernel.limits.alongK);
  for (const Solution& solution : repacking[0].solutions)
    EXPECT_TRUE(solution.operation != Operation::grouped || nameOf(solution.layout) == "TN") << solution.name;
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
  const auto refusesKeys = [&](std::string_view target, std::string_view keys, std::string_view cause) {
    return refuses(target, fmt::format("tile: 64x64x64, waves: [2, 2], stages: 2, {}", keys), cause);
  };
  EXPECT_TRUE(refusesKeys("gfx942", "types: F8*", "no gfx942 kernels"));
  EXPECT_TRUE(refusesKeys("gfx90a", "types: F8*", "no gfx90a kernels"));
  EXPECT_TRUE(refusesKeys("gfx11", "types: F8*", "no gfx11 kernels"));
  EXPECT_TRUE(
      mentions(refusalOf([] { recipesOfEntry("gfx11", "family: skinny, types: BBS, waves: 8, rows: 16"); }),
               {"skinny", "gfx11's WMMA"}));
  EXPECT_TRUE(refusesKeys("gfx950", "types: F8*", "power of two from 128"));
  EXPECT_TRUE(refusesKeys("gfx942", "types: F8N*, block_scales: true", "whose K is 128"));
  EXPECT_TRUE(refusesKeys("gfx942", "types: BBS, block_scales: true", "needs FP8"));
  EXPECT_TRUE(refusesKeys("gfx942", "types: SSX, split: true", "needs CDNA 4"));
  EXPECT_TRUE(refusesKeys("gfx942", "types: SSE", "needs CDNA 4 or RDNA 4"));
  EXPECT_TRUE(refusesKeys("gfx950", "types: SSE", "a K of 32"));
  EXPECT_TRUE(
      refuses("gfx950", "types: SSE, tile: 64x96x32, waves: [2, 2], stages: 2", "multiple of 32 columns"));
  EXPECT_TRUE(refuses("gfx950", "types: SSE, tile: 96x64x32, waves: [2, 2], stages: 2", "64 rows at once"));
  EXPECT_TRUE(
      refuses("gfx950", "types: SSE, tile: 256x256x32, waves: [2, 4], stages: 2", "196608 bytes of LDS"));
  EXPECT_TRUE(refusesKeys("gfx942", "types: BBS, convolution: true, layouts: [NN]", "layout TN"));
  EXPECT_TRUE(refusesKeys("gfx942", "types: BBS, convolution: true, grouped: true", "does not go with"));
  EXPECT_TRUE(refusesKeys("gfx1201", "types: BBS, direct_to_lds: true", "needs CDNA"));
  EXPECT_TRUE(refusesKeys("gfx90a", "types: HHS, direct_to_lds: true", "16-bit inputs on CDNA 2"));
  EXPECT_TRUE(refusesKeys("gfx942", "types: BBS, direct_to_lds: true, layouts: [NN]", "needs CDNA 4"));
  EXPECT_TRUE(refuses("gfx942",
                      "types: BBS, tile: 96x64x32, waves: [2, 2], stages: 2, family: general, layouts: [NN]",
                      "divide its tile evenly"));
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
  const Target& target = targetNamed("gfx942");
  const auto inspect = [&](std::string_view report) {
    return toolchainOf(target)->inspect(kernel, target.architecture, report);
  };
  EXPECT_FALSE(inspect(reportOf(0, 0, 2, 8192)));
  EXPECT_EQ(kernel.occupancy, 4);
  EXPECT_FALSE(inspect(reportOf(0, 0, 2, 20000)));
  EXPECT_EQ(kernel.occupancy, 3);
  EXPECT_EQ(kernel.sharedBytes, 20000);

  EXPECT_TRUE(inspect(reportOf(16, 0, 2, 8192)));
  EXPECT_TRUE(inspect(reportOf(0, 3, 2, 8192)));
  EXPECT_TRUE(mentions(refusalOf([&] { inspect(""); }), {"did not report"}));
}

}  // namespace
}  // namespace gemmlt::test
