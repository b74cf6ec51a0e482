// Instruction layer: pairs of f16 or bf16 in a register, and 8-bit weights that become one.
#pragma once

#include "kernels/common/formats.hpp"

namespace gemmlt::nvidia {

// (bits & mask) ^ flip. The compiler would spend two instructions on two constants.
GEMMLT_DEVICE uint32_t maskAndFlip(uint32_t bits, uint32_t mask, uint32_t flip) {
  asm("lop3.b32 %0, %0, %1, %2, 0x6A;" : "+r"(bits) : "r"(mask), "r"(flip));
  return bits;
}

// One half in both places, which costs nothing where the arithmetic reads it.
GEMMLT_DEVICE uint32_t halfOf(uint32_t pair, int half) {
  if (half == 0) asm("{ .reg .b16 l, h; mov.b32 {l, h}, %0; mov.b32 %0, {l, l}; }" : "+r"(pair));
  if (half == 1) asm("{ .reg .b16 l, h; mov.b32 {l, h}, %0; mov.b32 %0, {h, h}; }" : "+r"(pair));
  return pair;
}

GEMMLT_DEVICE uint32_t lowHalves(uint32_t first, uint32_t second) {
  return __byte_perm(first, second, 0x5410);
}
GEMMLT_DEVICE uint32_t highHalves(uint32_t first, uint32_t second) {
  return __byte_perm(first, second, 0x7632);
}

GEMMLT_DEVICE uint32_t multiplyAddBf16(uint32_t a, uint32_t b, uint32_t c) {
  asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

template <DataType kType>
class Widen {
 public:
  static constexpr uint32_t kOnes = kType == DataType::bf16 ? 0x3F803F80 : 0x3C003C00;

  GEMMLT_DEVICE static uint32_t pack(float low, float high) {
    uint32_t pair;
    if constexpr (kBf16) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    if constexpr (!kBf16) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
  }

  GEMMLT_DEVICE static uint32_t multiply(uint32_t a, uint32_t b) {
    if constexpr (kBf16) asm("mul.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    if constexpr (!kBf16) asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
  }

  GEMMLT_DEVICE static uint32_t subtract(uint32_t a, uint32_t b) {
    if constexpr (kBf16) asm("sub.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    if constexpr (!kBf16) asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
  }

  // These two take the codes in the low half of a word.
  GEMMLT_DEVICE static uint32_t int8(uint32_t codes) {
    const uint32_t spread = __byte_perm(codes, 0, 0x4140);
    if constexpr (!kBf16) return subtract(spread ^ 0x64806480, 0x64806480);
    // A bf16 holds seven bits beside 128, and the sign bit turns another 128 into 256.
    return subtract(maskAndFlip(spread, 0x007F007F, 0x43004300), (spread & 0x00800080) | 0x43004300);
  }

  GEMMLT_DEVICE static uint32_t e4m3(uint32_t codes) {
    uint32_t pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(static_cast<uint16_t>(codes)));
    if constexpr (!kBf16) return pair;
    const auto at = [&](int shift) {
      return static_cast<float>(bitCast<Half>(static_cast<uint16_t>(pair >> shift)));
    };
    return pack(at(0), at(16));
  }

 private:
  static constexpr bool kBf16 = kType == DataType::bf16;
};

}  // namespace gemmlt::nvidia
