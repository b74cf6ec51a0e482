// Number formats, and conversions that round to nearest even.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt {

// Numbered as gemmltDataType_t.
enum class DataType : uint32_t {
  f32 = 0,
  f64 = 1,
  f16 = 2,
  i8 = 3,
  i32 = 10,
  bf16 = 14,
  e4m3 = 28,
  e5m2 = 29,
  e2m3 = 31,
  e3m2 = 32,
  e2m1 = 33,
  e4m3Fnuz = 1000,
  e5m2Fnuz = 1001
};

// Floats of 8 bits or fewer.
GEMMLT_SHARED_CODE constexpr bool isNarrowFloat(DataType type) { return type >= DataType::e4m3; }
GEMMLT_SHARED_CODE constexpr bool isFnuz(DataType type) { return type >= DataType::e4m3Fnuz; }

// Rounded up, so 1 for FP6 and FP4.
GEMMLT_SHARED_CODE constexpr int bytesOf(DataType type) {
  if (type == DataType::f16 || type == DataType::bf16) return 2;
  if (type == DataType::i8 || isNarrowFloat(type)) return 1;
  return type == DataType::f64 ? 8 : 4;
}

// Elements are packed as a little-endian stream of bits.
GEMMLT_SHARED_CODE constexpr int bitsOf(DataType type) {
  if (type == DataType::e2m3 || type == DataType::e3m2) return 6;
  return type == DataType::e2m1 ? 4 : 8 * bytesOf(type);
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

// A narrow float type, chosen at run time. A code is a sign bit above a magnitude.
class NarrowFormat {
 public:
  GEMMLT_SHARED_CODE static constexpr NarrowFormat of(DataType type) {
    if (type == DataType::e2m3) return {0x20, 3, 1, 0x1F, false};
    if (type == DataType::e3m2) return {0x20, 2, 3, 0x1F, false};
    if (type == DataType::e2m1) return {0x8, 1, 1, 0x7, false};
    return ofByte(type);
  }

  // Of the four 8-bit types, which are the only ones that D can have.
  GEMMLT_SHARED_CODE static constexpr NarrowFormat ofByte(DataType type) {
    const bool e4m3 = type == DataType::e4m3 || type == DataType::e4m3Fnuz;
    if (isFnuz(type)) return {0x80, e4m3 ? 3U : 2U, e4m3 ? 8U : 16U, 0x7F, true};
    return {0x80, e4m3 ? 3U : 2U, e4m3 ? 7U : 15U, e4m3 ? 0x7EU : 0x7BU, false};
  }

  GEMMLT_SHARED_CODE float decode(uint32_t code) const {
    constexpr uint32_t kInfinityCode = 0x7C;
    const uint32_t magnitude = code & (sign_ - 1);
    float value = magnitude >> mantissaBits_ == 0
                      ? bitCast<float>(tinyBase() + magnitude) - bitCast<float>(tinyBase())
                      : normal(magnitude);
    if (magnitude > largest_) value = magnitude == kInfinityCode ? __builtin_inff() : __builtin_nanf("");
    if (fnuz_ && code == sign_) value = __builtin_nanf("");
    return code >= sign_ ? -value : value;
  }

  // Saturates, infinities too. A NaN stays a NaN in the 8-bit types; FP6 and FP4 have none and give the
  // largest.
  GEMMLT_SHARED_CODE uint32_t encode(float value) const {
    const uint32_t dropped = kFloatMantissaBits - mantissaBits_;
    const uint32_t wide = lesser(bitCast<uint32_t>(value) & 0x7FFFFFFFU, bitCast<uint32_t>(normal(largest_)));
    const uint32_t rounded = wide - rebias() + (1U << (dropped - 1)) - 1 + (wide >> dropped & 1U);
    const uint32_t magnitude =
        wide < rebias() + (1U << kFloatMantissaBits)
            ? bitCast<uint32_t>(bitCast<float>(wide) + bitCast<float>(tinyBase())) - tinyBase()
            : rounded >> dropped;
    const bool negative = bitCast<int32_t>(value) < 0 && (magnitude != 0 || !fnuz_);
    if (__builtin_isnan(value)) return fnuz_ ? sign_ : sign_ - 1;
    return magnitude | (negative ? sign_ : 0);
  }

 private:
  static constexpr uint32_t kFloatMantissaBits = 23;

  GEMMLT_SHARED_CODE constexpr NarrowFormat(uint32_t sign, uint32_t mantissaBits, uint32_t bias,
                                            uint32_t largest, bool fnuz)
      : sign_(sign), mantissaBits_(mantissaBits), bias_(bias), largest_(largest), fnuz_(fnuz) {}

  GEMMLT_SHARED_CODE uint32_t rebias() const { return (127 - bias_) << kFloatMantissaBits; }
  GEMMLT_SHARED_CODE float normal(uint32_t magnitude) const {
    return bitCast<float>((magnitude << (kFloatMantissaBits - mantissaBits_)) + rebias());
  }
  // The f32 whose last place is worth the smallest subnormal, so that adding to it rounds and counts.
  GEMMLT_SHARED_CODE uint32_t tinyBase() const {
    return rebias() + ((kFloatMantissaBits + 1 - mantissaBits_) << kFloatMantissaBits);
  }

  uint32_t sign_;
  uint32_t mantissaBits_;
  uint32_t bias_;
  uint32_t largest_;  // The magnitude of the largest finite value.
  bool fnuz_;         // Negative zero's code is the only NaN.
};

// An MX scale: a bare exponent.
GEMMLT_SHARED_CODE float decodeUe8m0(uint8_t code) {
  if (code == 0xFF) return __builtin_nanf("");
  return bitCast<float>(code == 0 ? 0x400000U : uint32_t{code} << 23);
}

}  // namespace gemmlt
