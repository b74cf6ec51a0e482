// One K step of A or B as it lies in LDS, and where it comes from. "Rows" are rows of op(A) or columns of B.
#pragma once

#include "kernels/amd/common/worker.hpp"
#include "kernels/amd/mx/instruction.hpp"

namespace gemmlt::amd::mx {

// One operand of one tile.
struct Source {
  const GemmArguments& gemm;
  const Span& span;
  const MatrixRef<const std::byte>& matrix;
  BlockScales scales;
  DataType type;
  bool alongK;  // A tuned kernel takes that for granted.
  bool swizzled;
  int64_t firstRow;
  uint32_t rows;  // That lie inside the matrix.

  // Along K, in bytes from the matrix's start. Only 8-bit values can be swizzled.
  GEMMLT_DEVICE int64_t offsetOf(int64_t row, int64_t k, int bits) const {
    if (bits == 8 && swizzled) return swizzledIndex(row, k, gemm.k, kChunkBytes);
    return row * (matrix.ld * bits >> 3) + (k * bits >> 3);
  }
  GEMMLT_DEVICE int64_t offsetOfTile(int bits) const {
    return (span.tile.batch * matrix.stride * bits >> 3) + offsetOf(firstRow, span.firstK, bits);
  }
};

// The compiler cannot tell that every address is in global memory. No named cast changes the address space.
template <class T>
GEMMLT_DEVICE T loadGlobal(const std::byte* from) {
  return *(const __attribute__((address_space(1))) T*)from;
}

// See readBesideFills.
template <class T>
GEMMLT_DEVICE void writeBesideFills(std::byte* __restrict__ to, T value) {
  *reinterpret_cast<T*>(to) = value;
}

// Rows follow each other, and each has its chunks in the order of the instruction's groups and registers. An
// XOR then exchanges a row's chunks so that the 16 lanes that LDS serves together cover all its banks.
template <Shape kShape, DataType kType, int kRowCount>
struct Panel {
  static constexpr int kRows = kRowCount;
  static constexpr int kBits = bitsOf(kType);
  static constexpr int kValues = valuesInChunk(kType);
  static constexpr int kChunks = kShape.stageK() / kValues;  // Of a row.
  static constexpr int kReads = kScaledValues / kValues;     // Of a fragment.
  static constexpr int kBytes = kShape.panelBytes(kRows, kType);
  static constexpr int kGroups = kLanes / kShape.side;
  static constexpr int kFilledBytes = kValues * kBits / 8;  // Of a chunk.
  using Filled = Vector<int32_t, kFilledBytes / kWordBytes>;

  GEMMLT_DEVICE static uint32_t offsetOf(uint32_t row, uint32_t chunk) {
    return (row * kChunks + (chunk ^ exchangeOf(row))) * kChunkBytes;
  }

  // The first k of what lies at an offset of `place` chunks, in row place / kChunks.
  GEMMLT_DEVICE static uint32_t depthAt(uint32_t place) {
    const uint32_t chunk = place % kChunks ^ exchangeOf(place / kChunks);
    if (kBits != 6) return chunk * kValues;
    return chunk / (2 * kGroups) * kShape.sliceK() + chunk % kGroups * kScaledValues +
           chunk / kGroups % 2 * kValues;
  }

  // `mine` is offsetOf the lane's row and group in the wave's first block.
  GEMMLT_DEVICE static Fragment<kBits> read(const std::byte* panel, uint32_t mine, int block, int slice) {
    Fragment<kBits> fragment;
    GEMMLT_UNROLL
    for (int part = 0; part < kReads; ++part) {
      const uint32_t offset = mine ^ (slice * kReads + part) * kGroups * kChunkBytes;
      const auto words =
          readBesideFills<Filled>(panel + offset + block * kShape.side * kChunks * kChunkBytes);
      constexpr int kWords = kFilledBytes / kWordBytes;
      GEMMLT_UNROLL
      for (int i = 0; i < kWords; ++i) fragment[part * kWords + i] = words[i];
    }
    return fragment;
  }

 private:
  GEMMLT_DEVICE static uint32_t exchangeOf(uint32_t row) {
    // Rows 4 to 11 are served with the other rows of the neighbouring group, hence the sign.
    return kChunks == 4 ? -(row / 4) % 4 : kChunks == 8 ? row / 2 % 8 : row % 16;
  }
};

}  // namespace gemmlt::amd::mx
