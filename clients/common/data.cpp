#include "clients/common/data.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "clients/common/parallel.hpp"

namespace gemmlt::clients {
namespace {

struct FloatFormat {
  double epsilon;
  double leastNormal;  // Four over it is the first power of two that is too large.
};

FloatFormat formatOf(DataType type) {
  if (type == DataType::f16) return {0x1p-10, 0x1p-14};
  if (type == DataType::bf16) return {0x1p-7, 0x1p-126};
  return type == DataType::f32 ? FloatFormat{0x1p-23, 0x1p-126} : FloatFormat{0x1p-52, 0x1p-1022};
}

bool isInteger(DataType type) { return type == DataType::i8 || type == DataType::i32; }

double draw(Initialization kind, Random& random, double position) {
  switch (kind) {
    case Initialization::integers: return static_cast<double>(random.below(7) - 3);
    case Initialization::sines: return std::sin(position);
    case Initialization::uniform: return random.uniform() - 0.5;
    case Initialization::zero: return 0;
    case Initialization::normal: break;
  }
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

}  // namespace

double roundTo(DataType type, double value) {
  if (type == DataType::i8) return static_cast<int8_t>(std::llrint(value));
  if (type == DataType::i32) return static_cast<int32_t>(std::llrint(value));
  if (type == DataType::f64 || value == 0 || !std::isfinite(value)) return value;
  const FloatFormat format = formatOf(type);
  const auto binade = bitCast<double>(bitCast<uint64_t>(value) & bitCast<uint64_t>(HUGE_VAL));
  const double step = std::max(binade, format.leastNormal) * format.epsilon;
  const double rounded = std::rint(value / step) * step;
  return std::abs(rounded) >= 4 / format.leastNormal ? value * HUGE_VAL : rounded;
}

double epsilonOf(DataType type) { return isInteger(type) ? 0 : formatOf(type).epsilon; }

void storeElement(std::byte* base, DataType type, int64_t index, double value) {
  const auto write = [&](auto element) {
    std::memcpy(base + index * sizeof element, &element, sizeof element);
  };
  const double rounded = roundTo(type, value);
  switch (type) {
    case DataType::bf16: return write(BFloat16(static_cast<float>(rounded)));
    case DataType::f16: return write(Half(static_cast<float>(rounded)));
    case DataType::f32: return write(static_cast<float>(rounded));
    case DataType::i8: return write(static_cast<int8_t>(rounded));
    case DataType::i32: return write(static_cast<int32_t>(rounded));
    default: return write(rounded);
  }
}

const float* halfValues() {
  static const std::vector<float> values = [] {
    std::vector<float> table(0x10000);
    for (int code = 0; code < 0x8000; ++code) {
      const int exponent = code >> 10;
      const int fraction = code & 0x3FF;
      const int significand = exponent == 0 ? 2 * fraction : 0x400 + fraction;
      table[code] = std::ldexp(static_cast<float>(significand), exponent - 25);
      if (exponent == 31) table[code] = fraction == 0 ? HUGE_VALF : std::numeric_limits<float>::quiet_NaN();
      table[0x8000 + code] = -table[code];
    }
    return table;
  }();
  return values.data();
}

std::vector<std::byte> generate(DataType type, Initialization kind, uint64_t seed, int64_t count) {
  constexpr int64_t kChunk = 1 << 15;
  std::vector<std::byte> bytes(count * bytesOf(type));
  const bool scaled = isInteger(type) && kind != Initialization::integers;
  const double scale = kind == Initialization::normal ? 32 : 127;
  // Smaller values stay zero, since gfx90a's matrix cores would read them so.
  const double least = formatOf(type).leastNormal;
  const uint64_t firstSeed = Random(seed).next();
  parallelFor(ceilDiv(count, kChunk), [&](int64_t chunk) {
    Random random(firstSeed + chunk);
    for (int64_t index = chunk * kChunk; index < std::min(count, (chunk + 1) * kChunk); ++index) {
      const double value = draw(kind, random, static_cast<double>(index + seed % kChunk));
      if (std::abs(value) < least) continue;
      storeElement(bytes.data(), type, index, scaled ? std::clamp(value * scale, -127.0, 127.0) : value);
    }
  });
  return bytes;
}

}  // namespace gemmlt::clients
