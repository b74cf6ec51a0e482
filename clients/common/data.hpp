// Seeded operands, and conversions written apart from the kernels' own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/common/formats.hpp"

namespace gemmlt::clients {

// The same on every platform, unlike the standard distributions.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) { state_ = next(); }

  // SplitMix64.
  uint64_t next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }
  int64_t below(int64_t limit) { return static_cast<int64_t>(next() % static_cast<uint64_t>(limit)); }
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }  // In [0, 1).

 private:
  uint64_t state_;
};

enum class Initialization : uint8_t {
  integers,  // -3 to 3, so that sums are exact.
  sines,
  uniform,  // -0.5 to 0.5
  normal,
  zero
};

// For integer types, the real-valued kinds are scaled to fill the range of i8. No value is subnormal.
std::vector<std::byte> generate(DataType type, Initialization kind, uint64_t seed, int64_t count);

// The nearest value of the type, ties to even. Floats overflow to infinity; integers wrap.
double roundTo(DataType type, double value);
// The distance from 1 to the next value; 0 for integers.
double epsilonOf(DataType type);

void storeElement(std::byte* base, DataType type, int64_t index, double value);

// The values of all 65,536 f16 codes.
const float* halfValues();

inline double loadElement(const std::byte* base, DataType type, int64_t index) {
  static const float* const halves = halfValues();
  const auto read = [&]<class T>(T value) {
    __builtin_memcpy(&value, base + index * sizeof value, sizeof value);
    return value;
  };
  switch (type) {
    case DataType::bf16: return bitCast<float>(uint32_t{read(uint16_t{})} << 16);
    case DataType::f16: return halves[read(uint16_t{})];
    case DataType::f32: return read(float{});
    case DataType::i8: return read(int8_t{});
    case DataType::i32: return read(int32_t{});
    default: break;
  }
  return read(double{});
}

}  // namespace gemmlt::clients
