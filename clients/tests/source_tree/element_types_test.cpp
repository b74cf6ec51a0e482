// The element types that ported programs get, against the references' own conversions.
#include <gemmlt/porting.h>
#include <gtest/gtest.h>

#include "clients/common/numbers.hpp"

namespace gemmlt::clients {
namespace {

bool same(double one, double other) {
  return std::isnan(one) ? std::isnan(other) : one == other && std::signbit(one) == std::signbit(other);
}

// Every code, and every value at and around the middle between two codes.
template <class Element>
void expectToBe(DataType type) {
  static_assert(std::is_trivially_copyable_v<Element>);
  const auto valueOf = [&](uint32_t code) {
    return loadElement(reinterpret_cast<const std::byte*>(&code), type, 0);
  };
  const auto expectRounded = [&](double value) {
    const double rounded = roundTo(type, value);
    // FNUZ has no -0.
    ASSERT_TRUE(same(Element(value), isFnuz(type) ? rounded + 0.0 : rounded))
        << value << " gives " << float{Element(value)};
  };
  for (uint32_t code = 0; code < 1U << 8 * sizeof(Element); ++code) {
    Element element{};
    element.data = code;
    ASSERT_TRUE(same(element, valueOf(code))) << code;
    const double middle = (valueOf(code) + valueOf(code + 1)) / 2;
    for (const double value : {valueOf(code), middle, middle * (1 - 0x1p-20), middle * (1 + 0x1p-20)})
      expectRounded(value);
  }
  for (const double value : {1e-60, 65519.0, 65520.0, 1e300, HUGE_VAL}) {
    expectRounded(value);
    expectRounded(-value);
  }
}

TEST(ElementTypes, ConvertAsAMatmulDoes) {
  expectToBe<gemmltHalf>(DataType::f16);
  expectToBe<gemmltBfloat16>(DataType::bf16);
  expectToBe<gemmlt_f8>(DataType::e4m3);
  expectToBe<gemmlt_bf8>(DataType::e5m2);
  expectToBe<gemmlt_f8_fnuz>(DataType::e4m3Fnuz);
  expectToBe<gemmlt_bf8_fnuz>(DataType::e5m2Fnuz);
}

}  // namespace
}  // namespace gemmlt::clients
