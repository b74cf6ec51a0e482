#pragma once

#include <array>

#include "kernels/common/scheduler.hpp"
#include "library/select/repacking.hpp"

namespace gemmlt {

// What a runtime reports of its device. 0 is unknown.
struct Rates {
  double clockGhz = 0;
  double memoryGBps = 0;
  int64_t l2Bytes = 0;

  static Rates reported(int32_t clockKhz, int32_t memoryClockKhz, int32_t memoryBusBits, int64_t l2Bytes);
};

// The device that selection plans for. It need not be present.
struct Device {
  std::string name;  // As its runtime gives it.
  int32_t computeUnits = 1;
  // By cluster size. A cluster cannot span groups of compute units, so some sizes leave a few idle.
  std::array<int32_t, kMaxClusterSize + 1> unitsInClusters{};
  DeviceLogic logic;
  Rates reported{};

  // Assumes that clusters of any size can fill it. One partition of a card gets its share of the logic's
  // units, chiplets and bandwidth. A card with other compute units than the logic's gets its reported rates.
  static Device of(std::string name, int32_t computeUnits, const DeviceLogic& logic,
                   const Rates& reported = {});
};

// How a solution is spread over the device; see gemmltMatmulAlgoAttribute_t. In a request, 0 and 0 leave it
// open.
struct Partition {
  int32_t grid = 0;    // Workgroups.
  int32_t splitK = 0;  // 1: whole tiles. More: that many equal parts of each. 0: stream-K over the grid.

  bool operator==(const Partition&) const = default;
};

// See slices.hpp.
struct Slicing {
  using Side = int64_t Problem::*;

  Side side = nullptr;  // m, n or batch. Null if the plan runs in one round.
  int64_t size = 0;     // Of every slice but the last.

  explicit operator bool() const { return side != nullptr; }
};

struct Plan {
  const Solution* solution = nullptr;
  Partition partition;
  size_t workspaceBytes = 0;  // At any alignment.
  float waves = 1;            // Tiles over the workers that fit the device.
  Repacking repacking{};
  bool keepsRowSums = false;  // For the gradient of D. Otherwise a slow kernel works D out again.
  Slicing slicing{};
  // If not 0, each matrix of the batch runs by itself in blocks of that many rows, and those are sliced.
  int64_t blockRows = 0;
  bool startsLate = false;  // Placing its clusters on an idle device gains more than a dependent launch.
};

// Nearby compute units merge their requests for one cache line, but not their multicasts. So neighbouring
// clusters should share the operand that a cluster does not.
inline bool bandsOfColumns(const Solution& solution) { return solution.cluster.m > solution.cluster.n; }

// The narrowest tile with which `workers` workers need no more rounds than with the kernel's own. Without
// workers, and for a stream-K solution, whose cuts depend on the count of tiles, it keeps that count.
int32_t fittedWidth(const Problem& problem, const Solution& solution, const Kernel& kernel, int64_t workers);
// A grouped kernel narrows the last tile of each group itself.
double meanWidthOfGroups(const Problem& problem, const Solution& solution, const Kernel& kernel);

// What a solution may use of a device, within the problem's compute-unit target.
struct Capacity {
  int64_t units;
  int64_t workers;  // That run at once.

  static Capacity of(const Problem& problem, const Solution& solution, const Kernel& kernel,
                     const Device& device);
};

// A problem cut into the tiles of one solution. A cluster's workgroups count as one worker with one large
// tile.
struct Tiling {
  int64_t rows;
  int64_t columns;
  int64_t tiles;   // Over the whole batch. Of groups, those to be expected.
  int64_t steps;   // Along K, per tile.
  Extent3 tile{};  // Of a workgroup: the kernel's, or a narrower one.

  static Tiling of(const Problem& problem, const Solution& solution, const Extent3& tile);
  // These two take the fitted width.
  static Tiling of(const Problem& problem, const Solution& solution, const Kernel& kernel,
                   int64_t workers = 0);
  static Tiling of(const Problem& problem, const Plan& plan, const Kernel& kernel);

  // How many of the tiles `workers` workers stream under a Partition's splitK.
  int64_t streamedTiles(int64_t workers, int32_t splitK) const;
  // The band height that makes the tiles in flight a square, which has the fewest operand bytes.
  static double squareRows(int64_t tilesInFlight, const Solution& solution, const Extent3& tile);
  // The nearest rows, or columns, that give equal bands, so that the last is no sliver.
  int64_t bandWidth(int64_t tilesInFlight, const Solution& solution) const;
};

// The sizes of a workspace's parts, in their order. Each starts on a multiple of kAlignment.
struct WorkspaceLayout {
  static constexpr size_t kAlignment = 256;

  size_t partials = 0;
  size_t counters = 0;  // For when the back end's pool has none.
  size_t copyOfA = 0;
  size_t copyOfB = 0;
  size_t rowSums = 0;
  size_t groups = 0;  // These three make a GroupTable.
  size_t firstTiles = 0;
  size_t groupData = 0;

  // What does not depend on the partition.
  static WorkspaceLayout of(const Problem& problem, const Kernel& kernel, Repacking repacking,
                            bool keepsRowSums);
  WorkspaceLayout& stream(const Solution& solution, const Kernel& kernel, uint32_t workers,
                          uint32_t streamedTiles);
  // At any alignment.
  size_t bytes() const;
};

// The rows of GemmArguments::rowSums.
int64_t rowSumPartsOf(const Problem& problem, const Kernel& kernel);

// The tiles that one chiplet works on at a time.
int64_t tilesInFlight(const Plan& plan, const Kernel& kernel, const Device& device);

// What the kernel is told, for a plan that selection made for this problem.
Schedule scheduleOf(const Problem& problem, const Plan& plan, const Kernel& kernel, const Device& device);

}  // namespace gemmlt
