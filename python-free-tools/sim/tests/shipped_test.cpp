// Tests on the code objects of the catalogs that were built.
#include <algorithm>
#include <set>

#include "kernels/targets.hpp"
#include "python-free-tools/sim/tests/tile_run.hpp"

namespace gemmlt::sim {
namespace {

class Shipped : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const std::string_view target = targetOfProcessor(gpu.target);
    if (!exists(catalogRootOfProgram() / target)) GTEST_SKIP() << target << " was not built";
    catalog = loadCatalog(catalogRootOfProgram(), target);
  }

  int areaOf(const Solution& solution) const {
    return catalog.kernelOf(solution).tile.m * catalog.kernelOf(solution).tile.n;
  }

  // For each tuned kernel without block scales that has one, a wanted solution that needs no repacking.
  std::vector<Solution> tuned(const auto& wanted) const {
    std::vector<Solution> chosen;
    std::set<uint32_t> seen;
    for (const Solution& solution : catalog.solutions) {
      const gemmlt::Kernel& kernel = catalog.kernelOf(solution);
      const bool repacked =
          solution.types.a != solution.types.b || (kernel.limits.alongK && nameOf(solution.layout) != "TN");
      if (kernel.family == "tuned" && solution.scaling() == Scaling::none && !repacked && wanted(solution) &&
          seen.insert(solution.kernel).second) {
        chosen.push_back(solution);
      }
    }
    return chosen;
  }

  // Matmuls from 128x128 up, whose inputs have that many bytes.
  std::vector<Solution> large(int bytes = 2) const {
    return tuned([&](const Solution& solution) {
      return solution.operation == Operation::matmul && bytesOf(solution.types.a) == bytes &&
             areaOf(solution) >= 128 * 128;
    });
  }

  static double othersPerMatrixInstruction(Counts loop) {
    double others = 0;
    for (const auto& [unit, count] : loop.instructions) others += unit == Unit::matrix ? 0 : count;
    return others / loop.instructions[Unit::matrix];
  }

  static constexpr uint32_t kWorkers = 3;
  // On CDNA, eight waves play ping-pong.
  TileRun runWithout(const std::set<uint32_t>& removed, int waves = 8) const {
    const auto rank = [&](const Solution& solution) {
      return std::tuple(catalog.kernelOf(solution).teams == waves, nameOf(solution.layout) == "TN",
                        areaOf(solution));
    };
    return {gpu, catalog, std::ranges::max(large(), {}, rank), kWorkers, removed};
  }

  const Gpu& gpu = *findGpu(GetParam());
  const bool gfx12 = gpu.architecture == Architecture::gfx12;
  const bool rdna = isRdna(gpu.architecture);
  Catalog catalog;
};

TEST_P(Shipped, KernelsHaveOnlyImplementedAndUndisputedInstructions) {
  for (const gemmlt::Kernel& entry : catalog.kernels) {
    Memory memory;
    CodeObject module(readCodeObject(catalog, entry).data(), gpu, memory);
    Kernel& kernel = module.kernels().at(entry.name);
    for (uint32_t pc = 0; pc / 4 < kernel.sites.size();) {
      try {
        pc += kernel.siteAt(pc).bytes;
      } catch (const Fault& fault) {
        FAIL() << entry.name << ": " << fault.what() << ": " << kernel.disassemble(pc).text;
      }
    }
  }
}

TEST_P(Shipped, RemovingAWaitIsCaught) {
  for (const int waves : {4, 8}) {
    const TileRun intact = runWithout({}, waves);
    ASSERT_EQ(intact.fault, "");
    const std::vector<uint32_t> waits = intact.findInMainLoop(gfx12 ? "s_wait_loadcnt" : "vmcnt");
    ASSERT_FALSE(waits.empty());
    for (const uint32_t pc : waits)
      EXPECT_TRUE(mentions(runWithout({pc}, waves).fault, {"use before wait"})) << pc;
  }
}

TEST_P(Shipped, RemovingABarrierIsCaught) {
  const TileRun intact = runWithout({}, 4);
  // Before gfx12, these are one instruction.
  const std::vector<uint32_t> signals = intact.findInMainLoop(gfx12 ? "s_barrier_signal" : "s_barrier");
  const std::vector<uint32_t> waits = intact.findInMainLoop(gfx12 ? "s_barrier_wait" : "s_barrier");
  ASSERT_FALSE(signals.empty());
  for (size_t i = 0; i < signals.size(); ++i) {
    EXPECT_TRUE(mentions(runWithout({signals[i], waits.at(i)}, 4).fault, {"LDS race"})) << signals[i];
  }
}

// Some of its barriers only keep the turns apart, so they are removed together.
TEST_P(Shipped, PingPongHasEightBarriersAndNeedsThem) {
  const TileRun intact = runWithout({});
  ASSERT_EQ(intact.find("s_setprio").empty(), rdna);
  if (rdna) return;
  const std::vector<uint32_t> barriers = intact.findInMainLoop("s_barrier");
  EXPECT_EQ(barriers.size(), 8U);
  EXPECT_TRUE(mentions(runWithout({barriers.begin(), barriers.end()}).fault, {"LDS"}));
}

TEST_P(Shipped, RemovingAFenceIsCaught) {
  const TileRun intact = runWithout({});
  const uint32_t atomic = intact.find("global_atomic_add").at(0);

  const auto releases = intact.find(gfx12                             ? "s_wait_storecnt"
                                    : rdna                            ? "s_waitcnt_vscnt"
                                    : hasSeveralL2s(gpu.architecture) ? "buffer_wbl2"
                                                                      : "vmcnt(0)");
  const uint32_t release = releases.at(std::ranges::lower_bound(releases, atomic) - releases.begin() - 1);
  EXPECT_TRUE(mentions(runWithout({release}).fault, {"no device-scope release"}));

  // Here the last to arrive may know it from a load and skip the atomic, so each cache loses both acquires.
  if (gpu.architecture == Architecture::gfx11) {
    for (const char* cache : {"buffer_gl1_inv", "buffer_gl0_inv"}) {
      const auto found = intact.find(cache);
      EXPECT_TRUE(mentions(runWithout({found.begin(), found.end()}).fault, {"no device-scope acquire"}))
          << cache;
    }
    return;
  }
  const auto acquires = intact.find("inv");
  const uint32_t acquire = acquires.at(std::ranges::lower_bound(acquires, atomic) - acquires.begin());
  EXPECT_TRUE(mentions(runWithout({acquire}).fault, {"no device-scope acquire"}));
}

TEST_P(Shipped, LargeTilesHaveLeanMainLoops) {
  std::vector<Solution> solutions = large();
  ASSERT_FALSE(solutions.empty() || large(1).empty());
  std::ranges::copy(large(1), std::back_inserter(solutions));
  for (const Solution& solution : solutions) {
    const TileRun tile(gpu, catalog, solution, 1);
    SCOPED_TRACE(describeStatistics(tile.kernel));
    ASSERT_EQ(tile.fault, "");
    Counts loop = countMainLoop(tile.kernel);
    ASSERT_GT(loop.instructions[Unit::globalLoad], 0);
    EXPECT_EQ(loop.globalLoadsByBytes[16], loop.instructions[Unit::globalLoad]);
    EXPECT_EQ(loop.ldsReads.conflicts, 0);
    const bool banksAreKnown = !rdna && gpu.architecture != Architecture::gfx90a;
    EXPECT_EQ(loop.ldsReads.unjudged == 0, banksAreKnown && tile.find("_tr_").empty());
    // The other targets' loops are held to their modelled timing.
    if (nameOf(solution.layout) != "TN" || banksAreKnown) continue;
    // gfx11's WMMA reads twice the bytes of gfx12's, and takes twice as long.
    const double limit = gfx12 ? 2 : rdna ? 4 : 1.25;
    // On gfx90a, boosting a word of f16 takes one instruction more, and one of bf16 four.
    const bool boosts = !rdna && bytesOf(solution.types.a) == 2;
    const double words = boosts ? 4.0 * loop.instructions[Unit::globalLoad] : 0;
    const double boosting = words * (solution.types.a == DataType::f16 ? 1 : 4);
    EXPECT_LE(othersPerMatrixInstruction(loop), limit + boosting / loop.instructions[Unit::matrix]);
  }
}

TEST_P(Shipped, TunedConvolutionsLoadSixteenBytesAtATime) {
  const auto solutions =
      tuned([](const Solution& solution) { return solution.operation == Operation::convolution; });
  ASSERT_FALSE(solutions.empty());
  for (const Solution& solution : solutions) {
    const TileRun tile(gpu, catalog, solution, 1);
    SCOPED_TRACE(describeStatistics(tile.kernel));
    ASSERT_EQ(tile.fault, "");
    Counts loop = countMainLoop(tile.kernel);
    ASSERT_GT(loop.instructions[Unit::globalLoad], 0);
    EXPECT_EQ(loop.globalLoadsByBytes[16], loop.instructions[Unit::globalLoad]);
    EXPECT_EQ(loop.ldsReads.conflicts, 0);
  }
}

// A lane writes several chunks of one row, which the usual exchange of rows would put in the same banks.
TEST_P(Shipped, WidenedWeightsPassThroughLdsWithNoConflict) {
  std::set<uint32_t> seen;
  for (const Solution& solution : catalog.solutions) {
    if (catalog.kernelOf(solution).family != "weights" || !seen.insert(solution.kernel).second) continue;
    const TileRun tile(gpu, catalog, solution, 1);
    ASSERT_EQ(tile.fault, "") << solution.name;
    EXPECT_EQ(countMainLoop(tile.kernel).ldsReads.conflicts, 0) << solution.name;
    EXPECT_EQ(countMainLoop(tile.kernel).ldsWrites.conflicts, 0) << solution.name;
  }
  EXPECT_FALSE(seen.empty());
}

TEST_P(Shipped, SplitsTf32WithNoSwapOrDotProduct) {
  const auto solutions = tuned([&](const Solution& solution) {
    return solution.types.math == Math::tf32 && catalog.kernelOf(solution).instruction.k == 32;
  });
  ASSERT_EQ(solutions.empty(), gpu.architecture != Architecture::gfx950);
  for (const Solution& solution : solutions) {
    const TileRun tile(gpu, catalog, solution, 1);
    SCOPED_TRACE(describeStatistics(tile.kernel));
    ASSERT_EQ(tile.fault, "");
    const Extent3 fragment = catalog.kernelOf(solution).waveTile;
    EXPECT_EQ(std::ssize(tile.findInMainLoop("v_mfma_f32_16x16x32_bf16")), 3 * fragment.m * fragment.n / 256);
    EXPECT_TRUE(tile.find("v_swap").empty());
    EXPECT_TRUE(tile.find("v_dot2").empty());
    EXPECT_EQ(countMainLoop(tile.kernel).ldsReads.conflicts, 0);
  }
}

TEST_P(Shipped, EmulatesF32WithSixProductsAndReadsWithNoConflict) {
  const auto solutions =
      tuned([](const Solution& solution) { return solution.types.math == Math::emulated; });
  ASSERT_EQ(solutions.empty(), !findTarget(catalog.target)->architecture.emulatesF32);
  for (const Solution& solution : solutions) {
    const TileRun tile(gpu, catalog, solution, 1);
    SCOPED_TRACE(describeStatistics(tile.kernel));
    ASSERT_EQ(tile.fault, "");
    const Extent3 fragment = catalog.kernelOf(solution).waveTile;
    const char* product = isRdna(gpu.architecture) ? "v_wmma_f32_16x16x16_bf16" : "v_mfma_f32_16x16x32_bf16";
    EXPECT_EQ(std::ssize(tile.findInMainLoop(product)), 6 * fragment.m * fragment.n / 256);
    EXPECT_EQ(countMainLoop(tile.kernel).ldsReads.conflicts, 0);
  }
}

// Ping-pong waits once for each operand. A further wait would be the compiler's, and would stop the loads
// from overlapping the products.
TEST_P(Shipped, LoadsStraightToLdsAreAwaitedOnceInAStep) {
  const auto solutions =
      tuned([&](const Solution& solution) { return catalog.kernelOf(solution).name.ends_with("_DTL"); });
  ASSERT_EQ(solutions.empty(), rdna || gpu.architecture == Architecture::gfx90a);
  for (const Solution& solution : solutions) {
    const TileRun tile(gpu, catalog, solution, 1);
    EXPECT_EQ(countMainLoop(tile.kernel).instructions[Unit::ldsWrite], 0) << solution.name;
    EXPECT_EQ(countMainLoop(tile.kernel).ldsReads.conflicts, 0) << solution.name;
    EXPECT_EQ(tile.findInMainLoop("vmcnt").size(), tile.find("s_setprio").empty() ? 1U : 2U) << solution.name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Shipped,
                         testing::Values("mi210", "mi300x", "mi355x", "rx7900xtx", "rx9060xt", "rx9070xt"),
                         [](const auto& info) { return findGpu(info.param)->target; });

}  // namespace
}  // namespace gemmlt::sim
