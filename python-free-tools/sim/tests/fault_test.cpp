// Each kind of fault is reported, and the correct program beside it is not.
#include <algorithm>
#include <cmath>

#include "python-free-tools/sim/tests/program.hpp"

namespace gemmlt::sim {
namespace {

using enum Architecture;

std::string faultOf(const Lines& lines, Architecture architecture = gfx942, uint32_t waves = 1,
                    uint32_t workgroups = 1) {
  return Program(lines, architecture, waves, workgroups).faultOf();
}

TEST(Unsupported, NamesTheKernelAddressAndInstruction) {
  EXPECT_TRUE(mentions(faultOf({"v_sin_f32_e32 v2, v0"}),
                       {"not implemented", "example", "+0xc: v_sin_f32_e32 v2, v0"}));
  EXPECT_TRUE(mentions(faultOf({"v_add_f32_e64 v2, v0, v0 mul:2"}), {"not implemented", "mul:2"}));
  EXPECT_TRUE(mentions(faultOf({"v_add_f32_e64 v2, v0, v0 clamp"}), {"not implemented"}));
  EXPECT_TRUE(mentions(faultOf({"s_mov_b64 s[8:9], src_shared_base"}), {"not implemented"}));
  EXPECT_TRUE(
      mentions(faultOf({"v_mfma_f32_16x16x4_f32 v[4:7], v0, v1, 0 blgp:1"}), {"not implemented", "blgp"}));
}

TEST(Bounds, CoverMemoryLdsRegistersAndCode) {
  EXPECT_EQ(faultOf({"global_load_dword v2, v1, s[4:5] offset:3840"}), "");
  EXPECT_TRUE(
      mentions(faultOf({"global_load_dword v2, v1, s[4:5] offset:3841"}), {"out of bounds", "offset 4093"}));
  EXPECT_TRUE(
      mentions(faultOf({"global_store_dword v1, v0, s[4:5] offset:-4"}), {"out of bounds", "offset -4"}));
  EXPECT_TRUE(
      mentions(faultOf({"s_add_u32 s5, s5, 1", "global_load_dword v2, v1, s[4:5]"}), {"out of bounds"}));
  EXPECT_EQ(faultOf({"ds_write_b32 v1, v0 offset:16128"}), "");
  EXPECT_TRUE(mentions(faultOf({"ds_write_b32 v1, v0 offset:16132"}), {"out of bounds", "lane 63"}));
  EXPECT_TRUE(mentions(faultOf({"v_mov_b32_e32 v32, 0"}), {"out of bounds", "32 VGPRs"}));
  EXPECT_TRUE(mentions(faultOf({"s_branch 1"}), {"out of bounds", "code"}));
}

TEST(Poison, FillsRegistersLdsAndMemory) {
  Program program({"ds_read_b32 v2, v1", "s_waitcnt lgkmcnt(0)", "v_mov_b32_e32 v4, s20",
                   "v_mul_u32_u24_e32 v1, 12, v0", "global_store_dwordx3 v1, v[2:4], s[4:5]"});
  ASSERT_EQ(program.faultOf(), "");
  for (const uint32_t index : {0, 1, 2, 1000})
    EXPECT_TRUE(std::isnan(std::bit_cast<float>(program.word(index)))) << index;
}

Lines withBuffer(uint32_t bytes, const Lines& rest) {
  Lines lines{"s_mov_b32 s6, " + std::to_string(bytes), "s_mov_b32 s7, 0x20000"};
  lines.insert(lines.end(), rest.begin(), rest.end());
  return lines;
}

TEST(Buffers, CheckTheirRangeWordByWord) {
  Program program(
      withBuffer(24, {"v_lshlrev_b32_e32 v1, 4, v0", "buffer_load_dwordx4 v[4:7], v1, s[4:7], 0 offen",
                      "s_waitcnt vmcnt(0)", "global_store_dwordx4 v1, v[4:7], s[4:5] offset:1024",
                      "buffer_store_dwordx4 v[0:3], v1, s[4:7], 0 offen"}));
  for (uint32_t i = 0; i < 12; ++i) program.word(i) = 100 + i;
  ASSERT_EQ(program.faultOf(), "");
  for (uint32_t i = 0; i < 12; ++i) EXPECT_EQ(program.word(256 + i), i < 6 ? 100 + i : 0) << i;
  EXPECT_EQ(program.word(5), 16);
  EXPECT_EQ(program.word(6), 106);
}

TEST(Buffers, StopWhereSourcesDisagree) {
  const auto loading = [](uint32_t bytes, const std::string& rest) {
    return faultOf(withBuffer(bytes, {"v_sub_u32_e32 v3, 0, v1", "buffer_load_dword v2, " + rest}));
  };
  EXPECT_EQ(loading(260, "v1, s[4:7], 4 offen"), "");
  EXPECT_TRUE(mentions(loading(256, "v1, s[4:7], 4 offen"), {"disputed", "scalar offset does not count"}));
  EXPECT_TRUE(mentions(loading(254, "v1, s[4:7], 0 offen"), {"disputed", "partly in range"}));
  EXPECT_TRUE(mentions(loading(512, "v1, s[4:7], 0 offen offset:2"), {"disputed", "misaligned"}));
  EXPECT_TRUE(mentions(loading(256, "v3, s[4:7], 0 offen offset:8"), {"disputed", "wraps"}));
  EXPECT_TRUE(mentions(loading(8192, "v1, s[4:7], 0 offen offset:4000"), {"out of bounds"}));
}

TEST(Waits, CoverAllButTheNewestLoads) {
  const auto reading = [](const std::string& name) {
    return faultOf({"global_load_dword v2, v1, s[4:5]", "global_load_dword v3, v1, s[4:5]",
                    "ds_read_b32 v4, v1", "s_waitcnt vmcnt(1)", "v_mov_b32_e32 v9, " + name});
  };
  EXPECT_EQ(reading("v2"), "");
  EXPECT_TRUE(mentions(reading("v3"), {"use before wait", "v3"}));
  EXPECT_TRUE(mentions(reading("v4"), {"use before wait", "v4", "LDS"}));
  EXPECT_TRUE(
      mentions(faultOf({"global_load_dword v2, v1, s[4:5]", "v_mov_b32_e32 v2, 0"}), {"use before wait"}));
  EXPECT_TRUE(
      mentions(faultOf({"global_load_dword v2, v1, s[4:5]", "ds_read_b32 v2, v1"}), {"use before wait"}));
}

TEST(Waits, KnowThatScalarLoadsReturnInAnyOrder) {
  const auto after = [](const std::string& wait) {
    return faultOf(
        {"s_load_dword s8, s[4:5], 0x0", "s_load_dword s9, s[4:5], 0x4", wait, "s_mov_b32 s10, s8"});
  };
  EXPECT_EQ(after("s_waitcnt lgkmcnt(0)"), "");
  EXPECT_TRUE(mentions(after("s_waitcnt lgkmcnt(1)"), {"use before wait", "s8"}));
}

TEST(Waits, CountStoresWithLoadsOnlyOnCdna) {
  EXPECT_EQ(faultOf({"global_load_dword v2, v1, s[4:5]", "global_store_dword v1, v0, s[4:5]",
                     "s_waitcnt vmcnt(1)", "v_mov_b32_e32 v3, v2"}),
            "");
  EXPECT_TRUE(mentions(faultOf({"global_load_b32 v2, v1, s[4:5]", "global_store_b32 v1, v0, s[4:5]",
                                "s_wait_loadcnt 0x1", "v_mov_b32_e32 v3, v2"},
                               gfx12),
                       {"use before wait"}));
  const auto onGfx11 = [](const std::string& wait) {
    return faultOf({"global_load_b32 v2, v1, s[4:5]", "global_store_b32 v1, v0, s[4:5]", "buffer_gl0_inv",
                    wait, "v_mov_b32_e32 v3, v2"},
                   gfx11);
  };
  EXPECT_EQ(onGfx11("s_waitcnt vmcnt(0)"), "");
  EXPECT_TRUE(mentions(onGfx11("s_waitcnt vmcnt(1)"), {"use before wait"}));
  EXPECT_TRUE(mentions(onGfx11("s_waitcnt_vscnt null, 0x0"), {"use before wait"}));
}

TEST(Wmma, NeedsBothHalvesOfAWaveToAgreeOnGfx11) {
  const auto withLanesApartIn = [](int reg) {
    return faultOf({compose("v_mov_b32_e32 v{}, v0", reg),
                    "v_wmma_f32_16x16x16_f16 v[24:31], v[8:15], v[16:23], v[24:31]"},
                   gfx11);
  };
  EXPECT_EQ(withLanesApartIn(24), "");
  EXPECT_TRUE(
      mentions(withLanesApartIn(8), {"disputed", "lane 16 does not repeat lane 0 in register 0", "'s A"}));
  EXPECT_TRUE(mentions(withLanesApartIn(23), {"disputed", "register 7", "'s B"}));
}

TEST(WaitStates, MustFollowAnMfmaBeforeAnotherUnitTouchesItsResult) {
  const std::string narrow = "v_mfma_f32_32x32x64_f8f6f4 v[16:31], v[4:7], v[4:7], v[16:31] cbsz:4 blgp:4";
  const std::string bytes = "v_mfma_f32_32x32x64_f8f6f4 v[16:31], v[4:11], v[4:7], v[16:31] blgp:4";
  for (const auto& [architecture, multiply, states] : std::vector<std::tuple<Architecture, std::string, int>>{
           {gfx90a, "v_mfma_f32_16x16x16f16 v[16:19], v[4:5], v[4:5], v[16:19]", 11},
           {gfx942, "v_mfma_f32_16x16x16_f16 v[16:19], v[4:5], v[4:5], v[16:19]", 7},
           {gfx942, "v_mfma_f32_16x16x4_f32 v[16:19], v4, v4, v[16:19]", 10},
           {gfx950, narrow, 12},
           {gfx950, bytes, 20}}) {
    for (const char* use : {"v_mov_b32_e32 v2, v19", "v_mov_b32_e32 v16, 0", "ds_write_b32 v1, v17"}) {
      SCOPED_TRACE(multiply + ", then " + use);
      Lines lines{multiply, multiply, "s_nop 3", "v_mov_b32_e32 v3, 0", compose("s_nop {}", states - 6), use};
      EXPECT_EQ(faultOf(lines, architecture), "");
      lines.erase(lines.begin() + 3);
      EXPECT_TRUE(mentions(faultOf(lines, architecture), {"use before wait", "lacks 1 of its wait states"}));
    }
  }
}

TEST(PackedFloats, MayNotTakeAHighHalfLowOnGfx950) {
  const std::string fma = "v_pk_fma_f32 v[8:9], v[2:3], v[4:5], v[8:9] ";
  EXPECT_TRUE(mentions(faultOf({fma + "op_sel:[0,1,0]"}, gfx950), {"disputed", "op_sel"}));
  EXPECT_EQ(faultOf({fma + "op_sel_hi:[1,0,1]"}, gfx950), "");
  EXPECT_EQ(faultOf({fma + "op_sel:[0,1,0]"}, gfx942), "");
}

TEST(LdsRaces, NeedAWaitAndABarrier) {
  const std::string write = "ds_write_b32 v1, v0";
  const std::string read = "ds_read_b32 v3, v2";
  for (const auto& [first, second] :
       {std::pair{write, read}, {read, write}, {write, "ds_write_b32 v2, v0"}}) {
    const Lines lines{"v_xor_b32_e32 v2, 0x100, v1", first, "s_waitcnt lgkmcnt(0)", "s_barrier", second};
    EXPECT_EQ(faultOf(lines, gfx942, 2), "");
    EXPECT_TRUE(mentions(faultOf(without(lines, "s_barrier"), gfx942, 2), {"LDS race"})) << first;
    EXPECT_TRUE(mentions(faultOf(without(lines, "s_waitcnt lgkmcnt(0)"), gfx942, 2), {"LDS race"})) << first;
  }
}

TEST(LdsRaces, AreJudgedByTheByte) {
  EXPECT_EQ(faultOf({"v_lshrrev_b32_e32 v2, 6, v0", "ds_write_b8 v2, v0"}, gfx942, 4), "");
  EXPECT_TRUE(
      mentions(faultOf({"v_lshrrev_b32_e32 v2, 7, v0", "ds_write_b8 v2, v0"}, gfx942, 4), {"LDS race"}));
}

TEST(LdsRaces, IncludeWhatLiesInsideASplitBarrier) {
  Lines lines{"v_xor_b32_e32 v2, 0x80, v1", "ds_store_b32 v1, v0",   "s_wait_dscnt 0x0",
              "s_barrier_signal -1",        "s_barrier_wait 0xffff", "ds_load_b32 v3, v2"};
  EXPECT_EQ(faultOf(lines, gfx12, 2), "");
  EXPECT_TRUE(mentions(faultOf(without(lines, "s_barrier_signal -1"), gfx12, 2), {"deadlock"}));
  std::rotate(&lines[1], &lines[3], &lines[4]);
  EXPECT_TRUE(mentions(faultOf(lines, gfx12, 2), {"LDS race"}));
}

TEST(LoadsToLds, LandOnlyAtTheirWait) {
  const Lines lines =
      withBuffer(256, {"s_mov_b32 m0, 64", "buffer_load_dword v1, s[4:7], 0 offen lds", "s_waitcnt vmcnt(0)",
                       "s_barrier", "ds_read_b32 v2, v1 offset:64", "s_waitcnt lgkmcnt(0)",
                       "global_store_dword v1, v2, s[4:5] offset:1024"});
  Program program(lines);
  program.word(7) = 42;
  EXPECT_EQ(program.faultOf(), "");
  EXPECT_EQ(program.word(256 + 7), 42);
  EXPECT_TRUE(mentions(faultOf(without(lines, "s_waitcnt vmcnt(0)")), {"use before wait", "LDS byte 64"}));
}

// Two workgroups each store a word and count themselves in. The second to arrive reads both words.
struct HandOver {
  Architecture architecture;
  Lines release;
  std::string atomic;
  std::string wait;
  std::string acquire;

  Lines lines() const {
    Lines all{"s_mov_b64 exec, 1",
              architecture == gfx12 ? "v_lshlrev_b32_e64 v2, 2, ttmp9" : "v_lshlrev_b32_e64 v2, 2, s2",
              "v_mov_b32_e32 v3, 1", "global_store_dword v2, v3, s[4:5] offset:8"};
    all.insert(all.end(), release.begin(), release.end());
    all.insert(all.end(), {atomic, wait, acquire, "v_readfirstlane_b32 s8, v4", "s_cmp_eq_u32 s8, 0",
                           "s_cbranch_scc1 1", "global_load_dwordx2 v[6:7], v1, s[4:5] offset:8"});
    return all;
  }

  std::string faultOf(const Lines& code, uint64_t seed = 1) const {
    Program program(code, architecture, 1, 2);
    program.word(0) = 0;
    return program.faultOf({.seed = seed});
  }
};

TEST(HandOvers, NeedEachPartOfTheReleaseAndTheAcquire) {
  const std::vector<HandOver> handOvers{
      {gfx942,
       {"buffer_wbl2 sc1", "s_waitcnt vmcnt(0)"},
       "global_atomic_add v4, v1, v3, s[4:5] sc0",
       "s_waitcnt vmcnt(0)",
       "buffer_inv sc1"},
      {gfx90a,
       {"s_waitcnt vmcnt(0)"},
       "global_atomic_add v4, v1, v3, s[4:5] glc",
       "s_waitcnt vmcnt(0)",
       "buffer_wbinvl1_vol"},
      {gfx12,
       {"s_wait_storecnt 0x0"},
       "global_atomic_add_u32 v4, v1, v3, s[4:5] th:TH_ATOMIC_RETURN scope:SCOPE_DEV",
       "s_wait_loadcnt 0x0",
       "global_inv scope:SCOPE_DEV"}};
  for (const HandOver& handOver : handOvers) {
    const Lines lines = handOver.lines();
    for (uint64_t seed = 0; seed < 8; ++seed) EXPECT_EQ(handOver.faultOf(lines, seed), "");
    for (const std::string& part : handOver.release) {
      EXPECT_TRUE(
          mentions(handOver.faultOf(without(lines, part)), {"unsynchronised", "no device-scope release"}))
          << part;
    }
    EXPECT_TRUE(mentions(handOver.faultOf(without(lines, handOver.acquire)), {"no device-scope acquire"}));

    HandOver early = handOver;
    std::swap(early.wait, early.acquire);
    EXPECT_TRUE(mentions(early.faultOf(early.lines()), {"no device-scope acquire"}));
    HandOver narrow = handOver;
    narrow.acquire = handOver.architecture == gfx12 ? "global_inv scope:SCOPE_SE" : "buffer_inv sc0";
    EXPECT_TRUE(mentions(narrow.faultOf(narrow.lines()), {"no device-scope acquire"}));
  }
}

TEST(HandOvers, NeedTheStoresOwnCounterAndBothCachesInvalidatedOnGfx11) {
  const HandOver handOver{gfx11,
                          {"s_waitcnt vmcnt(0) lgkmcnt(0)", "s_waitcnt_vscnt null, 0x0"},
                          "global_atomic_add_u32 v4, v1, v3, s[4:5] glc",
                          "s_waitcnt vmcnt(0)",
                          "buffer_gl0_inv"};
  Lines lines = handOver.lines();
  const auto outer = lines.insert(std::ranges::find(lines, handOver.acquire), "buffer_gl1_inv");
  EXPECT_EQ(handOver.faultOf(lines), "");
  EXPECT_TRUE(mentions(handOver.faultOf(without(lines, handOver.release[1])), {"no device-scope release"}));
  for (const char* part : {"buffer_gl1_inv", "buffer_gl0_inv"})
    EXPECT_TRUE(mentions(handOver.faultOf(without(lines, part)), {"no device-scope acquire"})) << part;
  std::iter_swap(outer, outer + 1);
  EXPECT_TRUE(mentions(handOver.faultOf(lines), {"no device-scope acquire"}));
}

TEST(Stores, OfTwoWorkgroupsMayShareAWordButNotAByte) {
  EXPECT_EQ(faultOf({"v_mov_b32_e32 v2, s2", "global_store_byte v2, v0, s[4:5]"}, gfx942, 1, 4), "");
  EXPECT_TRUE(
      mentions(faultOf({"global_store_dword v1, v0, s[4:5]"}, gfx942, 1, 2), {"unsynchronised", "writes"}));
}

TEST(Stores, ReachOtherWavesAtABarrierAndEveryoneAtTheNextLaunch) {
  const Lines lines{"global_store_dword v1, v0, s[4:5]", "s_barrier", "v_xor_b32_e32 v2, 0x100, v1",
                    "global_load_dword v3, v2, s[4:5]"};
  Program program(lines, gfx942, 2);
  EXPECT_EQ(program.faultOf(), "");
  EXPECT_EQ(program.faultOf(), "");
  EXPECT_TRUE(mentions(faultOf(without(lines, "s_barrier"), gfx942, 2), {"unsynchronised", "no barrier"}));
}

TEST(Deadlock, IsASpinOnAWorkgroupThatCannotStart) {
  const auto withResident = [](uint32_t resident) {
    Program program({"s_mov_b64 exec, 1", "v_mov_b32_e32 v2, 1", "global_atomic_add v1, v2, s[4:5]",
                     "global_load_dword v3, v1, s[4:5] sc1", "s_waitcnt vmcnt(0)",
                     "v_cmp_ne_u32_e32 vcc, 3, v3", "s_cbranch_vccnz 65532"},
                    gfx942, 1, 3);
    program.word(0) = 0;
    return program.faultOf({.residentWorkgroups = resident});
  };
  EXPECT_EQ(withResident(3), "");
  EXPECT_TRUE(mentions(withResident(2), {"deadlock", "1 more cannot start"}));
}

TEST(Order, FollowsTheSeed) {
  const auto orderWith = [](uint64_t seed) {
    Program program(
        {"s_mov_b64 exec, 1", "v_mov_b32_e32 v2, 1", "global_atomic_add v3, v1, v2, s[4:5] sc0",
         "s_waitcnt vmcnt(0)", "v_lshlrev_b32_e64 v4, 2, s2", "global_store_dword v4, v3, s[4:5] offset:4"},
        gfx942, 1, 16);
    program.word(0) = 0;
    EXPECT_EQ(program.faultOf({.seed = seed}), "");
    return std::vector(&program.word(1), &program.word(17));
  };
  EXPECT_EQ(orderWith(5), orderWith(5));
  EXPECT_NE(orderWith(5), orderWith(6));
}

TEST(Launches, MustAgreeWithTheMetadata) {
  const auto changed = [](void (*change)(Launch&)) {
    Program program({});
    change(program.launch);
    return program.faultOf();
  };
  EXPECT_TRUE(mentions(changed([](Launch& launch) { launch.block[0] = 128; }), {"bad launch", "64 threads"}));
  EXPECT_TRUE(
      mentions(changed([](Launch& launch) { launch.arguments.resize(4); }), {"bad launch", "8 bytes"}));
  EXPECT_TRUE(
      mentions(changed([](Launch& launch) { launch.dynamicLdsBytes = 49153; }), {"bad launch", "LDS"}));
  EXPECT_TRUE(mentions(changed([](Launch& launch) { launch.grid[0] = 0; }), {"bad launch", "0 workgroups"}));
  EXPECT_TRUE(mentions(changed([](Launch& launch) { launch.grid[0] = 1 << 26; }), {"bad launch"}));
}

}  // namespace
}  // namespace gemmlt::sim
