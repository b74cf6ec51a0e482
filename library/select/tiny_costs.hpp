// The cost of a kernel whose tiles are whole products of a batch. Times are in microseconds.
#pragma once

#include "library/select/base_costs.hpp"

namespace gemmlt {

struct Estimate;

class TinyCosts {
 public:
  TinyCosts(const Problem& problem, const ProblemCosts& problemCosts, const Kernel& kernel,
            const DeviceLogic& logic);

  // With `workers` workgroups at a time, on at most `units` compute units.
  Estimate estimate(int64_t workers, int64_t units) const;

 private:
  int64_t tiles_;
  double launchTime_;
  double memoryTime_;  // Of the whole problem.
  double issueTime_;   // Of one tile's instructions, on a compute unit that never waits.
  double tileTime_;    // Of one tile, on a compute unit that has no other.
};

}  // namespace gemmlt
