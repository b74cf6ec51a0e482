// Turns a wave's sums into elements of D. They pass through a corner of LDS that is the wave's own, a piece
// at a time. That puts neighbouring lanes on neighbouring rows, and lets one rolled loop serve every
// epilogue.
#pragma once

#include <type_traits>

#include "kernels/amd/instruction.hpp"
#include "kernels/common/arguments.hpp"

namespace gemmlt::amd {

template <Shape kShape>
class Writer {
  using Op = Instruction<kShape.input, kShape.xf32>;
  using Sum = typename Op::Sum;
  static constexpr int kBlocksM = kShape.blocksM();
  static constexpr int kBlocks = kBlocksM * kShape.blocksN();

  // A piece is 16 columns of up to 256 bytes of sums.
  static constexpr int kPieceBlocks = [] {
    int blocks = 256 / sizeof(Sum) / kBlock;
    while (kBlocksM % blocks != 0) --blocks;
    return blocks;
  }();
  static constexpr int kPieceRows = kPieceBlocks * kBlock;
  static constexpr int kPitch = kPieceRows + kChunkBytes / sizeof(Sum);  // Padded against bank conflicts.

  // C, D and the bias have the type of the sums, or that of 16-bit inputs.
  static constexpr bool kMayNarrow = sizeof(typename Op::Element) == 2;
  using Narrow = std::conditional_t<kMayNarrow, typename Op::Element, Sum>;
  static constexpr int kWideRun = kChunkBytes / sizeof(Narrow);
  GEMMLT_DEVICE static bool isNarrow(DataType type) { return kMayNarrow && type != DataType::f32; }

 public:
  static constexpr int kSharedBytes = kShape.waves() * kBlock * kPitch * sizeof(Sum);

  GEMMLT_DEVICE Writer(const GemmArguments& arguments, std::byte* shared, uint32_t wave, uint32_t lane)
      : arguments_(arguments),
        piece_(reinterpret_cast<Sum*>(shared) + wave * kBlock * kPitch),
        wave_(wave),
        lane_(lane) {}

  GEMMLT_DEVICE void write(TilePosition tile, const typename Op::Sums (&sums)[kBlocks]) const {
    const int64_t firstRow = int64_t{tile.row} * kShape.tileM + wave_ % kShape.wavesM * kBlocksM * kBlock;
    const int64_t firstColumn =
        int64_t{tile.column} * kShape.tileN + wave_ / kShape.wavesM * kShape.blocksN() * kBlock;
    GEMMLT_ROLLED
    for (uint32_t block = 0; block < kBlocks; block += kPieceBlocks) {
      const Corner corner{firstRow + block % kBlocksM * kBlock, firstColumn + block / kBlocksM * kBlock,
                          tile.batch};
      if (corner.row >= arguments_.m || corner.column >= arguments_.n) continue;
      stage(sums, block);
      const auto rows = static_cast<uint32_t>(lesser<int64_t>(arguments_.m - corner.row, kPieceRows));
      if (arguments_.outputAlignment == kChunkBytes && rows % kWideRun == 0) {
        writePiece<kWideRun>(corner, rows);
      } else {
        writePiece<1>(corner, rows);
      }
    }
  }

 private:
  struct Corner {
    int64_t row;
    int64_t column;
    uint32_t batch;
  };

  // Consecutive rows, which move as whole chunks if there are several.
  template <class T, int kCount>
  struct alignas(lesser<int>(kCount * sizeof(T), kChunkBytes)) Run {
    T at[kCount];
  };

  // Registers cannot be indexed, so each piece has writes of its own.
  GEMMLT_DEVICE void stage(const typename Op::Sums (&sums)[kBlocks], uint32_t firstBlock) const {
    Sum* column = static_cast<Sum*>(__builtin_assume_aligned(piece_ + lane_ % kBlock * kPitch, kChunkBytes));
    waveBarrier();
    GEMMLT_UNROLL
    for (uint32_t first = 0; first < kBlocks; first += kPieceBlocks) {
      if (first != firstBlock) continue;
      GEMMLT_UNROLL
      for (int i = 0; i < kPieceBlocks * Op::kSums; ++i) {
        column[i / Op::kSums * kBlock + Op::rowOfSum(lane_, i % Op::kSums)] =
            sums[first + i / Op::kSums][i % Op::kSums];
      }
      asm volatile(
          "; piece %0" ::"n"(first));  // Or the compiler merges the writes, and copies the sums to them.
    }
    waveBarrier();
  }

  template <int kCount>
  GEMMLT_DEVICE void writePiece(const Corner& corner, uint32_t rows) const {
    constexpr uint32_t kRunsPerColumn = kPieceRows / kCount;
    const auto columns = static_cast<uint32_t>(lesser<int64_t>(arguments_.n - corner.column, kBlock));
    GEMMLT_ROLLED
    for (uint32_t run = lane_; run < columns * kRunsPerColumn; run += kWaveSize) {
      const uint32_t row = run % kRunsPerColumn * kCount;
      const uint32_t column = run / kRunsPerColumn;
      if (row >= rows) continue;
      writeRun(*reinterpret_cast<const Run<Sum, kCount>*>(piece_ + column * kPitch + row),
               {corner.row + row, corner.column + column, corner.batch});
    }
  }

  template <int kCount>
  GEMMLT_DEVICE void writeRun(Run<Sum, kCount> values, const Corner& at) const {
    const GemmArguments& arguments = arguments_;
    const bool narrow = isNarrow(arguments.outputType);
    const Sum alpha = arguments.alpha.as<Sum>();
    const Run<Sum, kCount> bias = biasOf<kCount>(at.row);
    if (arguments.c.data == nullptr) {
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i) values.at[i] = combine(alpha, values.at[i], bias.at[i]);
    } else {
      const int64_t index = arguments.c.indexOf(at.row, at.column, at.batch);
      const Run<Sum, kCount> c = narrow ? converted<Sum>(loadRun<Narrow, kCount>(arguments.c.data, index))
                                        : loadRun<Sum, kCount>(arguments.c.data, index);
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i) {
        values.at[i] = combine(alpha, values.at[i], arguments.beta.as<Sum>(), c.at[i], bias.at[i]);
      }
    }

    if (arguments.activation == Activation::relu) activateAll(Activation::relu, values);
    if (arguments.activation == Activation::gelu) activateAll(Activation::gelu, values);

    const int64_t index = arguments.d.indexOf(at.row, at.column, at.batch);
    if (narrow) {
      storeRun(arguments.d.data, index, converted<Narrow>(values));
    } else {
      storeRun(arguments.d.data, index, values);
    }
  }

  // The bias may be aligned to no more than an element.
  template <class T, int kCount>
  GEMMLT_DEVICE Run<Sum, kCount> loadBias(int64_t row) const {
    Run<T, kCount> bias;
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) bias.at[i] = reinterpret_cast<const T*>(arguments_.bias)[row + i];
    return converted<Sum>(bias);
  }

  template <int kCount>
  GEMMLT_DEVICE Run<Sum, kCount> biasOf(int64_t row) const {
    if (arguments_.bias != nullptr) {
      return isNarrow(arguments_.biasType) ? loadBias<Narrow, kCount>(row) : loadBias<Sum, kCount>(row);
    }
    Run<Sum, kCount> none;
    GEMMLT_UNROLL
    for (Sum& value : none.at) value = noBias<Sum>();
    return none;
  }

  template <int kCount>
  GEMMLT_DEVICE static void activateAll(Activation activation, Run<Sum, kCount>& values) {
    GEMMLT_UNROLL
    for (Sum& value : values.at) value = activate(activation, value);
  }

  template <class To, class From, int kCount>
  GEMMLT_DEVICE static Run<To, kCount> converted(const Run<From, kCount>& from) {
    Run<To, kCount> to;
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) to.at[i] = static_cast<To>(from.at[i]);
    return to;
  }

  template <class T, int kCount>
  GEMMLT_DEVICE static Run<T, kCount> loadRun(const std::byte* matrix, int64_t index) {
    return *reinterpret_cast<const Run<T, kCount>*>(matrix + index * sizeof(T));
  }

  template <class T, int kCount>
  GEMMLT_DEVICE static void storeRun(std::byte* matrix, int64_t index, const Run<T, kCount>& run) {
    *reinterpret_cast<Run<T, kCount>*>(matrix + index * sizeof(T)) = run;
  }

  const GemmArguments& arguments_;
  Sum* piece_;
  uint32_t wave_;
  uint32_t lane_;
};

}  // namespace gemmlt::amd
