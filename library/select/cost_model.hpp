// Predicts a plan's time from hardware facts and the constants in a device's logic file.
#pragma once

#include "library/select/plan.hpp"

namespace gemmlt {

struct Estimate {
  double microseconds = 0;
  std::string_view limit;  // The largest term: "compute", "memory", ...
};

// One solution on one problem. It keeps references to its arguments.
class CostModel {
 public:
  CostModel(const Problem& problem, const Solution& solution, const Kernel& kernel, const Device& device);

  const Solution& solution() const { return solution_; }
  const Kernel& kernel() const { return kernel_; }
  const Tiling& tiling() const { return tiling_; }
  // Workers that run at once, within the problem's compute-unit target.
  int64_t capacity() const { return capacity_; }
  int64_t units() const { return units_; }

  Estimate estimate(Partition partition) const;

 private:
  double memoryBytes(int64_t resident, int64_t streamedTiles, bool inStep) const;

  const Problem& problem_;
  const Solution& solution_;
  const Kernel& kernel_;
  const DeviceLogic& logic_;
  Tiling tiling_;
  int64_t units_;
  int64_t capacity_;
  double cycle_;  // In microseconds.
  // Of one K step of one workgroup.
  double matrixCycles_;
  double operandReadBytes_;
  double loadBytes_;
  double cacheBytes_;
  // Of one tile of one workgroup.
  double epilogueCycles_;
};

}  // namespace gemmlt
