#include "library/select/plan.hpp"

#include <algorithm>
#include <cmath>

namespace gemmlt {

Device Device::of(std::string name, int32_t computeUnits, const DeviceLogic& logic) {
  Device device{.name = std::move(name), .computeUnits = computeUnits, .logic = logic};
  for (int32_t size = 1; size <= kMaxClusterSize; ++size)
    device.unitsInClusters[size] = computeUnits / size * size;
  return device;
}

Tiling Tiling::of(const Problem& problem, const Solution& solution, const Kernel& kernel) {
  const auto cover = [](int64_t size, int64_t tile) { return size <= tile ? 1 : (size - 1) / tile + 1; };
  const int64_t rows = cover(problem.m, kernel.tile.m * solution.cluster.m);
  const int64_t columns = cover(problem.n, kernel.tile.n * solution.cluster.n);
  return {rows, columns, rows * columns * problem.batch, cover(problem.k, kernel.tile.k)};
}

int64_t Tiling::streamedTiles(int64_t workers, int32_t splitK) const {
  if (splitK == 1) return 0;
  if (tiles < workers) return tiles;
  // One full round is streamed with the leftover tiles, so that no tile has more than two contributors.
  return tiles % workers == 0 ? 0 : workers + tiles % workers;
}

int64_t Tiling::bandRows(int64_t tilesInFlight, const Solution& solution, const Kernel& kernel) const {
  const double aspect =
      static_cast<double>(kernel.tile.n * solution.cluster.n) / (kernel.tile.m * solution.cluster.m);
  const double square = std::sqrt(static_cast<double>(tilesInFlight) * aspect);
  // Equal bands, so that the last is no sliver.
  const auto bands = std::lround(static_cast<double>(rows) / square);
  return ceilDiv(rows, std::clamp<int64_t>(bands, 1, rows));
}

WorkspaceLayout WorkspaceLayout::of(const Solution& solution, const Kernel& kernel, uint32_t workers,
                                    uint32_t streamedTiles) {
  const size_t workgroups = solution.cluster.m * solution.cluster.n;
  const size_t slotBytes =
      workgroups * kernel.tile.m * kernel.tile.n * bytesOf(accumulatorOf(solution.types.math));
  return {Schedule::slotsFor(workers, streamedTiles) * slotBytes, streamedTiles * workgroups * kernel.teams};
}

Schedule scheduleOf(const Problem& problem, const Plan& plan, const Kernel& kernel, const Device& device) {
  const Solution& solution = *plan.solution;
  const Tiling tiling = Tiling::of(problem, solution, kernel);
  const int64_t workers = plan.partition.grid / solution.cluster.volume();
  const int64_t resident =
      std::min<int64_t>(workers, device.computeUnits * kernel.occupancy / solution.cluster.volume());
  const int64_t bandRows =
      tiling.bandRows(ceilDiv(std::max<int64_t>(resident, 1), device.logic.chiplets), solution, kernel);
  return Schedule::of(TileOrder::of(tiling.rows, tiling.columns, bandRows), problem.batch, tiling.steps,
                      workers, tiling.streamedTiles(workers, plan.partition.splitK), device.logic.chiplets);
}

}  // namespace gemmlt
