// One K step of one operand, as it lies in LDS. "Rows" are rows of op(A) or columns of op(B).
#pragma once

#include "kernels/amd/gemm/boost.hpp"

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
  static constexpr int kChunkReads = 1;  // Instructions that fetch a chunk.
  static_assert(kChunks >= 4 && (kChunks & (kChunks - 1)) == 0, "a K step is 64, 128, 256, ... bytes deep");
};

// Chunk 0 of every row comes first, then chunk 1, and so on, whichever way the operand is stored in memory.
// A wave reads that without bank conflicts: the lanes served together take aligned runs of four rows from two
// neighbouring chunks. Rows are then exchanged by an XOR that spreads the writes over the banks too. It keeps
// the reads as they were, because within such a read it varies only in the two lowest bits.
//
// With the split, 32 floats become four chunks of their nearest bf16s and four of what that leaves over. Here
// each value is split once, and not by every wave that reads it. Emulated f32 has three such parts of a step,
// which a Splitter writes.
//
// A lane that widens weights has kRunChunks neighbouring chunks to write, which then count as one.
template <class Element, int kRows, int kDepth, bool kKContiguous, Products kProducts, int kRunChunks = 1>
struct Panel : PanelSize<Element, kRows, kDepth, kKContiguous> {
  static constexpr bool kEmulated = kProducts == Products::emulated;
  static constexpr bool kSplit = kProducts == Products::split || kEmulated;
  static constexpr int kPutWrites = kEmulated ? f32_split::kParts : kSplit ? 2 : 1;  // One for each part.
  static constexpr int kPartChunks = kEmulated ? kDepth / 8 : 4;
  static constexpr int kPartBytes = kPartChunks * kRows * kChunkBytes;
  static constexpr int kBytes = kEmulated ? f32_split::kParts * kPartBytes : kRows * kDepth * sizeof(Element);
  // Where rows are contiguous, eight neighbouring lanes load a cache line of them, if it divides the panel.
  static constexpr bool kWholeLines = !kKContiguous && kRows % (8 * Panel::kChunkElements) == 0;

  // Where chunk `chunk + chunks` of row `row + rows` lies, if the panel starts at that address or offset. As
  // much of the two constants as can be is left for an instruction's offset field, so that few registers hold
  // addresses.
  template <class Place>
  GEMMLT_DEVICE static Place placeOf(Place start, uint32_t row, uint32_t chunk, int rows, int chunks) {
    const int oddRows = rows % (kKContiguous ? 8 : kWholeLines ? 8 * Panel::kChunkElements : 32);
    const int oddChunks = chunks % (kKContiguous ? kExchanged * kRunChunks : 2);
    return start + offsetOf(row + oddRows, chunk + oddChunks) +
           ((chunks - oddChunks) * kRows + rows - oddRows) * kChunkBytes;
  }

  // Where `put` takes the elements of row `row + rows` that start at k.
  GEMMLT_DEVICE static uint32_t offsetOfElement(uint32_t row, uint32_t k, int rows = 0) {
    if constexpr (kSplit) return placeOf(0U, row, k / 32 * 8 + k % 32 / 8, rows, 0) + k % 8 * 2;
    return placeOf(0U, row, k / Panel::kChunkElements, rows, 0) +
           k % Panel::kChunkElements * Panel::kElementBytes;
  }

  template <class Elements>
  GEMMLT_DEVICE static void put(std::byte* to, Elements elements, float boost = kBoost<Element>) {
    if constexpr (kSplit) {
      using Floats = Vector<float, sizeof(Elements) / sizeof(float)>;
      using Halves = Vector<__bf16, sizeof(Elements) / sizeof(float)>;
      const auto values = __builtin_bit_cast(Floats, elements) * boost;
      Halves high = __builtin_convertvector(values, Halves);
      if constexpr (sizeof(high) >= kWordBytes) asm("" : "+v"(high));  // Or each is converted a second time.
      *reinterpret_cast<Halves*>(to) = high;
      *reinterpret_cast<Halves*>(to + kPartBytes) =
          __builtin_convertvector(values - __builtin_convertvector(high, Floats), Halves);
    } else if constexpr (kProducts == Products::boosted) {
      *reinterpret_cast<Elements*>(to) = boosted<Element>(elements, boost);
    } else {
      *reinterpret_cast<Elements*>(to) = elements;
    }
  }

 private:
  static constexpr int kExchanged = kSplit ? kPartChunks : lesser(Panel::kChunks / kRunChunks, 8);

  GEMMLT_DEVICE static uint32_t offsetOf(uint32_t row, uint32_t chunk) {
    // Lanes that write together hold one row's next eight chunks (or four chunks of two rows), or else one
    // chunk of eight rows that lie a global load apart (or two chunks of four).
    const uint32_t exchange = kKContiguous ? chunk / kRunChunks % kExchanged * (8 / kExchanged)
                              : kWholeLines
                                  ? row % (8 * Panel::kChunkElements) / greater(Panel::kChunkElements, 8)
                                  : chunk % 2 + row / 8 % 4 * 2;
    return (chunk * kRows + (row ^ exchange)) * kChunkBytes;
  }
};

}  // namespace gemmlt::amd
