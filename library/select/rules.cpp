#include "library/select/rules.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gemmlt {
namespace {

// Only a batch has a batch stride.
StoredOperand storedOf(const Problem& p, Operand operand) {
  // A convolution's B has no lines in memory; channelMultiple speaks for it.
  if (operand == Operand::b && p.operation == Operation::convolution)
    return {p.types.b, {}, 0, 0, true, false};
  StoredOperand stored = operand == Operand::a ? p.storedA() : p.storedB();
  if (p.batch == 1 || p.operation == Operation::grouped) stored.strides.batch = 0;
  return stored;
}

// The elements from the first of the operand's part of a window to its last. See KernelLimits::window.
__int128_t spanInWindow(const StoredOperand& stored, int32_t lines, int32_t depth) {
  const __int128_t ld = stored.strides.ld;
  if (!stored.alongK) return depth * ld;
  const int64_t present = std::clamp<int64_t>(stored.columns, 1, lines);
  if (!stored.swizzled) return (present - 1) * ld + stored.rows;
  // It is padded to blocks of 16 lines by 64 bytes.
  return roundUp(present, 16) * roundUp(ld, 64 / bytesOf(stored.type));
}

Breach checkConvolution(const Convolution& shape, const KernelLimits& limits) {
  if (shape.channels % limits.channelMultiple != 0)
    return {"it needs the input channels to be a multiple of {}", limits.channelMultiple};
  for (const ConvolutionAxis& axis : {shape.y, shape.x}) {
    if (axis.stride > limits.maxStride) return {"it needs strides of at most {}", limits.maxStride};
    if (std::max(axis.padBefore, axis.padAfter) > limits.maxReach ||
        int64_t{axis.filter - 1} * axis.dilation > limits.maxReach) {
      return {"it needs each padding, and (filter - 1) * dilation, to be at most {}", limits.maxReach};
    }
  }
  return {};
}

Breach checkGate(const Problem& problem, const KernelLimits& limits, Repacking repacking) {
  if (limits.gateMultiple == 0) return {"it takes no gate"};
  if (problem.m % limits.gateMultiple != 0)
    return {"it needs D's rows to be a multiple of {}", limits.gateMultiple / 2};
  if (limits.maxGateBytes == 0 || problem.interleavedGate) return {};
  const int64_t ld = repacking.a ? Repacked::of(problem, limits, repacking).problem.a.ld : problem.a.ld;
  const int bits = limits.oneType ? bitsOf(problem.types.b) : bitsOf(problem.types.a);
  const __int128_t rowBytes =
      std::max<__int128_t>(__int128_t{ld} * bits / 8, problem.scaleStridesA.line * sizeof(float));
  if (rowBytes * Gate::reachOfTile(problem.m) <= limits.maxGateBytes) return {};
  return {"it needs a tile's gate and up rows within {} bytes", limits.maxGateBytes};
}

}  // namespace

std::string Breach::sentence() const { return fmt::format(fmt::runtime(rule), limit); }

Breach checkReach(const Problem& problem, Operand operand, const KernelLimits& limits) {
  const StoredOperand stored = storedOf(problem, operand);
  const auto exceeds = [&](__int128_t elements, int64_t bytes) {
    return bytes != std::numeric_limits<int64_t>::max() &&
           elements * bitsOf(stored.type) > static_cast<__int128_t>(bytes) * 8;
  };
  if (exceeds(stored.strides.ld, limits.maxLdBytes)) {
    // Each group has lines of its own, and is held to the leading dimension alone.
    if (limits.maxWindowBytes == 0 || problem.operation == Operation::grouped)
      return {"it needs lda and ldb to be at most {} bytes", limits.maxLdBytes};
    const int32_t lines = operand == Operand::a ? limits.window.m : limits.window.n;
    if (exceeds(spanInWindow(stored, lines, limits.window.k), limits.maxWindowBytes))
      return {"it needs one tile's lines of A and of B to span at most {} bytes", limits.maxWindowBytes};
  }
  if (exceeds(stored.strides.batch, limits.maxStrideBytes))
    return {"it needs the batch strides of A and B to be at most {} bytes", limits.maxStrideBytes};
  return {};
}

Breach checkOperand(const Problem& problem, Operand operand, uint32_t alignment, const KernelLimits& limits) {
  const StoredOperand stored = storedOf(problem, operand);
  const bool read = problem.k > 0 || problem.operation == Operation::grouped;
  if (read && limits.alongK && !stored.alongK && (operand != Operand::a || !limits.transposesA))
    return {limits.transposesA ? "it needs B not to be transposed" : "it needs A transposed and B not"};
  if (read && limits.oneType &&
      bytesOf(stored.type) < greater(bytesOf(problem.types.a), bytesOf(problem.types.b)))
    return {"it needs A and B to have one type"};
  if (limits.unswizzled && stored.swizzled) return {"it takes no pre-swizzled operand"};
  if (problem.gathers && limits.alignment > 1) {
    if (!limits.gathersNear) return {"it gathers no tokens"};
    if (problem.gathersFar)
      return {"it gathers tokens, and their scales, from at most {} bytes", Gather::kNearBytes};
  }
  if (limits.stridedBatch && problem.pointerArrays) return {"it takes no pointer arrays"};

  const int bits = bitsOf(stored.type);
  if (problem.operation == Operation::grouped) {
    // The alignment is the least of A's and B's, so it may be below the size of the wider one's elements.
    const int32_t needed =
        std::max({limits.alignment, limits.rowMultiple > 1 ? limits.rowMultiple * bits / 8 : 1,
                  limits.depthMultiple * bitsOf(problem.types.a) / 8});
    if (static_cast<int32_t>(alignment) >= needed) return {};
    return {"it needs each group's A and B, their leading dimensions and their rows aligned to {} bytes",
            needed};
  }
  const auto misaligned = [&](int64_t elements) {
    return (static_cast<uint64_t>(elements) * bits & (8 * limits.alignment - 1)) != 0;
  };
  if (!stored.swizzled && misaligned(stored.strides.ld))
    return {"it needs lda and ldb to be multiples of {} bytes", limits.alignment};
  if (misaligned(stored.strides.batch))
    return {"it needs the batch strides of A and B to be multiples of {} bytes", limits.alignment};
  if (static_cast<int32_t>(alignment) < limits.alignment)
    return {"it needs A and B to be aligned to {} bytes", limits.alignment};
  if (limits.rowMultiple > 1 && stored.rows % limits.rowMultiple != 0)
    return {"it needs the rows of A and B, as stored, to be a multiple of {}", limits.rowMultiple};
  return {};
}

Breach checkLimits(const Problem& problem, const KernelLimits& limits, Repacking repacking) {
  if (problem.gated()) [[unlikely]] {
    if (const Breach breach = checkGate(problem, limits, repacking)) return breach;
  }
  if (problem.shuffledA && !limits.readsShuffled) return {"it takes no shuffled weights"};
  if (problem.k < limits.minK) return {"it needs k to be at least {}, and alpha not to be 0", limits.minK};
  // A group's k is judged by the alignment of its rows.
  if (problem.operation != Operation::grouped && limits.depthMultiple > 1 &&
      problem.k % limits.depthMultiple != 0)
    return {"it needs k to be a multiple of {}", limits.depthMultiple};
  if (std::max({problem.m, problem.n, problem.k}) > limits.maxSize)
    return {"it needs m, n and k to be at most {}", limits.maxSize};
  for (const Operand operand : {Operand::a, Operand::b}) {
    const bool copied = operand == Operand::a ? repacking.a : repacking.b;
    if (!copied) {
      if (const Breach breach = checkOperand(problem, operand, problem.pointerAlignment, limits))
        return breach;
    }
    const Breach breach = copied
                              ? checkReach(Repacked::of(problem, limits, repacking).problem, operand, limits)
                              : checkReach(problem, operand, limits);
    if (breach) return breach;
  }
  return problem.operation == Operation::convolution ? checkConvolution(problem.convolution, limits)
                                                     : Breach{};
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
