// Floats of 8 bits or fewer, as the hardware reads and writes them. The kernels have conversions of their
// own, which these must be able to contradict, so the two share no code.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace gemmlt::sim {

// Which codes are not numbers.
enum class Specials : uint8_t { none, allOnes, ieee, negativeZero };

template <int kExponentBits, int kFractionBits, int kBias, Specials kSpecials>
struct NarrowFloat {
  static constexpr int kBits = 1 + kExponentBits + kFractionBits;
  static constexpr uint32_t kSign = 1U << (kBits - 1);
  static constexpr uint32_t kInfinity = kSign - (1U << kFractionBits);
  static constexpr uint32_t kNan = kSpecials == Specials::negativeZero ? kSign : kSign - 1;

  // Ignores higher bits. Has no branches or subnormal arithmetic, so that it is quick over a row of lanes.
  [[gnu::always_inline]] static float value(uint32_t code) {
    const auto magnitude = static_cast<int32_t>(code & (kSign - 1));
    const int32_t exponent = std::max(magnitude >> kFractionBits, 1);
    const int32_t units = magnitude - ((exponent - 1) << kFractionBits);
    const auto unit = std::bit_cast<float>((exponent - kBias - kFractionBits + 127) << 23);
    auto bits = std::bit_cast<uint32_t>(static_cast<float>(units) * unit);
    if constexpr (kSpecials == Specials::ieee) {
      bits = magnitude == kInfinity ? 0x7F800000 : magnitude > int32_t{kInfinity} ? 0x7FC00000 : bits;
    } else if constexpr (kSpecials != Specials::none) {
      bits = (code & (kNan | (kSign - 1))) == kNan ? 0x7FC00000 : bits;
    }
    return std::bit_cast<float>(bits | (code & kSign) << (32 - kBits));
  }

  // Rounds to nearest even. Does not saturate: overflow gives infinity, or NaN where there is none.
  static uint32_t code(float value) {
    if (std::isnan(value)) return kNan;
    const uint32_t sign = std::signbit(value) ? kSign : 0;
    const float size = std::min(std::abs(value), 0x1p20F);
    const int exponent = std::max(std::ilogb(size), 1 - kBias);
    const auto units = static_cast<uint32_t>(std::nearbyint(std::ldexp(size, kFractionBits - exponent)));
    const uint32_t magnitude = ((exponent + kBias - 1) << kFractionBits) + units;
    if constexpr (kSpecials == Specials::negativeZero) {
      return magnitude == 0 ? 0 : sign | std::min(magnitude, kNan);
    }
    return sign | std::min(magnitude, kSpecials == Specials::ieee ? kInfinity : kNan);
  }
};

using E4M3 = NarrowFloat<4, 3, 7, Specials::allOnes>;
using E5M2 = NarrowFloat<5, 2, 15, Specials::ieee>;
using E4M3Fnuz = NarrowFloat<4, 3, 8, Specials::negativeZero>;
using E5M2Fnuz = NarrowFloat<5, 2, 16, Specials::negativeZero>;
using E2M3 = NarrowFloat<2, 3, 1, Specials::none>;
using E3M2 = NarrowFloat<3, 2, 3, Specials::none>;
using E2M1 = NarrowFloat<2, 1, 1, Specials::none>;

}  // namespace gemmlt::sim
