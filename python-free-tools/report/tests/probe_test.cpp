// These run behind gemmlt-sim, once for each target.
#include "python-free-tools/report/probe.hpp"

#include <fmt/ranges.h>

#include <cstring>

#include "clients/tests/support.hpp"
#include "clients/workloads/selection.hpp"
#include "library/support/text.hpp"

namespace gemmlt::report {
namespace {

using amd::probes::kImmediate;
using amd::probes::Lane;
using test::mentions;
using Names = std::vector<std::string_view>;

class Probes : public testing::Test {
 protected:
  Names failingOn(const Launch& hardware) {
    Names names;
    for (const Probe& probe : probes) {
      if (!holds(probe, hardware)) names.push_back(probe.name);
    }
    return names;
  }

  bool holds(const Probe& probe, const Launch& hardware) {
    return check(probe, catalog, hardware, [&](std::string_view line) { said += fmt::format("{}\n", line); });
  }

  // Of this target.
  Names onlyPresent(Names names) const {
    std::erase_if(names, [&](std::string_view name) { return findNamed(probes, name) == nullptr; });
    return names;
  }

  // Hardware that reads its inputs otherwise than the simulator, in the kernels whose names start so.
  Launch reading(std::string_view kernels, const std::function<void(State&)>& alter) const {
    return [=, this](Trial trial) {
      if (trial.kernel.starts_with(kernels)) alter(trial.before);
      return simulator(trial);
    };
  }

  // Hardware that gives other results.
  Launch giving(std::string_view kernels,
                const std::function<void(const State& before, State&)>& alter) const {
    return [=, this](const Trial& trial) {
      State after = simulator(trial);
      if (trial.kernel.starts_with(kernels)) alter(trial.before, after);
      return after;
    };
  }

  const Catalog catalog = loadCatalog(clients::catalogRoot(), clients::currentTarget());
  const std::vector<Probe> probes = probesFor(catalog);
  const Launch simulator = launcherFor(catalog);
  std::string said;
};

TEST_F(Probes, AllHoldInTheSimulator) {
  const std::map<std::string_view, std::string> expected{
      {"CDNA2", "matrix-f16 matrix-bf16 matrix-i8 buffer-range"},
      {"CDNA3", "buffer-range direct-lanes direct-offset direct-range"},
      {"CDNA4",
       "matrix-f16 matrix-bf16 matrix-i8 matrix-fp8 mx-fp8-lanes mx-fp6-lanes mx-fp4-lanes mx-mixed-lanes "
       "mx-scale-lanes mx-scale-bytes mx-scale-range buffer-range direct-lanes direct-offset direct-range "
       "transposing-read lane-swaps misaligned-loads"},
      {"RDNA3", "matrix-f16 matrix-bf16 matrix-i8 buffer-range"},
      {"RDNA4", "buffer-range"}};
  EXPECT_EQ(fmt::to_string(fmt::join(namesIn(probes), " ")),
            expected.at(findTarget(catalog.target)->architecture.name));
  EXPECT_EQ(failingOn(simulator), Names{}) << said;
}

TEST_F(Probes, FailInEveryTrialIfTheInstructionDoesNothing) {
  for (const Probe& probe : probes) {
    said.clear();
    EXPECT_FALSE(holds(probe, [](const Trial& trial) { return trial.before; }));
    EXPECT_TRUE(
        mentions(said, {fmt::format("{0} FAILS in {1} of {1} trials", probe.name, probe.trials().size())}));
  }
}

TEST_F(Probes, NameOneDoctoredWordAndWhatRestsOnThem) {
  const auto doctored = giving("", [](const State&, State& after) { after.lanes[5].d[1] ^= 1U << 30; });
  for (const Probe& probe : probes) {
    said.clear();
    EXPECT_FALSE(holds(probe, doctored));
    EXPECT_TRUE(
        mentions(said, {probe.rule, ": 1 wrong\n  lane 5, register 1: expected ", ", saw ",
                        fmt::format("{} FAILS", probe.name), fmt::format("\n  {}_", catalog.target)}));
  }
}

// The words of the report are about names, and the choice is by what kernels declare.
TEST_F(Probes, SupportTheSolutionsThatTheySay) {
  for (const Solution& solution : catalog.solutions) {
    const auto has = [&](std::string_view part) { return solution.name.find(part) != std::string::npos; };
    const auto expect = [&](std::string_view name, bool rests) {
      if (const Probe* probe = findNamed(probes, name)) {
        EXPECT_EQ(probe->supports(solution, catalog.kernelOf(solution)), rests)
            << name << " " << solution.name;
      }
    };
    expect("direct-offset", has("_DTL"));
    expect("mx-scale-lanes", has("_MX"));
    expect("matrix-i8", has("_I8") && !has("_DQ"));
    if (has("_MX")) expect("matrix-fp8", false);
    if (has("_F4BS_")) expect("mx-fp4-lanes", true), expect("mx-mixed-lanes", false);
    if (has("_BBS_")) expect("transposing-read", has("_DTL") && !has("_TN_"));
    if (has("_BBS_")) expect("matrix-bf16", !has("_TINY")), expect("matrix-f16", false);
    if (has("_SSX_") || has("_SSE_")) expect("matrix-bf16", has("_MI16x16x32"));
    if (has("_I4BBS_")) expect("matrix-bf16", true);
    if (has("_F8HHS_")) expect("matrix-f16", true), expect("matrix-fp8", false);
    if (has("_GEN") || has("_TINY")) expect("buffer-range", has("_BS128"));
  }
}

// Calls `alter` for A and for B, if its format's number is one of these.
auto forFormats(const std::vector<int>& formats, void (*alter)(State&, uint32_t (Lane::*)[8])) {
  return [=](State& state) {
    if (std::ranges::count(formats, state.modifiers.formatA) > 0) alter(state, &Lane::a);
    if (std::ranges::count(formats, state.modifiers.formatB) > 0) alter(state, &Lane::b);
  };
}

TEST_F(Probes, TellOtherMxRulesApart) {
  const auto scalesRowByRow = reading("multiplyScaled16", [](State& state) {
    const State given = state;
    for (int lane = 0; lane < 64; ++lane)
      state.lanes[lane].scaleA = given.lanes[lane % 16 * 4 + lane / 16].scaleA;
  });
  EXPECT_EQ(failingOn(scalesRowByRow), onlyPresent({"mx-scale-lanes", "mx-scale-range"}));

  const auto bytesFromTheTop = reading("multiplyScaled", [](State& state) {
    for (Lane& lane : state.lanes) lane.scaleB = __builtin_bswap32(lane.scaleB);
  });
  EXPECT_EQ(failingOn(bytesFromTheTop), onlyPresent({"mx-scale-bytes"}));

  const auto oneRunOfBytes = forFormats({0, 1}, [](State& state, uint32_t (Lane::*registers)[8]) {
    const State given = state;
    for (int lane = 0; lane < 64; ++lane) {
      for (int half = 0; half < 2; ++half) {
        const int run = lane / 32 + 2 * half;
        std::memcpy(state.lanes[lane].*registers + 4 * half,
                    given.lanes[lane % 32 + run / 2 * 32].*registers + 4 * (run % 2), 16);
      }
    }
  });
  EXPECT_EQ(failingOn(reading("multiplyScaled32", oneRunOfBytes)),
            onlyPresent({"mx-mixed-lanes", "mx-scale-lanes"}));

  // Between two FP4 inputs this changes no sum, so their solutions are not blamed.
  const auto highNibbleFirst = forFormats({4}, [](State& state, uint32_t (Lane::*registers)[8]) {
    for (Lane& lane : state.lanes) {
      for (uint32_t& word : lane.*registers) word = (word & 0x0F0F0F0F) << 4 | (word >> 4 & 0x0F0F0F0F);
    }
  });
  EXPECT_EQ(failingOn(reading("multiplyScaled", highNibbleFirst)), onlyPresent({"mx-mixed-lanes"}));

  const auto paddedToFourWords = forFormats({2, 3}, [](State& state, uint32_t (Lane::*registers)[8]) {
    for (Lane& lane : state.lanes) std::memmove(lane.*registers + 3, lane.*registers + 4, 12);
  });
  EXPECT_EQ(failingOn(reading("multiplyScaled", paddedToFourWords)),
            onlyPresent({"mx-fp6-lanes", "mx-mixed-lanes", "mx-scale-lanes", "mx-scale-range"}));
}

TEST_F(Probes, TellOtherRulesOfLoadsApart) {
  const auto judgesWholeLoads = giving("bufferLoad16", [](const State&, State& after) {
    for (Lane& lane : after.lanes) {
      if (lane.d[3] == 0) std::ranges::fill(lane.d, 0);
    }
  });
  EXPECT_EQ(failingOn(judgesWholeLoads), Names{"buffer-range"});
  EXPECT_TRUE(mentions(said, {"16 bytes, a buffer of 100 bytes: 6 wrong\n"
                              "  lane 22, register 0: expected 0xa0000058, saw 0x00000000\n"}));

  const auto writesNoZeros = giving("directLoad", [](const State& before, State& after) {
    for (size_t word = 0; word < std::size(after.lds); ++word) {
      if (after.lds[word] == 0) after.lds[word] = before.lds[word];
    }
  });
  EXPECT_EQ(failingOn(writesNoZeros), onlyPresent({"direct-range"}));

  const auto checksWithoutTheOffset =
      reading("directLoadWithOffset", [](State& state) { state.bufferBytes += kImmediate; });
  EXPECT_EQ(failingOn(checksWithoutTheOffset), onlyPresent({"direct-range"}));

  const auto movesOnlyMemory = giving("directLoadWithOffset", [](const State&, State& after) {
    std::swap_ranges(after.lds, after.lds + 256, after.lds + kImmediate / 4);
  });
  EXPECT_EQ(failingOn(movesOnlyMemory), onlyPresent({"direct-offset", "direct-range"}));

  const auto doesNotTranspose = giving("transposingRead", [](const State&, State& after) {
    for (Lane& lane : after.lanes) std::memcpy(lane.d, after.lds + lane.offset / 4, 8);
  });
  EXPECT_EQ(failingOn(doesNotTranspose), onlyPresent({"transposing-read"}));

  const auto roundsDown = reading("globalLoad", [](State& state) {
    for (Lane& lane : state.lanes) lane.offset &= ~1U;
  });
  EXPECT_EQ(failingOn(roundsDown), onlyPresent({"misaligned-loads"}));
}

}  // namespace
}  // namespace gemmlt::report
