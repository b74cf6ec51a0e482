// Where the accumulators of a tile lie in a workgroup's registers. It is all that the grid layer knows of
// them.
#pragma once

#include "kernels/amd/arch/wave.hpp"

namespace gemmlt::amd {

// Waves go down the tile and then across it. A wave's part is square blocks, each the result of one matrix
// instruction, of which a lane holds some rows of column lane % kSide.
template <class AccType, int kRows, int kColumns, int kWavesDown, int kWavesAcross, int kBlockSide = kBlock>
struct AccLayout {
  using Acc = AccType;
  static constexpr int kTileM = kRows;
  static constexpr int kTileN = kColumns;
  static constexpr int kWavesM = kWavesDown;
  static constexpr int kWaves = kWavesDown * kWavesAcross;
  static constexpr int kThreads = kWaves * kWaveSize;
  static constexpr int kSide = kBlockSide;
  static constexpr int kBlocksM = kRows / kWavesDown / kSide;  // Of one wave.
  static constexpr int kBlocksN = kColumns / kWavesAcross / kSide;
  static constexpr int kLaneValues = kSide * kSide / kWaveSize;  // Of one lane in one block.
  using AccFragment = Vector<Acc, kLaneValues>;
  using Accumulators = AccFragment[kBlocksM * kBlocksN];  // Column by column.

  GEMMLT_DEVICE static uint32_t firstRowOf(uint32_t wave) { return wave % kWavesM * kBlocksM * kSide; }
  GEMMLT_DEVICE static uint32_t firstColumnOf(uint32_t wave) { return wave / kWavesM * kBlocksN * kSide; }

  // A block's rows go round the groups of lanes, a few at a time.
  GEMMLT_DEVICE static uint32_t rowOfValue(uint32_t lane, int sum) {
    constexpr int kAtATime = sizeof(Acc) == 8 ? 1 : kWaveSize == 32 ? 8 : 4;
    return (sum / kAtATime * (kWaveSize / kSide) + lane / kSide) * kAtATime + sum % kAtATime;
  }
};

}  // namespace gemmlt::amd
