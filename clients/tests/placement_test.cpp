// What a device's groups of units mean for clusters.
#include "library/select/placement.hpp"

#include <gtest/gtest.h>

#include "kernels/nvidia/wgmma/starts.hpp"
#include "library/select/plan.hpp"

namespace gemmlt::test {
namespace {

DeviceLogic logicWith(int32_t computeUnits, std::vector<int32_t> groups) {
  DeviceLogic logic;
  logic.computeUnits = computeUnits;
  logic.unitGroups = std::move(groups);
  return logic;
}

TEST(Placement, PairsGoToLooseUnitsAndThenRoundTheGroups) {
  EXPECT_EQ(clustersByGroup(logicWith(18, {2, 6, 6}), 2), (std::vector<uint32_t>{0, 1, 2, 3, 5, 7, 4, 6, 8}));
  EXPECT_EQ(clustersByGroup(logicWith(11, {5, 5}), 2), (std::vector<uint32_t>{0, 1, 3, 2, 4}));
  EXPECT_TRUE(clustersByGroup(logicWith(18, {}), 2).empty());
}

TEST(Placement, ClustersOfFourGoOnlyRoundTheGroups) {
  EXPECT_EQ(clustersByGroup(logicWith(26, {4, 8, 10}), 4), (std::vector<uint32_t>{0, 1, 3, 2, 4}));
}

TEST(Placement, LargeClustersLieWithinAGroup) {
  const DeviceLogic logic = logicWith(32, {8, 10, 10});
  const Device device = Device::of("grouped", 32, logic);
  EXPECT_EQ(device.unitsInClusters[2], 32);
  EXPECT_EQ(device.unitsInClusters[4], 24);
  EXPECT_EQ(Device::of("another card", 28, logic).unitsInClusters[4], 28);
}

using nvidia::wgmma::Start;
using nvidia::wgmma::Starts;
using nvidia::wgmma::startsOf;

TEST(Placement, EveryWorkerIsOneClusterAndStartsOnItsFirstWork) {
  const std::vector<uint32_t> order = clustersByGroup(logicWith(132, {8, 16, 16, 16, 16, 16, 18, 18}), 2);
  for (const uint32_t workers : {1, 7, 66, 67, 132, 264}) {
    for (const uint32_t streamedTiles : {0U, workers + 3}) {
      const Schedule schedule = Schedule::of(TileOrder::of(5, 7, 2), 9, 11, workers, streamedTiles, 1);
      const Starts starts = startsOf(schedule, order);
      std::vector<bool> taken(workers);
      for (uint32_t cluster = 0; cluster < workers; ++cluster) {
        const uint32_t worker = starts.workerOf(cluster);
        ASSERT_FALSE(taken.at(worker));
        taken[worker] = true;
        Work work{};
        ASSERT_TRUE(WorkQueue(schedule, worker).pop(schedule, work));
        const TilePosition tile = schedule.order.locate(work.tile);
        const Start start = starts.of(cluster);
        ASSERT_EQ(start.steps, cluster < Starts::kCount ? work.steps : 0);
        if (start.steps == 0) continue;
        EXPECT_EQ(std::tuple(start.row, start.column, start.batch, start.firstStep),
                  std::tuple(tile.row, tile.column, tile.batch, work.firstStep));
      }
      if (workers == 66) {
        EXPECT_EQ(starts.workerOf(order[20]), 20);
      }
    }
  }
}

TEST(Placement, WorkThatTheTableCannotHoldIsLeftToTheKernel) {
  EXPECT_EQ(startsOf(Schedule::of(TileOrder::of(2, 2, 2), 1, 65536 + 5, 4, 0, 1), {}).of(3).steps, 0);
  const Starts starts = startsOf(Schedule::of(TileOrder::of(1, 1, 1), 263, 4, 132, 263, 1), {});
  EXPECT_NE(starts.of(100).steps, 0);
  EXPECT_EQ(starts.of(131).steps, 0) << "its tile is matrix 261";
  EXPECT_EQ(starts.workerOf(131), 131);
}

}  // namespace
}  // namespace gemmlt::test
