// Block layer: FP8 wgmma accumulators with only about 14 bits, so each K step's product is added to the f32
// accumulators by ordinary arithmetic. That is also where scales that change along K come in.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

template <int kColumns>
class PlainPromotion {
 public:
  GEMMLT_DEVICE PlainPromotion(const SharedMemory& /*shared*/, const Consumer& /*consumer*/) {}

  GEMMLT_DEVICE static void readAhead(uint32_t /*stage*/) {}
  GEMMLT_DEVICE static void prepare(uint32_t /*stage*/, int /*block*/) {}

  GEMMLT_DEVICE static void add(int block, int /*left*/,
                                const Fragment (&product)[kColumns / kFragmentColumns], Accumulators& acc) {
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
  static constexpr int kPartColumns = kShape.instructionColumns(kColumns);

  GEMMLT_DEVICE ScaledPromotion(const SharedMemory& shared, const Consumer& consumer)
      : ofRows_(shared.scales(0) + consumer.row(0) * 4),
        ofColumns_(shared.scales(0) + (kShape.height() + (kRun == 1 ? consumer.lane % 4 * 2 : 0)) * 4) {}

  // wgmma keeps shared memory so busy that a read takes about as long as a product.
  GEMMLT_DEVICE void readAhead(uint32_t stage) {
    each<2 * kBlocks>([&](int i) {
      rows_[i] = bitCast<float>(
          loadShared(ofRows_ + (stage * kShape.scaleBytes() + (i / 2 * kInstructionRows + i % 2 * 8) * 4)));
    });
    if constexpr (kReadsColumnsAhead) readColumns(stage);
  }

  // While the block's product is under way, so that only one operation per accumulator is left for
  // afterwards.
  GEMMLT_DEVICE void prepare(uint32_t stage, int block) {
    if constexpr (!kReadsColumnsAhead) readColumns(stage);
    each<kFactors>([&](int i) {
      const float column = i % 2 == 0 ? columns_[i / 2].x : columns_[i / 2].y;
      factors_[i] = {rows_[2 * block] * column, rows_[2 * block + 1] * column};
    });
    each<kFactors>([&](int i) {
      pin(factors_[i].x);
      pin(factors_[i].y);
    });
  }

  GEMMLT_DEVICE void add(int block, int left, const Fragment (&product)[kPartColumns / kFragmentColumns],
                         Accumulators& acc) const {
    GEMMLT_UNROLL
    for (int place = 0; place < kPartColumns / 2; ++place) {
      const int i = left / 2 + place;
      const float2& factors =
          factors_[kRun == 1 ? i / 4 * 2 + i % 2 : i / 4 * kFragmentColumns / kRun * kOfRun + i / 4 % kOfRun];
      Acc& sum = acc[block * kBlockFragments + i / 4].v[i % 4];
      sum = multiplyAdd(product[place / 4].v[i % 4], static_cast<Acc>(i / 2 % 2 == 0 ? factors.x : factors.y),
                        sum);
    }
  }

 private:
  static constexpr int kRun = kShape.scaleRun();
  static constexpr int kOfRun = kShape.scalesOfRun();
  static constexpr int kFactors = kRun == 1 ? kColumns / 4 : kColumns / kRun * kOfRun;
  static constexpr bool kReadsColumnsAhead = kFactors <= 16;  // More would take too many registers.

  GEMMLT_DEVICE void readColumns(uint32_t stage) {
    each<ceilDiv(kFactors, 2)>([&](int i) {
      columns_[i] =
          loadPair(ofColumns_ + (stage * kShape.scaleBytes() + i * (kRun == 1 ? kFragmentColumns : 2) * 4));
    });
  }

  Shared ofRows_;
  Shared ofColumns_;
  float rows_[2 * kBlocks];
  float2 columns_[ceilDiv(kFactors, 2)];
  float2 factors_[kFactors];  // For a thread's upper and lower row.
};

template <int kColumns>
using Promotion =
    std::conditional_t<kShape.blockScaled(), ScaledPromotion<kColumns>, PlainPromotion<kColumns>>;

}  // namespace gemmlt::nvidia::wgmma
