// Block layer: warps 2 and 3 send the scales that change along K through the ring, beside their operands.
// They copy words, since checkpoints' arrays of scales seldom have the alignment that TMA needs.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// Warp 2 takes the scales of the tile's height, and warp 3 those of its width.
class BlockScaleLoader {
 public:
  GEMMLT_DEVICE BlockScaleLoader(const GemmArguments& gemm, const Transfers& /*tma*/,
                                 const Cluster& /*cluster*/, const Assignment& tile) {
    const bool ofWidth = uniform(threadIdx.x / 32) == 3;
    const bool ofA = ofWidth == kExchanged;
    const BlockScales& scales = ofA ? gemm.blockScalesA : gemm.blockScalesB;
    const auto size = static_cast<uint32_t>(ofA ? gemm.m : gemm.n);
    start_ = ofA ? tile.row : tile.column;
    run_ = ofWidth ? kShape.scaleRun() : 1;
    end_ = lesser<uint32_t>(size, start_ + (ofA ? tile.rows() : tile.columns()));
    first_ = reinterpret_cast<const float*>(scales.data) + tile.batch * scales.batchStride;
    lineStride_ = scales.lineStride;
    blockStride_ = scales.blockStride;
    lineShift_ = scales.lineShift;
    offset_ = ((ofWidth ? kShape.height() : 0) + threadIdx.x % 32) * 4;
  }

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const float* from = first_ + step * blockStride_;
    Shared to = shared.scales(ring.stage) + offset_;
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    GEMMLT_ROLLED
    for (uint32_t first = start_; first < end_; first += 32 * run_, to = to + 32 * 4) {
      const uint32_t line = first + threadIdx.x % 32 * run_;
      if (line < end_) startWordCopy(to, from + (line >> lineShift_) * lineStride_);
    }
    shared.full(ring.stage).arriveAfterCopies();
  }

  GEMMLT_DEVICE static void prefetch(const Assignment& /*tile*/) {}

 private:
  const float* first_;
  int64_t lineStride_;
  int64_t blockStride_;
  uint32_t lineShift_;
  uint32_t run_;
  uint32_t start_;
  uint32_t end_;
  uint32_t offset_;
};

// The scales or the zero points of 4-bit weights, as lines of bytes. A line of zero points serves eight rows.
struct WeightScaleLines {
  const std::byte* first;  // Null if there are none.
  uint32_t pitch;
  uint32_t entryShift;  // The logarithm of the bytes that a line has for each group.

  GEMMLT_DEVICE static WeightScaleLines of(const GemmArguments& gemm, DataType type, const Assignment& tile,
                                           bool zeroPoints) {
    const BlockScales& scales = gemm.blockScalesA;
    const uint32_t scaleShift = type == DataType::i4 ? 1 : 0;
    const std::byte* own = scales.data + (tile.batch * scales.batchStride << scaleShift);
    const uint32_t entryShift = zeroPoints ? 2 : scaleShift;
    const uint32_t pitch = static_cast<uint32_t>(scales.lineStride) << entryShift;
    if (zeroPoints) own += ZeroPoints{gemm.m, scales.lineStride}.start();
    const bool present = zeroPoints ? scales.zeroPoints : scales.data != nullptr;
    return {present ? own + (zeroPoints ? tile.row / 8 : tile.row) * uint64_t{pitch} : nullptr, pitch,
            entryShift};
  }

  GEMMLT_DEVICE uint32_t lowBitsOf(uint32_t line) const {
    return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(first)) + line * pitch;
  }
};

// Warp 2 takes the scales, and warp 3 the zero points. A few lanes copy the words that hold a line's part of
// a step. Their next line is a whole number of words further on, so it needs the same words.
template <bool kZeroPoints>
class WeightScaleLoader {
 public:
  GEMMLT_DEVICE WeightScaleLoader(const GemmArguments& gemm, const Transfers& /*tma*/,
                                  const Cluster& /*cluster*/, const Assignment& tile)
      : lines_(WeightScaleLines::of(gemm, gemm.typeA, tile, kZeroPoints)),
        depthShift_(gemm.blockScalesA.depthShift) {
    const uint32_t rows = lesser<Index>(kShape.tileM, greater<Index>(gemm.m, tile.row) - tile.row);
    count_ = lines_.first == nullptr ? 0 : ceilDiv(rows, kZeroPoints ? 8U : 1U);
  }

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const uint32_t start = step * kTileK >> depthShift_ << lines_.entryShift;
    const uint32_t bytes =
        lesser(greater(uint32_t{kTileK} >> depthShift_, 1U) << lines_.entryShift, lines_.pitch - start);
    const uint32_t byte = threadIdx.x % kLanesOfLine * 4;
    uint32_t line = threadIdx.x % 32 / kLanesOfLine;
    const uint32_t skew = (lines_.lowBitsOf(line) + start) % 4;
    const auto left = static_cast<int32_t>(skew + bytes - byte);
    const std::byte* from = lines_.first + uint64_t{line} * lines_.pitch + start + byte - skew;
    const Shared to =
        shared.scales(ring.stage) + (kZeroPoints ? kShape.tileM * kShape.weightScaleBytes() : 0) + byte;
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    GEMMLT_ROLLED
    for (uint32_t first = 0; first < count_; first += kLinesAtOnce) {
      if (line < count_ && left > 0) startWordCopy(to + line * kSlotBytes, from, lesser(left, 4));
      if (line < count_ && left > kLastWord)
        startWordCopy(to + line * kSlotBytes + kLastWord, from + kLastWord, left - kLastWord);
      from += uint64_t{lines_.pitch} * kLinesAtOnce;
      line += kLinesAtOnce;
    }
    shared.full(ring.stage).arriveAfterCopies();
  }

  GEMMLT_DEVICE static void prefetch(const Assignment& /*tile*/) {}

 private:
  static constexpr int kSlotBytes = kZeroPoints ? kShape.zeroPointBytes() : kShape.weightScaleBytes();
  static constexpr int kLastWord = kSlotBytes - 4;  // Only a line that starts inside a word reaches it.
  static constexpr int kLanesOfLine = kLastWord / 4;
  static constexpr int kLinesAtOnce = 32 / kLanesOfLine;

  WeightScaleLines lines_;
  uint32_t depthShift_;
  uint32_t count_;
};

}  // namespace gemmlt::nvidia::wgmma
