// The timing model on small programs, and on the shipped main loops.
#include "python-free-tools/catalog/build.hpp"
#include "python-free-tools/sim/tests/tile_run.hpp"
#include "python-free-tools/sim/timing/main_loop.hpp"

namespace gemmlt::sim::timing {
namespace {

using enum Architecture;

// Four waves run the lines, and two matrix instructions, in each of three iterations.
std::string timingOf(Lines lines, const Lines& setUp = {}, Architecture architecture = gfx942) {
  const std::string multiply = "v_mfma_f32_16x16x16_f16 v[4:7], v[2:3], v[2:3], 0";
  lines.insert(lines.end(), {multiply, "s_sub_u32 s8, s8, 1", multiply});
  lines.push_back("s_cbranch_scc0 " + std::to_string(65535 - lines.size()));
  lines.insert(lines.begin(), "s_mov_b32 s8, 2");
  lines.insert(lines.begin(), setUp.begin(), setUp.end());
  Program program(lines, architecture, 4);
  program.kernel.ldsBytes = ldsBytesOf(architecture);  // So that one workgroup fits.
  EXPECT_EQ(program.faultOf({.traces = true}), "");
  return describeTiming(program.kernel);
}

TEST(Timing, ChargesAJumpAndNothingElseToABareLoop) {
  EXPECT_TRUE(mentions(timingOf({}),
                       {"example\n  matrix pipe busy 89%, modelled with 4 waves", "11% other instructions"}));
}

TEST(Timing, GivesTheWorseLatency) {
  EXPECT_TRUE(mentions(timingOf({"global_load_dword v8, v1, s[4:5]", "s_waitcnt vmcnt(0)"}),
                       {"matrix pipe busy 3%", "loads of 1000 cycles", "at best 6%", "% waiting for loads"}));
}

TEST(Timing, SeesBankConflicts) {
  const Lines read{"ds_read_b128 v[8:11], v1"};
  EXPECT_TRUE(mentions(timingOf(read, {"v_mul_u32_u24_e32 v1, 16, v0"}), {"matrix pipe busy 80%"}));
  // Eight lanes meet in a bank, so the four reads take 256 cycles.
  EXPECT_TRUE(mentions(timingOf(read, {"v_mul_u32_u24_e32 v1, 128, v0"}),
                       {"matrix pipe busy 13%", "% LDS queue full"}));
}

TEST(Timing, SeesLoadsOfHalfLines) {
  const auto cyclesOfLoad = [](int rowBytes) {
    // Each row has a cache line of its own.
    Program program({"s_mov_b32 s8, 2", compose("v_and_b32_e32 v1, {}, v0", rowBytes / 16 - 1),
                     "v_lshlrev_b32_e32 v1, 4, v1",
                     compose("v_lshrrev_b32_e32 v2, {}, v0", std::countr_zero(rowBytes / 16U)),
                     "v_lshl_add_u32 v1, v2, 7, v1", "global_load_dwordx4 v[8:11], v1, s[4:5]",
                     "v_mfma_f32_16x16x4_f32 v[4:7], v0, v0, 0", "s_sub_u32 s8, s8, 1",
                     "s_cbranch_scc0 65532"});
    EXPECT_EQ(program.faultOf({.traces = true}), "");
    return mainLoopOf(program.kernel).value_or(Loop{}).waves.at(0).operations.front().cycles;
  };
  EXPECT_EQ(cyclesOfLoad(128), 16);
  EXPECT_EQ(cyclesOfLoad(64), 32);
}

TEST(Timing, KeepsPackedArithmeticApartFromMatrixInstructions) {
  const std::string multiply = "v_mfma_f32_32x32x16_f16 v[16:31], v[12:15], v[12:15], 0";
  const std::string add = "v_add_f32_e32 v8, v2, v2";
  EXPECT_TRUE(mentions(timingOf({multiply, add, add}, {}, gfx950), {"matrix pipe busy 94%"}));
  EXPECT_TRUE(mentions(timingOf({multiply, "v_pk_add_f32 v[8:9], v[2:3], v[2:3]"}, {}, gfx950),
                       {"matrix pipe busy 76%", "% vector instructions"}));
}

TEST(Timing, CountsTheFmasOfALoopWithoutMatrixInstructions) {
  Lines lines(15, "v_fmac_f32_e32 v2, v0, v0");
  lines.insert(lines.begin(), "s_mov_b32 s8, 2");
  lines.insert(lines.end(), {"s_sub_u32 s8, s8, 1", "s_cbranch_scc0 65519"});
  Program program(lines, gfx942, 4);
  program.kernel.ldsBytes = ldsBytesOf(gfx942);
  ASSERT_EQ(program.faultOf({.traces = true}), "");
  // 15 of 64 lanes, in 16 turns of 4 cycles and a jump of 16.
  EXPECT_TRUE(mentions(describeTiming(program.kernel), {"no matrix instructions; 12 f32 FMAs a cycle"}));
}

TEST(Timing, SaysWhyThereIsNoFigure) {
  for (const auto& [line, reason] : {std::pair("v_mov_b32_e32 v2, 0", "no matrix instructions"),
                                     {"v_mfma_f32_16x16x4_f32 v[4:7], v0, v0, 0", "did not repeat"}}) {
    Program program({line});
    EXPECT_EQ(describeTiming(program.kernel), "");
    ASSERT_EQ(program.faultOf({.traces = true}), "");
    EXPECT_TRUE(mentions(describeTiming(program.kernel), {reason}));
  }
}

// These are the targets that published traces calibrate.
class MainLoops : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!exists(catalogRootOfProgram() / gpu.target)) GTEST_SKIP() << gpu.target << " was not built";
    built = loadCatalog(catalogRootOfProgram(), gpu.target);
  }

  double busyOf(const Solution& solution) const {
    // A loop may be unrolled once for each stage.
    const TileRun tile(gpu, built, solution, 1, {}, 2 * built.kernelOf(solution).stages + 1);
    EXPECT_EQ(tile.fault, "");
    const std::optional<Loop> loop = mainLoopOf(tile.kernel);
    return loop ? simulate(*loop).front().busy : 0;
  }

  // The tile of at least 256x128 that the cost model takes for the most efficient.
  double busyOfBest(std::string_view types, std::string_view layout, Scaling scaling) const {
    std::vector<Solution> large = built.solutions;
    std::erase_if(large, [&](const Solution& solution) {
      const Extent3 tile = built.kernelOf(solution).tile;
      return nameOf(solution.types) != types || nameOf(solution.layout) != layout ||
             solution.scaling() != scaling || solution.operation != gemmlt::Operation::matmul ||
             tile.m * tile.n < 256 * 128;
    });
    if (large.empty()) return 0;
    Solution best = std::ranges::max(large, {}, [&](const Solution& solution) {
      return built.devices.front().efficiencyOf(built.kernelOf(solution).name);
    });
    if (built.kernelOf(best).limits.alongK) best.layout = {Transpose::yes, Transpose::no};  // It gets a copy.
    return busyOf(best);
  }

  const Gpu& gpu = *findGpu(GetParam());
  Catalog built;
};

TEST_P(MainLoops, KeepTheFiguresOfTheirLogicLines) {
  constexpr double kOtherCompilers = 0.02;
  for (const catalog::Recipe& recipe : catalog::recipesOf(catalog::readLogic(GEMMLT_LOGIC, gpu.target))) {
    const std::string& family = recipe.kernel.family;
    if ((family != "tuned" && family != "mx" && family != "weights") || recipe.solutions.empty()) continue;
    Solution solution = *built.find(recipe.solutions.front().index);
    if (recipe.kernel.limits.alongK) solution.layout = {Transpose::yes, Transpose::no};
    EXPECT_GE(busyOf(solution) + kOtherCompilers, recipe.busy.value_or(2)) << recipe.kernel.name;
  }
}

TEST_P(MainLoops, OfTheBestLargeTilesKeepThePipeBusy) {
  const bool cdna4 = gpu.architecture == gfx950;
  const std::string_view fp8 = cdna4 ? "F8BS" : "F8NBS";
  for (const std::string_view types : {std::string_view("BBS"), fp8}) {
    EXPECT_GE(busyOfBest(types, "TN", Scaling::none), 0.9) << types;
    for (const char* layout : {"NN", "NT"})
      EXPECT_GE(busyOfBest(types, layout, Scaling::none), 0.85) << types << layout;
  }
  EXPECT_GE(busyOfBest(fp8, "TN", Scaling::f32Per128), 0.7);
  EXPECT_GE(busyOfBest("I8BS", "TN", Scaling::none), 0.9);
  if (cdna4) {
    for (const char* types : {"F8BS", "F4BS", "F8F4BS"})
      EXPECT_GE(busyOfBest(types, "TN", Scaling::mx), 0.85) << types;
  }
}

INSTANTIATE_TEST_SUITE_P(, MainLoops, testing::Values("mi300x", "mi355x"),
                         [](const auto& info) { return findGpu(info.param)->target; });

}  // namespace
}  // namespace gemmlt::sim::timing
