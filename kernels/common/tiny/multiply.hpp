// Multiplies a tile out of shared memory and back into it. Each thread takes blocks of 4 x 4 accumulators.
// Every path adds in the order of K, so all give the same bits.
#pragma once

#include "kernels/common/tiny/load.hpp"

namespace gemmlt::tiny {

// A tile's accumulators start as far into a vector as its D does in a batch without gaps.
GEMMLT_DEVICE uint32_t skewOfAcc(const Arguments& arguments, Tile tile) {
  return tile.first * arguments.a.staging.lines * arguments.b.staging.lines % kBlockSide;
}

// 16-bit elements are read as words, which keeps them in one load and widens bf16 in one instruction.
template <class Element>
GEMMLT_DEVICE Vector4<Acc> readVector(const std::byte* from) {
  if constexpr (std::is_same_v<Element, Acc>) {
    return *reinterpret_cast<const Vector4<Element>*>(from);
  } else {
    const auto words = *reinterpret_cast<const Packed<uint32_t, 2>*>(from);
    Vector4<Acc> vector;
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kBlockSide; ++i) {
      const uint32_t word = words.at[i / 2];
      if constexpr (std::is_same_v<Element, BFloat16>) {
        vector.at[i] = bitCast<float>(i % 2 == 0 ? word << 16 : word & 0xFFFF0000U);
      } else {
        vector.at[i] = static_cast<Acc>(bitCast<Element>(static_cast<uint16_t>(word >> i % 2 * 16)));
      }
    }
    return vector;
  }
}

template <class Element>
class Multiplier {
 public:
  GEMMLT_DEVICE Multiplier(const Arguments& arguments, Tile tile, std::byte* shared)
      : arguments_(arguments),
        tile_(tile),
        a_(StagedOperand(arguments.a, arguments.gemm.a, tile, shared).firstStaged()),
        b_(StagedOperand(arguments.b, arguments.gemm.b, tile, shared).firstStaged()),
        acc_(reinterpret_cast<Acc*>(shared + arguments.firstByteOfAcc) + skewOfAcc(arguments, tile)) {}

  GEMMLT_DEVICE void run() const {
    const bool alongA = arguments_.a.staging.alongK;
    const bool alongB = arguments_.b.staging.alongK;
    if (arguments_.inWholeBlocks) {
      if (alongA) return alongB ? byVectors<true, true>() : byVectors<true, false>();
      return alongB ? byVectors<false, true>() : byVectors<false, false>();
    }
    if (m() == 1) return n() == 1 ? byElements<1, 1>() : byElements<1, kBlockSide>();
    n() == 1 ? byElements<kBlockSide, 1>() : byElements<kBlockSide, kBlockSide>();
  }

 private:
  struct Block {
    uint32_t row;
    uint32_t column;
    const std::byte* a;
    const std::byte* b;
    Acc* acc;
  };

  GEMMLT_DEVICE uint32_t m() const { return arguments_.a.staging.lines; }
  GEMMLT_DEVICE uint32_t n() const { return arguments_.b.staging.lines; }
  GEMMLT_DEVICE uint32_t k() const { return arguments_.a.staging.depth; }

  GEMMLT_DEVICE uint32_t blocks() const {
    return tile_.products * arguments_.columnBlocks.value * arguments_.rowBlocks.value;
  }

  GEMMLT_DEVICE Block blockAt(uint32_t index) const {
    const uint32_t panel = arguments_.rowBlocks.divide(index);
    const uint32_t product = arguments_.columnBlocks.divide(panel);
    const uint32_t down = index - panel * arguments_.rowBlocks.value;
    const uint32_t across = panel - product * arguments_.columnBlocks.value;
    const uint32_t row = down * kBlockSide;
    const uint32_t column = across * kBlockSide;
    return {row, column, a_ + (product * arguments_.a.matrixPitch + down * arguments_.a.blockPitch),
            b_ + (product * arguments_.b.matrixPitch + across * arguments_.b.blockPitch),
            acc_ + ((product * n() + column) * m() + row)};
  }

  // Four lines by four of K, which are four vectors whichever way the operand is stored.
  template <bool kAlongK>
  struct Square {
    Vector4<Acc> vectors[kBlockSide];

    GEMMLT_DEVICE Square(const std::byte*& next, const Operand& operand) {
      const size_t pitch = kAlongK ? operand.linePitch : operand.depthPitch;
      GEMMLT_UNROLL
      for (uint32_t i = 0; i < kBlockSide; ++i) vectors[i] = readVector<Element>(next + i * pitch);
      next += kBlockSide * (kAlongK ? sizeof(Element) : pitch);
    }

    GEMMLT_DEVICE Acc at(uint32_t line, uint32_t depth) const {
      return kAlongK ? vectors[line].at[depth] : vectors[depth].at[line];
    }
  };

  template <bool kAlongA, bool kAlongB>
  GEMMLT_DEVICE void byVectors() const {
    GEMMLT_ROLLED
    for (uint32_t index = threadIndex(); index < blocks(); index += kThreads) {
      Block block = blockAt(index);
      Vector4<Acc> acc[kBlockSide] = {};
      GEMMLT_ROLLED
      for (uint32_t depth = 0; depth < k(); depth += kBlockSide) {
        const Square<kAlongA> a(block.a, arguments_.a);
        const Square<kAlongB> b(block.b, arguments_.b);
        GEMMLT_UNROLL
        for (uint32_t step = 0; step < kBlockSide; ++step) {
          GEMMLT_UNROLL
          for (uint32_t j = 0; j < kBlockSide; ++j) {
            GEMMLT_UNROLL
            for (uint32_t i = 0; i < kBlockSide; ++i)
              acc[j].at[i] = multiplyAdd(a.at(i, step), b.at(j, step), acc[j].at[i]);
          }
        }
      }
      GEMMLT_UNROLL
      for (uint32_t j = 0; j < kBlockSide; ++j) writeVector(block.acc + size_t{j * m()}, acc[j]);
    }
  }

  // A few lines, read one depth at a time. The last line stands in for those past the edge.
  template <uint32_t kLines>
  class Cursor {
   public:
    GEMMLT_DEVICE Cursor(const Operand& operand, const std::byte* first, uint32_t line)
        : step_(operand.depthPitch) {
      GEMMLT_UNROLL
      for (uint32_t i = 0; i < kLines; ++i)
        lines_[i] = first + size_t{lesser(i, operand.staging.lines - 1 - line) * operand.linePitch};
    }

    GEMMLT_DEVICE void read(Acc (&values)[kLines]) {
      GEMMLT_UNROLL
      for (uint32_t i = 0; i < kLines; ++i) {
        values[i] = static_cast<Acc>(*reinterpret_cast<const Element*>(lines_[i]));
        lines_[i] += step_;
      }
    }

   private:
    const std::byte* lines_[kLines];
    uint32_t step_;
  };

  template <uint32_t kRows, uint32_t kColumns>
  GEMMLT_DEVICE void byElements() const {
    GEMMLT_ROLLED
    for (uint32_t index = threadIndex(); index < blocks(); index += kThreads) {
      const Block block = blockAt(index);
      Cursor<kRows> cursorOfA(arguments_.a, block.a, block.row);
      Cursor<kColumns> cursorOfB(arguments_.b, block.b, block.column);
      Acc acc[kColumns][kRows] = {};
      GEMMLT_ROLLED
      for (uint32_t depth = 0; depth < k(); ++depth) {
        Acc a[kRows];
        Acc b[kColumns];
        cursorOfA.read(a);
        cursorOfB.read(b);
        GEMMLT_UNROLL
        for (uint32_t j = 0; j < kColumns; ++j) {
          GEMMLT_UNROLL
          for (uint32_t i = 0; i < kRows; ++i) acc[j][i] = multiplyAdd(a[i], b[j], acc[j][i]);
        }
      }
      GEMMLT_UNROLL
      for (uint32_t j = 0; j < kColumns; ++j) {
        Acc* column = block.acc + size_t{j * m()};
        GEMMLT_UNROLL
        for (uint32_t i = 0; i < kRows; ++i) {
          if (block.row + i < m() && block.column + j < n()) column[i] = acc[j][i];
        }
      }
    }
  }

  const Arguments& arguments_;
  Tile tile_;
  const std::byte* a_;
  const std::byte* b_;
  Acc* acc_;
};

GEMMLT_DEVICE void multiply(const Arguments& arguments, Tile tile, std::byte* shared) {
  withType<Acc, kElementBytes == 2>(arguments.gemm.typeA, [&](auto zero) {
    if constexpr (sizeof(zero) == kElementBytes) Multiplier<decltype(zero)>(arguments, tile, shared).run();
  });
}

}  // namespace gemmlt::tiny
