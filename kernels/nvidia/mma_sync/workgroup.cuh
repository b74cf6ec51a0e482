// Block layer: the workgroup's shape, its shared memory, and a multiplying warp's part of the tile.
#pragma once

#include <type_traits>

#include "kernels/common/grid/layout.hpp"
#include "kernels/nvidia/mma_sync/shape.hpp"
#include "kernels/nvidia/ptx/warp.cuh"

namespace gemmlt::nvidia::mma_sync {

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
inline constexpr int kLaneValues = kLaneRows * kLaneColumns;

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

inline constexpr int kChunkElements = 16 / sizeof(Element);
using Chunk = Run<kChunkElements>;
using Tiling = grid::TileLayout<Warp, Element, kShape.tileM, kShape.tileN, kShape.warpsM, kShape.warpsN,
                                kBlockRows, kBlockColumns>;
using Accumulators = Chunk[kLaneValues / kChunkElements];

// The stages, then each warp's staging area, then the barriers. An instance is a place in the ring of stages,
// which both sides carry from tile to tile.
class Ring {
 public:
  // The address passes through a shuffle, or the compiler would read a slow special register at each use.
  GEMMLT_DEVICE explicit Ring(const std::byte* memory)
      : base_{uniform(static_cast<uint32_t>(__cvta_generic_to_shared(memory)))} {}

  GEMMLT_DEVICE Shared a() const { return base_ + stage_ * kStageBytes; }
  GEMMLT_DEVICE Shared b() const { return a() + kBytesOfA; }
  GEMMLT_DEVICE Shared staging(uint32_t warp) const {
    return base_ + kShape.stages * kStageBytes + warp * kStagingBytes;
  }
  GEMMLT_DEVICE Barrier full() const { return {staging(kWarps) + stage_ * 16}; }
  GEMMLT_DEVICE Barrier empty() const { return {full().at + 8}; }

  GEMMLT_DEVICE void waitUntilEmpty() const { empty().wait(phase_ ^ 1); }
  GEMMLT_DEVICE void waitUntilFull() const { full().wait(phase_); }

  GEMMLT_DEVICE void advance() {
    if (++stage_ < kShape.stages) return;
    stage_ = 0;
    phase_ ^= 1;
  }

  // For a warp that has read all of this stage.
  GEMMLT_DEVICE void release() {
    __syncwarp();
    if (electLane()) empty().arrive();
    advance();
  }

 private:
  Shared base_;
  uint32_t stage_ = 0;
  uint32_t phase_ = 0;  // Its parity.
};

template <class T>
GEMMLT_DEVICE T* pointerTo(Shared at) {
  return static_cast<T*>(__cvta_shared_to_generic(at.address));
}

}  // namespace gemmlt::nvidia::mma_sync
