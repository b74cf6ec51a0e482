// Number formats, and conversions that round to nearest even.
#pragma once

#include "kernels/common/enum_set.hpp"

namespace gemmlt {

// Numbered as gemmltDataType_t.
enum class DataType : uint32_t {
  f32 = 0,
  f64 = 1,
  f16 = 2,
  i8 = 3,
  i32 = 10,
  bf16 = 14,
  i4 = 16,
  e4m3 = 28,
  e5m2 = 29,
  ue8m0 = 30,
  e2m3 = 31,
  e3m2 = 32,
  e2m1 = 33,
  e4m3Fnuz = 1000,
  e5m2Fnuz = 1001
};

// A narrow float has 8 bits or fewer. Under fnuz, negative zero's code is the only NaN.
enum class Encoding : uint8_t { integer, wideFloat, narrowFloat, fnuz };

struct NumberFormat {
  DataType type;
  const char* name;    // Logs, tuning files and the bench use it. A format of scales has none.
  const char* letter;  // The names of solutions use it.
  int bits;            // Elements are packed as a little-endian stream of bits.
  Encoding encoding;
  // These three describe a narrow float.
  uint32_t mantissaBits = 0;
  uint32_t bias = 0;
  uint32_t largest = 0;  // The code of the largest finite value.
};

inline constexpr NumberFormat kNumberFormats[]{
    {DataType::f32, "f32_r", "S", 32, Encoding::wideFloat},
    {DataType::f64, "f64_r", "D", 64, Encoding::wideFloat},
    {DataType::f16, "f16_r", "H", 16, Encoding::wideFloat},
    {DataType::bf16, "bf16_r", "B", 16, Encoding::wideFloat},
    {DataType::i8, "i8_r", "I8", 8, Encoding::integer},
    {DataType::i32, "i32_r", "I", 32, Encoding::integer},
    {DataType::e4m3, "f8_r", "F8", 8, Encoding::narrowFloat, 3, 7, 0x7E},
    {DataType::e5m2, "bf8_r", "B8", 8, Encoding::narrowFloat, 2, 15, 0x7B},
    {DataType::e4m3Fnuz, "f8_fnuz_r", "F8N", 8, Encoding::fnuz, 3, 8, 0x7F},
    {DataType::e5m2Fnuz, "bf8_fnuz_r", "B8N", 8, Encoding::fnuz, 2, 16, 0x7F},
    {DataType::e2m3, "f6_r", "F6", 6, Encoding::narrowFloat, 3, 1, 0x1F},
    {DataType::e3m2, "bf6_r", "B6", 6, Encoding::narrowFloat, 2, 3, 0x1F},
    {DataType::e2m1, "f4_r", "F4", 4, Encoding::narrowFloat, 1, 1, 0x7},
    {DataType::i4, "i4_r", "I4", 4, Encoding::integer},
    {DataType::ue8m0, nullptr, nullptr, 8, Encoding::narrowFloat}};
inline constexpr int kNumberFormatCount = sizeof(kNumberFormats) / sizeof(NumberFormat);

// A kernel cannot afford to search the table, so each question about a type becomes a mask at compile time.
constexpr EnumSet<DataType, uint64_t> typesWith(int leastBits, int mostBits, EnumSet<Encoding> encodings) {
  EnumSet<DataType, uint64_t> types;
  for (const NumberFormat& row : kNumberFormats)
    types.add(row.type, row.bits >= leastBits && row.bits <= mostBits && encodings.has(row.encoding));
  return types;
}

static_assert(__builtin_popcountll(typesWith(1, 64,
                                             {Encoding::integer, Encoding::wideFloat, Encoding::narrowFloat,
                                              Encoding::fnuz})
                                       .bits) == kNumberFormatCount,
              "the numbers of two types must differ modulo 64");

template <int kLeastBits, int kMostBits, Encoding... kEncodings>
GEMMLT_SHARED_CODE constexpr bool isAmong(DataType type) {
  constexpr auto kTypes = typesWith(kLeastBits, kMostBits, {kEncodings...});
  return kTypes.has(type);
}

template <int kLeastBits, int kMostBits = kLeastBits>
GEMMLT_SHARED_CODE constexpr bool hasBits(DataType type) {
  using enum Encoding;
  return isAmong<kLeastBits, kMostBits, integer, wideFloat, narrowFloat, fnuz>(type);
}

GEMMLT_SHARED_CODE constexpr bool isNarrowFloat(DataType type) {
  return isAmong<1, 8, Encoding::narrowFloat, Encoding::fnuz>(type);
}
GEMMLT_SHARED_CODE constexpr bool isFnuz(DataType type) { return isAmong<1, 8, Encoding::fnuz>(type); }
GEMMLT_SHARED_CODE constexpr bool isInteger(DataType type) { return isAmong<1, 32, Encoding::integer>(type); }

// It rounds up, so it is 1 for the types of 4 and 6 bits.
GEMMLT_SHARED_CODE constexpr int bytesOf(DataType type) {
  if (hasBits<16>(type)) return 2;
  if (hasBits<1, 8>(type)) return 1;
  return hasBits<64>(type) ? 8 : 4;
}

GEMMLT_SHARED_CODE constexpr int bitsOf(DataType type) {
  if (hasBits<6>(type)) return 6;
  return hasBits<4>(type) ? 4 : 8 * bytesOf(type);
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
  // D can have only the 8-bit types, so an epilogue saves code by leaving the others out.
  template <int kLeastBits = 1, int kRow = 0>
  GEMMLT_SHARED_CODE static constexpr NarrowFormat of(DataType type) {
    constexpr NumberFormat kFormat = kNumberFormats[kRow];
    constexpr bool kCounts = kFormat.mantissaBits != 0 && kFormat.bits >= kLeastBits;
    if constexpr (hasLaterRow(kLeastBits, kRow)) {
      if (!kCounts || type != kFormat.type) return of<kLeastBits, kRow + 1>(type);
    }
    return NarrowFormat(kFormat);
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

  GEMMLT_SHARED_CODE explicit constexpr NarrowFormat(NumberFormat row)
      : sign_(1U << (row.bits - 1)),
        mantissaBits_(row.mantissaBits),
        bias_(row.bias),
        largest_(row.largest),
        fnuz_(row.encoding == Encoding::fnuz) {}

  static constexpr bool hasLaterRow(int leastBits, int row) {
    while (++row < kNumberFormatCount) {
      if (kNumberFormats[row].mantissaBits != 0 && kNumberFormats[row].bits >= leastBits) return true;
    }
    return false;
  }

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
  uint32_t largest_;
  bool fnuz_;
};

// An MX scale: a bare exponent.
GEMMLT_SHARED_CODE float decodeUe8m0(uint8_t code) {
  if (code == 0xFF) return __builtin_nanf("");
  return bitCast<float>(code == 0 ? 0x400000U : uint32_t{code} << 23);
}

}  // namespace gemmlt
