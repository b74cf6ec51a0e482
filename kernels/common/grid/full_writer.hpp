// Writes a wave's accumulators under any epilogue. A lane keeps to one row of a subtile.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/common/grid/subtiles.hpp"

namespace gemmlt::grid {

template <class Layout, DataType kInput, bool kGathers>
class FullWriter {
  using Acc = typename Layout::Acc;
  using Wave = typename Layout::Wave;
  using Staged = Subtiles<Layout, Wave::kThreads>;
  static constexpr bool kFloats = std::is_same_v<Acc, float>;
  static constexpr int kStripe = greater<int>(4, Wave::kStripeBytes / sizeof(Acc));
  static constexpr int kLanesPerRow = Wave::kThreads / Staged::kRows;

 public:
  static constexpr int kStagingBytes = Staged::kBytes;

  GEMMLT_DEVICE FullWriter(const GemmArguments& gemm, std::byte* staging, Wave wave)
      : gemm_(gemm),
        subtiles_(staging, wave.lane),
        wave_(wave.wave),
        myRow_(wave.lane % Staged::kRows),
        myTurn_(wave.lane / Staged::kRows) {}

  GEMMLT_DEVICE void write(TilePosition tile, const typename Layout::Accumulators& acc) const {
    const WavePart part = Layout::partOf(gemm_, tile, wave_);
    const int64_t firstColumn = Wave::opaque(part.firstColumn);  // Scalar registers are scarce here.
    uint32_t amax = 0;
    GEMMLT_ROLLED
    for (int top = 0; top < part.rows; top += Staged::kRows) {
      const int64_t row = part.firstRow + top + myRow_;
      const bool rowExists = top + myRow_ < part.rows;
      Acc rowSum = 0;
      GEMMLT_ROLLED
      for (int left = 0; left < part.columns; left += kLanesPerRow * kStripe) {
        if (left % Staged::kColumns == 0) subtiles_.stage(acc, top, left);
        const int column = left + myTurn_ * kStripe;
        if (!rowExists || column >= part.columns) continue;
        const Stripe stripe{Wave::opaque(row), firstColumn + column, 0, 1,
                            lesser(part.columns - column, kStripe)};
        Acc values[kStripe];
        GEMMLT_UNROLL
        for (int i = 0; i < kStripe; ++i) values[i] = *subtiles_.at(myRow_, column % Staged::kColumns + i);
        Epilogue<Acc, kAllFeatures, kGathers> epilogue(arguments(), tile.batch);
        epilogue.apply(stripe, values);
        amax = greater(amax, epilogue.amaxBits());
        epilogue.store(stripe, values);
        GEMMLT_UNROLL
        for (int i = 0; i < kStripe; ++i) rowSum += kFloats && i < stripe.inside ? values[i] : 0;
      }
      if constexpr (kFloats) storeRowSum(tile, row, rowExists, rowSum);
    }
    if constexpr (kFloats) Wave::raise(arguments().extras.amax, amax);
  }

 private:
  // They outnumber the scalar registers, so each stripe reads them. Ruling types out drops their code.
  GEMMLT_DEVICE const GemmArguments& arguments() const {
    const GemmArguments& gemm = *Wave::afresh(&gemm_);
    if ((kInput == DataType::f32 || kInput == DataType::bf16) &&
        (isNarrowFloat(gemm.outputType) || isNarrowFloat(gemm.extras.typeOfC)))
      __builtin_unreachable();
    return gemm;
  }

  GEMMLT_DEVICE void storeRowSum(TilePosition tile, int64_t row, bool rowExists, float sum) const {
    const GemmArguments& gemm = arguments();
    if (gemm.rowSums == nullptr) return;
    Wave::sync();
    *subtiles_.at(myRow_, myTurn_) = sum;
    Wave::sync();
    if (!rowExists || myTurn_ != 0) return;
    GEMMLT_UNROLL
    for (int turn = 1; turn < kLanesPerRow; ++turn) sum += *subtiles_.at(myRow_, turn);
    gemm.rowSums[Layout::rowSumPartOf(tile, wave_) * gemm.m + row] = sum;
  }

  const GemmArguments& gemm_;
  Staged subtiles_;
  uint32_t wave_;
  int myRow_;
  int myTurn_;
};

}  // namespace gemmlt::grid
