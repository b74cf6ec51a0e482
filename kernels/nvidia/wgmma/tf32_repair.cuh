// Block layer: rounding to TF32 makes infinities of f32's largest values. So a TF32 kernel works out each sum
// that is not finite again, from the inputs as they are in memory.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

class Tf32Repair {
 public:
  GEMMLT_DEVICE Tf32Repair(const GemmArguments& gemm, const Assignment& tile, const Consumer& consumer)
      : gemm_(gemm),
        tile_(tile),
        consumer_(consumer),
        rows_(static_cast<int>(
            lesser<int64_t>(kExchanged ? gemm.n - tile.column : gemm.m - tile.row, kShape.height()))),
        columns_(static_cast<int>(
            lesser<int64_t>(kExchanged ? gemm.m - tile.row : gemm.n - tile.column, tile.width))) {}

  GEMMLT_DEVICE void run(Accumulators& acc) const {
    if (__all_sync(~0U, areFinite(acc))) return;
    // Registers cannot be indexed, so the accumulators take turns at the front.
    GEMMLT_ROLLED
    for (int index = 0; index < kCount; ++index) {
      const float front = repaired(acc[0].v[0], rowOf(index), columnOf(index));
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i)
        // NOLINTNEXTLINE(bugprone-integer-division): the quotients are indices.
        acc[i / 4].v[i % 4] = i + 1 < kCount ? acc[(i + 1) / 4].v[(i + 1) % 4] : front;
    }
  }

 private:
  static constexpr int kCount = 4 * kFragments;

  // Along the tile's height and width.
  GEMMLT_DEVICE int rowOf(int index) const {
    return consumer_.row(index / 4 / kBlockFragments * 2 + index / 2 % 2);
  }
  GEMMLT_DEVICE int columnOf(int index) const {
    return index / 4 % kBlockFragments * kFragmentColumns + consumer_.lane % 4 * 2 + index % 2;
  }

  // Of those inside D; the others may come from stale shared memory.
  GEMMLT_DEVICE bool areFinite(const Accumulators& acc) const {
    float probes[2 * kBlocks] = {};  // Of a row. Zero times a sum that is not finite makes it NaN.
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) {
      float& probe = probes[i / 4 / kBlockFragments * 2 + i / 2 % 2];
      // NOLINTNEXTLINE(bugprone-integer-division): the quotients are indices.
      if (columnOf(i) < columns_) probe = fmaf(acc[i / 4].v[i % 4], 0, probe);
    }
    bool finite = true;
    GEMMLT_UNROLL
    for (int i = 0; i < 2 * kBlocks; ++i)
      finite &= probes[i] == 0 || static_cast<int>(consumer_.row(i)) >= rows_;
    return finite;
  }

  // The whole warp works on each lane's sum in turn.
  GEMMLT_DEVICE float repaired(float sum, int row, int column) const {
    GEMMLT_ROLLED
    for (uint32_t lanes = __ballot_sync(~0U, !isfinite(sum) && row < rows_ && column < columns_); lanes != 0;
         lanes &= lanes - 1) {
      const int owner = __ffs(static_cast<int>(lanes)) - 1;
      const int down = __shfl_sync(~0U, row, owner);
      const int across = __shfl_sync(~0U, column, owner);
      const float exact =
          productAt(tile_.row + (kExchanged ? across : down), tile_.column + (kExchanged ? down : across));
      if (consumer_.lane == owner) sum = exact;
    }
    return sum;
  }

  // Over this workgroup's steps of K. It stops at a NaN, which keeps operands that are full of them quick.
  GEMMLT_DEVICE float productAt(int64_t row, int64_t column) const {
    const auto elementOf = [&](const MatrixRef<const std::byte>& matrix, bool alongK, int64_t line,
                               int64_t k) {
      // A TMA kernel reads copies of operands that were behind arrays.
      const bool pointerArray = !kShape.tma && gemm_.pointerArrays;
      const auto* data = reinterpret_cast<const float*>(matrix.baseOf(tile_.batch, pointerArray));
      return data[alongK ? matrix.indexOf(k, line, tile_.batch) : matrix.indexOf(line, k, tile_.batch)];
    };
    const int64_t end = lesser((int64_t{tile_.firstStep} + tile_.steps) * kTileK, gemm_.k);
    float sum = 0;
    GEMMLT_ROLLED
    for (int64_t first = int64_t{tile_.firstStep} * kTileK; first < end && !__any_sync(~0U, isnan(sum));
         first += 32) {
      const int64_t k = first + consumer_.lane;
      if (k >= end) continue;
      sum = fmaf(elementOf(gemm_.a, gemm_.transposeA, row, k),
                 elementOf(gemm_.b, !gemm_.transposeB, column, k), sum);
    }
    GEMMLT_UNROLL
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    return sum;
  }

  const GemmArguments& gemm_;
  Assignment tile_;
  Consumer consumer_;
  int rows_;  // Of the tile, inside D.
  int columns_;
};

}  // namespace gemmlt::nvidia::wgmma
