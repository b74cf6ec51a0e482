// AMD cards that differ from what the logic files describe, or from IEEE arithmetic.
#include "clients/tests/source_tree/program_test.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt::test {
namespace {

using AmdDevice = SimulatedProgramTest;

TEST_F(AmdDevice, APartitionedCardRunsWithItsOwnCount) {
  const std::string bench =
      "TENSILE_SOLUTION_SELECTION_METHOD=2 TENSILE_STREAMK_DYNAMIC_GRID=0 HIPBLASLT_LOG_MASK=32 "
      "gemmlt-sim --gpu mi300x --compute-units 38 -- gemmlt-bench -r bf16_r -m 300 -n 200 -k 2000";
  EXPECT_EQ(run(bench + " --explain"), 0) << output;
  EXPECT_TRUE(mentions(output, {"gfx942, 38 compute units"}));
  EXPECT_EQ(run(bench + " -v -i 1 -j 0"), 0) << output;
  EXPECT_TRUE(mentions(output, {"--grid 38"}));
}

TEST_F(AmdDevice, APartitionedCardComputesEveryTileOnceOnItsOwnChiplets) {
  for (const int units : {76, 152}) {
    EXPECT_EQ(run(fmt::format(
                  "gemmlt-sim --gpu mi300x --compute-units {} -- gemmlt-bench -r bf16_r -m 500 -n 400 -k 64 "
                  "--beta 1 -v -i 1 -j 0",
                  units)),
              0)
        << output;
  }
}

TEST_F(AmdDevice, LinesOf16MiBAreSplitOnATunedKernel) {
  EXPECT_EQ(simulate("gemmlt-bench -r bf16_r --d_type f32_r --transA T -m 2 -n 2 -k 8388736 -v -i 1 -j 0 "
                     "--print_kernel_info"),
            0)
      << output;
  EXPECT_TRUE(mentions(output, {"_SK", "passed"}));
  EXPECT_EQ(countIn(output, "_GEN"), 0U) << output;
}

TEST_F(AmdDevice, ALogRunsARenamedSolutionAndGoesOnPastARemovedOne) {
  const auto lineFor = [](std::string_view name) {
    return fmt::format("gemmlt-bench -r bf16_r --transA T -m 32 -n 32 -k 128 --solution_index {}\n",
                       static_cast<int32_t>(indexOfName(name)));
  };
  folder.write("log", lineFor("gone") + lineFor("gfx942_BBS_TN_MT32x32x128_MI16x16x16_W2x2_S2"));
  EXPECT_EQ(simulate("gemmlt-bench --yaml log -v --print_kernel_info"), 2) << output;
  EXPECT_TRUE(
      mentions(output, {"log:1", "no such solution", "MT32x32x128_MI16x16x16_W2x2_S2_DTL", "passed"}));
}

TEST_F(AmdDevice, ACardWithoutACatalogFailsTheBench) {
  std::filesystem::create_directory_symlink(GEMMLT_BINARY_DIR "/lib/gemmlt/host", folder.path() / "host");
  EXPECT_EQ(simulate("gemmlt-bench -m 8 -n 8 -k 8", "GEMMLT_BACKEND= GEMMLT_CATALOG_PATH=."), 1) << output;
  EXPECT_TRUE(mentions(output, {"no catalog for", "gfx942", "host"}));
}

TEST_F(AmdDevice, ACardWithoutALogicFileRunsTheNearestWithItsOwnCount) {
  if (!std::filesystem::exists(GEMMLT_BINARY_DIR "/lib/gemmlt/gfx11")) GTEST_SKIP() << "gfx11 was not built";
  EXPECT_EQ(run("gemmlt-sim --gpu gfx1103 -- gemmlt-bench -r bf16_r -m 300 -n 200 -k 2000 --explain"), 0)
      << output;
  EXPECT_TRUE(mentions(output, {"780M", "gfx11, 12 compute units", "Logic file: strixpoint"}));
}

// A sum this short would show a single input that was read as zero.
TEST_F(AmdDevice, Gfx90aKeepsTheSubnormalsOfRandomData) {
  if (!std::filesystem::exists(GEMMLT_BINARY_DIR "/lib/gemmlt/gfx90a"))
    GTEST_SKIP() << "gfx90a was not built";
  EXPECT_EQ(run("gemmlt-sim --gpu mi210 -- gemmlt-bench --a_type f16_r --b_type f16_r --c_type f32_r "
                "--d_type f32_r -m 512 -n 512 -k 32 -v -i 1 -j 0"),
            0)
      << output;
}

// A tile that overflows is multiplied again, which shows only in the count of instructions.
TEST_F(AmdDevice, Gfx90aMultipliesLargeWeightsOnce) {
  if (!std::filesystem::exists(GEMMLT_BINARY_DIR "/lib/gemmlt/gfx90a"))
    GTEST_SKIP() << "gfx90a was not built";
  for (const char* shape : {"-k 128", "-k 127"}) {  // A tuned kernel and the general one.
    for (const char* data : {"zero", "trig_float"}) {
      ASSERT_EQ(run(fmt::format(
                    "gemmlt-sim --gpu mi210 --statistics {0} -- gemmlt-bench --a_type i8_r --b_type f16_r "
                    "-m 64 -n 16 {1} --initialization {0} -v -i 1 -j 0",
                    data, shape)),
                0)
          << output;
    }
    EXPECT_TRUE(mentions(folder.read("zero"), {"_DQ"}));
    EXPECT_EQ(folder.read("trig_float"), folder.read("zero"));
  }
}

}  // namespace
}  // namespace gemmlt::test
