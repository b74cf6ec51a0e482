// Each feature of the MX kernels does its work: the table in docs/mx.md, and the same of every shipped
// kernel.
#include <set>

#include "python-free-tools/sim/tests/tile_run.hpp"

namespace gemmlt::sim {
namespace {

// The main loop, in which an iteration has as many steps as are in flight.
struct Loop {
  Loop(const Catalog& catalog, const Solution& solution, uint32_t depth) {
    const TileRun tile(*findGpu("mi355x"), catalog, solution, 1, {}, depth);
    EXPECT_EQ(tile.fault, "");
    counts = countMainLoop(tile.kernel);
    const gemmlt::Kernel& kernel = catalog.kernelOf(solution);
    stepProducts = kernel.waveTile.m * kernel.waveTile.n * kernel.tile.k / kernel.instruction.volume();
    steps = static_cast<double>(counts.instructions[Unit::matrix]) / stepProducts;
  }

  double perStep(uint64_t total) const { return static_cast<double>(total) / steps; }
  double loads() { return perStep(counts.instructions[Unit::globalLoad]); }
  // Operands move in 12 or 16 bytes, and scales in fewer.
  static uint64_t ofScales(const std::map<int, uint64_t>& byBytes) { return sum(byBytes, false); }
  static uint64_t ofOperands(const std::map<int, uint64_t>& byBytes) { return sum(byBytes, true); }
  double scaleTraffic() const {
    return perStep(ofScales(counts.ldsReads.byBytes) + ofScales(counts.ldsWrites.byBytes));
  }
  double operandWrites() const { return perStep(ofOperands(counts.ldsWrites.byBytes)); }
  // The steps that are multiplied between a load of scales and the wait for it.
  double scaleLead() const {
    return static_cast<double>(ofScales(counts.coverByBytes)) /
           static_cast<double>(ofScales(counts.globalLoadsByBytes) * stepProducts);
  }
  // Before and after the wait of each step.
  std::pair<double, double> stepsInFlight() {
    return {counts.mostLoads / loads(), counts.fewestLeft / loads()};
  }

  Counts counts;
  int stepProducts;
  double steps;

 private:
  static uint64_t sum(const std::map<int, uint64_t>& byBytes, bool wide) {
    uint64_t total = 0;
    for (const auto& [bytes, count] : byBytes) total += (bytes >= 12) == wide ? count : 0;
    return total;
  }
};

class MxFeatures : public testing::Test {
 protected:
  void SetUp() override {
    if (!exists(catalogRootOfProgram() / "gfx950")) GTEST_SKIP() << "gfx950 was not built";
  }

  static Loop with(std::string_view features) {
    const Catalog catalog = loadCatalog(GEMMLT_MX_FEATURES, "gfx950");
    const std::string name = compose("gfx950_F4SS_TN_MT128x128x256_MI16x16x128_W2x2{}_MX", features);
    const Solution* solution = catalog.find(indexOfName(name));
    if (solution == nullptr) throw std::runtime_error("there is no " + name);
    return {catalog, *solution, 16};
  }
};

TEST_F(MxFeatures, DirectToLdsLeavesNoWritesOfOperands) {
  EXPECT_EQ(with("").operandWrites(), 8);
  EXPECT_EQ(with("_DTL").operandWrites(), 0);
}

TEST_F(MxFeatures, SwizzleScaleLeavesNoScalesInLds) {
  EXPECT_EQ(with("_DTL").scaleTraffic(), 8 + 16);
  EXPECT_EQ(with("_DTL_SS").scaleTraffic(), 0);
}

TEST_F(MxFeatures, PrefetchScaleLoadsScalesDuringAnEarlierStep) {
  EXPECT_EQ(with("_DTL_SS").scaleLead(), 0);
  EXPECT_GT(with("_DTL_SS_PS").scaleLead(), 0.5);
  EXPECT_GT(with("_DTL_SS_PS_PIF4").scaleLead(), 3);
}

TEST_F(MxFeatures, WaitsLeaveAllButOneStepInFlight) {
  EXPECT_EQ(with("_DTL_SS_PS").stepsInFlight(), std::pair(1.0, 0.0));
  EXPECT_EQ(with("_DTL_SS_PS_PIF2").stepsInFlight(), std::pair(2.0, 1.0));
  EXPECT_EQ(with("_DTL_SS_PS_PIF4").stepsInFlight(), std::pair(4.0, 3.0));
}

// A wait that the compiler added, or a copy of a register that is being loaded, would show here.
TEST_F(MxFeatures, AreAtWorkInEveryShippedKernel) {
  const Catalog catalog = loadCatalog(catalogRootOfProgram(), "gfx950");
  std::set<uint32_t> seen;
  for (const Solution& solution : catalog.solutions) {
    const gemmlt::Kernel& kernel = catalog.kernelOf(solution);
    if (kernel.family != "mx" || nameOf(solution.layout) != "TN" || !seen.insert(solution.kernel).second)
      continue;
    SCOPED_TRACE(kernel.name);
    const auto has = [&](const char* feature) { return kernel.name.find(feature) != std::string::npos; };
    Loop loop(catalog, solution, 8);
    const double inFlight = has("_PIF4") ? 4 : has("_PIF2") ? 2 : 1;
    if (kernel.teams == 8 && inFlight == 1) {
      EXPECT_GE(loop.counts.fewestLeft, 4U);  // Ping-pong never waits for all its loads.
    } else {
      EXPECT_EQ(loop.stepsInFlight(), std::pair(inFlight, inFlight - 1));
    }
    EXPECT_EQ(loop.scaleTraffic() == 0, has("_SS"));
    EXPECT_EQ(loop.operandWrites() == 0, has("_DTL"));
    EXPECT_EQ(loop.counts.ldsReads.conflicts, 0);
  }
  EXPECT_FALSE(seen.empty());
}

}  // namespace
}  // namespace gemmlt::sim
