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

}  // namespace
}  // namespace gemmlt::sim
