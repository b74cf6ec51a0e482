#include "library/select/plan.hpp"

#include <algorithm>
#include <cmath>

#include "library/select/support_kernels.hpp"

namespace gemmlt {
namespace {

// The mean count of tiles along a side that is spread evenly between 0 and twice the typical size.
double meanTiles(int64_t typical, int64_t tile) {
  const double most = 2 * static_cast<double>(std::max<int64_t>(typical, 1)) / static_cast<double>(tile);
  const double whole = std::floor(most);
  return (whole + 1) * (most - whole / 2) / most;
}

}  // namespace

Device Device::of(std::string name, int32_t computeUnits, const DeviceLogic& logic) {
  Device device{.name = std::move(name), .computeUnits = computeUnits, .logic = logic};
  for (int32_t size = 1; size <= kMaxClusterSize; ++size) {
    int32_t units = 0;
    for (const int32_t group : logic.unitGroups) units += group / size * size;
    const bool limited = size > 2 && !logic.unitGroups.empty() && computeUnits == logic.computeUnits;
    device.unitsInClusters[size] = limited ? units : computeUnits / size * size;
  }
  return device;
}

Tiling Tiling::of(const Problem& problem, const Solution& solution, const Kernel& kernel) {
  const auto cover = [](int64_t size, int64_t tile) { return size <= tile ? 1 : (size - 1) / tile + 1; };
  const int64_t rows = cover(problem.m, kernel.tile.m * solution.cluster.m);
  const int64_t columns = cover(problem.n, kernel.tile.n * solution.cluster.n);
  Tiling tiling{rows, columns, rows * columns * problem.batch, cover(problem.k, kernel.tile.k)};
  if (problem.operation == Operation::grouped) [[unlikely]] {
    // Experts have one size, and their counts of tokens differ.
    const double each =
        problem.transposed
            ? static_cast<double>(columns) * meanTiles(problem.m, kernel.tile.m * solution.cluster.m)
            : static_cast<double>(rows) * meanTiles(problem.n, kernel.tile.n * solution.cluster.n);
    tiling.tiles = std::llround(each * static_cast<double>(problem.batch));
  } else if (problem.operation == Operation::transform3d) [[unlikely]] {
    tiling = {1, 1, problem.batch, 1};
  }
  return tiling;
}

int64_t Tiling::streamedTiles(int64_t workers, int32_t splitK) const {
  if (splitK == 1) return 0;
  if (tiles < workers) return tiles;
  // One full round is streamed with the leftover tiles, so that no tile has more than two contributors.
  return tiles % workers == 0 ? 0 : workers + tiles % workers;
}

double Tiling::squareRows(int64_t tilesInFlight, const Solution& solution, const Kernel& kernel) {
  const double aspect =
      static_cast<double>(kernel.tile.n * solution.cluster.n) / (kernel.tile.m * solution.cluster.m);
  return std::sqrt(static_cast<double>(tilesInFlight) * aspect);
}

int64_t Tiling::bandWidth(int64_t tilesInFlight, const Solution& solution, const Kernel& kernel) const {
  const double height = squareRows(tilesInFlight, solution, kernel);
  const int64_t lines = bandsOfColumns(solution) ? columns : rows;
  const double width = bandsOfColumns(solution) ? static_cast<double>(tilesInFlight) / height : height;
  return ceilDiv(lines, std::clamp<int64_t>(std::lround(static_cast<double>(lines) / width), 1, lines));
}

int64_t rowSumPartsOf(const Problem& problem, const Kernel& kernel) {
  return ceilDiv(problem.n, kernel.tile.n) * kernel.rowSumParts;
}

WorkspaceLayout WorkspaceLayout::of(const Problem& problem, const Kernel& kernel, Repacking repacking,
                                    bool keepsRowSums) {
  WorkspaceLayout layout;
  if (repacking) {
    const Repacked repacked = Repacked::of(problem, kernel.limits, repacking);
    layout.copyOfA = repacked.bytesOfA;
    layout.copyOfB = repacked.bytesOfB;
  }
  if (keepsRowSums) layout.rowSums = rowSumPartsOf(problem, kernel) * problem.m * sizeof(float);
  if (problem.operation == Operation::grouped && !runsOnHost(kernel)) {
    layout.groups = problem.batch * sizeof(GemmArguments);
    layout.firstTiles = (problem.groupsOnDevice ? 2 : 1) * (problem.batch + 1) * sizeof(uint32_t);
    layout.groupData = problem.batch * kernel.groupBytes;
  }
  return layout;
}

size_t WorkspaceLayout::bytes() const {
  size_t total = 0;
  for (const size_t part : {partials, counters, copyOfA, copyOfB, rowSums, groups, firstTiles, groupData})
    total += roundUp(part, kAlignment);
  return total == 0 ? 0 : total + kAlignment;
}

WorkspaceLayout& WorkspaceLayout::stream(const Solution& solution, const Kernel& kernel, uint32_t workers,
                                         uint32_t streamedTiles) {
  const size_t workgroups = solution.cluster.m * solution.cluster.n;
  const size_t slotBytes =
      workgroups * kernel.tile.m * kernel.tile.n * bytesOf(accumulatorOf(solution.types.math));
  partials = Schedule::slotsFor(workers, streamedTiles) * slotBytes;
  counters = streamedTiles * workgroups * kernel.teams * sizeof(uint32_t);
  return *this;
}

int64_t tilesInFlight(const Plan& plan, const Kernel& kernel, const Device& device) {
  const int32_t workgroups = std::min(plan.partition.grid, device.computeUnits * kernel.occupancy);
  return ceilDiv(std::max(workgroups / plan.solution->cluster.volume(), 1), device.logic.chiplets);
}

Schedule scheduleOf(const Problem& problem, const Plan& plan, const Kernel& kernel, const Device& device) {
  const Solution& solution = *plan.solution;
  const Tiling tiling = Tiling::of(problem, solution, kernel);
  const int64_t workers = plan.partition.grid / solution.cluster.volume();
  const int64_t width = tiling.bandWidth(tilesInFlight(plan, kernel, device), solution, kernel);
  return Schedule::of(TileOrder::of(tiling.rows, tiling.columns, width, bandsOfColumns(solution)),
                      problem.batch, tiling.steps, workers,
                      tiling.streamedTiles(workers, plan.partition.splitK), device.logic.chiplets);
}

}  // namespace gemmlt
