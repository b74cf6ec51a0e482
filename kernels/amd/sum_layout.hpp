// Where the sums of a tile lie in a workgroup's registers. It is all that the grid layer knows of them.
#pragma once

#include "kernels/amd/wave.hpp"

namespace gemmlt::amd {

// Waves go down the tile and then across it. A wave's part is square blocks, each the result of one matrix
// instruction, of which a lane holds some rows of column lane % kSide.
template <class SumType, int kRows, int kColumns, int kWavesDown, int kWavesAcross, int kBlockSide = kBlock>
struct SumLayout {
  using Sum = SumType;
  static constexpr int kTileM = kRows;
  static constexpr int kTileN = kColumns;
  static constexpr int kWavesM = kWavesDown;
  static constexpr int kWaves = kWavesDown * kWavesAcross;
  static constexpr int kThreads = kWaves * kWaveSize;
  static constexpr int kSide = kBlockSide;
  static constexpr int kBlocksM = kRows / kWavesDown / kSide;  // Of one wave.
  static constexpr int kBlocksN = kColumns / kWavesAcross / kSide;
  static constexpr int kSums = kSide * kSide / kWaveSize;  // Of one lane in one block.
  using BlockSums = Vector<Sum, kSums>;
  using Sums = BlockSums[kBlocksM * kBlocksN];  // Column by column.

  GEMMLT_DEVICE static uint32_t firstRowOf(uint32_t wave) { return wave % kWavesM * kBlocksM * kSide; }
  GEMMLT_DEVICE static uint32_t firstColumnOf(uint32_t wave) { return wave / kWavesM * kBlocksN * kSide; }

  // A block's rows go round the groups of lanes, a few at a time.
  GEMMLT_DEVICE static uint32_t rowOfSum(uint32_t lane, int sum) {
    constexpr int kAtATime = sizeof(Sum) == 8 ? 1 : kWaveSize == 32 ? 8 : 4;
    return (sum / kAtATime * (kWaveSize / kSide) + lane / kSide) * kAtATime + sum % kAtATime;
  }
};

}  // namespace gemmlt::amd
