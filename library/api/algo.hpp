// What is inside a gemmltMatmulAlgo_t.
#pragma once

#include <gemmlt/gemmlt.h>

#include <bit>

#include "library/select/plan.hpp"

namespace gemmlt {

struct Algo {
  SolutionIndex index{};
  Partition partition{};
  uint32_t fingerprint = 0;  // Of the shape that the partition was planned for; 0 if it was set by hand.

  static Algo from(const gemmltMatmulAlgo_t& algo) { return std::bit_cast<Algo>(algo.data); }
  void storeIn(gemmltMatmulAlgo_t& algo) const;

  // A partition planned for another shape is left open.
  Partition partitionFor(const Problem& problem) const;
};

// Never 0.
uint32_t fingerprintOf(const Problem& problem);

gemmltMatmulHeuristicResult_t resultOf(const Plan& plan, uint32_t fingerprint, size_t workspaceLimit);

inline bool isEmpty(const Problem& problem) { return problem.m == 0 || problem.n == 0; }

}  // namespace gemmlt
