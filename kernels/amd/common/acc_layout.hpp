// The accumulators as AMD's matrix instructions leave them; see kernels/common/grid/layout.hpp.
#pragma once

#include "kernels/amd/arch/wave.hpp"
#include "kernels/common/grid/layout.hpp"

namespace gemmlt::amd {

// A block is the result of one instruction, of which a lane holds some rows of one column.
template <class Acc, int kTileM, int kTileN, int kWavesM, int kWavesN, int kSide = kBlock>
struct AccLayout : grid::TileLayout<Wave, Acc, kTileM, kTileN, kWavesM, kWavesN, kSide, kSide> {
  using AccFragment = Vector<Acc, AccLayout::kLaneValues>;
  using Accumulators = AccFragment[AccLayout::kBlocksM * AccLayout::kBlocksN];  // Column by column.
  using AccChunk = Vector<Acc, kChunkBytes / sizeof(Acc)>;
  using OfFloats = AccLayout<float, kTileM, kTileN, kWavesM, kWavesN, kSide>;
  static constexpr int kAtATime = sizeof(Acc) == 8 ? 1 : kWaveSize == 32 ? 8 : 4;
  static constexpr int kRegisterRun = kAtATime == 1 ? 0 : kAtATime;
  static constexpr bool kOneColumn = true;

  GEMMLT_DEVICE static Acc valueOf(const Accumulators& acc, int i, int j, int value) {
    return acc[j * AccLayout::kBlocksM + i][value];
  }
  GEMMLT_DEVICE static void convert(const auto& from, Accumulators& to) {
    each<AccLayout::kBlocksM * AccLayout::kBlocksN>(
        [&](int i) { to[i] = __builtin_convertvector(from[i], AccFragment); });
  }
  // A block's rows go round the groups of lanes, a few at a time.
  GEMMLT_DEVICE static uint32_t rowOfValue(uint32_t lane, int value) {
    return (value / kAtATime * (kWaveSize / kSide) + lane / kSide) * kAtATime + value % kAtATime;
  }
  GEMMLT_DEVICE static uint32_t columnOfLane(uint32_t lane) { return lane % kSide; }
  GEMMLT_DEVICE static int columnOfValue(int) { return 0; }
};

}  // namespace gemmlt::amd
