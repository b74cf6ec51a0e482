// What the cuda back end hands a Hopper kernel.
#pragma once

#include "kernels/common/support/arguments.hpp"
#include "kernels/nvidia/wgmma/shape.hpp"

namespace gemmlt::nvidia::wgmma {

// An operand's contiguous dimension: K, or its side of the tile.
enum class Major : uint32_t { k, mn };

// TMA fills what lies outside a tensor at about a row a cycle for a whole group of SMs, far slower than it
// loads. So the box that would cross an operand's edge has a map of its own, which ends there. In shared
// memory its rows keep the swizzle's pitch.
struct OperandMaps {
  TensorMap whole;
  TensorMap edge;
};

// How finished accumulators get to D: from buffers by TMA or by threads, or through a rolled epilogue.
enum class StorePath : uint8_t { tma, shifted, rolled };

// How a producer loads A or B. It repeats parts of GemmArguments, as each line of constants that a kernel
// reads delays its first load.
struct Load {
  CachePolicy policy = CachePolicy::normal;
  uint32_t size;   // m or n.
  uint16_t lines;  // In a box. Workgroups that share the operand each load a part of it.
  uint8_t ranks;   // Of those that share with the cluster's first workgroup, or 0 if none does.
  bool alongK;
  bool batched;  // A tensor map has one matrix where the batch shares it.
};

// How one matmul uses TMA.
struct Transfers {
  OperandMaps operands[2];  // A and B, for kernels that load by TMA.
  TensorMap c;              // c and d: for StorePath::tma. Without a C, c may describe the aux output.
  TensorMap d;
  TensorMap restOfD;  // These two are for the part of the tile's width that fills no whole box.
  TensorMap restOfAux;
  Load loads[2];
  uint32_t width;  // Of the tile, which a launch or a group may narrow.
  uint32_t drawn;  // Only the first group's counts: the tiles that clusters have drawn, after their first.
  StorePath path;
  // Of the weights. It pays only while the previous kernel still runs; otherwise it delays the first loads.
  uint8_t prefetchSteps;
  uint8_t admitSteps;  // The next kernel may start when that many are left of the first tile.
  CachePolicy storePolicy = CachePolicy::normal;
};

// Which worker a cluster is, and its first work, so that the first loads need not wait for the scheduler.
struct alignas(8) Start {
  uint8_t worker;
  uint8_t row;
  uint8_t column;
  uint8_t batch;
  uint16_t firstStep;
  uint16_t steps;  // 0 where these members cannot hold the work.
};

// Clusters past the first kCount are their own workers, and find all their work themselves.
struct Starts {
  static constexpr uint32_t kCount = 132;
  Start ofCluster[kCount + 1];

  GEMMLT_SHARED_CODE Start of(uint32_t cluster) const { return ofCluster[lesser(cluster, kCount)]; }
  GEMMLT_SHARED_CODE uint32_t workerOf(uint32_t cluster) const {
    return cluster < kCount ? of(cluster).worker : cluster;
  }
};

// What the device makes each group's Transfers from.
struct GroupPatterns {
  TensorMap operands[2];  // Of these three, it keeps only the element type, the swizzle and the promotion.
  TensorMap d;
  Load loads[2];
  Epilogues unrolledEpilogues;
  uint32_t widths[2];  // Of the boxes of A and B, in TMA's elements.
  uint32_t widthOfD;
  uint32_t linesOfD;
  uint32_t tileWidth;
  uint32_t narrowest;  // The tile's width, unless it narrows to the tokens.
  uint32_t widthStep;
};

struct SetUpArguments {
  support::GroupArguments groups;
  GroupPatterns patterns;
};
static_assert(sizeof(SetUpArguments) <= 4096);

// A grouped launch has its Transfers in the table.
struct Arguments {
  Transfers tma;
  GemmArguments gemm;
  Starts starts;
};
static_assert(sizeof(Arguments) <= 4096);

GEMMLT_SHARED_CODE Major majorOfA(const GemmArguments& gemm) {
  return gemm.transposeA ? Major::k : Major::mn;
}
GEMMLT_SHARED_CODE Major majorOfB(const GemmArguments& gemm) {
  return gemm.transposeB ? Major::mn : Major::k;
}

// An operand whose readers all read it at once should not push other data out of L2. Where its rows straddle
// cache lines, neighbouring boxes share those lines, so it is not read at once.
GEMMLT_SHARED_CODE CachePolicy policyFor(const GemmArguments& gemm, const MatrixRef<const std::byte>& operand,
                                         DataType type, bool atOnce) {
  const bool batched = gemm.schedule.tiles > gemm.schedule.order.matrixTiles.value;
  const bool passes = atOnce && (!batched || operand.stride != 0) &&
                      tmaElements(type, operand.ld) * bytesOf(type) % kRowBytes == 0;
  return passes ? CachePolicy::evictFirst : CachePolicy::normal;
}

// The scales and zero points of interleaved 4-bit weights cannot be dealt out in runs, so those rows stay as
// they are.
GEMMLT_SHARED_CODE bool keepsInterleaved(const GemmArguments& gemm) {
  return gemm.extras.interleavedGate && hasBits<4>(gemm.typeA);
}

// Whether int4 weights may take the loop with one scale for each 128 of K, or for each shorter step. In f16,
// a scale could make the padding of K infinite there.
GEMMLT_SHARED_CODE bool hasLongGroups(const GemmArguments& gemm, int tileK) {
  const int depth = lesser(tileK, 128);
  const BlockScales& scales = gemm.blockScalesA;
  return scales.data == nullptr ||
         (1 << scales.depthShift >= depth && (gemm.typeB == DataType::bf16 || gemm.k % depth == 0));
}

// Under a gate, A's tensor map has three dimensions for its rows: within a run, from the gate rows to the up
// rows, and from one such pair of runs to the next. These are their strides, in rows.
struct GateStrides {
  uint32_t inRun;
  uint32_t up;
  uint32_t pair;

  GEMMLT_SHARED_CODE static GateStrides of(const GemmArguments& gemm) {
    if (keepsInterleaved(gemm)) return {1, kGateRun, 2 * kGateRun};
    const Gate gate = gemm.gate();
    return {gate.step, gate.up, gate.step * kGateRun};
  }
};

GEMMLT_SHARED_CODE StorePath storePathOf(const GemmArguments& gemm, Epilogues unrolled) {
  const int bytes = bytesOf(gemm.outputType);
  const bool gated = isGate(gemm.activation);
  if (gated ? gemm.features.has(Feature::other) || bytes != 2 : !unrolled.serve(gemm.needs()))
    return StorePath::rolled;
  const auto describable = [&](const auto& matrix) {
    return matrix.data == nullptr ||
           (matrix.ld != 0 && greater(matrix.ld, matrix.stride) <= kMaxTmaStrideBytes / bytes);
  };
  const MatrixRef<std::byte>& aux = gemm.extras.aux;
  const auto auxStarts = reinterpret_cast<uintptr_t>(aux.data) | (aux.ld | aux.stride) * bytes;
  // A store that is clipped inside a chunk would write the whole chunk.
  if (gemm.outputAlignment == kChunkBytes && (gemm.rowsOfD() * bytes | auxStarts) % kChunkBytes == 0 &&
      greater(gemm.m, gemm.n) <= kMaxTmaSize && describable(gemm.d) && describable(gemm.c) &&
      describable(aux)) {
    return StorePath::tma;
  }
  return bytes == 2 && !gated && gemm.c.data == nullptr && aux.data == nullptr ? StorePath::shifted
                                                                               : StorePath::rolled;
}

// Of the box that crosses an operand's edge: its lines if the operand lies along K, and otherwise the
// elements in a line. `whole` is that of the other boxes.
GEMMLT_SHARED_CODE uint32_t edgeBoxSide(Major major, int64_t size, uint32_t whole, int elementBytes) {
  const uint32_t rest = static_cast<uint32_t>(size) % whole;
  if (rest == 0) return whole;
  return major == Major::k ? rest : roundUp(rest, kChunkBytes / elementBytes);
}

}  // namespace gemmlt::nvidia::wgmma
