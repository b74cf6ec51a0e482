// What the cuda back end hands a Hopper kernel.
#pragma once

#include "kernels/common/arguments.hpp"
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

// How one matmul uses TMA.
struct Transfers {
  OperandMaps a;  // a and b: for kernels that load by TMA.
  OperandMaps b;
  TensorMap c;  // c and d: for StorePath::tma. Without a C, c may describe the aux output.
  TensorMap d;
  CachePolicy policyA = CachePolicy::normal;
  CachePolicy policyB = CachePolicy::normal;
  StorePath path;
};

// How the launch fits the kernel's tile to the problem.
struct TileFit {
  TensorMap restOfAux;  // These two are for the part of the width that fills no whole box.
  TensorMap restOfD;
  uint32_t width;
};

// The lines in a box of A and of B, and the columns in one of a group's C and D.
struct BoxLines {
  uint32_t a;
  uint32_t b;
  uint32_t d;
};

// Which worker each of the first `count` clusters is. Any other is its own.
struct WorkerTable {
  static constexpr uint32_t kCapacity = 76;
  uint32_t count;
  uint8_t workers[kCapacity];

  GEMMLT_SHARED_CODE uint32_t workerOf(uint32_t cluster) const {
    return cluster < count ? workers[cluster] : cluster;
  }
};

// In a grouped launch `tma` holds patterns. The map kernel makes each group's Transfers from them and
// `boxLines`.
struct Arguments {
  Transfers tma;
  TileFit fit;
  GemmArguments gemm;
  BoxLines boxLines;
  Epilogues unrolledEpilogues;
  bool prefetches;  // It pays only while the previous kernel still runs; otherwise it delays the first loads.
  WorkerTable placement;  // Only where no tile is streamed.
};

GEMMLT_SHARED_CODE Major majorOfA(const GemmArguments& gemm) {
  return gemm.transposeA ? Major::k : Major::mn;
}
GEMMLT_SHARED_CODE Major majorOfB(const GemmArguments& gemm) {
  return gemm.transposeB ? Major::mn : Major::k;
}

// An operand whose readers all read it at once should not push other data out of L2. Where its rows straddle
// cache lines, neighbouring boxes share those lines, so it is not read at once.
GEMMLT_SHARED_CODE CachePolicy policyFor(const GemmArguments& gemm, const MatrixRef<const std::byte>& operand,
                                         bool atOnce) {
  const bool batched = gemm.schedule.tiles > gemm.schedule.order.matrixTiles.value;
  const bool passes =
      atOnce && (!batched || operand.stride != 0) && operand.ld * bytesOf(gemm.typeA) % kRowBytes == 0;
  return passes ? CachePolicy::evictFirst : CachePolicy::normal;
}

GEMMLT_SHARED_CODE StorePath storePathOf(const GemmArguments& gemm, Epilogues unrolled) {
  if (!unrolled.serve(gemm.needs())) return StorePath::rolled;
  const int bytes = bytesOf(gemm.outputType);
  const auto describable = [&](const auto& matrix) {
    return matrix.data == nullptr ||
           (matrix.ld != 0 && greater(matrix.ld, matrix.stride) <= kMaxTmaStrideBytes / bytes);
  };
  const MatrixRef<std::byte>& aux = gemm.extras.aux;
  const auto auxStarts = reinterpret_cast<uintptr_t>(aux.data) | (aux.ld | aux.stride) * bytes;
  // A store that is clipped inside a chunk would write the whole chunk.
  if (gemm.outputAlignment == kChunkBytes && (gemm.m * bytes | auxStarts) % kChunkBytes == 0 &&
      greater(gemm.m, gemm.n) <= kMaxTmaSize && describable(gemm.d) && describable(gemm.c) &&
      describable(aux)) {
    return StorePath::tma;
  }
  return bytes == 2 && gemm.c.data == nullptr && aux.data == nullptr ? StorePath::shifted : StorePath::rolled;
}

// Of the box that crosses an operand's edge: its lines if the operand lies along K, and otherwise the
// elements in a line. `whole` is that of the other boxes.
GEMMLT_SHARED_CODE uint32_t edgeBoxSide(Major major, int64_t size, uint32_t whole, int elementBytes) {
  const uint32_t rest = static_cast<uint32_t>(size) % whole;
  if (rest == 0) return whole;
  return major == Major::k ? rest : roundUp(rest, kChunkBytes / elementBytes);
}

}  // namespace gemmlt::nvidia::wgmma
