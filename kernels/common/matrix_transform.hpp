// C = alpha * op(A) + beta * op(B), element by element, in any orders.
#pragma once

#include "kernels/common/addressing.hpp"
#include "kernels/common/epilogue.hpp"

namespace gemmlt {

// How each eight elements along a matrix's contiguous side lie. All but the first are for 4-bit codes, and
// fill whole words. For the last, see ShuffledPlace.
enum class Packing : uint32_t { plain, word, interleavedWord, shuffled };

// A batch of matrices as C's rows and columns see them, so a transpose or row order only swaps the strides.
template <class Byte>
struct MatrixView {
  Byte* data;  // Of A or B, null if it is not read.
  int64_t rowStride;
  int64_t columnStride;
  int64_t batchStride;
  DataType type;
  // If not 0, the matrix is pre-swizzled in runs of this many. The side whose stride is 1 is K, and the other
  // stride is 0.
  int32_t swizzleRun;
  // Only a copy heeds these two. The stride leads from eight elements of the contiguous side to the next
  // eight.
  Packing packing = Packing::plain;
  int64_t eightStride = 8;
};

struct MatrixTransform {
  int64_t rows;
  int64_t columns;
  int64_t batch;
  MatrixView<const std::byte> a;
  MatrixView<const std::byte> b;
  MatrixView<std::byte> c;
  DataType arithmetic;  // f32, f64 or i32: the type of alpha and beta, and of the sum.
  Scalar alpha;
  Scalar beta;
  const std::byte* deviceAlpha;  // If not null, these replace the host's.
  const std::byte* deviceBeta;
  // A copy moves the bits of A to C with no arithmetic. Only it takes 4-bit codes and the last two members.
  bool copies;
  uint32_t codeOffset;
  Gather rowsOfA;
};

// With neither A nor B, a transform writes zeros.
inline MatrixTransform zeroingOf(void* values, int64_t count, DataType type) {
  MatrixTransform fill{};
  fill.rows = count;
  fill.columns = fill.batch = 1;
  fill.c = {static_cast<std::byte*>(values), 1, count, 0, type, 0};
  fill.arithmetic = type == DataType::i32 ? type : DataType::f32;
  return fill;
}

}  // namespace gemmlt
