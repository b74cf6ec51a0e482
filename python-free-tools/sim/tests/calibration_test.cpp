// The timing model against hardware traces from ROCm/gfx950-gluon-tutorials, on loops with the structure that
// it describes. All have a tile of 256x256, and a step of 128 bytes along K.
#include <gtest/gtest.h>

#include <sstream>

#include "python-free-tools/sim/timing/compute_unit.hpp"

namespace gemmlt::sim::timing {
namespace {

using enum Architecture;

std::string times(int count, const std::string& words) {
  std::string all;
  for (int i = 0; i < count; ++i) all += words + " ";
  return all;
}

// A word is a letter and a number, which is a count of instructions or else the wait's or priority's own.
Loop::Path pathOf(const std::string& sketch, Architecture architecture, const std::string& product) {
  const std::map<char, std::string> repeated{{'M', product},
                                             {'R', "ds_read_b128 v[0:3], v0"},
                                             {'r', "ds_read_b64_tr_b8 v[0:1], v0"},
                                             {'W', "ds_write_b128 v0, v[0:3]"},
                                             {'G', "buffer_load_dwordx4 v[0:3], v0, s[0:3], 0 offen"},
                                             {'D', "buffer_load_dwordx4 v0, s[0:3], 0 offen lds"},
                                             {'d', "buffer_load_dword v0, s[0:3], 0 offen lds"},
                                             {'V', "v_mov_b32_e32 v0, v0"},
                                             {'S', "s_mov_b32 s0, s0"},
                                             {'N', "s_nop 0"},
                                             {'B', "s_barrier"}};
  const std::map<char, std::string> numbered{{'l', "s_waitcnt lgkmcnt({})"},
                                             {'v', "s_waitcnt vmcnt({})"},
                                             {'w', "s_waitcnt vmcnt({}) lgkmcnt(0)"},
                                             {'p', "s_setprio {}"}};
  Loop::Path path;
  std::istringstream words(sketch);
  for (std::string word; words >> word;) {
    const std::string number = word.size() > 1 ? word.substr(1) : "1";
    if (numbered.contains(word[0])) {
      std::string line = numbered.at(word[0]);
      path.operations.push_back(Operation::of(line.replace(line.find("{}"), 2, number), architecture));
    } else {
      path.operations.insert(path.operations.end(), std::stoi(number),
                             Operation::of(repeated.at(word[0]), architecture));
    }
  }
  path.operations.emplace_back(Operation::of("s_cbranch_scc1 0", architecture)).jump();
  return path;
}

struct Published {
  const char* name;
  double busyPercent;
  Architecture architecture;
  std::string product;
  int waves;  // Eight play ping-pong.
  std::string sketch;
  int readConflicts = 1;  // The first loop was traced before its layout was put right.
  // The source says that these stall once loads take about 1,000 cycles, and gives figures from below that.
  bool needsQuickLoads = false;
};

const std::string kCdna3 = "v_mfma_f32_16x16x16_f16 v[0:3], v[0:1], v[0:1], v[0:3]";
const std::string kCdna4 = "v_mfma_f32_16x16x32_f16 v[0:3], v[0:3], v[0:3], v[0:3]";
const std::string kBf8 = "v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[0:7], v[0:7], v[0:3] cbsz:1 blgp:1";
const std::string kFp4 =
    "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[0:3], v[0:3], v[0:3], v0, v0 cbsz:4 blgp:4";
const std::string kLargeFp4 =
    "v_mfma_scale_f32_32x32x64_f8f6f4 v[0:15], v[0:3], v[0:3], v[0:15], v0, v0 cbsz:4 blgp:4";

// Four waves on gfx942 refill a quarter of LDS in each quarter of a step. Two of those have a barrier.
std::string spread(const std::string& write) {
  const auto quarter = [&](const std::string& barrier) {
    return "M6 " + times(8, "R M2") + "M18 " + barrier + " " + times(4, "v12 " + write + " M2") +
           times(4, "G M4");
  };
  return times(2, quarter("l0 B") + quarter("l8")) + "S6";
}

// Four waves on gfx950 load three quarters of a step in one half of it, and the rest in the other. The loop
// has two steps.
std::string interleaved(const std::string& load, const std::string& copies, const std::string& scalars) {
  return times(2, "w16 B " + times(8, "R M") + "M2 " + scalars + times(8, load + " M4") + scalars +
                      times(4, load + " M4") + "M2 l0 " + times(4, copies + " M5") + "w16 B " +
                      times(24, "R M") + "M2 " + times(4, load + " M4") + copies + " M2 l0 M4");
}

// Eight waves on gfx950 multiply a quadrant, and then read for the next one and refill a quarter of a stage.
// The source mentions address arithmetic there, but not how much.
std::string pingPong(int products, const std::array<std::string, 4>& memory, int loadsLeft) {
  std::string sketch;
  for (const std::string& region : memory)
    sketch += "p1 V2 " + region + " l0 B v" + std::to_string(loadsLeft) + " p0 M" + std::to_string(products) +
              " B ";
  return sketch + "S4";
}

const std::string kFill = " S N D S N D";
const std::array<std::string, 4> kPlain{"R8" + kFill, "R4" + kFill, "R4" + kFill, "R8" + kFill};
const std::string kScaledFill = kFill + " S N d";
const std::array<std::string, 4> kScaled{"R8 r" + kScaledFill, "R4" + kFill, "R4 r" + kScaledFill,
                                         "R8 r" + kFill};

const std::vector<Published> kPublished{
    {"Mi300xClumps", 69.7, gfx942, kCdna3, 4,
     "l0 B R4 M R4 M3 l0 B M R3 M v3 W v1 W2 v0 W G2 M G2 W4 M G4 M23 R M R M46 R M R M R l0 B W4 G3 W4 G5 "
     "M72 R3 M7 R3 M65 R3 M12 R3 M10 R3 M2 R M8 S6",
     2},
    {"Mi300xSpread", 90.9, gfx942, kCdna3, 4, spread("W")},
    {"Mi300xSpreadWithoutWrites", 98.1, gfx942, kCdna3, 4, spread("")},
    {"Mi300xPingPong", 99.8, gfx942, kCdna3, 8,
     "p1 G4 R8 l0 B p0 M32 B p1 G4 R4 l0 B p0 M32 B p1 R8 v4 W4 l0 B p0 M32 B p1 R4 v0 W4 l0 B p0 M32 B S6"},
    {"Mi355xRegisterCopies", 79, gfx950, kCdna4, 4, interleaved("V S N D", "N6 V4 N2 V4 N2", "S3 "), 1, true},
    {"Mi355xNoCopies", 96, gfx950, kCdna4, 4, interleaved("S N D", "", "S3 "), 1, true},
    {"Mi355xScalarsSpread", 98, gfx950, kCdna4, 4, interleaved("S N D", "", ""), 1, true},
    {"Mi355xPingPong", 99.8, gfx950, kCdna4, 8, pingPong(16, kPlain, 10)},
    {"Mi355xPingPongBf8", 99.9, gfx950, kBf8, 8, pingPong(8, kPlain, 10)},
    {"Mi355xPingPongFp4", 79.6, gfx950, kFp4, 8, pingPong(16, kScaled, 12)},
    {"Mi355xPingPongLargeFp4", 98.9, gfx950, kLargeFp4, 8, pingPong(8, kScaled, 12)},
    {"Mi355xInterleavedFp4", 93.9, gfx950, kFp4, 4,
     times(4, "w20 B r M " + times(8, "R M") + "S N d M3 " + times(4, "S N D M4") + "M4")},
};

class Calibration : public testing::TestWithParam<Published> {};

TEST_P(Calibration, ComesWithinFivePointsOfTheTrace) {
  const Published& published = GetParam();
  Loop loop{published.architecture, {}};
  for (int wave = 0; wave < published.waves; ++wave) {
    loop.waves.push_back(pathOf(published.sketch, published.architecture, published.product));
    loop.waves.back().barriersBefore = wave / 4;
    for (Operation& operation : loop.waves.back().operations)
      operation.cycles *= operation.unit == Unit::ldsRead ? published.readConflicts : 1;
  }
  const std::vector<Outcome> outcomes = simulate(loop);
  const double quick = simulate(loop, {.loadLatency = 500, .wavesAlternate = true}).busy;
  EXPECT_NEAR(100 * (published.needsQuickLoads ? quick : outcomes.front().busy), published.busyPercent, 5);
  if (published.needsQuickLoads) {
    EXPECT_GT(outcomes.front().stalls.at(Stall::loadQueue), 0.02);
  }
}

INSTANTIATE_TEST_SUITE_P(, Calibration, testing::ValuesIn(kPublished),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace gemmlt::sim::timing
