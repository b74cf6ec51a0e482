// Block layer: loaders of the scales that change along K, which lie behind a stage's panels; see operand.cuh.
#pragma once

#include "kernels/nvidia/multistage/operand.cuh"
#include "kernels/nvidia/multistage/widener.cuh"

namespace gemmlt::nvidia::multistage {

// A stage has an f32 for each line of A, and then for each of B.
template <Side kSide>
GEMMLT_DEVICE Shared blockScaleOf(Shared stage, uint32_t line) {
  return stage + line * sizeof(float) +
         (kOffsetOfScales + (kSide == Side::a ? 0 : kShape.tileM) * sizeof(float));
}

// A step is one block.
template <Side kSide>
class BlockScaleLoader {
  static constexpr int kCopies = ceilDiv(kLinesOf<kSide>, kThreads);

 public:
  GEMMLT_DEVICE BlockScaleLoader(const GemmArguments& gemm, const Span& span, uint32_t thread)
      : thread_(thread) {
    const BlockScales& scales = kSide == Side::a ? gemm.blockScalesA : gemm.blockScalesB;
    if (scales.swizzled) __builtin_unreachable();
    const Lines<kSide> lines(gemm, span.tile);
    blockStride_ = scales.blockStride;
    each<kCopies>([&](int copy) {
      const int32_t line = lines.at(static_cast<int>(thread) + copy * kThreads);
      next_[copy] = line < 0
                        ? nullptr
                        : reinterpret_cast<const float*>(scales.data) +
                              scales.indexOf(lines.origin() + line, span.firstK / kDepth, span.tile.batch);
    });
  }

  GEMMLT_DEVICE void prepare(Shared stage) const {
    each<kCopies>([&](int copy) {
      const uint32_t place = thread_ + copy * kThreads;
      if (place < kLinesOf<kSide> && next_[copy] == nullptr)
        storeShared(blockScaleOf<kSide>(stage, place), 0);
    });
  }

  GEMMLT_DEVICE void start(Shared stage, Step step) {
    each<kCopies>([&](int copy) {
      startCopyIf<sizeof(float)>(step.inSpan && next_[copy] != nullptr,
                                 blockScaleOf<kSide>(stage, thread_ + copy * kThreads), next_[copy]);
      if (next_[copy] != nullptr) next_[copy] += blockStride_;
    });
  }

 private:
  uint32_t thread_;
  int64_t blockStride_;
  const float* next_[kCopies];  // Null for a line of zeros.
};

// A stage has Widener's factors for each run of each row of 4-bit weights.
template <int kRunDepth>
GEMMLT_DEVICE Shared factorsOf(Shared stage, uint32_t row, uint32_t run) {
  return stage + (row * (kDepth / kRunDepth) + run) * sizeof(uint32_t) + kOffsetOfScales;
}

// Scales may lie at any address, so they pass through registers. A thread keeps to one run of its rows.
template <DataType kWeights, DataType kType>
class FactorLoader {
  using Widen = Widener<kWeights, kType>;
  static constexpr bool kInt4 = kWeights == DataType::i4;
  static constexpr int kRuns = kDepth / Widen::kScaleDepth;
  static constexpr int kRowsAtOnce = kThreads / kRuns;
  static constexpr int kLoads = kShape.tileM / kRowsAtOnce;
  static_assert(kLoads * kRowsAtOnce == kShape.tileM);
  using Scale = std::conditional_t<kInt4, uint16_t, uint8_t>;

 public:
  GEMMLT_DEVICE FactorLoader(const GemmArguments& gemm, const Span& span, uint32_t thread)
      : thread_(thread),
        k_(span.firstK + ownDepth()),
        depthShift_(gemm.blockScalesA.depthShift),
        hasZeroPoints_(gemm.blockScalesA.zeroPoints),
        flip_(gemm.unsignedA ? 0 : 8) {
    const BlockScales& scales = gemm.blockScalesA;
    const Lines<Side::a> lines(gemm, span.tile);
    blocks_ = static_cast<uint32_t>(scales.lineStride);
    hasScales_ = scales.data != nullptr;
    // The origin is a multiple of eight rows, so it moves no zero point within its word.
    const auto* own = reinterpret_cast<const Scale*>(scales.data) + span.tile.batch * scales.batchStride;
    scales_ = own + lines.origin() * scales.lineStride;
    zeroPoints_ = reinterpret_cast<const uint8_t*>(own) +
                  ZeroPoints{gemm.m, scales.lineStride}.byteOf(lines.origin(), 0);
    each<kLoads>([&](int i) { rows_[i] = lines.at(lesser(placeOf(i), lines.count() - 1)); });
  }

  // Past the depth the weights are zeros, and any finite factors will do.
  GEMMLT_DEVICE void start(Shared /*stage*/, Step step) {
    const bool inside = ownDepth() < step.depth;
    const uint32_t block = k_ >> depthShift_;
    each<kLoads>([&](int i) {
      const uint32_t row = rows_[i];
      scale_[i] = inside && hasScales_ ? __ldg(scales_ + block + uint64_t{row} * blocks_)
                  : kInt4              ? Widen::kOne
                                       : 0;
      if constexpr (kInt4) {
        const uint8_t* pair = zeroPoints_ + (block + uint64_t{row / 8} * blocks_) * 4 + row / 2 % 4;
        zeroPoint_[i] = inside && hasZeroPoints_ ? __ldg(pair) : (8 ^ flip_) * 0x11;
      }
    });
    k_ += kDepth;
  }

  GEMMLT_DEVICE void finish(Shared stage) const {
    each<kLoads>([&](int i) {
      const uint32_t factors =
          kInt4 ? Widen::factorsOfInt4(scale_[i], (zeroPoint_[i] >> rows_[i] % 2 * 4 & 15) ^ flip_)
                : Widen::factorsOfFp4(scaleOfFp4(scale_[i], depthShift_));
      storeShared(factorsOf<Widen::kScaleDepth>(stage, placeOf(i), thread_ % kRuns), factors);
    });
  }

 private:
  GEMMLT_DEVICE int placeOf(int i) const { return static_cast<int>(thread_ / kRuns) + i * kRowsAtOnce; }
  GEMMLT_DEVICE int ownDepth() const { return static_cast<int>(thread_ % kRuns) * Widen::kScaleDepth; }

  uint32_t thread_;
  uint32_t k_;  // The pitch of the weights keeps k below 2^32.
  uint32_t depthShift_;
  bool hasZeroPoints_;
  uint32_t flip_;
  bool hasScales_;
  uint32_t blocks_;
  const Scale* scales_;
  const uint8_t* zeroPoints_;
  uint32_t rows_[kLoads];
  uint32_t scale_[kLoads] = {};
  uint32_t zeroPoint_[kLoads] = {};
};

}  // namespace gemmlt::nvidia::multistage
