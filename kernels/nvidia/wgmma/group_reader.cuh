// Block layer: takes the scales and zero points of 4-bit weights out of a stage.
#pragma once

#include "kernels/nvidia/wgmma/nibble_formats.cuh"
#include "kernels/nvidia/wgmma/scale_loaders.cuh"

namespace gemmlt::nvidia::wgmma {

// What 4-bit weights read in place of decoding a scale, or of a branch on having one. Every consumer writes
// the same tables.
struct WeightTables {
  Shared base;

  static constexpr int kSpareBytes = 256;  // They span the scales of a thread's two rows.
  static_assert(!kShape.hasWeightScales() || (kShape.tableBytes() == kSpareBytes + 256 * 4 &&
                                              9 * kShape.weightScaleBytes() <= kSpareBytes));

  // These stand in past the end of the work, where a scale might make the padding of K infinite, and for int4
  // with no scales.
  GEMMLT_DEVICE Shared spareScales() const { return base; }
  GEMMLT_DEVICE Shared factorsOfFp4() const { return base + kSpareBytes; }

  template <DataType kType>
  GEMMLT_DEVICE void fill(DataType weights, const GemmArguments& launch, const Consumer& consumer) const {
    const uint32_t thread = consumer.thread();
    const uint32_t depthShift = launch.blockScalesA.depthShift;
    storeShared(spareScales() + thread * 4 % kSpareBytes, depthShift != 0 ? 0 : Widen<kType>::kOnes);
    const bool mx = depthShift == depthShiftOf(Scale::mx);
    if (weights != DataType::i4 && (!mx || kType == DataType::f16)) {
      each<256 / kWarpgroupThreads>([&](int i) {
        const uint32_t code = i * kWarpgroupThreads + thread;
        storeShared(factorsOfFp4() + code * 4,
                    mx ? Fp4<kType, true>::entryOf(code) : Fp4<kType, false>::entryOf(code));
      });
    }
    consumer.sync();
  }
};

// A group has at least kDepth weights. The four threads of a row each read and decode another of a span's
// groups, and pass it round. With the longest groups they all read the same.
template <class Format, int kDepth>
class GroupReader {
  static constexpr bool kInt4 = Format::kScaleBytes == 2;

 public:
  static constexpr int kGroups = kDepth >= 64 ? 1 : lesser(4, kTileK / kDepth);  // Of a span.
  static constexpr int kSpan = kGroups * kDepth;

  struct Stored {
    StoredGroup rows[2];
  };

  GEMMLT_DEVICE GroupReader(const GemmArguments& gemm, const Assignment& tile, const SharedMemory& shared,
                            const Consumer& consumer)
      : tables_{shared.table()},
        depthShift_(kInt4 && kDepth < 128
                        ? uniform(gemm.blockScalesA.data != nullptr ? gemm.blockScalesA.depthShift : 7)
                        : __builtin_ctz(kDepth)),
        firstStep_(tile.firstStep) {
    constexpr DataType kWeights = kInt4 ? DataType::i4 : DataType::e2m1;
    const uint32_t row = consumer.row(0);
    const uint32_t ownDepth = consumer.lane % kGroups * kDepth;
    const uint32_t ownGroup = ownDepth >> depthShift_;
    firstScales_ = shared.scales(0) + (row * kShape.weightScaleBytes() + ownGroup * Format::kScaleBytes);
    lowBitsOfScales_ = WeightScaleLines::of(gemm, kWeights, tile, false).lowBitsOf(row);
    firstZeroPoints_ = shared.scales(0) + (kShape.tileM * kShape.weightScaleBytes() +
                                           row / 8 * kShape.zeroPointBytes() + ownGroup * 4 + row % 8 / 2 +
                                           WeightScaleLines::of(gemm, kWeights, tile, true).lowBitsOf(0) % 4);
    const uint32_t end = lesser<uint32_t>(gemm.k, (tile.firstStep + tile.steps) * kTileK);
    end_ = static_cast<int32_t>(uniform(gemm.blockScalesA.data != nullptr ? end : 0) -
                                (kEndsInStep ? ownDepth : 0));
  }

  GEMMLT_DEVICE void moveTo(uint32_t stage, uint32_t step) {
    const uint32_t depth = (firstStep_ + step) * kTileK;
    const uint32_t skew =
        (lowBitsOfScales_ + (depth >> depthShift_) * Format::kScaleBytes) % kShape.scaleWordBytes();
    scales_ = firstScales_ + (stage * kShape.scaleBytes() + skew);
    zeroPoints_ = firstZeroPoints_ + stage * kShape.scaleBytes();
    depthLeft_ = end_ - static_cast<int32_t>(depth);
    if (kNeedsSpare && !kEndsInStep && depthLeft_ <= 0) scales_ = tables_.spareScales();
  }

  // Of the span that starts that far into the step.
  GEMMLT_DEVICE Stored read(int depth) const {
    const uint32_t group = depth >> depthShift_;
    const Shared scales = !kEndsInStep || depth < depthLeft_ ? scales_ : tables_.spareScales();
    Stored stored{};
    each<2>([&](int row) {
      stored.rows[row].scale = loadNarrow<Format::kScaleBytes>(
          scales + (row * 8 * kShape.weightScaleBytes() + group * Format::kScaleBytes));
      if constexpr (Format::kZeroPoints)
        stored.rows[row].zeroPoint = loadNarrow<1>(zeroPoints_ + (row * kShape.zeroPointBytes() + group * 4));
    });
    return stored;
  }

  // Each thread has the factors of its own group of the span.
  GEMMLT_DEVICE static typename Format::Factors factorsOf(uint32_t group, typename Format::Factors own) {
    if constexpr (kGroups > 1) {
      for (uint32_t& word : own.at) word = __shfl_sync(~0U, word, static_cast<int>(group), 4);
    }
    return own;
  }

 private:
  // The loop looks a step ahead, where a check would see scales that are not the tile's.
  static constexpr bool kNeedsSpare = kInt4 || Format::kChecksScales;
  // k is a multiple of 32, so it may end inside a group. A scale that passes a check cannot make the padding
  // infinite.
  static constexpr bool kEndsInStep = kInt4 && kDepth == 32 && !Format::kChecksScales;

  WeightTables tables_;
  uint32_t depthShift_;
  uint32_t firstStep_;
  Shared firstScales_{};
  uint32_t lowBitsOfScales_ = 0;
  Shared firstZeroPoints_{};
  int32_t end_ = 0;  // Of the depths that have scales, less the thread's own if K ends in a step.
  // These are of the step.
  Shared scales_{};
  Shared zeroPoints_{};
  int32_t depthLeft_ = 0;
};

}  // namespace gemmlt::nvidia::wgmma
