#include "library/select/slices.hpp"

#include <algorithm>
#include <numeric>

#include "library/select/rules.hpp"

namespace gemmlt {
namespace {

using Side = Slicing::Side;

constexpr std::array<Side, 3> kSides{&Problem::batch, &Problem::n, &Problem::m};
// Thinner slices than the thickest that fit may fill the device better, or leave room for a split.
constexpr int kSizesTried = 4;

// The thinnest slice along a side, or the whole side if it cannot be cut.
int64_t unitOf(const Slicer& slicer, Side side) {
  const Problem& p = slicer.problem;
  const bool hasOffsets =
      side == &Problem::batch || (!p.pointerArrays && !(side == &Problem::m ? p.swizzledA : p.swizzledB));
  if (!hasOffsets || p.operation != Operation::matmul || p.bias == Bias::gradientOfD ||
      (side == &Problem::m && p.gated()) || (p.scaling() != Scaling::none && p.scaling() != Scaling::mx) ||
      !slicedCopies(p, slicer.repacking, side)) {
    return p.*side;
  }
  if (side == &Problem::batch) return 1;
  const int64_t tile = side == &Problem::m ? slicer.kernel.tile.m * slicer.solution.cluster.m
                                           : slicer.kernel.tile.n * slicer.solution.cluster.n;
  return p.scaling() == Scaling::mx ? std::lcm(tile, 32) : tile;  // Swizzled scales have patches of 32 lines.
}

size_t bytesOfCopies(const Slicer& slicer, Side side, int64_t size) {
  Problem slice = slicer.problem;
  slice.*side = std::min(size, slice.*side);
  return WorkspaceLayout::of(slice, slicer.kernel, slicer.repacking, false).bytes();
}

// Priced as if the last slice were as thick as the others.
std::optional<Candidate> inSlices(const Slicer& slicer, Slicing slicing, Partition partition, bool maySplit,
                                  size_t workspaceLimit) {
  const auto& [problem, solution, kernel, device, repacking] = slicer;
  const Plan plan{.solution = &solution, .partition = partition, .slicing = slicing};
  const Slice slice = Slice::of(problem, plan, kernel, 0);
  const auto costsWith = [&](Repacking copies) {
    return ProblemCosts::of(slice.problem, slicer.kernel.limits, copies, slicer.device.logic);
  };
  const ProblemCosts costs = costsWith(repacking);
  const CostModel model(slice.problem, costs, solution, kernel, device);
  const Kept kept = keptWithin(slice.problem, kernel, repacking, workspaceLimit);

  std::optional<Candidate> candidate;
  if (maySplit) candidate = bestEqualSplit(model, solution, kept, workspaceLimit);
  if (candidate) {
    const Tiling tiling = Tiling::of(problem, solution, kernel);
    const int32_t splitK = candidate->plan.partition.splitK;
    const Partition split = partitionOf(model, tiling.tiles * splitK, splitK);
    if (checkPartition(solution, tiling, split)) candidate.reset();
    if (candidate) partition = split;
  }
  if (!candidate) candidate = evaluate(model, solution, kept, slice.partition, workspaceLimit);
  if (!candidate) return std::nullopt;

  const auto rounds = static_cast<double>(ceilDiv(problem.*slicing.side, slicing.size));
  const double copiedOnce =
      costs.supportTime - costsWith(slicedCopies(problem, repacking, slicing.side)).supportTime;
  candidate->estimate.microseconds = rounds * (candidate->estimate.microseconds - copiedOnce) + copiedOnce;
  candidate->plan.partition = partition;
  candidate->plan.slicing = slicing;
  return candidate;
}

size_t leastAlongOneSide(const Slicer& slicer) {
  size_t least = SIZE_MAX;
  for (const Side side : kSides) least = std::min(least, bytesOfCopies(slicer, side, unitOf(slicer, side)));
  return least;
}

std::optional<Candidate> alongOneSide(const Slicer& slicer, Partition partition, bool maySplit,
                                      size_t workspaceLimit) {
  std::optional<Candidate> best;
  for (const Side side : kSides) {
    const int64_t unit = unitOf(slicer, side);
    if (unit >= slicer.problem.*side || bytesOfCopies(slicer, side, unit) > workspaceLimit) continue;
    const int64_t units = ceilDiv(slicer.problem.*side, unit);
    int64_t thickness = units;
    for (int tried = 0; tried < kSizesTried && thickness > 1;) {
      thickness = ceilDiv(units, ceilDiv(units, thickness - 1));  // The next that makes nearly equal slices.
      if (bytesOfCopies(slicer, side, thickness * unit) > workspaceLimit) continue;
      const auto candidate = inSlices(slicer, {side, thickness * unit}, partition, maySplit, workspaceLimit);
      if (candidate) ++tried;
      improves(best, candidate);
    }
  }
  return best;
}

bool hasBlocks(const Slicer& slicer) { return slicer.repacking && unitOf(slicer, &Problem::batch) == 1; }

size_t leastInBlocks(const Slicer& slicer, int64_t rows) {
  const Problem block = blockOf(slicer.problem, rows);
  return leastAlongOneSide({block, slicer.solution, slicer.kernel, slicer.device, slicer.repacking});
}

// The blocks leave half of the workspace to their slices, if they can. Priced as if all were full.
std::optional<Candidate> inBlocks(const Slicer& slicer, Partition partition, size_t workspaceLimit) {
  const auto& [problem, solution, kernel, device, repacking] = slicer;
  const int64_t unit = unitOf(slicer, &Problem::m);
  for (int64_t rows = roundUp(problem.m, unit);; rows = roundUp(ceilDiv(rows, 2), unit)) {
    const bool thinnest = rows == unit || unitOf(slicer, &Problem::n) >= problem.n;
    if (!thinnest && leastInBlocks(slicer, rows) > workspaceLimit / 2) continue;
    const Problem block = blockOf(problem, rows);
    auto candidate =
        alongOneSide({block, solution, kernel, device, repacking}, partition, false, workspaceLimit);
    if (candidate) {
      candidate->estimate.microseconds *= static_cast<double>(problem.batch * ceilDiv(problem.m, rows));
      candidate->plan.blockRows = rows;
    }
    if (candidate || thinnest) return candidate;
  }
}

}  // namespace

Problem blockOf(Problem whole, int64_t rows, int64_t first) {
  whole.batch = 1;
  whole.m = std::min(rows, whole.m - first);
  return whole;
}

Slice Slice::of(const Problem& whole, const Plan& plan, const Kernel& kernel, int64_t first) {
  Slice slice{whole, plan.partition};
  const auto [side, size] = plan.slicing;
  slice.problem.*side = std::min(size, whole.*side - first);
  const int64_t parts = Tiling::of(slice.problem, plan, kernel).tiles * plan.partition.splitK;
  slice.partition.grid =
      static_cast<int32_t>(std::min<int64_t>(plan.partition.grid, parts * plan.solution->cluster.volume()));
  return slice;
}

Repacking slicedCopies(const Problem& whole, Repacking repacking, Side side) {
  const auto differs = [&](Side own, const Strides& strides) {
    return side == own || (side == &Problem::batch && (strides.batch != 0 || whole.pointerArrays));
  };
  return {repacking.a && differs(&Problem::m, whole.a), repacking.b && differs(&Problem::n, whole.b)};
}

Operands operandsFrom(const Problem& whole, Operands operands, Slicing::Side side, int64_t first) {
  const int64_t row = side == &Problem::m ? first : 0;
  const int64_t column = side == &Problem::n ? first : 0;
  const int64_t batch = side == &Problem::batch ? first : 0;
  const auto skip = [](auto*& data, DataType type, int64_t elements) {
    if (data != nullptr) data += static_cast<int64_t>(__int128{elements} * bitsOf(type) / 8);
  };
  const auto skipInMatrix = [&](auto*& data, DataType type, const Strides& strides, int64_t within) {
    if (!whole.pointerArrays) return skip(data, type, within + batch * strides.batch);
    if (data != nullptr) data += batch * sizeof(void*);
  };
  const auto& [transposeA, transposeB] = whole.layout;
  skipInMatrix(operands.a, whole.types.a, whole.a, transposeA == Transpose::yes ? row * whole.a.ld : row);
  skipInMatrix(operands.b, whole.types.b, whole.b,
               transposeB == Transpose::yes ? column : column * whole.b.ld);
  skipInMatrix(operands.c, whole.typeOfC(), whole.c, row + column * whole.c.ld);
  skipInMatrix(operands.d, whole.types.output, whole.d, row + column * whole.d.ld);

  Extras& extras = operands.extras;
  skip(extras.aux.data, extras.auxType, extras.aux.indexOf(row, column, batch));
  skip(operands.bias, whole.biasType, extras.biasPerColumn ? column : row);
  for (Factor* factor : {&extras.alpha, &extras.scaleA, &extras.scaleB})
    skip(factor->data, accumulatorOf(whole.types.math), row * factor->rowStep + column * factor->columnStep);
  if (extras.alphaPerBatch) skip(extras.alpha.data, accumulatorOf(whole.types.math), batch);
  if (extras.betaPerBatch) skip(extras.beta, accumulatorOf(whole.types.math), batch);
  return operands;
}

size_t Slicer::leastWorkspace() const {
  return std::min(leastAlongOneSide(*this),
                  hasBlocks(*this) ? leastInBlocks(*this, unitOf(*this, &Problem::m)) : SIZE_MAX);
}

std::optional<Candidate> Slicer::best(Partition partition, bool maySplit, size_t workspaceLimit) const {
  if (partition.splitK == 0) return std::nullopt;
  std::optional<Candidate> best = alongOneSide(*this, partition, maySplit, workspaceLimit);
  // Slices along one side get thin as the copy that they share fills the workspace.
  if (hasBlocks(*this) && (!best || leastAlongOneSide(*this) > workspaceLimit / 2))
    improves(best, inBlocks(*this, partition, workspaceLimit));
  return best;
}

}  // namespace gemmlt
