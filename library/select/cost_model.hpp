// Predicts a plan's time from hardware facts and the constants in a device's logic file.
#pragma once

#include <optional>

#include "library/select/base_costs.hpp"
#include "library/select/tiny_costs.hpp"

namespace gemmlt {

struct Estimate {
  double microseconds = 0;
  std::string_view limit;   // The largest term: "compute", "memory", ...
  bool startsLate = false;  // See Plan.
};

// One kernel and cluster on one problem. It keeps references to the solution, kernel and device.
class CostModel {
 public:
  // With whatever repacking the kernel needs.
  CostModel(const Problem& problem, const Solution& solution, const Kernel& kernel, const Device& device);
  CostModel(const Problem& problem, const ProblemCosts& problemCosts, const Solution& solution,
            const Kernel& kernel, const Device& device);
  // The solution's costs must be those of its fitted width.
  CostModel(const Problem& problem, const ProblemCosts& problemCosts, const Solution& solution,
            const SolutionCosts& solutionCosts, const Kernel& kernel, const Device& device);

  const Kernel& kernel() const { return kernel_; }
  bool grouped() const { return operation_ == Operation::grouped; }
  const Tiling& tiling() const { return tiling_; }
  int64_t clusterSize() const { return clusterSize_; }
  // Both within the problem's compute-unit target: the units in use, and the workers that run at once.
  int64_t units() const { return units_; }
  int64_t capacity() const { return capacity_; }

  Estimate estimate(Partition partition) const;
  // It is never above the estimate of a partition that splits K, or else of one that keeps tiles whole.
  double roofline(bool splits) const;

 private:
  // Times of the resources that work side by side.
  struct Demand {
    double unit;
    double cache;
    double memory;
  };

  void priceDirectLoads(const Problem& problem, const ProblemCosts& costs);
  double stepTime(double together) const;
  double starvation(double units) const;
  double readFactor(int64_t resident, bool leavesRoom) const;
  double sweepFactor(int64_t workers, int64_t streamedTiles) const;
  Demand roundOf(int64_t workers, double steps, double share, double cache, double memory) const;
  double timeBetweenTiles() const { return tileEndTime_ * model_.exposedTileShare + costs_.tileGapTime; }
  Estimate estimateTransform() const;
  double readTime(int64_t resident, double outOfStep) const;
  double fixupTime(int64_t workers, int64_t streamedTiles, int32_t splitK) const;

  const Solution& solution_;
  const Kernel& kernel_;
  const DeviceLogic& logic_;
  const ModelConstants& model_;
  SolutionCosts costs_;
  Operation operation_;
  Tiling tiling_;
  int64_t clusterSize_;
  int64_t clusterUnits_;  // Of the device, that such clusters can fill.
  int64_t units_;
  int64_t capacity_;
  // Of one workgroup. All times are in microseconds.
  double tileSteps_;
  double loadTime_;  // Per step.
  double tileEndTime_;
  double openLinesCost_;  // Of one worker.
  // Of the whole problem.
  double aBytes_;  // Of one matrix, as memory feels it.
  double bBytes_;
  double acrossShare_;  // Of both, that lies across K.
  double byteReadTime_;
  double cacheTime_ = 0;
  double unmergedTime_ = 0;   // Added where workers are out of step.
  double scatteredTime_ = 0;  // The part of cacheTime_ that placed clusters are spared.
  double writeTime_;
  double powerTime_;
  std::optional<TinyCosts> tiny_;  // Replaces all of these.
};

}  // namespace gemmlt
