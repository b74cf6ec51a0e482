// Where the elements of matrices and of their scales lie. Of an operand, a line is a row of op(A) or a column
// of op(B), and a depth is a place along K.
#pragma once

#include "kernels/common/formats.hpp"

namespace gemmlt {

// A batch of column-major matrices. ld and stride count elements.
template <class Byte>
struct MatrixRef {
  Byte* data;
  int64_t ld;
  int64_t stride;

  GEMMLT_SHARED_CODE int64_t indexOf(int64_t row, int64_t column, int64_t batch) const {
    return row + column * ld + batch * stride;
  }

  // What indexOf counts from. In a pointer-array batch, `data` is the array and the stride is 0.
  GEMMLT_SHARED_CODE Byte* baseOf(int64_t batch, bool pointerArray) const {
#ifdef __HIP__
    using Entry = __attribute__((address_space(1))) Byte*;  // Or the compiler allows that it points to LDS.
    return pointerArray ? (Byte*)reinterpret_cast<const Entry*>(data)[batch] : data;
#else
    return pointerArray ? reinterpret_cast<Byte* const*>(data)[batch] : data;
#endif
  }
};

// A pre-swizzled operand is blocks of 16 lines by 4 runs, where a run is the elements of 16 bytes.
GEMMLT_SHARED_CODE constexpr int64_t swizzledIndex(int64_t line, int64_t depth, int64_t k, int run) {
  return line / 16 * 16 * roundUp(k, 4 * run) + depth / run * 16 * run + line % 16 * run + depth % run;
}

// Which column of B each column of D is made from.
struct Gather {
  const int32_t* indices;  // Null if it is its own.
  uint32_t columns;        // Of B.

  // -1 for an index outside B, which stands for a column of zeros.
  GEMMLT_SHARED_CODE int32_t sourceOf(int64_t column) const {
    const int32_t index = indices[column];
    return static_cast<uint32_t>(index) < columns ? index : -1;
  }
};

// How A or B is scaled.
enum class Scale : uint32_t {
  none,
  scalar,
  vector,      // An f32 per line.
  vector128,   // An f32 per line and 128 of K; lines are contiguous.
  block128,    // An f32 per 128 lines and 128 of K; K is contiguous, and padded to 4 scales.
  mx,          // A UE8M0 per line and 32 of K, in the order of the matrix.
  mxSwizzled,  // The same, in patches of 32 lines by 8 scales.
};

// The values of K that share a scale, or 0 if all do.
GEMMLT_SHARED_CODE constexpr int blockDepthOf(Scale scale) {
  if (scale == Scale::mx || scale == Scale::mxSwizzled) return 32;
  return scale == Scale::vector128 || scale == Scale::block128 ? 128 : 0;
}

// Scales that change along K, which the main loop must apply. Indices count scales.
struct BlockScales {
  const std::byte* data;
  int64_t lineStride;
  int64_t blockStride;
  int64_t batchStride;
  uint32_t lineShift;
  bool swizzled;

  // Each matrix of a batch has scales of its own, one after another, unless the batch shares the matrix.
  GEMMLT_SHARED_CODE static constexpr BlockScales of(const std::byte* data, Scale scale, int64_t lines,
                                                     int64_t k, bool shared) {
    const int64_t blocks = blockDepthOf(scale) == 32 ? ceilDiv(k, 32) : ceilDiv(k, 128);
    const int64_t own = shared ? 0 : 1;
    if (scale == Scale::vector128) return {data, 1, lines, own * lines * blocks, 0, false};
    if (scale == Scale::mx) return {data, blocks, 1, own * lines * blocks, 0, false};
    if (scale == Scale::block128)
      return {data, roundUp(blocks, 4), 1, own * ceilDiv(lines, 128) * roundUp(blocks, 4), 7, false};
    return {data, 32 * roundUp(blocks, 8), 256, own * roundUp(lines, 32) * roundUp(blocks, 8), 5, true};
  }

  // The same for a matrix of either layout. Plain MX scales lie as their matrix does.
  GEMMLT_SHARED_CODE static constexpr BlockScales of(const std::byte* data, Scale scale, int64_t lines,
                                                     int64_t k, bool shared, bool alongK) {
    BlockScales scales = of(data, scale, lines, k, shared);
    if (scale == Scale::mx && !alongK) {
      scales.lineStride = 1;
      scales.blockStride = lines;
    }
    return scales;
  }

  GEMMLT_SHARED_CODE constexpr int64_t indexOf(int64_t line, int64_t block, int64_t batch) const {
    const int64_t first = (line >> lineShift) * lineStride + batch * batchStride;
    if (!swizzled) return first + block * blockStride;
    return first + (block >> 3) * blockStride + (block & 3) * 64 + (line & 15) * 4 + (block >> 2 & 1) * 2 +
           (line >> 4 & 1);
  }
};

}  // namespace gemmlt
