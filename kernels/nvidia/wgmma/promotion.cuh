// Block layer: FP8 wgmma accumulators with only about 14 bits, so each K step's product is added to the f32
// accumulators by ordinary arithmetic. That is also where scales that change along K come in.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

using AccFragment = Fragment[kBlockFragments];

class PlainPromotion {
 public:
  GEMMLT_DEVICE PlainPromotion(const GemmArguments& /*gemm*/, const Assignment& /*tile*/,
                               const Consumer& /*consumer*/) {}

  GEMMLT_DEVICE static void beginStep(bool /*last*/) {}
  GEMMLT_DEVICE static void prepare(int /*block*/) {}

  template <int kCount>
  GEMMLT_DEVICE static void add(int block, const Fragment (&product)[kCount], Accumulators& acc) {
    GEMMLT_UNROLL
    for (int fragment = 0; fragment < kCount; ++fragment)
      acc[block * kBlockFragments + fragment] += product[fragment];
  }
};

// A K step is one block of scales. A thread loads those of its own rows, and a warp those of the tile's
// columns, a step before they are needed.
class ScaledPromotion {
 public:
  GEMMLT_DEVICE ScaledPromotion(const GemmArguments& gemm, const Assignment& tile, const Consumer& consumer)
      : gemm_(gemm), lane_(consumer.lane) {
    const auto addressOf = [&](const BlockScales& scales, int64_t line, int64_t lines) {
      return reinterpret_cast<const float*>(scales.data) +
             scales.indexOf(lesser(line, lines - 1), tile.firstStep, tile.batch);
    };
    GEMMLT_UNROLL
    for (int i = 0; i < kScales; ++i) {
      sources_[i] = i < kRows ? addressOf(gemm.blockScalesA, tile.row + consumer.row(i), gemm.m)
                              : addressOf(gemm.blockScalesB, tile.column + (i - kRows) * 32 + lane_, gemm.n);
    }
    if (tile.steps > 0 && gemm.k > 0) loadNext();
  }

  GEMMLT_DEVICE void beginStep(bool last) {
    GEMMLT_UNROLL
    for (int i = 0; i < kScales; ++i) scales_[i] = next_[i];
    if (!last) loadNext();
  }

  // While the block's product is under way, so that only one operation per accumulator is left for
  // afterwards.
  GEMMLT_DEVICE void prepare(int block) {
    GEMMLT_UNROLL
    for (int i = 0; i < 2 * kBlockFragments; ++i) {
      const auto owner = static_cast<int>(i / 2 % 4 * kFragmentColumns + lane_ % 4 * 2 + i % 2);
      const float column = __shfl_sync(~0U, scales_[kRows + i / 8], owner);
      factors_[i / 2].v[i % 2] = scales_[2 * block] * column;
      factors_[i / 2].v[2 + i % 2] = scales_[2 * block + 1] * column;
    }
    if constexpr (kShape.tma) pin(factors_);  // The general kernels lack the registers.
  }

  GEMMLT_DEVICE void add(int block, const AccFragment& product, Accumulators& acc) const {
    GEMMLT_UNROLL
    for (int i = 0; i < 4 * kBlockFragments; ++i) {
      Acc& sum = acc[block * kBlockFragments + i / 4].v[i % 4];
      sum = multiplyAdd(product[i / 4].v[i % 4], factors_[i / 4].v[i % 4], sum);
    }
  }

 private:
  static constexpr int kRows = 2 * kBlocks;
  static constexpr int kScales = kRows + ceilDiv(kShape.tileN, 32);

  GEMMLT_DEVICE void loadNext() {
    GEMMLT_UNROLL
    for (int i = 0; i < kScales; ++i) {
      next_[i] = *sources_[i];
      sources_[i] += (i < kRows ? gemm_.blockScalesA : gemm_.blockScalesB).blockStride;
    }
  }

  const GemmArguments& gemm_;
  uint32_t lane_;
  const float* sources_[kScales];
  float scales_[kScales];
  float next_[kScales]{};
  AccFragment factors_;
};

using Promotion = std::conditional_t<kShape.blockScaled, ScaledPromotion, PlainPromotion>;

}  // namespace gemmlt::nvidia::wgmma
