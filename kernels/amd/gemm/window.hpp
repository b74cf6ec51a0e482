// The rows of one tile in a strided or pre-swizzled matrix, from the first k that a worker multiplies.
#pragma once

#include "kernels/amd/arch/wave.hpp"
#include "kernels/common/addressing.hpp"
#include "kernels/common/gate.hpp"

namespace gemmlt::amd {

// A pre-swizzled matrix has its rows in bundles, within which the rows take turns, a chunk each.
inline constexpr int kBundleRows = 16;

struct Window {
  const std::byte* data;
  int64_t ldBytes;  // If swizzled, the padded length of a row.
  uint32_t rows;    // That lie inside the matrix.
  bool alongK;      // K is contiguous.
  bool swizzled;    // Only along K.
  int elementBytes;
  bool gated = false;  // Its rows are then places in the order of `gate`. They lie along K, not swizzled.
  Gate gate{};

  // Along K: from `data` to a byte of a row.
  template <class Offset = uint32_t>
  GEMMLT_DEVICE Offset offsetOf(uint32_t row, uint32_t byte) const {
    if (gated) return gate.rowAt(row) * static_cast<Offset>(ldBytes) + byte;
    const uint32_t inBundle = swizzled ? row % kBundleRows : 0;
    return (row - inBundle) * static_cast<Offset>(ldBytes) + inBundle * kChunkBytes +
           byte / kChunkBytes * chunkStride() + byte % kChunkBytes;
  }

  GEMMLT_DEVICE uint32_t chunkStride() const { return swizzled ? kBundleRows * kChunkBytes : kChunkBytes; }

  // For the tuned kernels, whose limits keep a tile's offsets small: the distance between K steps of that
  // depth, and the bytes from `data` to the end of the first one, which is not empty.
  GEMMLT_DEVICE uint32_t stepBytes(uint32_t depth) const {
    return alongK ? depth * elementBytes / kChunkBytes * chunkStride()
                  : depth * static_cast<uint32_t>(ldBytes);
  }
  GEMMLT_DEVICE uint32_t bytesTo(uint32_t depth) const {
    const uint32_t last = alongK ? offsetOf(rows - 1, depth * elementBytes - 1)
                                 : (depth - 1) * static_cast<uint32_t>(ldBytes) + rows * elementBytes - 1;
    // A line that ends inside a word has been repacked, with zeros after it.
    return (last | (kWordBytes - 1)) + 1;
  }

  // Along K, one buffer of this size serves that many whole steps, and the scalar offset chooses among them.
  // A row is wholly inside it or wholly outside, so it does not matter whether the range check counts that
  // offset.
  GEMMLT_DEVICE uint32_t bytesOfSteps(uint32_t steps, uint32_t depth) const {
    return offsetOf((rows - 1) & (swizzled ? -kBundleRows : -1), 0) + steps * stepBytes(depth);
  }
};

// The rows of a tile whose tokens are gathered. Its Window is then the whole of B.
struct GatheredRows {
  Gather gather{};  // From the tile's first row. It has no indices if the rows are the Window's own.
  uint32_t count = 0;

  // Where a buffer load finds that byte of a row.
  GEMMLT_DEVICE uint32_t offsetOf(const Window& window, uint32_t row, uint32_t byte) const {
    const int32_t source = gather.sourceOf(lesser(row, count - 1));
    return row < count && source >= 0 ? source * static_cast<uint32_t>(window.ldBytes) + byte
                                      : kOutsideBuffer;
  }
};

}  // namespace gemmlt::amd
