// The scales that a gate chooses for an FP8 D: one for each 128 rows of a column, as the next matmul reads
// them.
#pragma once

#include "kernels/common/activations.hpp"
#include "kernels/common/formats.hpp"

namespace gemmlt {

// They lie as those of a B under VEC128_32F do.
struct OutScales {
  static constexpr int kRows = 128;  // Of D.
  static constexpr int kRowsOfA = 2 * kRows;

  float* data = nullptr;
  int64_t columns = 0;  // Those of a stack are all its tokens, or a slot's.

  // `m` and `row` count rows of A.
  GEMMLT_SHARED_CODE float* at(int64_t m, int64_t row, int64_t column, uint32_t batch) const {
    const uint32_t blocks = static_cast<uint32_t>(m) / kRowsOfA;
    return data + (int64_t{batch} * blocks + static_cast<uint32_t>(row) / kRowsOfA) * columns + column;
  }
};

// The bits of a magnitude order as it does, and a NaN wins.
GEMMLT_DEVICE uint32_t magnitudeBits(float value) { return bitCast<uint32_t>(value) & 0x7FFFFFFFU; }

// It maps a block's largest magnitude to that of E4M3, in either encoding.
struct OutScale {
  float value;

  GEMMLT_DEVICE static OutScale of(uint32_t amaxBits, DataType type) {
    const float perUnit = type == DataType::e4m3 ? 1.0F / 448 : 1.0F / 240;
    // A smaller one would have no reciprocal.
    return {bitCast<float>(
        greater(magnitudeBits(bitCast<float>(amaxBits) * perUnit), magnitudeBits(__FLT_MIN__)))};
  }
  GEMMLT_DEVICE float inverse() const { return reciprocal(value); }
};

}  // namespace gemmlt
