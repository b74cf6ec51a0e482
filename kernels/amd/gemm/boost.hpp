// Exact powers of two that lift inputs out of the subnormal range, for main loops that would lose them there.
#pragma once

#include <type_traits>

#include "kernels/amd/arch/wave.hpp"

namespace gemmlt::amd {

// Each makes the least input a normal f16 or bf16, or with the split a whole bf16. The square of 2^16 also
// keeps every accumulator that an f32 can hold from being subnormal.
template <class Element>
inline constexpr float kBoost = std::is_same_v<Element, Half> ? 0x1p10F : 0x1p16F;

// The bits of one or more f16 or bf16 elements. What grows too large becomes infinite.
template <class Element, class Bits>
GEMMLT_DEVICE Bits boosted(Bits bits) {
  if constexpr (std::is_same_v<Element, Half>) {
    using Halves = Vector<_Float16, sizeof(Bits) / sizeof(Half)>;
    return __builtin_bit_cast(Bits, __builtin_bit_cast(Halves, bits) * _Float16{kBoost<Half>});
  } else if constexpr (sizeof(Bits) == sizeof(Element)) {
    return bitCast<uint32_t>(bitCast<float>(uint32_t{bits} << 16) * kBoost<Element>) >> 16;
  } else {
    using Words = Vector<uint32_t, 2>;
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < sizeof(Bits) / kWordBytes; ++i) {
      const auto pair = __builtin_bit_cast(Vector<float, 2>, Words{bits[i] << 16, bits[i] & 0xFFFF0000});
      const auto words = __builtin_bit_cast(Words, pair * kBoost<Element>);
      bits[i] = __builtin_amdgcn_perm(words[1], words[0], 0x07060302);
    }
    return bits;
  }
}

}  // namespace gemmlt::amd
