#pragma once

#include <algorithm>

#include "library/select/base_costs.hpp"
#include "library/select/smooth_maximum.hpp"

namespace gemmlt {

// A bound on the estimate of every plan of one kernel and cluster, for a fraction of the work of a CostModel.
// No cost has a surcharge, and nothing is divided.
class RoughFloor {
 public:
  RoughFloor(const Solution& solution, const Kernel& kernel, const SolutionCosts& costs,
             const Device& device) {
    const Extent3& tile = costs.tile;
    const Extent3& cluster = solution.cluster;
    const ModelConstants& model = device.logic.model;
    const int32_t units = std::max(cluster.volume(), device.unitsInClusters[cluster.volume()]);
    const double depth = tile.k * cluster.k;
    const auto stepTime = [&](double loadTime) {
      return capped(costs.multiplyTime, loadTime, costs.leastStepTime, costs.latencyPerStep) / depth;
    };
    const auto cacheTime = [&](double bytes, int32_t sharers) {
      return costs.rowCacheTime * bytes / tile.k / (sharers == 1 ? 1 + model.mergeGain : 1);
    };
    perRow_ = kBelowOne / (tile.m * cluster.m);
    perColumn_ = kBelowOne / (tile.n * cluster.n);
    const int32_t capacity = units * kernel.occupancy / cluster.volume();
    perWorker_ = kBelowOne / capacity;
    stepTime_ = stepTime(0);
    loadedStepTime_ = stepTime(costs.rowLoadTime * (tile.m * costs.bytesOfA + tile.n * costs.bytesOfB));
    multiplyTime_ = costs.multiplyTime / depth * cluster.volume() / units;
    slowdownTime_ = model.busySlowdown * costs.multiplyTime / depth * cluster.volume() / device.computeUnits;
    powerTime_ = costs.stepPowerTime / tile.k * cluster.m * cluster.n;
    cacheTimeOfA_ = cacheTime(costs.bytesOfA, cluster.n);
    cacheTimeOfB_ = cacheTime(costs.bytesOfB, cluster.m);
    elementsTime_ = costs.cycle * tile.m * tile.n;
    fixedTime_ = costs.launchTime + costs.tileEndTime;
    fixupTime_ = model.fixupTime + 2 * costs.partialReadTime;
    tiny_ = kernel.stagingBytes != 0;
  }

  double on(const Problem& problem, const ProblemCosts& costs, bool mayStream) const {
    if (tiny_) return 0;
    if (problem.operation == Operation::grouped || problem.operation == Operation::transform3d) return 0;
    const auto m = static_cast<double>(problem.m);
    const auto n = static_cast<double>(problem.n);
    const auto k = static_cast<double>(problem.k);
    const auto batch = static_cast<double>(problem.batch);
    const double rows = std::ceil(m * perRow_);
    const double columns = std::ceil(n * perColumn_);
    const double tiles = rows * columns * batch;
    const double tileTime = k * (rows > 1 && columns > 1 ? loadedStepTime_ : stepTime_);
    const double rest = fourth(k * batch * (m * columns * cacheTimeOfA_ + n * rows * cacheTimeOfB_)) +
                        fourth((costs.a.bytes + costs.b.bytes) * costs.readTime);
    const double power = k * tiles * powerTime_;
    const double whole = std::ceil(tiles * perWorker_) * tileTime;
    const double busiest = mayStream ? std::min(whole, tiles * perWorker_ * tileTime + fixupTime_) : whole;
    const double unit = std::max(busiest, k * tiles * multiplyTime_) + k * tiles * slowdownTime_;
    return cappedQueue(fourth(unit) + rest, power) + fixedTime_ + costs.elementCycles * elementsTime_ +
           costs.supportTime;
  }

 private:
  static constexpr double kBelowOne = 1 - 1e-12;  // So that rounding never adds a tile or a round.

  double perRow_;  // Tiles of a cluster.
  double perColumn_;
  double perWorker_;
  // These are per element of K, and the next two for one worker's tile.
  double stepTime_;
  double loadedStepTime_;  // Where D fills a tile, so that its loads are whole too.
  double multiplyTime_;    // This and the next two are per tile, over the whole device.
  double slowdownTime_;
  double powerTime_;
  double cacheTimeOfA_;  // Per row of A and column of tiles.
  double cacheTimeOfB_;
  double elementsTime_;  // Per cycle that an element takes to finish.
  double fixedTime_;
  double fixupTime_;
  bool tiny_;  // TinyCosts has none of these terms.
};

}  // namespace gemmlt
