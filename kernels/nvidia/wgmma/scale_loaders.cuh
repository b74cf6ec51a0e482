// Block layer: warp 2 sends the scales that change along K through the ring, beside their operands. It copies
// words, since checkpoints' arrays of scales seldom have the alignment that TMA needs.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// Those of the tile's height or of its width.
template <bool kOfWidth>
class BlockScaleCopier {
 public:
  GEMMLT_DEVICE BlockScaleCopier(const GemmArguments& gemm, const Assignment& tile) {
    const BlockScales& scales = kOfA ? gemm.blockScalesA : gemm.blockScalesB;
    const auto last = static_cast<uint32_t>((kOfA ? gemm.m : gemm.n) - 1);
    const uint32_t lane = threadIdx.x % 32;
    const uint32_t first = (kOfA ? tile.row : tile.column) + lane / kOfRun * kRun + lane % kOfRun * kGateRun;
    each<kCopies>([&](int i) {
      const uint32_t place = lesser(first + i * 32 / kOfRun * kRun, last);
      lines_[i] =
          static_cast<int32_t>(kOfA ? rowOfA(gemm, place) : columnOfB(gemm, place)) >> scales.lineShift;
    });
    first_ = reinterpret_cast<const float*>(scales.data) + tile.batch * scales.batchStride;
    lineBytes_ = static_cast<uint32_t>(scales.lineStride * sizeof(float));
    blockStride_ = static_cast<uint32_t>(scales.blockStride);
  }

  GEMMLT_DEVICE void start(Shared scales, uint32_t step) const {
    const uint32_t lane = threadIdx.x % 32;
    const float* from = first_ + uint64_t{step} * blockStride_;
    const Shared to = scales + ((kOfWidth ? kShape.height() : 0) + lane) * 4;
    each<kCopies>([&](int i) {
      const bool zeros = kShape.grouped && !kOfA && lines_[i] < 0;
      startWordCopy(to + i * 32 * 4, lineAt(from, zeros ? 0 : lines_[i], lineBytes_), i * 32 + lane < kCount,
                    zeros ? 0 : 4);
    });
  }

  GEMMLT_DEVICE void prefetch(uint32_t step) const {
    prefetchToL2(lineAt(first_ + uint64_t{step} * blockStride_, lines_[0], lineBytes_));
  }

 private:
  static constexpr bool kOfA = kOfWidth == kExchanged;
  static constexpr int kRun = kOfWidth ? kShape.scaleRun() : 1;
  static constexpr int kOfRun = kOfWidth ? kShape.scalesOfRun() : 1;
  static constexpr int kCount = kOfWidth ? kShape.scalesOfWidth() : kShape.height();
  static constexpr int kCopies = ceilDiv(kCount, 32);

  const float* first_;
  uint32_t lineBytes_;
  uint32_t blockStride_;
  int32_t lines_[kCopies];
};

// The scales or the zero points of 4-bit weights, as lines of bytes. A line of zero points serves eight rows.
struct WeightScaleLines {
  const std::byte* first;  // Null if there are none.
  uint32_t pitch;
  uint32_t entryShift;  // The logarithm of the bytes that a line has for each group.
  uint32_t up;  // The lines from a gate row's to its up row's, or 0 if a tile takes the rows as they are.

  GEMMLT_DEVICE static WeightScaleLines of(const GemmArguments& gemm, DataType type, const Assignment& tile,
                                           bool zeroPoints) {
    const BlockScales& scales = gemm.blockScalesA;
    const uint32_t scaleShift = type == DataType::i4 ? 1 : 0;
    const std::byte* own = scales.data + (tile.batch * scales.batchStride << scaleShift);
    const uint32_t entryShift = zeroPoints ? 2 : scaleShift;
    const uint32_t pitch = static_cast<uint32_t>(scales.lineStride) << entryShift;
    if (zeroPoints) own += ZeroPoints{gemm.m, scales.lineStride}.start();
    const bool present = zeroPoints ? scales.zeroPoints : scales.data != nullptr;
    const uint32_t up = kShape.gated && !pairsNeighbours(gemm) ? gemm.gate().up : 0;
    const Index row = up != 0 ? tile.row / 2 : tile.row;
    return {present ? own + (zeroPoints ? row / 8 : row) * uint64_t{pitch} : nullptr, pitch, entryShift,
            zeroPoints ? up / 8 : up};
  }

  GEMMLT_DEVICE uint32_t lowBitsOf(uint32_t line) const {
    return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(first)) + line * pitch;
  }
};

// It copies the words that hold each line's part of a step.
template <bool kZeroPoints>
class WeightScaleCopier {
 public:
  GEMMLT_DEVICE WeightScaleCopier(const GemmArguments& gemm, const Assignment& tile)
      : lines_(WeightScaleLines::of(gemm, gemm.typeA, tile, kZeroPoints)),
        depthShift_(gemm.blockScalesA.depthShift) {
    const uint32_t rows = lesser<Index>(kShape.tileM, greater<Index>(gemm.m, tile.row) - tile.row);
    count_ = ceilDiv(rows, kRowsOfLine);
    stepBytes_ = greater(uint32_t{kTileK} >> depthShift_, 1U) << lines_.entryShift;
    const uint32_t starts = lines_.lowBitsOf(0) | lines_.pitch | stepBytes_ | kWordBytes;
    reach_ = lines_.first == nullptr ? 0 : roundUp(kWordBytes - (starts & -starts) + stepBytes_, kWordBytes);
  }

  // Each line that an instruction touches takes a cycle from the consumers' reads, so lanes go along a line.
  GEMMLT_DEVICE void start(Shared scales, uint32_t step) const {
    if (reach_ == 0) return;
    const uint32_t offset = offsetOf(step);
    const Shared slots = scales + (kZeroPoints ? kShape.tileM * kShape.weightScaleBytes() : 0);
    if (kWords > 1 && !kZeroPoints && reach_ == kWordBytes) return copy<1>(slots, offset, 0);
    GEMMLT_ROLLED
    for (uint32_t first = 0; first < reach_; first += kWords * kWordBytes) copy<kWords>(slots, offset, first);
  }

  GEMMLT_DEVICE void prefetch(uint32_t step) const {
    GEMMLT_UNROLL
    for (uint32_t first = 0; first < kLines; first += 32) {
      const uint32_t line = first + threadIdx.x % 32;
      if (reach_ != 0 && line < count_)
        prefetchToL2(lineAt(lines_.first + offsetOf(step), storedLine(line), lines_.pitch));
    }
  }

 private:
  static constexpr uint32_t kWordBytes = kZeroPoints ? 4 : kShape.scaleWordBytes();
  static constexpr int kSlotBytes = kZeroPoints ? kShape.zeroPointBytes() : kShape.weightScaleBytes();
  static constexpr int kWords =
      greater(1, kSlotBytes / int{kWordBytes} - 1);  // Only a line that starts inside a word needs one more.
  static constexpr uint32_t kRowsOfLine = kZeroPoints ? 8 : 1;
  static constexpr int kLines = kShape.tileM / kRowsOfLine;

  GEMMLT_DEVICE uint32_t offsetOf(uint32_t step) const {
    return step * kTileK >> depthShift_ << lines_.entryShift;
  }

  // It leaves a line the same modulo a run, and so leaves the low bits of its address.
  GEMMLT_DEVICE uint32_t storedLine(uint32_t line) const {
    return kShape.gated && lines_.up != 0 ? Gate{1, lines_.up}.rowAt<kGateRun / kRowsOfLine>(line) : line;
  }

  GEMMLT_DEVICE static void copyBytes(Shared to, const std::byte* word, uint32_t count) {
    GEMMLT_ROLLED
    for (uint32_t first = 0; first < kWordBytes; first += 4) {
      uint32_t bits = 0;
      each<4>([&](uint32_t i) {
        bits |= first + i < count ? static_cast<uint32_t>(word[first + i]) << 8 * i : 0;
      });
      storeShared(to + first, bits);
    }
  }

  // A lane's next line is a whole number of words further on, so it needs the same words.
  template <uint32_t kLanes>
  GEMMLT_DEVICE void copy(Shared slots, uint32_t offset, uint32_t firstByte) const {
    const uint32_t line = threadIdx.x % 32 / kLanes;
    const uint32_t byte = firstByte + threadIdx.x % kLanes * kWordBytes;
    const uint32_t skew = (lines_.lowBitsOf(line) + offset) % kWordBytes;
    const std::byte* from = lineAt(lines_.first + offset + byte - skew, storedLine(line), lines_.pitch);
    const int32_t lines = byte < skew + stepBytes_ ? static_cast<int32_t>(count_ - line) : 0;
    const Shared to = slots + (line * kSlotBytes + byte);
    const auto wordOf = [&](int i) { return lineAt(from, storedLine(i), lines_.pitch); };
    // Past a line's end the stage gets zeros, as another scale might make the padding of K infinite. The
    // array may end inside a word of its last lines, of which a word may hold one for each byte.
    const bool ragged = (lines_.lowBitsOf(0) | lines_.pitch) % kWordBytes != 0;
    if (offset + stepBytes_ + (ragged ? kWordBytes : 0) > lines_.pitch) [[unlikely]] {
      const uint32_t size = lesser(greater(skew + lines_.pitch - offset, byte) - byte, kWordBytes);
      GEMMLT_ROLLED
      for (int i = 0; i < kLines; i += 32 / kLanes) {
        const bool byBytes = size < kWordBytes && i < lines && (size == 0 || i + int{kWordBytes} > lines);
        startWordCopy<kWordBytes>(to + i * kSlotBytes, wordOf(i), i < lines && !byBytes, size);
        if (byBytes) copyBytes(to + i * kSlotBytes, wordOf(i), size);
      }
      return;
    }
    GEMMLT_UNROLL
    for (int i = 0; i < kLines; i += 32 / kLanes)
      startWordCopy<kWordBytes>(to + i * kSlotBytes, wordOf(i), i < lines);
  }

  WeightScaleLines lines_;
  uint32_t depthShift_;
  uint32_t count_;
  uint32_t stepBytes_;
  uint32_t reach_;  // The most bytes from the start of a word to the end of a line's part.
};

class ScaleLoader {
 public:
  GEMMLT_DEVICE ScaleLoader(const GemmArguments& gemm, const Transfers& /*tma*/, const Cluster& /*cluster*/,
                            const Assignment& tile)
      : first_(gemm, tile), second_(gemm, tile) {}

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    first_.start(shared.scales(ring.stage), step);
    second_.start(shared.scales(ring.stage), step);
    shared.full(ring.stage).arriveAfterCopies();
  }

  GEMMLT_DEVICE void prefetch(const Assignment& tile, uint32_t steps) const {
    if (lesser(tile.steps, steps) == 0) return;
    first_.prefetch(tile.firstStep);
    second_.prefetch(tile.firstStep);
  }

 private:
  template <bool kSecond>
  using Copier =
      std::conditional_t<kShape.blockScaled(), BlockScaleCopier<kSecond>, WeightScaleCopier<kSecond>>;

  Copier<false> first_;
  Copier<true> second_;
};

}  // namespace gemmlt::nvidia::wgmma
