#include "library/select/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace gemmlt {
namespace {

constexpr int64_t kLineBytes = 128;
constexpr int64_t kSectorBytes = 32;

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

double fourth(double x) { return (x * x) * (x * x); }

// Resources work side by side, but two that are both near their limit get in each other's way: those that
// queue more than those that only cap a rate.
template <class... Times>
double queued(Times... times) {
  return std::sqrt(std::sqrt((fourth(times) + ...)));
}

template <class... Times>
double capped(Times... times) {
  return std::sqrt(queued((times * times)...));
}

// The share of rows that start inside a cache line.
double straddlingRows(int64_t ldBytes) {
  return ldBytes % kLineBytes == 0 ? 0 : 1 - ratio(ldBytes & -ldBytes, kLineBytes);
}

double straddlesSectors(int64_t ldBytes) { return ldBytes % kSectorBytes == 0 ? 0 : 1; }

bool takesAnyAlignment(const Kernel& kernel) { return kernel.limits.alignment == 1; }

}  // namespace

CostModel::CostModel(const Problem& problem, const Solution& solution, const Kernel& kernel,
                     const Device& device)
    : problem_(problem),
      solution_(solution),
      kernel_(kernel),
      logic_(device.logic),
      model_(device.logic.model),
      tiling_(Tiling::of(problem, solution, kernel)),
      clusterSize_(solution.cluster.volume()),
      units_(device.unitsInClusters[clusterSize_]),
      cycle_(1e-3 / logic_.clockGhz) {
  // Hardware spreads workgroups over all its units first, so only a smaller grid leaves units free.
  const bool leavesRoom = problem.computeUnitTarget > 0 && problem.computeUnitTarget < device.computeUnits;
  units_ = std::max(clusterSize_, leavesRoom ? std::min<int64_t>(units_, problem.computeUnitTarget) : units_);
  capacity_ = units_ * (leavesRoom ? 1 : kernel.occupancy) / clusterSize_;

  const Extent3& tile = kernel.tile;
  const Extent3& cluster = solution.cluster;
  a_ = operandOf(problem.m, problem.a, problem.layout.a == Transpose::yes, tile.m, cluster.m, cluster.n,
                 tiling_.rows, tiling_.columns);
  b_ = operandOf(problem.n, problem.b, problem.layout.b == Transpose::no, tile.n, cluster.n, cluster.m,
                 tiling_.columns, tiling_.rows);

  const double elements = tile.m * tile.n;
  const double matrixTime = cycle_ * 2 * elements * tile.k / device.flopsPerCycle[positionOf(solution.types)];
  const double operandReadTime =
      cycle_ * model_.operandReadCycles * bytesOf(solution.types.input) * tile.k * elements *
      ratio(kernel.fragment.m + kernel.fragment.n, kernel.fragment.m * kernel.fragment.n);
  tileSteps_ = static_cast<double>(ceilDiv(tiling_.steps, cluster.k));
  multiplyTime_ = std::max(matrixTime / model_.matrixEfficiency, operandReadTime);
  loadTime_ = cycle_ * (a_.loadBytes + b_.loadBytes) /
              (takesAnyAlignment(kernel) ? model_.generalLoadBytes : model_.unitLoadBytes);

  const int outputBytes = bytesOf(solution.types.output);
  const bool direct = ((problem.d.ld | problem.m) % kFullAlignment) * outputBytes % kFullAlignment != 0;
  const double elementCycles = (direct ? model_.directStoreCycles : outputBytes / model_.storeBytes) +
                               (problem.activation == Activation::gelu ? model_.geluCycles : 0) +
                               model_.clusterSumCycles * sizeof(float) * (cluster.k - 1);
  tileEndTime_ =
      model_.tileTime + cycle_ * elementCycles * elements + (cluster.k > 1 ? model_.clusterSumTime : 0);

  const double unitSteps = static_cast<double>(tiling_.tiles) * static_cast<double>(tiling_.steps) *
                           cluster.m * cluster.n / logic_.computeUnits;
  launchTime_ = model_.launchTime + model_.clusterLaunchTime * static_cast<double>(clusterSize_ - 1);
  cacheTime_ = unitSteps * cycle_ * (a_.cacheBytes + b_.cacheBytes) / model_.cacheBytes;
  writeTime_ = static_cast<double>(problem.m) * static_cast<double>(problem.n) *
               static_cast<double>(problem.batch) * outputBytes * 1e-3 / logic_.memoryGBps *
               model_.writeCost *
               (1 + model_.writeSectorCost * straddlesSectors(problem.d.ld % kLineBytes * outputBytes));
  powerTime_ = unitSteps * (matrixTime * model_.powerMatrix + operandReadTime * model_.powerOperandRead) +
               cacheTime_ * model_.powerCache;
}

// `size` and `side` are m or n, of the problem and of the tile. `tiles` clusters lie along it, and `readers`
// across.
CostModel::Operand CostModel::operandOf(int64_t size, const Strides& strides, bool alongK, int32_t side,
                                        int32_t clusterSide, int32_t sharers, int64_t tiles,
                                        int64_t readers) const {
  const int elementBytes = bytesOf(solution_.types.input);
  const double depthBytes = kernel_.tile.k * elementBytes;
  const double lines = straddlingRows(strides.ld % kLineBytes * elementBytes);
  const double sectors = straddlesSectors(strides.ld % kLineBytes * elementBytes);
  // Across K, the edge cuts a row short instead of sparing whole rows.
  const int64_t clipped = alongK || takesAnyAlignment(kernel_) ? 0 : -size & (kLineBytes / elementBytes - 1);

  const double loaded = takesAnyAlignment(kernel_)
                            ? side
                            : static_cast<double>(std::min<int64_t>(side, size + clipped)) *
                                  (1 + model_.loadLineCost * lines + model_.loadSectorCost * sectors);
  const double fetched = (static_cast<double>(size) + model_.hotRows / static_cast<double>(problem_.batch)) *
                             (1 + model_.cacheLineCost * lines + model_.cacheSectorCost * sectors) +
                         model_.clippedRowCost * static_cast<double>(clipped);
  const double sharing = sharers == 1 ? 1 + model_.unicastLineCost * lines : 1 + model_.multicastCost;
  const double readCost =
      model_.memoryLineCost * lines + (readers > 1 ? model_.sharedReadCost : 0) +
      (alongK ? 0 : model_.narrowReadCost * ratio(kLineBytes, side * clusterSide * elementBytes));
  return {depthBytes * loaded,
          depthBytes * fetched * sharing / static_cast<double>(tiles * clusterSide * sharers),
          static_cast<double>(size) * static_cast<double>(problem_.k) * elementBytes * (1 + readCost)};
}

// Tiles in flight on a chiplet form a block, which reads its rows of A and its columns of B once. The next
// block of the band finds A in L2 if it fits there, and the next band finds B.
double CostModel::readTime(int64_t resident, double outOfStep) const {
  const int64_t inFlight = ceilDiv(resident, logic_.chiplets);
  const double bands = ratio(tiling_.rows, tiling_.bandRows(inFlight, solution_, kernel_));
  const auto columns = static_cast<double>(tiling_.columns);
  const double blocks = std::clamp(ratio(tiling_.rows * tiling_.columns, inFlight) / bands, 1.0, columns);
  const double room = model_.cacheShare * static_cast<double>(logic_.l2Bytes);
  const auto missRate = [&](double bytes) { return bytes * bytes / (bytes * bytes + room * room); };
  const double blockMissRate = missRate(a_.bytes / bands + b_.bytes / blocks);
  const double inStep = a_.bytes * (1 + (blocks - 1) * blockMissRate) +
                        b_.bytes * (1 + (bands - 1) * missRate(a_.bytes / bands + b_.bytes));
  const double unshared = a_.bytes * columns + b_.bytes * static_cast<double>(tiling_.rows);
  const double bytes = inStep + outOfStep * model_.streamCacheLoss * blockMissRate * (unshared - inStep);
  return bytes * static_cast<double>(problem_.batch) * 1e-3 / (logic_.memoryGBps * model_.memoryEfficiency);
}

// `workers` run `steps` each at the same time, which is `share` of the problem.
CostModel::Demand CostModel::roundOf(int64_t workers, double steps, double share, double memory) const {
  // Workgroups on one unit share its rates, but overlap their waits.
  const auto together = static_cast<double>(ceilDiv(workers * clusterSize_, units_));
  const double busy = std::min(1.0, ratio(workers * clusterSize_, logic_.computeUnits));
  const double loaders =
      takesAnyAlignment(kernel_) ? 1 + model_.generalContention * (together - 1) : together;
  const double step = capped(multiplyTime_ * together, loadTime_ * loaders, model_.stepCycles * cycle_,
                             model_.loadLatency / kernel_.stages);
  const double cacheLoss = model_.idleCacheLoss + (clusterSize_ > 1 ? model_.clusterCacheLoss : 0);
  return {steps * step * (1 + model_.busySlowdown * busy), share * cacheTime_ * (1 + cacheLoss * (1 - busy)),
          share * memory};
}

double CostModel::fixupTime(int64_t workers, int64_t streamedTiles, int32_t splitK) const {
  if (streamedTiles == 0) return 0;
  const double contributors = splitK > 1 ? splitK : std::max(2.0, ratio(workers, streamedTiles) + 1);
  const double partialBytes = kernel_.tile.m * kernel_.tile.n * bytesOf(accumulatorOf(solution_.types.math));
  const double writers = ratio(workers * solution_.cluster.m * solution_.cluster.n, logic_.computeUnits);
  return model_.fixupTime + (splitK == 0 ? model_.streamTime : 0) +
         (contributors - 1) * model_.fixupRoundTime +
         partialBytes * cycle_ * (contributors / model_.fixupBytes + writers / model_.fixupCacheBytes);
}

Estimate CostModel::estimate(Partition partition) const {
  const int64_t workers = partition.grid / clusterSize_;
  const int64_t resident = std::min(workers, capacity_);
  const int64_t streamedTiles = tiling_.streamedTiles(workers, partition.splitK);
  const int64_t earlierTiles = (tiling_.tiles - 1) / resident;  // Of the busiest worker, before its last.
  const double lastShare = std::min(1.0, ratio(resident, tiling_.tiles));
  const double memory = readTime(resident, partition.splitK == 0 ? ratio(streamedTiles, tiling_.tiles) : 0) +
                        writeTime_ * (1 - lastShare);

  // Whole tiles run as full rounds and then a partial one; streaming evens that out.
  Demand full{};
  Demand last{};
  if (streamedTiles > 0) {
    const double steps = std::ceil(ratio(tiling_.tiles, workers) * tileSteps_) *
                         static_cast<double>(ceilDiv(workers, resident));
    full = roundOf(resident, steps, 1, memory);
  } else {
    const int64_t left = tiling_.tiles - earlierTiles * resident;
    const double leftShare = ratio(left, tiling_.tiles);
    if (earlierTiles > 0)
      full = roundOf(resident, static_cast<double>(earlierTiles) * tileSteps_, 1 - leftShare, memory);
    last = roundOf(left, tileSteps_, leftShare, memory);
  }
  const double tileEnds = static_cast<double>(earlierTiles) * tileEndTime_ * model_.exposedTileShare;
  full.unit = kernel_.pingPong ? queued(full.unit, tileEnds) : full.unit + tileEnds;

  const double loop = capped(
      queued(full.unit, full.cache, full.memory) + queued(last.unit, last.cache, last.memory), powerTime_);
  const double end = queued(tileEndTime_, writeTime_ * lastShare);
  const double fixup = fixupTime(workers, streamedTiles, partition.splitK);
  const double launch = launchTime_ + model_.neighbourLaunchTime *
                                          static_cast<double>(ceilDiv(resident * clusterSize_, units_) - 1);

  const std::array<Estimate, 7> terms{
      {{full.unit + last.unit, multiplyTime_ > loadTime_ ? "compute" : "loads"},
       {full.cache + last.cache, "cache"},
       {memory, "memory"},
       {powerTime_, "power"},
       {end, "epilogue"},
       {fixup, "fix-up"},
       {launch, "launch"}}};
  return {loop + end + fixup + launch, std::ranges::max_element(terms, {}, &Estimate::microseconds)->limit};
}

double CostModel::floorOfWhole() const {
  const double busiest = static_cast<double>(ceilDiv(tiling_.tiles, capacity_)) * tileSteps_;
  return floorFor(busiest);
}

double CostModel::floorOfSplit() const { return floorFor(0) + fixupTime(2, 1, 2); }

// As if there were no misses and no idle units. Some worker runs `steps`, or else its even share.
double CostModel::floorFor(double steps) const {
  const double even = ratio(tiling_.tiles * clusterSize_, units_) * tileSteps_;
  const double unit =
      std::max(even * multiplyTime_, std::max(steps, even / kernel_.occupancy) *
                                         std::max({multiplyTime_, loadTime_, model_.stepCycles * cycle_}));
  const double memory = (a_.bytes + b_.bytes) * static_cast<double>(problem_.batch) * 1e-3 /
                        (logic_.memoryGBps * model_.memoryEfficiency);
  return std::max(queued(unit, cacheTime_, memory), powerTime_) + tileEndTime_ + launchTime_;
}

}  // namespace gemmlt
