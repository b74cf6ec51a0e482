#include "clients/common/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

namespace gemmlt::clients {
namespace {

// Which codes are no numbers.
enum class Specials : uint8_t { ieee, allOnes, negativeZero, none };

struct FloatFormat {
  DataType type;
  int mantissaBits;
  double leastNormal;
  double largest;
  Specials specials;

  double epsilon() const { return 1.0 / static_cast<double>(int64_t{1} << mantissaBits); }
  int signBit() const { return type == DataType::ue8m0 ? 0x100 : 1 << (bitsOf(type) - 1); }
};

constexpr auto kFormats = std::to_array<FloatFormat>({
    {DataType::f64, 52, 0x1p-1022, 0x1.fffffffffffffp1023, Specials::ieee},
    {DataType::f32, 23, 0x1p-126, 0x1.fffffep127, Specials::ieee},
    {DataType::bf16, 7, 0x1p-126, 0x1.fep127, Specials::ieee},
    {DataType::f16, 10, 0x1p-14, 65504, Specials::ieee},
    {DataType::e4m3, 3, 0x1p-6, 448, Specials::allOnes},
    {DataType::e5m2, 2, 0x1p-14, 57344, Specials::ieee},
    {DataType::e4m3Fnuz, 3, 0x1p-7, 240, Specials::negativeZero},
    {DataType::e5m2Fnuz, 2, 0x1p-15, 57344, Specials::negativeZero},
    {DataType::e2m3, 3, 1, 7.5, Specials::none},
    {DataType::e3m2, 2, 0.25, 28, Specials::none},
    {DataType::e2m1, 1, 1, 6, Specials::none},
    {DataType::ue8m0, 0, 0x1p-127, 0x1p127, Specials::allOnes},
});

const FloatFormat& formatOf(DataType type) { return *std::ranges::find(kFormats, type, &FloatFormat::type); }

bool isTabulated(DataType type) { return type == DataType::f16 || isNarrowFloat(type); }

float decode(const FloatFormat& format, int code) {
  if (format.type == DataType::ue8m0) return code == 255 ? NAN : std::ldexp(1.0F, code - 127);
  if (format.specials == Specials::negativeZero && code == format.signBit()) return NAN;
  const int exponent = code % format.signBit() >> format.mantissaBits;
  const double fraction = code % (1 << format.mantissaBits) * format.epsilon();
  double value = format.leastNormal * (exponent == 0 ? fraction : std::ldexp(1 + fraction, exponent - 1));
  if (value > format.largest) value = format.specials == Specials::ieee && fraction == 0 ? HUGE_VAL : NAN;
  return static_cast<float>(code >= format.signBit() ? -value : value);
}

// Of a value that the type has.
uint32_t encode(const FloatFormat& format, double value) {
  const int sign = format.signBit();
  if (std::isnan(value)) return format.specials == Specials::negativeZero ? sign : sign - 1;
  const float* values = valuesOfCodes(format.type);
  const auto magnitude = std::lower_bound(values, values + sign, std::abs(value)) - values;
  return magnitude + (value < 0 ? sign : 0);
}

}  // namespace

const float* valuesOfCodes(DataType type) {
  static const auto kTables = [] {
    std::array<std::vector<float>, kFormats.size()> tables;
    for (size_t i = 0; i < kFormats.size(); ++i) {
      if (!isTabulated(kFormats[i].type)) continue;
      for (int code = 0; code < 1 << bitsOf(kFormats[i].type); ++code)
        tables[i].push_back(decode(kFormats[i], code));
    }
    return tables;
  }();
  return isTabulated(type) ? kTables[&formatOf(type) - kFormats.data()].data() : nullptr;
}

double roundTo(DataType type, double value) {
  if (type == DataType::i4) return std::clamp(std::rint(value), -8.0, 7.0);
  if (type == DataType::i8) return std::clamp(std::rint(value), -128.0, 127.0);
  if (type == DataType::i32) return static_cast<int32_t>(std::llrint(value));
  if (type == DataType::f64 || std::isnan(value)) return value;
  const FloatFormat& format = formatOf(type);
  if (isNarrowFloat(type)) value = std::clamp(value, -format.largest, format.largest);
  if (std::isinf(value)) return value;
  const auto binade = bitCast<double>(bitCast<uint64_t>(value) & bitCast<uint64_t>(HUGE_VAL));
  const double step = std::max(binade, format.leastNormal) * format.epsilon();
  const double rounded = std::rint(value / step) * step;
  return std::abs(rounded) > format.largest ? value * HUGE_VAL : rounded;
}

double epsilonOf(DataType type) { return isInteger(type) ? 0 : formatOf(type).epsilon(); }

double leastNormalOf(DataType type) { return formatOf(type).leastNormal; }

double largestOf(DataType type) { return formatOf(type).largest; }

void storeElement(std::byte* base, DataType type, int64_t index, double value) {
  const auto write = [&](auto element) {
    std::memcpy(base + index * sizeof element, &element, sizeof element);
  };
  const double rounded = roundTo(type, value);
  switch (type) {
    case DataType::f64: return write(rounded);
    case DataType::f32: return write(static_cast<float>(rounded));
    case DataType::bf16:
      return write(static_cast<uint16_t>(bitCast<uint32_t>(static_cast<float>(rounded)) >> 16));
    case DataType::f16: return write(static_cast<_Float16>(static_cast<float>(rounded)));
    case DataType::i8: return write(static_cast<int8_t>(rounded));
    case DataType::i32: return write(static_cast<int32_t>(rounded));
    default: break;
  }
  const int bits = bitsOf(type);
  const uint32_t shift = index * bits % 8;
  const uint32_t mask = ((1U << bits) - 1) << shift;
  const uint32_t code =
      (type == DataType::i4 ? static_cast<int>(rounded) & 0xF : encode(formatOf(type), rounded)) << shift;
  std::byte* at = base + index * bits / 8;
  for (uint32_t low = 0; low < shift + bits; low += 8, ++at)
    *at = (*at & ~static_cast<std::byte>(mask >> low)) | static_cast<std::byte>(code >> low);
}

}  // namespace gemmlt::clients
