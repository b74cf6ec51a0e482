#include "python-free-tools/sim/machine/statistics.hpp"

#include "python-free-tools/sim/tests/program.hpp"

namespace gemmlt::sim {
namespace {

using enum Architecture;

TEST(Statistics, FindTheLoopThatMultiplies) {
  Program program({"s_mov_b32 s8, 3",  // Tiles.
                   "s_mov_b32 s9, 5",  // Steps.
                   "global_load_dwordx4 v[8:11], v1, s[4:5]", "s_waitcnt vmcnt(0)",
                   "v_mfma_f32_16x16x4_f32 v[4:7], v8, v9, 0", "v_mfma_f32_16x16x4_f32 v[4:7], v8, v9, 0",
                   "s_sub_u32 s9, s9, 1", "s_cmp_lg_u32 s9, 0", "s_cbranch_scc1 65529",
                   "s_mov_b32 s9, 100",  // A longer loop that does not.
                   "v_mov_b32_e32 v2, 0", "s_sub_u32 s9, s9, 1", "s_cbranch_scc0 65533",
                   "s_sub_u32 s8, s8, 1", "s_cmp_lg_u32 s8, 0", "s_cbranch_scc1 65521"},
                  gfx942, 2);
  ASSERT_EQ(program.faultOf(), "");
  EXPECT_TRUE(mentions(describeStatistics(program.kernel),
                       {"kernel, per wave (mean of 2)\n    instructions: 30 matrix, 304 vector",
                        "main loop, per iteration (mean of 30)\n"
                        "    instructions: 2 matrix, 3 scalar, 1 wait or hint, 1 global load\n"
                        "    others per matrix instruction: 2.500\n"
                        "    global loads of 16 bytes: 1, awaited after 0 matrix instructions\n"}));
}

TEST(Statistics, FollowLoadsUntilTheirWaits) {
  const std::string multiply = "v_mfma_f32_16x16x4_f32 v[4:7], v0, v0, 0";
  Program program({"global_load_ushort v8, v1, s[4:5]", multiply, "global_load_dword v9, v1, s[4:5]",
                   "global_load_dword v10, v1, s[4:5]", multiply, "s_waitcnt vmcnt(2)", multiply, multiply,
                   "s_waitcnt vmcnt(1)", "ds_write_b8 v1, v9"});
  ASSERT_EQ(program.faultOf(), "");
  EXPECT_TRUE(
      mentions(describeStatistics(program.kernel),
               {"global loads of 2 bytes: 1, awaited after 2 matrix instructions",
                "loads in flight: up to 3 before a wait, at least 1 after", "LDS writes of 1 bytes: 1"}));
}

Counts::Banks readsWithStride(Architecture architecture, int stride) {
  Program program({"v_mul_u32_u24_e32 v1, " + std::to_string(stride) + ", v0", "ds_read_b128 v[4:7], v1"},
                  architecture);
  EXPECT_EQ(program.faultOf({.countsBankConflicts = true}), "");
  return countKernel(program.kernel).ldsReads;
}

TEST(Statistics, CountBankConflictsWhereTheRulesAreKnown) {
  EXPECT_EQ(readsWithStride(gfx942, 16).conflicts, 0);
  EXPECT_EQ(readsWithStride(gfx942, 0).conflicts, 0);
  EXPECT_EQ(readsWithStride(gfx942, 128).conflicts, 8 * 7);
  EXPECT_EQ(readsWithStride(gfx950, 16).conflicts, 0);
  EXPECT_EQ(readsWithStride(gfx950, 128).conflicts, 4 * 7);
  EXPECT_EQ(readsWithStride(gfx950, 256).conflicts, 4 * 15);
  EXPECT_EQ(readsWithStride(gfx942, 128).unjudged, 0);
  EXPECT_EQ(readsWithStride(gfx90a, 128).unjudged, 1);
}

}  // namespace
}  // namespace gemmlt::sim
