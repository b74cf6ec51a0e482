// Plans that run as several rounds of a copy and a GEMM, because the whole copy does not fit the workspace.
//
// Where no one side would do, the problem is first cut into blocks, each of which makes all its copies anew.
//
// A slice is whole tiles, and each tile is cut along K as it would be in one launch. So the slices change no
// bit of D, and neither an algo nor a log has to record them. Stream-K, whose cuts depend on the count of
// tiles, is never sliced.
#pragma once

#include "library/select/partitions.hpp"

namespace gemmlt {

// One round: the problem from `first` on along the plan's side, and its share of the plan's partition.
struct Slice {
  Problem problem;
  Partition partition;

  static Slice of(const Problem& whole, const Plan& plan, const Kernel& kernel, int64_t first);
};

// One matrix's rows from `first` on. See Plan::blockRows.
Problem blockOf(Problem whole, int64_t rows, int64_t first = 0);

// The copies that differ from slice to slice. The others are made once.
Repacking slicedCopies(const Problem& whole, Repacking repacking, Slicing::Side side);

// The operands of the slice that starts at `first` along that side.
Operands operandsFrom(const Problem& whole, Operands operands, Slicing::Side side, int64_t first);

// The ways to slice one solution. It keeps references to its arguments.
struct Slicer {
  const Problem& problem;
  const Solution& solution;
  const Kernel& kernel;
  const Device& device;
  Repacking repacking;

  // With the thinnest slices, or with none if the problem cannot be sliced.
  size_t leastWorkspace() const;
  // The fastest slices that fit. `partition` is of the whole problem; with `maySplit` it is whole tiles, and
  // a split of K replaces it where one fits.
  std::optional<Candidate> best(Partition partition, bool maySplit, size_t workspaceLimit) const;
};

}  // namespace gemmlt
