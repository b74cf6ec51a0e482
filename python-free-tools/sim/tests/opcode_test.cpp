// The corners of the instruction set that a matmul's result might not show.
#include "python-free-tools/sim/tests/program.hpp"

namespace gemmlt::sim {
namespace {

using enum Architecture;

struct Example {
  const char* line;
  std::array<uint32_t, 4> sources;  // In registers 0 to 3.
  uint64_t result;                  // In registers 8 and 9, which start as 0x11111111 and 0.
  bool flag = false;                // SCC or VCC, which start clear.
  Architecture architecture = gfx942;
};

constexpr uint32_t kAll = 0xFFFFFFFF;
constexpr uint32_t kUntouched = 0x11111111;

TEST(Opcodes, Scalar) {
  const std::vector<Example> examples{
      {"s_add_u32 s8, s0, s1", {kAll, 2}, 1, true},
      {"s_add_i32 s8, s0, s1", {kAll, 2}, 1, false},
      {"s_add_i32 s8, s0, s1", {0x7FFFFFFF, 1}, 0x80000000, true},
      {"s_sub_u32 s8, s0, s1", {1, 2}, kAll, true},
      {"s_movk_i32 s8, 0x8000", {}, 0xFFFF8000},
      {"s_mulk_i32 s8, 0xffff", {}, 0xEEEEEEEF},
      {"s_mov_b64 s[8:9], -1", {}, UINT64_MAX},
      {"s_mov_b64 s[8:9], 0x80000000", {}, 0x80000000},
      {"s_mov_b32 s8, 0.5", {}, 0x3F000000},
      {"s_lshl_b32 s8, s0, s1", {1, 33}, 2, true},
      {"s_bfe_u32 s8, s0, 0x40008", {0xABCD}, 0xB, true},
      {"s_bfe_i32 s8, s0, 0x40008", {0xABCD}, 0xFFFFFFFB, true},
      {"s_cmp_lt_i32 s0, s1", {kAll, 0}, kUntouched, true},
      {"s_cmp_lt_u32 s0, s1", {kAll, 0}, kUntouched, false},
      {"s_cmpk_eq_i32 s0, 0xffff", {kAll}, kUntouched, true},
      {"s_cmpk_eq_u32 s0, 0xffff", {kAll}, kUntouched, false},
      {"s_andn2_saveexec_b64 s[8:9], s[0:1]", {1, 1}, UINT64_MAX, false},
      {"v_s_rcp_f32 s8, s0", {0x40800000}, 0x3E800000, false, gfx12},
  };
  for (const Example& example : examples) {
    Bench bench(example.architecture);
    std::copy(example.sources.begin(), example.sources.end(), bench.wave->scalars.begin());
    bench.wave->setScalar(8, 2, kUntouched);
    bench.wave->scc = false;
    bench.run(example.line);
    EXPECT_EQ(bench.wave->scalar(8, 2), example.result) << example.line;
    EXPECT_EQ(bench.wave->scc, example.flag) << example.line;
  }
}

TEST(Opcodes, Vector) {
  constexpr uint32_t kOne = 0x3F800000;
  constexpr uint32_t kTwo = 0x40000000;
  constexpr uint32_t kNan = 0x7FC00000;
  const std::vector<Example> examples{
      {"v_add_co_u32_e32 v8, vcc, v0, v1", {kAll, 2}, 1, true},
      {"v_sub_co_u32_e32 v8, vcc, v0, v1", {1, 2}, kAll, true},
      {"v_sub_u32_e64 v8, v0, v1 clamp", {1, 2}, 0},
      {"v_mad_u64_u32 v[8:9], vcc, v0, v1, v[2:3]", {kAll, kAll, 0, 2}, 1, true},
      {"v_mul_u32_u24_e32 v8, v0, v1", {0x1000003, 5}, 15},
      {"v_bfe_i32 v8, v0, 8, 4", {0xABCD}, 0xFFFFFFFB},
      {"v_alignbit_b32 v8, v0, v1, 8", {0xAA, 0x11223344}, 0xAA112233},
      {"v_perm_b32 v8, v0, v1, v2", {0x77665544, 0x33228100, 0x0C080601}, 0x00FF6681},
      {"v_bitop3_b32 v8, v0, v1, v2 bitop3:0x6c", {0xF0, 0xCC, 0xAA}, 0x6C, false, gfx950},
      {"v_cmp_ngt_f32_e32 vcc, v0, v1", {kNan, kOne}, kUntouched, true},
      {"v_cmp_le_f32_e32 vcc, v0, v1", {kNan, kOne}, kUntouched, false},
      {"v_add_f32_e64 v8, -|v0|, 2.0", {kOne}, kOne},
      {"v_add_f64 v[8:9], -v[0:1], 0x40080000", {0, 0x3FF00000}, 0x4000000000000000},
      {"v_pk_add_f16 v8, v0, v1 op_sel_hi:[1,0] neg_lo:[0,1] neg_hi:[0,1]", {0x640F6401, 0x6408}, 0x4700C700},
      {"v_exp_f32_e32 v8, v0", {0xC3020000}, 0},
      {"v_cvt_f16_f32_e32 v8, v0", {0x3F801000}, 0x3C00},
      {"v_cvt_f16_f32_e32 v8, v0", {0x3F803000}, 0x11113C02, false, gfx12},
      {"v_cvt_pk_bf16_f32 v8, v0, v1", {0x3F808000, 0x3F818000}, 0x3F823F80, false, gfx950},
      {"v_pack_b32_f16 v8, v0, 1.0 op_sel:[1,0,0]", {0xABCD0000}, 0x3C00ABCD},
      {"v_fma_mixhi_f16 v8, v0, v1, v2 op_sel:[1,0,0] op_sel_hi:[1,0,0]",
       {0x3C000000, kOne, kOne},
       0x40001111},
      {"v_or_b32_sdwa v8, sext(v0), v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1 "
       "src1_sel:DWORD",
       {0x8000, 1},
       0xFF811111},
      {"v_pk_mov_b32 v[8:9], v[0:1], v[2:3] op_sel:[1,0]", {1, 2, 3, 4}, 0x300000002},
      {"v_pk_mul_f32 v[8:9], v[0:1], v[2:3] op_sel_hi:[1,0] neg_hi:[1,0]",
       {kOne, kTwo, kOne, kNan},
       0xC00000003F800000},
      {"v_dual_mov_b32 v8, v0 :: v_dual_mov_b32 v9, v8", {7}, 0x1111111100000007, false, gfx12},
      {"v_cvt_f32_fp8_sdwa v8, v0 src0_sel:BYTE_2", {0x400000}, kOne},
      {"v_cvt_f32_fp8_e64 v8, v0 byte_sel:2", {0x400000}, kTwo, false, gfx12},
      {"v_cvt_pk_f32_bf8_sdwa v[8:9], v0 src0_sel:WORD_1", {0xFC3C0000}, 0xFF8000003F800000, false, gfx950},
      {"v_cvt_pk_fp8_f32 v8, v0, v1", {kOne, 0x43800000}, 0x11118040},
      {"v_cvt_pk_fp8_f32 v8, v0, v1 op_sel:[0,0,1]", {kOne, 0x44000000}, 0x7F381111, false, gfx950},
      {"v_cvt_pk_bf8_f32 v8, v0, v1", {0x3F900000, 0xC8000000}, 0x1111FC3C, false, gfx12},
      {"v_cvt_scalef32_pk_f16_fp8 v8, v0, 2.0 op_sel:[1,0,0]", {0xB8380000}, 0xC0004000, false, gfx950},
      {"v_cvt_pkrtz_f16_f32 v8, v0, v1", {0x3F803FFF, 0xC8000000}, 0xFBFF3C01},
      {"v_med3_f32 v8, v0, v1, v2", {kNan, kTwo, kOne}, kOne},
      {"v_max_f32_e32 v8, v0, v1", {kNan, kOne}, kOne},
      {"v_cmp_class_f32_e32 vcc, v0, v1", {0x80000001, 0x10}, kUntouched, true},
      {"v_cmp_class_f32_e32 vcc, v0, v1", {kNan, 0x3FD}, kUntouched, false},
      {"v_mbcnt_hi_u32_b32 v8, -1, v0", {100}, 131},
  };
  for (const Example& example : examples) {
    Bench bench(example.architecture);
    for (int i = 0; i < 4; ++i) bench.v(i).fill(example.sources.at(i));
    bench.v(8).fill(kUntouched);
    bench.v(9).fill(0);
    // Only the last lane is active.
    const int lane = bench.wave->lanes - 1;
    bench.wave->setScalar(reg::kExec, 2, LaneMask{1} << lane);
    bench.wave->setScalar(reg::kVcc, 2, 0);
    bench.run(example.line);
    EXPECT_EQ(bench.v(8)[lane] | uint64_t{bench.v(9)[lane]} << 32, example.result) << example.line;
    EXPECT_EQ(bench.wave->scalar(reg::kVcc, 2), LaneMask{example.flag} << lane) << example.line;
    EXPECT_EQ(bench.v(8)[0], kUntouched) << example.line;
  }
}

TEST(Opcodes, SwapGroupsOfLanes) {
  const auto groupsAfter = [](const char* line) {
    Bench bench(gfx950);
    for (int lane = 0; lane < 2 * kMaxLanes; ++lane) bench.v(lane / kMaxLanes)[lane % kMaxLanes] = lane;
    bench.run(line);
    std::vector<uint32_t> fourthLanes(8);
    for (int group = 0; group < 8; ++group) fourthLanes[group] = bench.v(group / 4)[group % 4 * 16 + 3];
    return fourthLanes;
  };
  using Lanes = std::vector<uint32_t>;
  EXPECT_EQ(groupsAfter("v_permlane16_swap_b32_e32 v0, v1"), (Lanes{3, 67, 35, 99, 19, 83, 51, 115}));
  EXPECT_EQ(groupsAfter("v_permlane32_swap_b32_e32 v0, v1"), (Lanes{3, 19, 67, 83, 35, 51, 99, 115}));
}

TEST(Opcodes, TransposeAsTheyReadLds) {
  // LDS holds bytes that count up, and the lanes name them in order.
  const auto secondLaneOf = [](const std::string& opcode) {
    Program program({"v_mul_u32_u24_e32 v2, 0x40404, v0", "v_lshl_add_u32 v2, v0, 26, v2",
                     "v_add_u32_e32 v2, 0x3020100, v2", "ds_write_b32 v1, v2", "v_and_b32_e32 v3, 31, v0",
                     "v_lshlrev_b32_e32 v3, 3, v3", opcode + " v[4:5], v3", "s_waitcnt lgkmcnt(0)",
                     "global_store_dword v1, v4, s[4:5]"},
                    gfx950);
    EXPECT_EQ(program.faultOf(), "");
    return program.word(1);
  };
  EXPECT_EQ(secondLaneOf("ds_read_b64_tr_b16"), 0x23220302);
  EXPECT_EQ(secondLaneOf("ds_read_b64_tr_b8"), 0x31211101);
}

TEST(Opcodes, TakeAtomicExtremes) {
  // The lanes offer -32 to 31.
  for (const auto& [opcode, expected] : {std::pair{"umax", -1}, {"umin", 0}, {"smax", 31}, {"smin", -32}}) {
    Program program({"v_subrev_u32_e32 v2, 32, v0", "v_mov_b32_e32 v3, 0",
                     compose("global_atomic_{} v3, v2, s[4:5]", opcode)});
    program.word(0) = 5;
    ASSERT_EQ(program.faultOf(), "");
    EXPECT_EQ(static_cast<int>(program.word(0)), expected) << opcode;
  }
}

TEST(Opcodes, ReportATrap) { EXPECT_TRUE(mentions(Program({"s_trap 2"}).faultOf(), {"trap", "gave up"})); }

}  // namespace
}  // namespace gemmlt::sim
