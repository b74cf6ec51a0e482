// Where the elements of matrices lie.
#pragma once

#include "kernels/common/scales.hpp"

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
  static constexpr int64_t kNearBytes = 1 << 30;  // A B of up to this size is within reach of 32-bit offsets.

  const int32_t* indices;  // Null if it is its own.
  uint32_t columns;        // Of B.

  // -1 for an index outside B, which stands for a column of zeros.
  GEMMLT_SHARED_CODE int32_t sourceOf(int64_t column) const {
    const int32_t index = indices[column];
    return static_cast<uint32_t>(index) < columns ? index : -1;
  }

  // A vector of scales is in B's order, and has none for a column of zeros. The indices are loaded first, or
  // each scale would wait for the one before.
  template <int kCount, class ColumnOf>
  GEMMLT_DEVICE void loadScales(const std::byte* vector, const ColumnOf& columnOf,
                                float (&scales)[kCount]) const {
    int32_t sources[kCount];
    each<kCount>([&](int i) { sources[i] = sourceOf(columnOf(i)); });
    each<kCount>(
        [&](int i) { scales[i] = sources[i] >= 0 ? reinterpret_cast<const float*>(vector)[sources[i]] : 1; });
  }
};

}  // namespace gemmlt
