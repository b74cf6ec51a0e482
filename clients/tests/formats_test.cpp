// The kernels' conversions, over every code, against values worked out from each format's definition.
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "kernels/common/elements.hpp"

namespace gemmlt::test {
namespace {

// Which codes are not numbers.
enum class Specials : uint8_t { none, ieee, allOnes, negativeZero };

struct Format {
  const char* name;
  DataType type;
  int exponentBits;
  int mantissaBits;
  int bias;
  Specials specials;
  double largest;

  uint32_t sign() const { return 1U << (exponentBits + mantissaBits); }

  double valueOf(uint32_t code) const {
    const uint32_t magnitude = code % sign();
    const auto exponent = static_cast<int>(magnitude >> mantissaBits);
    const double fraction = std::ldexp(magnitude % (1U << mantissaBits), -mantissaBits);
    double value = exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
    if (specials == Specials::ieee && exponent == (1 << exponentBits) - 1)
      value = fraction == 0 ? INFINITY : NAN;
    if (specials == Specials::allOnes && magnitude == sign() - 1) value = NAN;
    if (specials == Specials::negativeZero && code == sign()) value = NAN;
    return code >= sign() ? -value : value;
  }

  uint32_t largestCode() const {
    uint32_t code = sign() - 1;
    while (!std::isfinite(valueOf(code))) --code;
    return code;
  }

  float decode(uint32_t code) const {
    if (type == DataType::f16) return static_cast<float>(bitCast<Half>(static_cast<uint16_t>(code)));
    if (type == DataType::bf16) return static_cast<float>(bitCast<BFloat16>(static_cast<uint16_t>(code)));
    return NarrowFormat::of(type).decode(code);
  }

  uint32_t encode(float value) const {
    if (type == DataType::f16) return Half(value).bits;
    return type == DataType::bf16 ? BFloat16(value).bits : NarrowFormat::of(type).encode(value);
  }

  // The positive value must give this code, and its negative the mirror image.
  testing::AssertionResult rounds(float value, uint32_t code) const {
    const uint32_t negative = code == 0 && specials == Specials::negativeZero ? 0 : code | sign();
    if (encode(value) == code && encode(-value) == negative) return testing::AssertionSuccess();
    return testing::AssertionFailure() << name << " gives " << encode(value) << " and " << encode(-value)
                                       << " for +-" << value << ", instead of " << code;
  }
};

constexpr auto kFormats =
    std::to_array<Format>({{"E4M3", DataType::e4m3, 4, 3, 7, Specials::allOnes, 448},
                           {"E5M2", DataType::e5m2, 5, 2, 15, Specials::ieee, 57344},
                           {"E4M3 FNUZ", DataType::e4m3Fnuz, 4, 3, 8, Specials::negativeZero, 240},
                           {"E5M2 FNUZ", DataType::e5m2Fnuz, 5, 2, 16, Specials::negativeZero, 57344},
                           {"E2M3", DataType::e2m3, 2, 3, 1, Specials::none, 7.5},
                           {"E3M2", DataType::e3m2, 3, 2, 3, Specials::none, 28},
                           {"E2M1", DataType::e2m1, 2, 1, 1, Specials::none, 6},
                           {"f16", DataType::f16, 5, 10, 15, Specials::ieee, 65504},
                           {"bf16", DataType::bf16, 8, 7, 127, Specials::ieee, 0x1.FEp127}});

TEST(Formats, EveryCodeDecodesToItsValue) {
  for (const Format& format : kFormats) {
    EXPECT_EQ(format.sign() * 2, 1U << bitsOf(format.type)) << format.name;
    EXPECT_EQ(format.valueOf(format.largestCode()), format.largest) << format.name;
    for (uint32_t code = 0; code < 2 * format.sign(); ++code) {
      const auto expected = static_cast<float>(format.valueOf(code));
      const float actual = format.decode(code);
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual)
                                       : bitCast<uint32_t>(actual) == bitCast<uint32_t>(expected))
          << format.name << " code " << code << " is " << actual << ", instead of " << expected;
    }
  }
}

TEST(Formats, RoundToNearestWithEveryTieToEven) {
  for (const Format& format : kFormats) {
    for (uint32_t code = 0, last = format.largestCode(); code < last; ++code) {
      const auto tie = static_cast<float>((format.valueOf(code) + format.valueOf(code + 1)) / 2);
      ASSERT_TRUE(format.rounds(static_cast<float>(format.valueOf(code)), code));
      ASSERT_TRUE(format.rounds(std::nextafter(tie, 0.0F), code));
      ASSERT_TRUE(format.rounds(tie, code + code % 2));
      ASSERT_TRUE(format.rounds(std::nextafter(tie, INFINITY), code + 1));
    }
    EXPECT_TRUE(format.rounds(0x1p-149F, 0));
  }
}

TEST(Formats, NarrowOnesSaturateAndWiderOnesOverflow) {
  for (const Format& format : kFormats) {
    const uint32_t last = format.largestCode();
    const uint32_t beyond = isNarrowFloat(format.type) ? last : last + 1;
    const auto tie = static_cast<float>(format.largest + (format.largest - format.valueOf(last - 1)) / 2);
    EXPECT_TRUE(format.rounds(static_cast<float>(format.largest), last));
    EXPECT_TRUE(format.rounds(std::nextafter(tie, 0.0F), last));
    for (const float value : {tie, 2 * tie, 0x1.FFFFFEp127F, INFINITY})
      EXPECT_TRUE(format.rounds(value, beyond));
  }
}

TEST(Formats, ANanStaysOneWhereTheFormatHasIt) {
  for (const Format& format : kFormats) {
    for (const uint32_t nan : {0x7FC00000U, 0xFFC00000U, 0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
      const double value = format.valueOf(format.encode(bitCast<float>(nan)));
      EXPECT_TRUE(format.specials == Specials::none ? value == format.largest : std::isnan(value))
          << format.name << ' ' << nan;
    }
  }
}

TEST(Formats, AnMxScaleIsAPowerOfTwoOrNan) {
  for (int code = 0; code < 255; ++code) EXPECT_EQ(decodeUe8m0(code), std::ldexp(1.0, code - 127));
  EXPECT_TRUE(std::isnan(decodeUe8m0(255)));
}

TEST(Formats, I8Saturates) {
  const int32_t values[] = {INT32_MIN, -129, -128, 127, 128, INT32_MAX};
  std::array<int8_t, 6> stored{};
  storeElements(reinterpret_cast<std::byte*>(stored.data()), DataType::i8, {0, 1, 6}, values);
  EXPECT_EQ(stored, (std::array<int8_t, 6>{-128, -128, -128, 127, 127, 127}));
}

}  // namespace
}  // namespace gemmlt::test
