// Block layer: the workgroup's shape, its shared memory, and a multiplying warp's part of the tile.
#pragma once

#include <type_traits>

#include "kernels/hopper/ptx.cuh"
#include "kernels/hopper/wide/shape.hpp"

namespace gemmlt::hopper::wide {

// gemmlt-catalog defines these from a line of the logic file.
inline constexpr Shape kShape{GEMMLT_ELEMENT_BYTES, GEMMLT_TILE_M,  GEMMLT_TILE_N, GEMMLT_TILE_K,
                              GEMMLT_WARPS_M,       GEMMLT_WARPS_N, GEMMLT_STAGES, GEMMLT_OCCUPANCY};
inline constexpr int kDepth = kShape.tileK;
inline constexpr int kWarps = kShape.warps();
inline constexpr int kStageBytes = kShape.stageBytes();
inline constexpr int kBytesOfA = kShape.panelBytes(kShape.tileM);
inline constexpr int kStagingBytes = kShape.stagingBytes();
inline constexpr int kWarpRows = kShape.tileM / kShape.warpsM;
inline constexpr int kWarpColumns = kShape.tileN / kShape.warpsN;
inline constexpr int kLaneRows = kWarpRows / 8;
inline constexpr int kLaneColumns = kWarpColumns / 4;
inline constexpr int kLaneSums = kLaneRows * kLaneColumns;

using Element = std::conditional_t<kShape.elementBytes == 4, float, double>;

// The elements that one instruction moves.
template <int kCount>
struct alignas(kCount * sizeof(Element)) Run {
  Element v[kCount];

  GEMMLT_DEVICE void operator+=(const Run& other) {
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) v[i] += other.v[i];
  }
  GEMMLT_DEVICE Run operator-() const {
    Run negated;
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) negated.v[i] = -v[i];
    return negated;
  }
};

inline constexpr int kPieceElements = 16 / sizeof(Element);
using Piece = Run<kPieceElements>;
using Sums = Piece[kLaneSums / kPieceElements];

// A place in the ring of stages. Both sides carry theirs from tile to tile.
struct RingPosition {
  uint32_t stage = 0;
  uint32_t lap = 0;  // Its parity.

  GEMMLT_DEVICE void advance() {
    if (++stage == kShape.stages) *this = {0, lap ^ 1};
  }
};

// The stages, then each warp's staging area, then the barriers.
struct SharedMemory {
  std::byte* base;

  GEMMLT_DEVICE static Shared addressOf(const std::byte* at) {
    return {static_cast<uint32_t>(__cvta_generic_to_shared(at))};
  }

  GEMMLT_DEVICE std::byte* a(uint32_t stage) const { return base + stage * kStageBytes; }
  GEMMLT_DEVICE std::byte* b(uint32_t stage) const { return a(stage) + kBytesOfA; }
  GEMMLT_DEVICE std::byte* staging(uint32_t warp) const { return a(kShape.stages) + warp * kStagingBytes; }
  GEMMLT_DEVICE Barrier full(uint32_t stage) const { return {addressOf(staging(kWarps)) + stage * 16}; }
  GEMMLT_DEVICE Barrier empty(uint32_t stage) const { return {full(stage).at + 8}; }
};

// A thread of a warp that multiplies.
struct Consumer {
  uint32_t warp;
  uint32_t lane;

  // The first shuffle tells the compiler that a warp agrees. Both keep it from computing every address that
  // depends on the thread once, up front, in registers that the sums need.
  GEMMLT_DEVICE static Consumer current() {
    return {__shfl_sync(~0U, (threadIdx.x - kLoaderThreads) / 32, 0),
            __shfl_sync(~0U, threadIdx.x, threadIdx.x) % 32};
  }

  GEMMLT_DEVICE uint32_t partOfN() const { return warp / kShape.warpsM; }
  GEMMLT_DEVICE uint32_t firstRow() const { return warp % kShape.warpsM * kWarpRows; }
  GEMMLT_DEVICE uint32_t firstColumn() const { return partOfN() * kWarpColumns; }
};

}  // namespace gemmlt::hopper::wide
