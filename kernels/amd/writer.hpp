// Turns a wave's sums into elements of D. They pass through a corner of LDS that is the wave's own, a piece
// at a time. That puts neighbouring lanes on neighbouring rows, and lets one rolled loop serve every
// epilogue.
#pragma once

#include <type_traits>

#include "kernels/amd/instruction.hpp"
#include "kernels/common/arguments.hpp"

namespace gemmlt::amd {

// Consecutive rows of one column, which one lane handles.
template <class T, int kLength>
struct alignas(kChunkBytes) Run {
  T at[kLength];

  // Of its rows, the first `inside` exist. It moves as whole chunks if `wide`.
  GEMMLT_DEVICE static Run load(const std::byte* base, int64_t index, uint32_t inside, bool wide) {
    const T* from = reinterpret_cast<const T*>(base) + index;
    Run run;
    if (wide) {
      run = *reinterpret_cast<const Run*>(from);
      keepApart();
      return run;
    }
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kLength; ++i) run.at[i] = from[lesser(i, inside - 1)];
    return run;
  }

  GEMMLT_DEVICE void store(std::byte* base, int64_t index, uint32_t inside, bool wide) const {
    T* to = reinterpret_cast<T*>(base) + index;
    if (wide) {
      *reinterpret_cast<Run*>(to) = *this;
      keepApart();
      return;
    }
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kLength && i < inside; ++i) to[i] = at[i];
  }

  template <class To>
  GEMMLT_DEVICE Run<To, kLength> as() const {
    Run<To, kLength> run;
    GEMMLT_UNROLL
    for (int i = 0; i < kLength; ++i) run.at[i] = static_cast<To>(at[i]);
    return run;
  }

 private:
  // Or the compiler splits a wide access into elements, to share code with the other path.
  GEMMLT_DEVICE static void keepApart() { asm volatile("" ::: "memory"); }
};

template <Shape kShape>
class Writer {
  using Op = Instruction<kShape.input, kShape.xf32>;
  using Sum = typename Op::Sum;
  static constexpr int kBlocksM = kShape.blocksM();
  static constexpr int kBlocksN = kShape.blocksN();
  using Sums = typename Op::Sums[kBlocksM * kBlocksN];

  // C, D and the bias have the type of the sums, or that of 16-bit inputs.
  static constexpr bool kMayNarrow = sizeof(typename Op::Element) == 2;
  using Narrow = std::conditional_t<kMayNarrow, typename Op::Element, Sum>;
  static constexpr int kRunLength = kChunkBytes / sizeof(Narrow);
  using Values = Run<Sum, kRunLength>;

  // A piece is 16 columns of up to 256 bytes of sums.
  static constexpr int kPieceBlocks = lesser<int>(kBlocksM & -kBlocksM, 256 / sizeof(Sum) / kBlock);
  static constexpr int kPieceRows = kPieceBlocks * kBlock;
  static constexpr int kPitch = kPieceRows + kChunkBytes / sizeof(Sum);  // Padded against bank conflicts.
  static constexpr int kLanesPerColumn = kPieceRows / kRunLength;
  static constexpr int kColumnsAtOnce = kWaveSize / kLanesPerColumn;

 public:
  static constexpr int kSharedBytes = kShape.waves() * kBlock * kPitch * sizeof(Sum);

  GEMMLT_DEVICE Writer(const GemmArguments& arguments, std::byte* shared, uint32_t wave, uint32_t lane)
      : arguments_(arguments),
        piece_(reinterpret_cast<Sum*>(shared) + wave * kBlock * kPitch),
        wave_(wave),
        lane_(lane) {}

  GEMMLT_DEVICE void write(TilePosition tile, const Sums& sums) const {
    const int64_t firstRow = int64_t{tile.row} * kShape.tileM + wave_ % kShape.wavesM * kBlocksM * kBlock;
    const int64_t firstColumn =
        int64_t{tile.column} * kShape.tileN + wave_ / kShape.wavesM * kBlocksN * kBlock;
    const auto rows = static_cast<int>(lesser<int64_t>(arguments_.m - firstRow, kBlocksM * kBlock));
    const auto columns = static_cast<int>(lesser<int64_t>(arguments_.n - firstColumn, kBlocksN * kBlock));
    const int myRow = lane_ % kLanesPerColumn * kRunLength;
    const int myColumn = lane_ / kLanesPerColumn;

    GEMMLT_ROLLED
    for (int top = 0; top < rows; top += kPieceRows) {
      const int64_t row = firstRow + top + myRow;
      const int inside = myColumn < kBlock ? lesser(rows - top - myRow, kRunLength) : 0;
      const Values bias = biasOf(row, inside);
      int64_t indexOfC = arguments_.c.indexOf(row, firstColumn + myColumn, tile.batch);
      int64_t indexOfD = arguments_.d.indexOf(row, firstColumn + myColumn, tile.batch);
      uint32_t piece = 1U << (top / kPieceRows * kBlocksN);
      constexpr int kStep = lesser(kColumnsAtOnce, kBlock);
      GEMMLT_ROLLED
      for (int left = 0; left < columns; left += kStep) {
        if (left % kBlock == 0) {
          stage(sums, piece);
          piece <<= 1;
        }
        if (inside > 0 && left + myColumn < columns) {
          const Sum* staged = piece_ + (left % kBlock + myColumn) * kPitch + myRow;
          // Opaque, or the loop keeps an address for every element.
          finish(*reinterpret_cast<const Values*>(staged), bias, opaque(indexOfC), opaque(indexOfD), inside);
        }
        indexOfC += kStep * arguments_.c.ld;
        indexOfD += kStep * arguments_.d.ld;
      }
    }
  }

 private:
  GEMMLT_DEVICE static bool isNarrow(DataType type) { return kMayNarrow && type != DataType::f32; }

  // Registers cannot be indexed, so each piece has writes of its own. One bit of `piece` chooses among them:
  // comparisons with a number would become a switch, which compiles to far more branches.
  GEMMLT_DEVICE void stage(const Sums& sums, uint32_t piece) const {
    constexpr int kPieces = kBlocksM / kPieceBlocks * kBlocksN;
    static_assert(kPieces <= 32);
    Sum* column = static_cast<Sum*>(__builtin_assume_aligned(piece_ + lane_ % kBlock * kPitch, kChunkBytes));
    waveBarrier();
    GEMMLT_UNROLL
    for (int p = 0; p < kPieces; ++p) {
      if ((piece >> p & 1) == 0) continue;
      const auto* blocks = sums + p % kBlocksN * kBlocksM + p / kBlocksN * kPieceBlocks;
      GEMMLT_UNROLL
      for (int i = 0; i < kPieceBlocks * Op::kSums; ++i) {
        column[i / Op::kSums * kBlock + Op::rowOfSum(lane_, i % Op::kSums)] =
            blocks[i / Op::kSums][i % Op::kSums];
      }
    }
    waveBarrier();
  }

  GEMMLT_DEVICE static Values load(const std::byte* base, DataType type, int64_t index, uint32_t inside,
                                   bool wide) {
    if (isNarrow(type)) return Run<Narrow, kRunLength>::load(base, index, inside, wide).template as<Sum>();
    return Values::load(base, index, inside, wide);
  }

  GEMMLT_DEVICE Values biasOf(int64_t row, int inside) const {
    Values bias;
    GEMMLT_UNROLL
    for (Sum& value : bias.at) value = noBias<Sum>();
    if (arguments_.bias != nullptr && inside > 0)
      bias = load(arguments_.bias, arguments_.biasType, row, inside, false);
    // Waits for the loads here. A wait inside the loop would also wait for its stores.
    GEMMLT_UNROLL
    for (Sum& value : bias.at) value = opaque(value);
    return bias;
  }

  GEMMLT_DEVICE void finish(Values values, const Values& bias, int64_t indexOfC, int64_t indexOfD,
                            uint32_t inside) const {
    const bool wide = arguments_.outputAlignment == kChunkBytes && inside == kRunLength;
    const Sum alpha = arguments_.alpha.as<Sum>();
    if (arguments_.c.data == nullptr) {
      GEMMLT_UNROLL
      for (int i = 0; i < kRunLength; ++i) values.at[i] = combine(alpha, values.at[i], bias.at[i]);
    } else {
      const Values c = load(arguments_.c.data, arguments_.outputType, indexOfC, inside, wide);
      GEMMLT_UNROLL
      for (int i = 0; i < kRunLength; ++i) {
        values.at[i] = combine(alpha, values.at[i], arguments_.beta.as<Sum>(), c.at[i], bias.at[i]);
      }
    }

    if (arguments_.activation == Activation::relu) activateAll(Activation::relu, values);
    if (arguments_.activation == Activation::gelu) activateAll(Activation::gelu, values);

    if (isNarrow(arguments_.outputType)) {
      values.template as<Narrow>().store(arguments_.d.data, indexOfD, inside, wide);
    } else {
      values.store(arguments_.d.data, indexOfD, inside, wide);
    }
  }

  GEMMLT_DEVICE static void activateAll(Activation activation, Values& values) {
    GEMMLT_UNROLL
    for (Sum& value : values.at) value = activate(activation, value);
  }

  const GemmArguments arguments_;  // A copy, so that the loop finds them in registers.
  Sum* piece_;
  uint32_t wave_;
  uint32_t lane_;
};

}  // namespace gemmlt::amd
