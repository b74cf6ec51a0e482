// Writes a wave's accumulators under any epilogue. A lane keeps to one row of a piece, a few columns at a
// time.
#pragma once

#include "kernels/amd/grid/pieces.hpp"
#include "kernels/common/full_epilogue.hpp"

namespace gemmlt::amd {

template <class Layout, DataType kInput>
class FullWriter {
  using Acc = typename Layout::Acc;
  using Staged = Pieces<Layout, kWaveSize>;
  static constexpr int kStripe = 4;
  static constexpr int kLanesPerRow = kWaveSize / Staged::kRows;

 public:
  GEMMLT_DEVICE FullWriter(const GemmArguments& arguments, std::byte* shared, uint32_t wave, uint32_t lane)
      : arguments_(arguments),
        pieces_(shared, wave, lane),
        wave_(wave),
        myRow_(lane % Staged::kRows),
        myTurn_(lane / Staged::kRows) {}

  GEMMLT_DEVICE void write(TilePosition tile, const typename Layout::Accumulators& acc) const {
    const WavePart part = WavePart::of<Layout>(arguments_, tile, wave_);
    const int64_t firstColumn = opaque(part.firstColumn);  // Scalar registers are scarce here.
    uint32_t amax = 0;
    GEMMLT_ROLLED
    for (int top = 0; top < part.rows; top += Staged::kRows) {
      const int64_t row = part.firstRow + top + myRow_;
      const bool rowExists = top + myRow_ < part.rows;
      Acc rowSum = 0;
      GEMMLT_ROLLED
      for (int left = 0; left < part.columns; left += kLanesPerRow * kStripe) {
        if (left % Layout::kSide == 0) pieces_.stage(acc, top, left);
        const int column = left + myTurn_ * kStripe;
        if (!rowExists || column >= part.columns) continue;
        const Stripe stripe{opaque(row), firstColumn + column, 0, 1, lesser(part.columns - column, kStripe)};
        Acc values[kStripe];
        GEMMLT_UNROLL
        for (int i = 0; i < kStripe; ++i) values[i] = *pieces_.at(myRow_, column % Layout::kSide + i);
        Epilogue<Acc> epilogue(arguments(), tile.batch);
        epilogue.apply(stripe, values);
        amax = greater(amax, epilogue.amaxBits());
        epilogue.store(stripe, values);
        GEMMLT_UNROLL
        for (int i = 0; i < kStripe; ++i) rowSum += kFloats && i < stripe.inside ? values[i] : 0;
      }
      if constexpr (kFloats) storeRowSum(tile, row, rowExists, rowSum);
    }
    if constexpr (kFloats) {
      if (amax != 0)
        __scoped_atomic_fetch_max(arguments().extras.amax, amax, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    }
  }

 private:
  static constexpr bool kFloats = std::is_same_v<Acc, float>;

  // Read for each stripe, since they outnumber the scalar registers. Ruling types out drops their code.
  GEMMLT_DEVICE const GemmArguments& arguments() const {
    const GemmArguments& gemm = *afresh(&arguments_);
    if ((kInput == DataType::f32 || kInput == DataType::bf16) && isNarrowFloat(gemm.outputType))
      __builtin_unreachable();
    return gemm;
  }

  // Each column of waves gives one part.
  GEMMLT_DEVICE void storeRowSum(TilePosition tile, int64_t row, bool rowExists, float sum) const {
    const GemmArguments& gemm = arguments();
    if (gemm.rowSums == nullptr) return;
    waveBarrier();
    *pieces_.at(myRow_, myTurn_) = sum;
    waveBarrier();
    if (!rowExists || myTurn_ != 0) return;
    GEMMLT_UNROLL
    for (int turn = 1; turn < kLanesPerRow; ++turn) sum += *pieces_.at(myRow_, turn);
    const int64_t part = int64_t{tile.column} * (Layout::kWaves / Layout::kWavesM) + wave_ / Layout::kWavesM;
    gemm.rowSums[part * gemm.m + row] = sum;
  }

  const GemmArguments& arguments_;
  Staged pieces_;
  uint32_t wave_;
  int myRow_;
  int myTurn_;
};

}  // namespace gemmlt::amd
