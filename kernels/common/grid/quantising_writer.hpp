// Writes a workgroup's accumulators under a gate with out scales. Its tile has one block of rows, and a lane
// keeps to one column. Registers cannot be indexed, so it works the values out twice: for their scale, and
// for D. All waves must come here, so K is never split.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/common/grid/subtiles.hpp"

namespace gemmlt::grid {

// The waves' staging areas lie kStagingBytes apart.
template <class Layout, int kStagingBytes>
class QuantisingWriter {
  using Wave = typename Layout::Wave;
  using Staged = Subtiles<Layout, Wave::kThreads>;
  static constexpr int kRows = Layout::kBlocksM * Layout::kBlockRows;
  static constexpr int kWavesM = OutScales::kRowsOfA / kRows;
  static constexpr int kLanesPerColumn = Wave::kThreads / Staged::kColumns;
  static constexpr int kStripe = lesser(4, Staged::kRows / 2 / kLanesPerColumn);

 public:
  GEMMLT_DEVICE static void write(const GemmArguments& gemm, TilePosition tile, std::byte* staging, Wave wave,
                                  const typename Layout::Accumulators& acc) {
    const Staged subtiles(staging, wave.lane);
    const int myColumn = wave.lane % Staged::kColumns;
    const int myPart = wave.lane / Staged::kColumns;
    const WavePart part = Layout::partOf(gemm, tile, wave.wave);
    const int64_t firstRow = Wave::opaque(part.firstRow);  // Scalar registers are scarce here.
    const int64_t firstColumn = Wave::opaque(part.firstColumn);
    GEMMLT_ROLLED
    for (int left = 0; left < Layout::kBlocksN * Staged::kColumns; left += Staged::kColumns) {
      const bool inside = left + myColumn < part.columns;
      const int64_t column = firstColumn + left + myColumn;
      uint32_t amax = 0;
      float factor = 0;
      GEMMLT_ROLLED
      for (int place = 0; place < 2 * kRows; place += 2 * kStripe * kLanesPerColumn) {
        const int top = place % kRows;
        if (place == kRows) {
          amax = largestOfColumn(staging, wave, amax);
          const GemmArguments& anew = *Wave::afresh(&gemm);
          const OutScale scale = OutScale::of(amax, anew.outputType);
          if (inside && myPart == 0 && wave.wave % kWavesM == 0)
            *anew.extras.outScales.at(anew.m, firstRow, column, tile.batch) = scale.value;
          factor = scale.inverse();
        }
        if (top % Staged::kRows == 0) subtiles.stage(acc, top, left);
        if (!inside) continue;
        const int row = top + myPart * 2 * kStripe;
        float gates[kStripe];
        float ups[kStripe];
        each<kStripe>([&](int i) {
          const float* pair = subtiles.at(row % Staged::kRows + 2 * i, myColumn);
          gates[i] = pair[0];
          ups[i] = pair[1];
        });
        const Stripe stripe{(firstRow + row) >> 1, column, 1, 0, kStripe};
        Epilogue<float> epilogue(*Wave::afresh(&gemm), tile.batch);
        epilogue.apply(stripe, gates, ups);
        each<kStripe>([&](int i) {
          amax = greater(amax, magnitudeBits(gates[i]));
          gates[i] *= factor;
        });
        if (place >= kRows) epilogue.store(stripe, gates);
      }
    }
  }

 private:
  // Of all the lanes that have this one's column, in every wave down the tile.
  GEMMLT_DEVICE static uint32_t largestOfColumn(std::byte* staging, Wave wave, uint32_t amax) {
    const auto wordsAt = [](std::byte* area) { return reinterpret_cast<float*>(area); };
    Wave::sync();
    wordsAt(staging)[wave.lane] = bitCast<float>(amax);
    Wave::syncWorkgroup();
    std::byte* first = staging - wave.wave % kWavesM * kStagingBytes;
    each<kWavesM * kLanesPerColumn>([&](int i) {
      const float* words = wordsAt(first + i / kLanesPerColumn * kStagingBytes);
      amax = greater(amax, bitCast<uint32_t>(
                               words[i % kLanesPerColumn * Staged::kColumns + wave.lane % Staged::kColumns]));
    });
    Wave::syncWorkgroup();
    return amax;
  }
};

}  // namespace gemmlt::grid
