// Block layer: FP8 wgmma accumulators with only about 14 bits, so each K step's product is added to the f32
// accumulators by ordinary arithmetic. That is also where scales that change along K come in.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

template <int kColumns>
class PlainPromotion {
 public:
  GEMMLT_DEVICE PlainPromotion(const SharedMemory& /*shared*/, const Consumer& /*consumer*/) {}

  GEMMLT_DEVICE static void prepare(uint32_t /*stage*/, int /*block*/) {}

  GEMMLT_DEVICE static void add(int block, const Fragment (&product)[kColumns / kFragmentColumns],
                                Accumulators& acc) {
    GEMMLT_UNROLL
    for (int fragment = 0; fragment < kColumns / kFragmentColumns; ++fragment)
      acc[block * kBlockFragments + fragment] += product[fragment];
  }
};

// A K step is one block of scales. Its stage has one for each line of the tile's height, and then one for
// each run of its width.
template <int kColumns>
class ScaledPromotion {
 public:
  GEMMLT_DEVICE ScaledPromotion(const SharedMemory& shared, const Consumer& consumer)
      : ofRows_(shared.scales(0) + consumer.row(0) * 4),
        ofColumns_(shared.scales(0) + (kShape.height() + (kRun == 1 ? consumer.lane % 4 * 2 : 0)) * 4) {}

  // While the block's product is under way, so that only one operation per accumulator is left for
  // afterwards.
  GEMMLT_DEVICE void prepare(uint32_t stage, int block) {
    const Shared rows = ofRows_ + (stage * kShape.scaleBytes() + block * kInstructionRows * 4);
    const Shared columns = ofColumns_ + stage * kShape.scaleBytes();
    const auto top = bitCast<float>(loadShared(rows));
    const auto bottom = bitCast<float>(loadShared(rows + 8 * 4));
    GEMMLT_UNROLL
    for (int i = 0; i < kFactors; i += 2) {
      const float2 pair = loadPair(columns + (kRun == 1 ? i / 2 * kFragmentColumns : i) * 4);
      factors_[i] = {top * pair.x, bottom * pair.x};
      if (i + 1 < kFactors) factors_[i + 1] = {top * pair.y, bottom * pair.y};
    }
    each<kFactors>([&](int i) {
      pin(factors_[i].x);
      pin(factors_[i].y);
    });
  }

  GEMMLT_DEVICE void add(int block, const Fragment (&product)[kColumns / kFragmentColumns],
                         Accumulators& acc) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kColumns / 2; ++i) {
      const float2& factors = factors_[kRun == 1 ? i / 4 * 2 + i % 2 : i / 4 * kFragmentColumns / kRun];
      Acc& sum = acc[block * kBlockFragments + i / 4].v[i % 4];
      sum =
          multiplyAdd(product[i / 4].v[i % 4], static_cast<Acc>(i / 2 % 2 == 0 ? factors.x : factors.y), sum);
    }
  }

 private:
  static constexpr int kRun = kShape.scaleRun();
  static constexpr int kFactors = kRun == 1 ? kColumns / 4 : kColumns / kRun;

  Shared ofRows_;
  Shared ofColumns_;
  float2 factors_[kFactors];  // For a thread's upper and lower row.
};

template <int kColumns>
using Promotion =
    std::conditional_t<kShape.blockScaled(), ScaledPromotion<kColumns>, PlainPromotion<kColumns>>;

}  // namespace gemmlt::nvidia::wgmma
