// Number formats, and conversions that round to nearest even.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt {

// Numbered as gemmltDataType_t.
enum class DataType : uint32_t { f32 = 0, f64 = 1, f16 = 2, i8 = 3, i32 = 10, bf16 = 14 };

GEMMLT_SHARED_CODE constexpr int bytesOf(DataType type) {
  if (type == DataType::f16 || type == DataType::bf16) return 2;
  if (type == DataType::i8) return 1;
  return type == DataType::f64 ? 8 : 4;
}

struct Half {
  uint16_t bits;

  Half() = default;
#ifdef __CUDACC__
  GEMMLT_DEVICE explicit Half(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  GEMMLT_DEVICE explicit operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#else
  GEMMLT_SHARED_CODE explicit Half(float value) : bits(bitCast<uint16_t>(static_cast<_Float16>(value))) {}
  GEMMLT_SHARED_CODE explicit operator float() const { return static_cast<float>(bitCast<_Float16>(bits)); }
#endif
};

struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
#ifdef __CUDACC__
  GEMMLT_DEVICE explicit BFloat16(float value) { asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
#elif defined(__HIP__)
  GEMMLT_DEVICE explicit BFloat16(float value) : bits(bitCast<uint16_t>(static_cast<__bf16>(value))) {}
#else
  GEMMLT_SHARED_CODE explicit BFloat16(float value) {
    const auto wide = bitCast<uint32_t>(value);
    // Rounding a NaN could carry it into infinity or zero.
    const uint32_t rounded = __builtin_isnan(value) ? wide | 0x400000U : wide + 0x7FFFU + ((wide >> 16) & 1U);
    bits = static_cast<uint16_t>(rounded >> 16);
  }
#endif
  GEMMLT_SHARED_CODE explicit operator float() const { return bitCast<float>(uint32_t{bits} << 16); }
};

}  // namespace gemmlt
