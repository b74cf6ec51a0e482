// Exact powers of two that lift inputs out of the subnormal range, for main loops that would lose them there.
#pragma once

#include <type_traits>

#include "kernels/amd/arch/wave.hpp"
#include "kernels/amd/gemm/shape.hpp"
#include "kernels/common/arguments.hpp"
#include "kernels/common/f32_split.hpp"

namespace gemmlt::amd {

// Each makes the least input a normal f16 or bf16, or with the split a whole bf16. The square of 2^16 also
// keeps every accumulator that an f32 can hold from being subnormal.
template <class Element>
inline constexpr float kBoost = std::is_same_v<Element, Half> ? 0x1p10F : f32_split::kBoost;

// Weights of 8 bits and of NVFP4 are normal in f16, and a checkpoint has some in every tile that a boost
// would make infinite.
template <Shape kShape, class Element>
GEMMLT_DEVICE float boostOfA(const GemmArguments& gemm) {
  if constexpr (kShape.widensWeights() && std::is_same_v<Element, Half>) {
    const DataType weights = kShape.general ? gemm.typeA : kShape.weights;
    const bool nvFp4 = weights == DataType::e2m1 && gemm.blockScalesA.depthShift != depthShiftOf(Scale::mx);
    if (!hasBits<4>(weights) || nvFp4) return 1;
  }
  return kBoost<Element>;
}

// The bits of one or more f16 or bf16 elements. What grows too large becomes infinite.
template <class Element, class Bits>
GEMMLT_DEVICE Bits boosted(Bits bits, float factor) {
  if constexpr (std::is_same_v<Element, Half>) {
    using Halves = Vector<_Float16, sizeof(Bits) / sizeof(Half)>;
    return __builtin_bit_cast(Bits, __builtin_bit_cast(Halves, bits) * static_cast<_Float16>(factor));
  } else if constexpr (sizeof(Bits) == sizeof(Element)) {
    return bitCast<uint32_t>(bitCast<float>(uint32_t{bits} << 16) * factor) >> 16;
  } else {
    using Words = Vector<uint32_t, 2>;
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < sizeof(Bits) / kWordBytes; ++i) {
      const auto pair = __builtin_bit_cast(Vector<float, 2>, Words{bits[i] << 16, bits[i] & 0xFFFF0000});
      const auto words = __builtin_bit_cast(Words, pair * factor);
      bits[i] = __builtin_amdgcn_perm(words[1], words[0], 0x07060302);
    }
    return bits;
  }
}

}  // namespace gemmlt::amd
