// Seeded operands.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "clients/common/numbers.hpp"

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
  zero,
  // For scales.
  ones,
  powersOfTwo,  // 1/2, 1 and 2, which keep sums exact. As integers, 1 and 2.
  nearOne       // 0.5 to 1.5
};

struct Filling {
  DataType type;
  Initialization kind;
  double factor = 1;

  auto operator<=>(const Filling&) const = default;
};

// For integers, FP6 and FP4, sines and random reals are scaled to the type's range. Unless it is to be zero,
// i4 has each code as often as the next, which suits both of its encodings. Types of fewer than 8 bits come
// in fours, which fill whole bytes.
std::vector<std::byte> generate(const Filling& filling, uint64_t seed, int64_t count);

inline std::vector<std::byte> generate(DataType type, Initialization kind, uint64_t seed, int64_t count) {
  return generate({type, kind}, seed, count);
}

}  // namespace gemmlt::clients
