// The parts of the cost model that depend on the problem alone, or on the solution alone. Selection works
// each out once, not for every pair. Times are in microseconds.
#pragma once

#include <cmath>

#include "library/select/plan.hpp"

namespace gemmlt {

inline constexpr int64_t kSectorBytes = 32;

inline double fourth(double x) { return (x * x) * (x * x); }

// Resources work side by side, but two that are both near their limit get in each other's way: those that
// queue more than those that only cap a rate.
template <class... Times>
inline double queued(Times... times) {
  return std::sqrt(std::sqrt((fourth(times) + ...)));
}

template <class... Times>
inline double capped(Times... times) {
  return std::sqrt(queued((times * times)...));
}

// Of A or B, whose size is m or n.
struct OperandCosts {
  bool alongK;
  double loadedSize;     // With what a load cut short by the edge still covers.
  double loadFactor;     // For rows that straddle cache lines.
  double fetchedSize;    // As L2 feels it.
  double unicastFactor;  // On fetchedSize.
  double mergeGain;
  double memoryLineCost;
  double bytes;  // Of one matrix, or of a convolution's input.
};

struct ProblemCosts {
  OperandCosts a;
  OperandCosts b;
  double readTime;   // Per byte of one matrix, over the whole batch.
  double writeTime;  // Of all of D.
  Features needs;
  bool columnsStartAligned;  // These two are of D, and to 16 bytes.
  bool columnsEndAligned;
  double storeCycles;  // These two are per element of D, and storing is by a fast epilogue.
  double activationCycles;
  double supportTime;  // Of the kernels before the GEMM.

  static ProblemCosts of(const Problem& problem, const KernelLimits& limits, Repacking repacking,
                         const DeviceLogic& logic);
};

// Of one workgroup. A row is a tile's K step of one row of A or one column of B, were its elements bytes.
struct SolutionCosts {
  Extent3 tile;
  bool loadsElements;  // One at a time, through registers.
  double bytesOfA;     // Per element.
  double bytesOfB;
  double cycle;
  double matrixTime;    // Per step, at the nominal peak.
  double multiplyTime;  // Per step.
  double wideningTime;  // Its part for the quickest format of weights, which overlaps the matrix unit's.
  double rowLoadTime;
  double rowCacheTime;   // With the whole device's L2 bandwidth.
  double stepPowerTime;  // Likewise.
  double leastStepTime;
  double latencyPerStep;
  double shallowCost;
  double loadFactorOfA;
  double loadFactorOfB;
  double narrowCostOfA;  // If it lies across K.
  double narrowCostOfB;
  double tileEndTime;  // Apart from the elements.
  double tileGapTime;
  double launchTime;
  double partialReadTime;   // Of one partial tile.
  double partialWriteTime;  // Of one worker's, with the whole device's bandwidth.

  static SolutionCosts of(const Solution& solution, const Kernel& kernel, int32_t width,
                          const DeviceLogic& logic);
};

}  // namespace gemmlt
