// The compile-time parameters of an f32 or f64 kernel, and what follows from them. gemmlt-catalog includes
// this too.
#pragma once

#include "kernels/common/epilogue.hpp"

namespace gemmlt::nvidia::mma_sync {

inline constexpr int kLoaderThreads = 128;
inline constexpr Features kFastFeatures{Feature::bias, Feature::c, Feature::activation};

// A warp's accumulators are made of slabs, and its lanes stand 8 down and 4 across each.
inline constexpr int kSlabRows = 32;
inline constexpr int kSlabColumns = 16;
inline constexpr int kSlabStagingElements = (kSlabRows + 2) * kSlabColumns;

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
  constexpr int stagingBytes() const { return kSlabStagingElements * elementBytes; }  // Of one warp.
  // Each stage has two barriers.
  constexpr int sharedBytes() const { return stages * (stageBytes() + 16) + warps() * stagingBytes(); }
};

}  // namespace gemmlt::nvidia::mma_sync
