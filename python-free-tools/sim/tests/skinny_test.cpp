// The main loops of the shipped kernels for few columns.
#include <set>

#include "python-free-tools/sim/tests/tile_run.hpp"

namespace gemmlt::sim {
namespace {

class Skinny : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!exists(catalogRootOfProgram() / gpu.target)) GTEST_SKIP() << gpu.target << " was not built";
    catalog = loadCatalog(catalogRootOfProgram(), gpu.target);
  }

  // A kernel has a loop for each pairing of inputs.
  std::vector<Solution> oneForEachPairing() const {
    std::vector<Solution> chosen;
    std::set<std::tuple<uint32_t, DataType, DataType>> seen;
    for (const Solution& solution : catalog.solutions) {
      if (catalog.kernelOf(solution).family == "skinny" &&
          seen.emplace(solution.kernel, solution.types.a, solution.types.b).second) {
        chosen.push_back(solution);
      }
    }
    return chosen;
  }

  std::string_view nonTemporal() const {
    if (gpu.architecture == Architecture::gfx12) return "TH_LOAD_NT";
    return gpu.architecture == Architecture::gfx90a ? "offen slc" : "offen nt";
  }

  const Gpu& gpu = *findGpu(GetParam());
  Catalog catalog;
};

TEST_P(Skinny, Keeps32KiBOfWeightsInFlightWithNoBarrier) {
  constexpr int kLoadBytes = 16;
  constexpr uint32_t kLaps = 3;  // After the first, which is loaded ahead of the loop.
  const std::vector<Solution> solutions = oneForEachPairing();
  ASSERT_FALSE(solutions.empty());
  for (const Solution& solution : solutions) {
    const gemmlt::Kernel kernel = catalog.kernelOf(solution);
    ASSERT_EQ(kernel.occupancy, 1) << kernel.name;
    const int fewestRows = kernel.tile.m - kernel.narrowings * kernel.widthStep;
    for (const int columns : {kernel.waveTile.n, kernel.tile.n}) {
      catalog.kernels[solution.kernel].tile.n = columns;  // TileRun makes D one such tile.
      const TileRun tile(gpu, catalog, solution, 1, {}, (kLaps + 1) * kernel.stages);
      SCOPED_TRACE(solution.name + "\n" + describeStatistics(tile.kernel));
      ASSERT_EQ(tile.fault, "");
      Counts loop = countMainLoop(tile.kernel);
      ASSERT_EQ(loop.passes, kLaps * kernel.teams);
      EXPECT_TRUE(tile.findInMainLoop("s_barrier").empty());
      EXPECT_EQ(loop.instructions[Unit::ldsRead] + loop.instructions[Unit::ldsWrite], 0);
      EXPECT_EQ(loop.globalLoadsByBytes[kLoadBytes], loop.instructions[Unit::globalLoad]);

      // Every weight is loaded once and non-temporal, and only the columns that the cost model counts.
      const int64_t lapLoads = loop.instructions[Unit::globalLoad] / loop.passes;
      const int64_t weightLoads = std::ssize(tile.findInMainLoop(nonTemporal()));
      const int64_t lineBytes = kernel.stages * kernel.tile.k * bytesOf(solution.types.a);
      EXPECT_EQ(weightLoads * kernel.threads * kLoadBytes, kernel.tile.m * lineBytes);
      EXPECT_EQ((lapLoads - weightLoads) * kernel.threads * kLoadBytes, columns * lineBytes);

      // A load of rows that a short tile lacks brings nothing.
      ASSERT_LT(loop.fewestLeft, loop.mostLoads);
      const int64_t inFlight = int64_t{loop.fewestLeft} * kernel.threads * kLoadBytes;
      EXPECT_GE(inFlight * weightLoads * fewestRows / (lapLoads * kernel.tile.m), 32 << 10);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Skinny, testing::Values("mi210", "mi300x", "mi355x", "rx9060xt", "rx9070xt"),
                         [](const auto& info) { return findGpu(info.param)->target; });

}  // namespace
}  // namespace gemmlt::sim
