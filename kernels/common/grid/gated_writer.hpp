// Writes a wave's accumulators under a gate, where each gate row is followed by its up row. A lane keeps to
// one such pair of a subtile.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/common/grid/subtiles.hpp"

namespace gemmlt::grid {

template <class Layout, bool kGathers>
class GatedWriter {
  using Wave = typename Layout::Wave;
  using Staged = Subtiles<Layout, Wave::kThreads>;
  static constexpr int kPairs = Staged::kRows / 2;
  static constexpr int kLanesPerPair = Wave::kThreads / kPairs;
  static constexpr int kStripe = lesser(4, Staged::kColumns / kLanesPerPair);

 public:
  GEMMLT_DEVICE static void write(const GemmArguments& gemm, TilePosition tile, std::byte* staging, Wave wave,
                                  const typename Layout::Accumulators& acc) {
    const Staged subtiles(staging, wave.lane);
    const int myRow = wave.lane % kPairs * 2;
    const WavePart part = Layout::partOf(gemm, tile, wave.wave);
    const int64_t firstColumn = Wave::opaque(part.firstColumn);  // Scalar registers are scarce here.
    uint32_t amax = 0;
    GEMMLT_ROLLED
    for (int top = 0; top < part.rows; top += Staged::kRows) {
      GEMMLT_ROLLED
      for (int left = 0; left < part.columns; left += kLanesPerPair * kStripe) {
        if (left % Staged::kColumns == 0) subtiles.stage(acc, top, left);
        const int column = left + wave.lane / kPairs * kStripe;
        if (top + myRow >= part.rows || column >= part.columns) continue;
        const Stripe stripe{Wave::opaque((part.firstRow + top + myRow) >> 1), firstColumn + column, 0, 1,
                            lesser(part.columns - column, kStripe)};
        float gates[kStripe];
        float ups[kStripe];
        each<kStripe>([&](int i) {
          const float* pair = subtiles.at(myRow, column % Staged::kColumns + i);
          gates[i] = pair[0];
          ups[i] = pair[1];
        });
        Epilogue<float, kAllFeatures, kGathers> epilogue(*Wave::afresh(&gemm), tile.batch);
        epilogue.apply(stripe, gates, ups);
        amax = greater(amax, epilogue.amaxBits());
        epilogue.store(stripe, gates);
      }
    }
    Wave::raise(Wave::afresh(&gemm)->extras.amax, amax);
  }
};

}  // namespace gemmlt::grid
