// One K step of one operand, as it lies in LDS. "Rows" are rows of op(A) or columns of op(B).
#pragma once

#include "kernels/amd/wave.hpp"

namespace gemmlt::amd {

template <class ElementType, int kRowCount, int kDepthCount, bool kIsKContiguous>
struct PanelSize {
  using Element = ElementType;
  static constexpr int kRows = kRowCount;
  static constexpr int kDepth = kDepthCount;
  static constexpr bool kKContiguous = kIsKContiguous;  // In global memory.
  static constexpr int kElementBytes = sizeof(Element);
  static constexpr int kChunkElements = kChunkBytes / kElementBytes;
  static constexpr int kChunks = kDepth / kChunkElements;  // Of a row.
  static constexpr int kBytes = kRows * kChunks * kChunkBytes;
  static_assert(kChunks >= 4 && (kChunks & (kChunks - 1)) == 0, "a K step is 64, 128, 256, ... bytes deep");
};

// Chunk 0 of every row comes first, then chunk 1, and so on, whichever way the operand is stored in memory.
// A wave reads that without bank conflicts: the lanes served together take aligned runs of four rows from two
// neighbouring chunks. Rows are then exchanged by an XOR that spreads the writes over the banks too. It keeps
// the reads as they were, because within such a read it varies only in the two lowest bits.
template <class Element, int kRows, int kDepth, bool kKContiguous>
struct Panel : PanelSize<Element, kRows, kDepth, kKContiguous> {
  GEMMLT_DEVICE static uint32_t offsetOf(uint32_t row, uint32_t chunk) {
    // Lanes that write together hold one row's next eight chunks (or four chunks of two rows), or else two
    // chunks of four rows that lie a global load apart.
    const uint32_t exchange =
        kKContiguous ? chunk % 8 * (Panel::kChunks == 4 ? 2 : 1) : chunk % 2 + row / 8 % 4 * 2;
    return (chunk * kRows + (row ^ exchange)) * kChunkBytes;
  }

  // offsetOf(row + rows, chunk + chunks), with as much of the constants as can be left for an instruction's
  // offset field, so that few registers hold addresses.
  GEMMLT_DEVICE static uint32_t offsetOf(uint32_t row, uint32_t chunk, int rows, int chunks) {
    const int oddRows = rows % (kKContiguous ? 8 : 32);
    const int oddChunks = chunks % (kKContiguous ? 8 : 2);
    return offsetOf(row + oddRows, chunk + oddChunks) +
           ((chunks - oddChunks) * kRows + rows - oddRows) * kChunkBytes;
  }

  GEMMLT_DEVICE static uint32_t offsetOfElement(uint32_t row, uint32_t k) {
    return offsetOf(row, k / Panel::kChunkElements) + k % Panel::kChunkElements * Panel::kElementBytes;
  }
};

}  // namespace gemmlt::amd
