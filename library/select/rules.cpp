#include "library/select/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace gemmlt {

std::string Breach::sentence() const { return fmt::format(fmt::runtime(rule), limit); }

Breach checkLimits(const Problem& problem, const KernelLimits& limits) {
  if (problem.k < limits.minK) return {"it needs k to be at least {}, and alpha not to be 0", limits.minK};
  if (std::max({problem.m, problem.n, problem.k}) > limits.maxSize)
    return {"it needs m, n and k to be at most {}", limits.maxSize};
  const int64_t bytes = bytesOf(problem.types.a);
  const int64_t batched = problem.batch > 1 ? 1 : 0;
  const auto misaligned = [&](int64_t a, int64_t b) {
    return (static_cast<uint64_t>(a | b) * bytes & (limits.alignment - 1)) != 0;
  };
  if (misaligned(problem.a.ld, problem.b.ld))
    return {"it needs lda and ldb to be multiples of {} bytes", limits.alignment};
  if (misaligned(problem.a.batch * batched, problem.b.batch * batched))
    return {"it needs the batch strides of A and B to be multiples of {} bytes", limits.alignment};
  if (static_cast<int32_t>(problem.pointerAlignment) < limits.alignment)
    return {"it needs A and B to be aligned to {} bytes", limits.alignment};
  if (limits.rowMultiple > 1 &&
      (problem.rowsOfA() % limits.rowMultiple != 0 || problem.rowsOfB() % limits.rowMultiple != 0)) {
    return {"it needs the rows of A and B, as stored, to be a multiple of {}", limits.rowMultiple};
  }
  const auto exceeds = [&](int64_t a, int64_t b, int64_t limit) {
    return limit != std::numeric_limits<int64_t>::max() &&
           std::max(a, b) > limit >> std::countr_zero(static_cast<uint64_t>(bytes));
  };
  if (exceeds(problem.a.ld, problem.b.ld, limits.maxLdBytes))
    return {"it needs lda and ldb to be at most {} bytes", limits.maxLdBytes};
  if (exceeds(problem.a.batch * batched, problem.b.batch * batched, limits.maxStrideBytes))
    return {"it needs the batch strides of A and B to be at most {} bytes", limits.maxStrideBytes};
  return {};
}

Breach checkTiling(const Tiling& tiling) {
  if (tiling.tiles > kMaxCount - kMaxGrid) return {"it takes at most {} tiles", kMaxCount - kMaxGrid};
  if (tiling.steps > kMaxCount) return {"it takes at most {} steps along K", kMaxCount};
  return {};
}

Breach checkPartition(const Solution& solution, const Tiling& tiling, Partition partition) {
  const int64_t clusterSize = solution.cluster.volume();
  if (partition.splitK < 0) return {"the split must not be negative"};
  if (partition.splitK != 1 && !solution.streamK) return {"only a stream-K solution splits K"};
  if (partition.grid <= 0 || partition.grid % clusterSize != 0)
    return {"the grid must be a positive multiple of {}", clusterSize};
  const int64_t maxGrid = partition.splitK == 1 ? kMaxGrid : kMaxStreamingGrid;
  if (partition.grid > maxGrid) return {"the grid must be at most {}", maxGrid};
  if (partition.splitK == 1) return {};

  const int64_t workers = partition.grid / clusterSize;
  if (partition.splitK > 1 && workers != tiling.tiles * partition.splitK) {
    return {"that split takes a grid of {}", tiling.tiles * partition.splitK * clusterSize};
  }
  const int64_t steps = tiling.streamedTiles(workers, partition.splitK) * tiling.steps;
  if (steps > kMaxCount) return {"it streams at most {} steps along K", kMaxCount};
  if (steps != 0 && steps < workers) return {"there are K steps for a grid of only {}", steps * clusterSize};
  return {};
}

}  // namespace gemmlt
