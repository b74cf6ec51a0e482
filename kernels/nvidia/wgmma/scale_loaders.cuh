// Block layer: sends the scales that change along K through the ring, beside their operands. A warp copies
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

// It copies the words that hold each line's part of a step. With few tokens this warp gets a turn only every
// eight cycles or so, and must take few instructions for a step.
template <bool kZeroPoints>
class WeightScaleCopier {
 public:
  GEMMLT_DEVICE WeightScaleCopier(const GemmArguments& gemm, const Assignment& tile)
      : depthShift_(gemm.blockScalesA.depthShift) {
    const auto lines = WeightScaleLines::of(gemm, gemm.typeA, tile, kZeroPoints);
    pitch_ = lines.pitch;
    entryShift_ = lines.entryShift;
    up_ = lines.up;
    const uint32_t stepBytes = greater(uint32_t{kTileK} >> depthShift_, 1U) << entryShift_;
    const uint32_t ends = lines.lowBitsOf(0) | pitch_ | kWordBytes;
    const uint32_t starts = ends | stepBytes;
    reach_ = lines.first == nullptr ? 0 : roundUp(kWordBytes - (starts & -starts) + stepBytes, kWordBytes);
    clearance_ = ends % kWordBytes != 0 ? reach_ : stepBytes;

    // Each line that an instruction touches takes a cycle from the consumers' reads, so lanes go along a
    // line.
    const uint32_t lane = threadIdx.x % 32;
    const uint32_t line = takesFewWords() ? lane / kFewWords : lane / kWords;
    const uint32_t rows = lesser<Index>(kShape.tileM, greater<Index>(gemm.m, tile.row) - tile.row);
    byte_ = (takesFewWords() ? lane % kFewWords : lane % kWords) * kWordBytes;
    from_ = lineAt(lines.first + byte_, storedLine(line), pitch_);
    to_ = (kZeroPoints ? kShape.tileM * kShape.weightScaleBytes() : 0) + line * kSlotBytes + byte_;
    lines_ = byte_ < reach_ ? static_cast<int32_t>(ceilDiv(rows, kRowsOfLine) - line) : 0;
  }

  GEMMLT_DEVICE void start(Shared scales, uint32_t step) const {
    if (reach_ == 0) return;
    const uint32_t offset = offsetOf(step);
    const Shared to = scales + to_;
    if (offset + clearance_ > pitch_) [[unlikely]] {
      GEMMLT_ROLLED
      for (uint32_t pass = 0; pass < reach_; pass += kPassBytes)
        copyEnds(to + pass, offset + pass, linesIn(pass));
      return;
    }
    const std::byte* from = wordOf(from_ + offset);
    if (takesFewWords()) return copy<kFewWords>(to, from, lines_);
    GEMMLT_ROLLED
    for (uint32_t pass = 0; pass < reach_; pass += kPassBytes)
      copy<kWords>(to + pass, from + pass, linesIn(pass));
  }

  GEMMLT_DEVICE void prefetch(uint32_t step) const {
    const std::byte* from = from_ + offsetOf(step) - byte_;
    GEMMLT_ROLLED
    for (int i = 0; i < kLines && reach_ != 0; i += linesAtOnce()) {
      if (i < lines_) prefetchToL2(lineAt(from, storedLine(i), pitch_));
    }
  }

 private:
  static constexpr uint32_t kWordBytes = kZeroPoints ? 4 : kShape.scaleWordBytes();
  static constexpr int kSlotBytes = kZeroPoints ? kShape.zeroPointBytes() : kShape.weightScaleBytes();
  // Only a line that starts inside a word needs one more.
  static constexpr int kWords = greater(1, kSlotBytes / int{kWordBytes} - 1);
  static constexpr uint32_t kPassBytes = kWords * kWordBytes;
  static constexpr int kFewWords = kZeroPoints ? greater(1, kTileK / 128) : 1;  // For groups of 128.
  static constexpr uint32_t kRowsOfLine = kZeroPoints ? 8 : 1;
  static constexpr int kLines = kShape.tileM / kRowsOfLine;

  GEMMLT_DEVICE bool takesFewWords() const { return kWords > kFewWords && reach_ <= kFewWords * kWordBytes; }
  GEMMLT_DEVICE int32_t linesIn(uint32_t pass) const { return pass + byte_ < reach_ ? lines_ : 0; }
  GEMMLT_DEVICE int linesAtOnce() const { return takesFewWords() ? 32 / kFewWords : 32 / kWords; }
  GEMMLT_DEVICE uint32_t offsetOf(uint32_t step) const { return step * kTileK >> depthShift_ << entryShift_; }

  // It leaves a line the same modulo a run, and so leaves the low bits of its address.
  GEMMLT_DEVICE uint32_t storedLine(uint32_t line) const {
    return kShape.gated && up_ != 0 ? Gate{1, up_}.rowAt<kGateRun / kRowsOfLine>(line) : line;
  }

  GEMMLT_DEVICE static uint32_t skewOf(const std::byte* address) {
    return reinterpret_cast<uintptr_t>(address) % kWordBytes;
  }
  GEMMLT_DEVICE static const std::byte* wordOf(const std::byte* address) { return address - skewOf(address); }

  // A lane's next line is a whole number of words further on, so it needs the same word.
  template <int kLanes>
  GEMMLT_DEVICE void copy(Shared to, const std::byte* from, int32_t lines) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kLines; i += 32 / kLanes)
      startWordCopy<kWordBytes>(to + i * kSlotBytes, lineAt(from, storedLine(i), pitch_), i < lines);
  }

  // Past a line's end the stage gets zeros, as another scale might make the padding of K infinite. The array
  // may end inside a word of its last lines, of which a word may hold one for each byte, so those go by
  // bytes.
  GEMMLT_DEVICE void copyEnds(Shared to, uint32_t offset, int32_t lines) const {
    const auto left = static_cast<int32_t>(pitch_ + skewOf(from_ + offset) - offset - byte_);
    const uint32_t size = lesser<uint32_t>(greater(left, 0), kWordBytes);
    const std::byte* from = wordOf(size != 0 ? from_ + offset : from_ - byte_);
    const int32_t byWords = size < kWordBytes ? lines - int32_t{kWordBytes - 1} : lines;
    GEMMLT_ROLLED
    for (int i = 0; i < kLines; i += linesAtOnce())
      startWordCopy<kWordBytes>(to + i * kSlotBytes, lineAt(from, storedLine(i), pitch_), i < byWords, size);
    if (const int32_t last = (lines - 1) & -linesAtOnce(); last >= greater(byWords, 0)) {
      const std::byte* word = lineAt(from, storedLine(last), pitch_);
      uint32_t bits[kWordBytes / 4]{};
      each<kWordBytes - 1>(
          [&](uint32_t i) { bits[i / 4] |= i < size ? static_cast<uint32_t>(word[i]) << i % 4 * 8 : 0; });
      each<kWordBytes / 4>([&](int i) { storeShared(to + (last * kSlotBytes + i * 4), bits[i]); });
    }
    __syncwarp();
  }

  uint32_t depthShift_;
  uint32_t pitch_;
  uint32_t entryShift_;
  uint32_t up_;
  uint32_t reach_;      // The bytes of the most words that a line's part of a step touches.
  uint32_t clearance_;  // With that many of a line's bytes left, those words end inside it.
  // These are of the lane's word in its first line, and count lines from there on.
  uint32_t byte_;
  const std::byte* from_;
  uint32_t to_;
  int32_t lines_;
};

// Array 1 is the zero points of weights, or the block scales of the tile's width.
template <int kArray>
using ScaleCopier =
    std::conditional_t<kShape.blockScaled(), BlockScaleCopier<kArray == 1>, WeightScaleCopier<kArray == 1>>;

template <int... kArrays>
class ScaleLoader : ScaleCopier<kArrays>... {
 public:
  GEMMLT_DEVICE ScaleLoader(const GemmArguments& gemm, const Transfers& /*tma*/, const Cluster& /*cluster*/,
                            const Assignment& tile)
      : ScaleCopier<kArrays>(gemm, tile)... {}

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    (ScaleCopier<kArrays>::start(shared.scales(ring.stage), step), ...);
    shared.full(ring.stage).arriveAfterCopies();
  }

  GEMMLT_DEVICE void prefetch(const Assignment& tile, uint32_t steps) const {
    if (lesser(tile.steps, steps) != 0) (ScaleCopier<kArrays>::prefetch(tile.firstStep), ...);
  }
};

}  // namespace gemmlt::nvidia::wgmma
