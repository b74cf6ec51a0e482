// The compile-time parameters of an f32 or f64 kernel, and what follows from them. gemmlt-catalog includes
// this too.
#pragma once

#include "kernels/common/epilogue.hpp"

namespace gemmlt::nvidia::mma_sync {

inline constexpr int kLoaderThreads = 128;
inline constexpr Features kFastFeatures{Feature::bias, Feature::c, Feature::activation};

// A warp's accumulators are made of blocks, and its lanes stand 8 down and 4 across each.
inline constexpr int kBlockRows = 32;
inline constexpr int kBlockColumns = 16;

// Added to each row of an f32 panel, to spread a transposition's writes over the banks.
inline constexpr int kFmaPadding = 4;

struct Shape {
  int elementBytes;
  int tileM;
  int tileN;
  int tileK;
  int warpsM;  // Warps that multiply.
  int warpsN;
  int stages;
  int occupancy;

  constexpr int warps() const { return warpsM * warpsN; }
  constexpr int threads() const { return kLoaderThreads + 32 * warps(); }

  // One operand's part of a stage.
  constexpr int panelBytes(int lines) const {
    return (lines + (elementBytes == 4 ? kFmaPadding : 0)) * tileK * elementBytes;
  }
  constexpr int stageBytes() const { return panelBytes(tileM) + panelBytes(tileN); }
  // Each warp has room for one block, with a chunk of padding after each column.
  constexpr int stagingBytes() const { return (kBlockRows * elementBytes + 16) * kBlockColumns; }
  // Each stage has two barriers.
  constexpr int sharedBytes() const { return stages * (stageBytes() + 16) + warps() * stagingBytes(); }
};

}  // namespace gemmlt::nvidia::mma_sync
