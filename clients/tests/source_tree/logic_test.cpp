#include <set>

#include "clients/tests/support.hpp"
#include "python-free-tools/catalog/build.hpp"

namespace gemmlt::test {
namespace {

using namespace catalog;

const std::string kDevice = R"(format: 2
name: card
target: sm_90a
hardware:
  compute_units: 100
  chiplets: 2
  clock_ghz: 1.5
  memory_gbps: 2000
  l2_mib: 0.5
  flops_per_cycle: {HHS: 4096, BBS: 2048}
model:
  source: a test
  launch_us: 7.25
)";

const std::string kLogic = kDevice + R"(kernels:
  - family: tma
    types: [BBS]
    layouts: [TN]
    stream_k: true
    tiles:
      - {tile: 128x128x64, consumers: 2, stages: 3, ping_pong: true, clusters: [1x1x1, 2x1x1]}
      - {tile: 64x64x64, consumers: 1, stages: 4, family: general, layouts: [NN, NT], stream_k: false}
)";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

class Logic : public testing::Test {
 protected:
  TargetLogic read(std::string_view text) const {
    folder.write("card.yaml", text);
    return readLogic(folder.path(), "sm_90a");
  }

  std::set<std::string> solutionsOf(std::string_view text) const {
    std::set<std::string> names;
    for (const Recipe& recipe : recipesOf(read(text))) {
      for (const Solution& solution : recipe.solutions) names.insert(solution.name);
    }
    return names;
  }

  std::string refusalOfText(std::string_view text) const {
    return refusalOf([&] { solutionsOf(text); });
  }

  const TemporaryFolder folder;
};

TEST_F(Logic, GivesTheDeviceAndKeepsDefaultConstants) {
  const DeviceLogic device = read(kLogic).devices.at(0);
  EXPECT_EQ(device.computeUnits, 100);
  EXPECT_EQ(device.chiplets, 2);
  EXPECT_EQ(device.clockGhz, 1.5);
  EXPECT_EQ(device.memoryGBps, 2000);
  EXPECT_EQ(device.l2Bytes, 512 * 1024);
  EXPECT_EQ(device.flopsPerCycle.at("BBS"), 2048);
  for (const auto& [name, value] : kModelConstants) {
    EXPECT_EQ(device.model.*value, name == "launch_us" ? 7.25 : ModelConstants{}.*value) << name;
  }
}

TEST_F(Logic, TakesZeroForAConstantThatOnlySomePlansDivideBy) {
  for (const char* name : {"half_miss_size", "general_load_bytes", "fixup_bytes", "fixup_cache_bytes"}) {
    const TargetLogic logic = read(replaced(kLogic, "launch_us: 7.25", fmt::format("{}: 0", name)));
    const auto* constant = std::ranges::find(kModelConstants, name, &ModelConstant::name);
    EXPECT_EQ(catalogOf(logic, recipesOf(logic)).devices.at(0).model.*constant->value, kRateRange.least)
        << name;
  }
}

TEST_F(Logic, AKernelHasItsOwnEfficiencyOrItsFamilysOrTheDevices) {
  const std::string tuned = "sm_90a_MT128x128x64_MI64x128x16_PP_S3";
  const std::string general = "sm_90a_MT64x64x64_MI64x64x16_GEN_WG1_S4";
  const auto deviceWith = [&](const std::string& listed) {
    const TargetLogic logic = read(replaced(kLogic, "launch_us: 7.25", "efficiency: " + listed));
    return catalogOf(logic, recipesOf(logic)).devices.at(0);
  };
  EXPECT_EQ(deviceWith("{tma: 0.5}").efficiencyOf(tuned), 0.5);
  EXPECT_EQ(deviceWith("{tma: 0.5}").efficiencyOf(general), ModelConstants{}.matrixEfficiency);
  EXPECT_EQ(deviceWith("{" + tuned + ": 0.25, tma: 0.5}").efficiencyOf(tuned), 0.25);
  EXPECT_EQ(deviceWith("{tma: 0.5, " + tuned + ": 0.25}").efficiencyOf(tuned), 0.25);
  EXPECT_TRUE(mentions(refusalOf([&] { deviceWith("{tmb: 0.5}"); }),
                       {"card.yaml:13", "'tmb'", "no family or kernel"}));
}

TEST_F(Logic, NamesOmitDefaultsAndTileLinesOverrideTheirFamily) {
  const std::set<std::string> expected{"sm_90a_BBS_TN_MT128x128x64_MI64x128x16_PP_S3",
                                       "sm_90a_BBS_TN_MT128x128x64_MI64x128x16_PP_S3_SK",
                                       "sm_90a_BBS_TN_MT128x128x64_MI64x128x16_PP_S3_CL2x1x1",
                                       "sm_90a_BBS_TN_MT128x128x64_MI64x128x16_PP_S3_CL2x1x1_SK",
                                       "sm_90a_BBS_NN_MT64x64x64_MI64x64x16_GEN_WG1_S4",
                                       "sm_90a_BBS_NT_MT64x64x64_MI64x64x16_GEN_WG1_S4"};
  EXPECT_EQ(solutionsOf(kLogic), expected);
}

TEST_F(Logic, LinesOfOneKernelShareIt) {
  const auto recipes = recipesOf(
      read(kLogic + "      - {tile: 128x128x64, consumers: 2, stages: 3, ping_pong: true, types: HHS}\n"));
  ASSERT_EQ(recipes.size(), 2U);
  EXPECT_EQ(recipes[0].solutions.size(), 6U);
}

TEST_F(Logic, ReadsFilesAsPeopleSaveThem) {
  const std::set<std::string> clean = solutionsOf(kLogic);
  for (const std::string& text :
       {replaced(kLogic, "\n", "\r\n"), "\xEF\xBB\xBF" + kLogic, replaced(kLogic, "\n", "  \n\n"),
        replaced(kLogic, "\n", " # why\n"), "---\n" + kLogic + "---\n", kLogic.substr(0, kLogic.size() - 1),
        replaced(replaced(kLogic, "[TN]", "tn"), "128x128x64", "128X128X64"), replaced(kLogic, "true", "Yes"),
        replaced(kLogic, "BBS", "bbs"), replaced(kLogic, ": ", ":\u00A0"), replaced(kLogic, "\n", "\r"),
        replaced(kLogic, "\n", "\t\r\n \t\n")}) {
    EXPECT_EQ(solutionsOf(text), clean) << text;
  }
}

TEST_F(Logic, MistakesGiveFileLineAndCause) {
  struct Mistake {
    std::string_view from, to;
    int line;
    std::string_view cause;
  };
  for (const auto& [from, to, line, cause] : std::initializer_list<Mistake>{
           {"format: 2", "format: 3\nnew_key: 1", 1, "this release reads formats 1 and 2"},
           {"format: 2\n", "", 1, "'format' is missing"},
           {"chiplets", "chiplet", 6, "unknown key 'chiplet'"},
           {"chiplets: 2", "chiplets: 2.5", 6, "whole number from 1 to 100"},
           {"chiplets: 2", "chiplets:", 6, "chiplets has no value"},
           {"chiplets: 2", "compute_units: 2", 6, "given twice"},
           {"1.5", "1,5", 7, "must be a number"},
           {"2000", "-1", 8, "from 1e-06 to"},
           {"launch_us: 7.25", "matrix_efficiency: 0", 13, "from 1e-06 to"},
           {", BBS: 2048", "", 10, "lacks BBS"},
           {"launch_us", "lunch_us", 13, "unknown key 'lunch_us'"},
           {"7.25", "-0.5", 13, "must be a number from 0 to"},
           {"launch_us: 7.25", "efficiency: {tma: -1}", 13, "must be a number from 0 to"},
           {"launch_us", "cache_share", 13, "unknown key 'cache_share'"},
           {"7.25", "nan", 13, "must be a number"},
           {"[BBS]", "[BBX]", 16, "is neither a type set"},
           {"[TN]", "[]", 17, "empty list"},
           {"[TN]", "[TN, TN]", 17, "already listed"},
           {"2x1x1", "1x1x1", 20, "already listed"},
           {"[TN]", "[TN]]", 17, "not valid YAML"},
           {"stream_k: true", "stream_k: maybe", 18, "true or false"},
           {"128x128x64", "128x128", 20, "MxNxK"},
           {"128x128x64", "128x100x64", 20, "tile is 128x100x64"},
           {"stages: 3", "stages: 20", 20, "shared memory"},
           {"2x1x1", "4x4x1", 20, "more than 8 workgroups"},
           {"stages: 3", "stages: 3, narrowest: 100", 20, "narrows from 128 in steps of 8"},
           {"stages: 3", "stages: 3, narrowest: 136", 20, "from 8 to 128"},
           {"128x128x64", "128x96x64, exchanged: true", 20, "M must be a multiple of 16 and N of 64"},
           {"stages: 4", "stages: 4, exchanged: true", 21, "need the tma family"},
           {"2x1x1", "1x1x2", 20, "without ping_pong"},
           {"stages: 4", "stagse: 4", 21, "unknown key 'stagse'"},
           {"general", "generic", 21, "the choices are tma, general"}}) {
    EXPECT_TRUE(
        mentions(refusalOfText(replaced(kLogic, from, to)), {fmt::format("card.yaml:{}: ", line), cause}));
  }
}

TEST_F(Logic, ChecksHoppersTilesOfWeightsAndOfBlockScales) {
  const auto logicOf = [](std::string_view line) {
    return replaced(kDevice, "HHS", "F8BS") +
           fmt::format("kernels:\n  - {{family: tma, layouts: [TN], consumers: 2, stages: 4, {}}}\n", line);
  };
  const std::string weights = logicOf("weights: true, types: [I4BBS], tile: 128x16x256");
  const std::string sliced = logicOf("weights: true, sliced_k: true, types: [I4BBS], tile: 64x16x256");
  const std::string blocks =
      logicOf("block_scales: true, wide_blocks: true, exchanged: true, types: [F8BS], tile: 192x128x128");
  EXPECT_EQ(solutionsOf(weights), std::set<std::string>{"sm_90a_I4BBS_TN_MT128x16x256_MI64x16x16_DQ_S4"});
  EXPECT_EQ(solutionsOf(blocks),
            std::set<std::string>{"sm_90a_F8BS_TN_MT192x128x128_MI64x192x32_EX_WB_S4_BS128"});
  for (const auto& [logic, from, to, cause] : std::initializer_list<std::array<std::string_view, 4>>{
           {weights, "weights: true, ", "", "or else needs weights"},
           {weights, "[I4BBS]", "[BBS]", "weights are int4"},
           {weights, "[I4BBS]", "[I4BBS, I8BBS]", "one kernel cannot share"},
           {weights, "[I4BBS]", "[I8BBS]", "K 64 or 128"},
           {weights, "[TN]", "[NN]", "that of weights is TN"},
           {weights, "128x16x256", "256x16x256", "takes 64 of the tile's rows"},
           {weights, "stages: 4", "stages: 4, narrowest: 8", "neither convolution nor weights"},
           {sliced, "stages: 4", "stages: 2", "at least two"},
           {sliced, "stages: 4", "stages: 5", "as many stages for each"},
           {blocks, "block_scales: true, wide_blocks: true,", "grouped: true,", "needs block_scales"},
           {blocks, "block_scales: true, ", "", "wide_blocks needs block_scales"},
           {blocks, "stages: 4", "stages: 4, narrowest: 160", "neither with wide_blocks"},
           {blocks, "192x128x128", "160x128x128, grouped: true", "a multiple of 64"}}) {
    EXPECT_TRUE(mentions(refusalOfText(replaced(std::string(logic), from, to)), {"card.yaml:15: ", cause}));
  }
}

TEST_F(Logic, LetsHoppersTilesGatherAnyInputButTf32) {
  const auto gathers = [&](std::string_view types, std::string_view tile) {
    const TargetLogic logic =
        read(replaced(kDevice, "HHS", "SSX") +
             fmt::format("kernels:\n  - {{family: tma, grouped: true, types: [{}], layouts: [TN], "
                         "consumers: 2, stages: 4, tile: {}}}\n",
                         types, tile));
    return recipesOf(logic).front().kernel.limits.gathersNear;
  };
  EXPECT_TRUE(gathers("BBS", "128x48x64"));
  EXPECT_FALSE(gathers("SSX", "128x64x32"));
}

TEST_F(Logic, ChecksTheTilesOfF32AndF64) {
  const std::string logic =
      replaced(kDevice, "HHS", "S") +
      "kernels:\n"
      "  - {family: fma, types: [S], layouts: [NT], tile: 128x64x32, warps_m: 2, warps_n: 2, stages: 4}\n";
  EXPECT_EQ(solutionsOf(logic), std::set<std::string>{"sm_90a_S_NT_MT128x64x32_FMA_W2x2_S4"});
  for (const auto& [from, to, cause] : std::initializer_list<std::array<std::string_view, 3>>{
           {"fma", "mma", "these kernels take f64"},
           {"128x64x32", "96x64x32", "M must be a multiple of 64"},
           {"warps_n: 2", "warps_n: 1", "must be 4 or 8"},
           {"stages: 4", "stages: 4, occupancy: 3", "shared memory"}}) {
    EXPECT_TRUE(mentions(refusalOfText(replaced(logic, from, to)), {"card.yaml:15: ", cause}));
  }
}

TEST_F(Logic, RunawayFilesAreRefused) {
  EXPECT_TRUE(mentions(refusalOfText(""), {"card.yaml:1", "has no value"}));
  EXPECT_TRUE(mentions(refusalOfText("# a stray comma\n,"), {"card.yaml:2", "not valid YAML"}));
  EXPECT_TRUE(mentions(refusalOfText(kLogic + "---\n" + kLogic), {"card.yaml:23", "second document"}));
  const std::string ones = replaced(std::string(200, ','), ",", "1,");
  EXPECT_TRUE(mentions(refusalOfText(replaced(kLogic, "[TN]", "[" + ones + ones + "]")),
                       {"card.yaml:17", "256 items"}));
  std::string inherited = replaced(kLogic, "stream_k: true", "clusters: [" + ones + "]");
  for (int line = 0; line < 3000; ++line) inherited += "      - {stages: 2}\n";
  EXPECT_TRUE(mentions(refusalOfText(inherited), {"card.yaml:", "tile lines expand to more than"}));
}

TEST_F(Logic, DevicesOfATargetShareOneKernelList) {
  const std::string half = replaced(kDevice, "name: card", "name: half");
  folder.write("half.yaml", half + "kernels: card\n");
  EXPECT_EQ(read(kLogic).devices.size(), 2U);
  EXPECT_EQ(read(kLogic).tileLines.size(), 2U);
  folder.write("half.yaml", half + "kernels: nobody\n");
  EXPECT_TRUE(mentions(refusalOfText(kLogic), {"half.yaml:14", "nobody"}));
  folder.write("half.yaml", replaced(kLogic, "name: card", "name: half"));
  EXPECT_TRUE(mentions(refusalOfText(kLogic), {"half.yaml:14", "share one kernel list", "card.yaml:14"}));
  folder.write("half.yaml", kLogic);
  EXPECT_TRUE(mentions(refusalOfText(kLogic), {"half.yaml:2", "also described", "card.yaml:2"}));
}

// A search found these two tiles, whose solutions' names have the same hash.
TEST_F(Logic, CollidingIndicesAreRefused) {
  const std::string logic = kDevice +
                            "kernels:\n"
                            "  - {family: tma, types: BBS, layouts: NT, tile: 64x32x64,"
                            " consumers: 1, stages: 9, clusters: 1x1x1, stream_k: true}\n"
                            "  - {family: tma, types: HHS, layouts: TT, tile: 192x128x64,"
                            " consumers: 3, stages: 2, clusters: 1x8x1, stream_k: true}\n";
  EXPECT_TRUE(
      mentions(refusalOfText(logic), {"card.yaml:16", "has the same solution index as", "card.yaml:15"}));
}

TEST_F(Logic, ATargetNeedsARow) {
  folder.write("card.yaml", replaced(kLogic, "sm_90a", "sm_11"));
  EXPECT_TRUE(mentions(refusalOf([&] { recipesOf(readLogic(folder.path(), "sm_11")); }),
                       {"kernels/targets.hpp", "sm_11"}));
}

TEST(ShippedLogic, EveryTargetExpands) {
  const std::filesystem::path folder = GEMMLT_SOURCE_DIR "/logic";
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    EXPECT_FALSE(recipesOf(readLogic(folder, LogicValue::load(entry).at("target").text())).empty()) << entry;
  }
}

}  // namespace
}  // namespace gemmlt::test
