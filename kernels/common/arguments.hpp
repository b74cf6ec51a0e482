// What every GEMM kernel is launched with.
#pragma once

#include "kernels/common/epilogue.hpp"
#include "kernels/common/fixup.hpp"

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
};

struct GemmArguments {
  Schedule schedule;
  int64_t m;
  int64_t n;
  int64_t k;
  MatrixRef<const std::byte> a;
  MatrixRef<const std::byte> b;
  MatrixRef<const std::byte> c;  // Null when beta is 0.
  MatrixRef<std::byte> d;
  const std::byte* bias;  // Null when there is none.
  Scalar alpha;
  Scalar beta;
  DataType outputType;
  DataType biasType;
  Activation activation;
  uint32_t outputAlignment;  // Bytes, up to 16, that every column of D starts on, and of C if it is read.
  FixupMemory fixup;
};

}  // namespace gemmlt
