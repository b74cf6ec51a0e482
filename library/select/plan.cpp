#include "library/select/plan.hpp"

#include <algorithm>
#include <cmath>

#include "library/select/summation.hpp"
#include "library/select/tiny_tiling.hpp"

namespace gemmlt {
namespace {

// The mean count of tiles along a side that is spread evenly between 0 and twice the typical size.
double meanTiles(int64_t typical, int64_t tile) {
  const double most = 2 * static_cast<double>(std::max<int64_t>(typical, 1)) / static_cast<double>(tile);
  const double whole = std::floor(most);
  return (whole + 1) * (most - whole / 2) / most;
}

int64_t cover(int64_t size, int64_t tile) { return size <= tile ? 1 : (size - 1) / tile + 1; }

Tiling tiledBy(const Problem& problem, const Extent3& cluster, const Extent3& tile) {
  const int64_t rows = cover(problem.m, tile.m * cluster.m);
  const int64_t columns = cover(problem.n, tile.n * cluster.n);
  return {rows, columns, rows * columns * problem.batch, cover(problem.k, tile.k), tile};
}

// Row sums are laid out by the kernel's own tile.
bool canNarrow(const Problem& problem, const Solution& solution, const Kernel& kernel) {
  const bool alongK =
      kernel.exchanged ? solution.layout.a == Transpose::yes : solution.layout.b == Transpose::no;
  return kernel.narrowings > 0 && (alongK || kernel.limits.alongK) && problem.bias != Bias::gradientOfD;
}

}  // namespace

int32_t fittedWidth(const Problem& problem, const Solution& solution, const Kernel& kernel, int64_t workers) {
  if (!canNarrow(problem, solution, kernel) || problem.operation == Operation::grouped) return kernel.width();
  const Tiling widest = tiledBy(problem, solution.cluster, kernel.tile);
  int64_t across = kernel.exchanged ? widest.rows : widest.columns;
  if (workers > 0 && widest.tiles > 0 && !solution.streamK) {
    const int64_t idle = workers - 1 - (widest.tiles - 1) % workers;
    across += idle / (problem.batch * (kernel.exchanged ? widest.columns : widest.rows));
  }
  const int64_t least = kernel.exchanged ? cover(problem.m, across * solution.cluster.m)
                                         : cover(problem.n, across * solution.cluster.n);
  const auto spare = static_cast<int32_t>(kernel.width() - least);
  const int32_t width =
      kernel.width() - std::min(spare / kernel.widthStep, kernel.narrowings) * kernel.widthStep;
  if (!problem.gated() || !kernel.exchanged || kernel.limits.gateMultiple == 0) return width;
  // Each workgroup that shares the rows loads whole pairs of gate and up rows.
  return roundUp(width, kernel.limits.gateMultiple * solution.cluster.n);
}

double meanWidthOfGroups(const Problem& problem, const Solution& solution, const Kernel& kernel) {
  if (!canNarrow(problem, solution, kernel) || problem.transposed) return kernel.width();
  const double covered = static_cast<double>(problem.n) + kernel.widthStep / 2.0;
  const int32_t sharers = solution.cluster.n;
  return std::min<double>(kernel.width(), covered / sharers / meanTiles(problem.n, kernel.width() * sharers));
}

Capacity Capacity::of(const Problem& problem, const Solution& solution, const Kernel& kernel,
                      const Device& device) {
  const int32_t size = solution.cluster.volume();
  // Hardware spreads workgroups over all its units first, so only a smaller grid leaves units free.
  const bool leavesRoom = problem.computeUnitTarget > 0 && problem.computeUnitTarget < device.computeUnits;
  const int32_t filled = device.unitsInClusters[size];
  const int32_t units = std::max(size, leavesRoom ? std::min(filled, problem.computeUnitTarget) : filled);
  return {units, units * (leavesRoom ? 1 : kernel.occupancy) / size};
}

Rates Rates::reported(int32_t clockKhz, int32_t memoryClockKhz, int32_t memoryBusBits, int64_t l2Bytes) {
  // The memory clock is reported at half the rate of transfers.
  return {clockKhz * 1e-6, 2e-6 * memoryClockKhz * memoryBusBits / 8, l2Bytes};
}

Device Device::of(std::string name, int32_t computeUnits, const DeviceLogic& logic, const Rates& reported) {
  Device device{.name = std::move(name), .computeUnits = computeUnits, .logic = logic, .reported = reported};
  if (const int32_t partitions = logic.partitionsOf(computeUnits); partitions > 1) {
    device.logic.computeUnits = computeUnits;
    device.logic.chiplets /= partitions;
    device.logic.memoryGBps /= partitions;
    device.logic.unitGroups.clear();
  } else if (partitions == 0 && reported.clockGhz > 0) {
    // It is another card than the one that the logic was written for.
    device.logic.computeUnits = computeUnits;
    device.logic.unitGroups.clear();
    device.logic.clockGhz = reported.clockGhz;
    if (reported.memoryGBps > 0) device.logic.memoryGBps = reported.memoryGBps;
    if (reported.l2Bytes > 0) device.logic.l2Bytes = reported.l2Bytes / logic.chiplets;
  }
  for (int32_t size = 1; size <= kMaxClusterSize; ++size) {
    int32_t units = 0;
    for (const int32_t group : logic.unitGroups) units += group / size * size;
    const bool limited = size > 2 && !logic.unitGroups.empty() && computeUnits == logic.computeUnits;
    device.unitsInClusters[size] = limited ? units : computeUnits / size * size;
  }
  return device;
}

Tiling Tiling::of(const Problem& problem, const Solution& solution, const Extent3& tile) {
  Tiling tiling = tiledBy(problem, solution.cluster, tile);
  if (problem.operation == Operation::grouped) [[unlikely]] {
    // Experts have one size, and their counts of tokens differ.
    const double each =
        problem.transposed
            ? static_cast<double>(tiling.columns) * meanTiles(problem.m, tile.m * solution.cluster.m)
            : static_cast<double>(tiling.rows) * meanTiles(problem.n, tile.n * solution.cluster.n);
    tiling.tiles = std::llround(each * static_cast<double>(problem.batch));
  } else if (problem.operation == Operation::transform3d) [[unlikely]] {
    tiling = {1, 1, problem.batch, 1, tile};
  }
  return tiling;
}

Tiling Tiling::of(const Problem& problem, const Solution& solution, const Kernel& kernel, int64_t workers) {
  if (kernel.tilesWholeProducts()) return tinyTiling(problem, kernel);
  return of(problem, solution, kernel.tileOfWidth(fittedWidth(problem, solution, kernel, workers)));
}

Tiling Tiling::of(const Problem& problem, const Plan& plan, const Kernel& kernel) {
  return of(problem, *plan.solution, kernel, plan.partition.grid / plan.solution->cluster.volume());
}

int64_t Tiling::streamedTiles(int64_t workers, int32_t splitK) const {
  if (splitK == 1) return 0;
  if (tiles < workers) return tiles;
  // One full round is streamed with the leftover tiles, so that no tile has more than two contributors.
  return tiles % workers == 0 ? 0 : workers + tiles % workers;
}

double Tiling::squareRows(int64_t tilesInFlight, const Solution& solution, const Extent3& tile) {
  const double aspect = static_cast<double>(tile.n * solution.cluster.n) / (tile.m * solution.cluster.m);
  return std::sqrt(static_cast<double>(tilesInFlight) * aspect);
}

int64_t Tiling::bandWidth(int64_t tilesInFlight, const Solution& solution) const {
  const double height = squareRows(tilesInFlight, solution, tile);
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
  if (problem.operation == Operation::grouped && !kernel.runsOnHost()) {
    layout.groups = problem.batch * sizeof(GemmArguments);
    layout.firstTiles = (problem.groupsOnDevice ? 2 : 1) * (problem.batch + 2) * sizeof(uint32_t);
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
  const Tiling tiling = Tiling::of(problem, plan, kernel);
  const int64_t workers = plan.partition.grid / solution.cluster.volume();
  const int64_t width = tiling.bandWidth(tilesInFlight(plan, kernel, device), solution);
  return Schedule::of(TileOrder::of(tiling.rows, tiling.columns, width, bandsOfColumns(solution)),
                      problem.batch, tiling.steps + (startsWithEmptyStep(problem, kernel) ? 1 : 0), workers,
                      tiling.streamedTiles(workers, plan.partition.splitK), device.logic.chiplets);
}

}  // namespace gemmlt
