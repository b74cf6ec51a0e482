// Where the accumulators of a tile lie in a workgroup's registers. The grid layer knows no more of them.
//
// Waves go down the tile and then across it, and a wave's part is made of blocks that all lie alike over its
// lanes. A family's layout derives from TileLayout, and adds
//   Accumulators, AccChunk                    a lane's accumulators, and as many as the fix-up moves at once
//   valueOf(acc, i, j, value)                 one of a lane's values in block (i, j)
//   rowOfValue(lane, value)                   its row in that block
//   columnOfLane(lane), columnOfValue(value)  two terms whose sum is its column
//
// Wave is the vendor's: amd::Wave or nvidia::Warp. It is a Team of joinPartials, and also has
//   sync()                    orders the lanes' accesses to shared memory
//   syncWorkgroup()           and those of all waves, where a kernel has out scales
//   raise(maximum, value)     takes every lane's value into an atomic maximum, if there is one
//   loadVector, storeVector   move whole chunks of C and D
//   kStripeBytes              what a lane has registers to finish at once under the full epilogue
//   opaque, opaqueUniform, afresh   the same value or address, which the compiler must not work out early
#pragma once

#include "kernels/common/arguments.hpp"

namespace gemmlt::grid {

inline constexpr int kChunkBytes = 16;

// The part of D that one wave holds. Its counts leave out what lies past D's edges, and may be negative.
struct WavePart {
  int64_t firstRow;
  int64_t firstColumn;
  int rows;
  int columns;
};

template <template <int> class WaveOf, class AccType, int kTileM, int kTileN, int kWavesM, int kWavesN,
          int kRows, int kColumns>
struct TileLayout {
  static constexpr int kWaves = kWavesM * kWavesN;
  using Wave = WaveOf<kWaves>;
  using Acc = AccType;
  static constexpr int kThreads = kWaves * Wave::kThreads;
  static constexpr int kBlockRows = kRows;
  static constexpr int kBlockColumns = kColumns;
  static constexpr int kBlocksM = kTileM / kWavesM / kRows;  // Of one wave.
  static constexpr int kBlocksN = kTileN / kWavesN / kColumns;
  static constexpr int kLaneValues = kRows * kColumns / Wave::kThreads;  // Of one lane in one block.

  // A layout that stores well as it lies sets these: a lane's values are runs of that many rows of one
  // column, kRowStep apart. The fast writer then leaves shared memory out.
  static constexpr int kRegisterRun = 0;
  static constexpr int kRowStep = 1;
  // A lane's values in a block all lie in one column, so a rolled loop can go down its runs.
  static constexpr bool kOneColumn = false;

  GEMMLT_DEVICE static uint32_t firstRowOf(uint32_t wave) { return wave % kWavesM * kBlocksM * kRows; }
  GEMMLT_DEVICE static uint32_t firstColumnOf(uint32_t wave) { return wave / kWavesM * kBlocksN * kColumns; }

  GEMMLT_DEVICE static WavePart partOf(const GemmArguments& gemm, TilePosition tile, uint32_t wave) {
    const int64_t row = int64_t{tile.row} * kTileM + firstRowOf(wave);
    const int64_t column = int64_t{tile.column} * kTileN + firstColumnOf(wave);
    return {row, column, static_cast<int>(lesser<int64_t>(gemm.m - row, kBlocksM * kRows)),
            static_cast<int>(lesser<int64_t>(gemm.n - column, kBlocksN * kColumns))};
  }

  // Each column of waves gives one part of GemmArguments::rowSums.
  GEMMLT_DEVICE static int64_t rowSumPartOf(TilePosition tile, uint32_t wave) {
    return int64_t{tile.column} * kWavesN + wave / kWavesM;
  }
};

}  // namespace gemmlt::grid
