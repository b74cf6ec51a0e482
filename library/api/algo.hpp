// What is inside a gemmltMatmulAlgo_t.
#pragma once

#include <gemmlt/gemmlt.h>

#include <bit>

#include "library/select/plan.hpp"

namespace gemmlt {

struct Algo {
  SolutionIndex index{};
  int32_t grid = 0;
  uint16_t splitK = 0;
  uint16_t computeUnitTarget = 0;  // The preference's, which a matmul does not see otherwise.
  uint32_t fingerprint = 0;        // Of the shape that the grid and split were planned for; 0 if set by hand.

  static Algo from(const gemmltMatmulAlgo_t& algo) { return std::bit_cast<Algo>(algo.data); }
  void storeIn(gemmltMatmulAlgo_t& algo) const;

  void limitComputeUnits(Problem& problem) const {
    if (computeUnitTarget != 0) problem.computeUnitTarget = computeUnitTarget;
  }
  // A partition planned for another shape is left open.
  Partition partitionFor(const Problem& problem) const;
  // This algo, with the solution and the partition of a plan.
  gemmltMatmulHeuristicResult_t resultOf(const Plan& plan, size_t workspaceLimit) const;
};

// Never 0.
uint32_t fingerprintOf(const Problem& problem);

}  // namespace gemmlt
