// Instruction layer: two stored weights become a pair of f16 or bf16 in a register, with the bits that
// kernels/common/weights.hpp defines.
#pragma once

#include "kernels/common/weights.hpp"

namespace gemmlt::nvidia {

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

  // A code becomes the last bits of a power of two, from which its zero point, made likewise, subtracts
  // exactly. In f16 the upper code stays four bits up, beside a smaller power.
  GEMMLT_DEVICE static uint32_t biased(uint32_t code) { return code * kInt4Places + kInt4Powers; }

  // From the low four of `bits`.
  GEMMLT_DEVICE static uint32_t zeroPointOf(uint32_t bits, uint32_t bias) {
    if constexpr (kBf16) return both<0>(maskAndFlip(bits, 15, bias));
    return maskAndFlip(bits * kInt4Places, 15 * kInt4Places, bias);
  }

  // `selector` comes from selectorOf, and `bias` is biased(8) to flip two's complement, or else biased(0).
  GEMMLT_DEVICE static uint32_t int4(uint32_t word, uint32_t selector, uint32_t bias, uint32_t zeroPoint,
                                     uint32_t scale) {
    const uint32_t byte = __byte_perm(word, 0, selector);
    return multiply(subtract(maskAndFlip(kBf16 ? byte * 0x1001 : byte, 15 * kInt4Places, bias), zeroPoint),
                    both<0>(scale));
  }

  // Nibbles i and i + 4 of the word.
  GEMMLT_DEVICE static uint32_t int4Apart(uint32_t word, int i, uint32_t bias, uint32_t zeroPoint,
                                          uint32_t scale) {
    uint32_t difference;
    if constexpr (kBf16) {
      difference = subtract(maskAndFlip(word >> 4 * i, 0x000F000F, bias), zeroPoint);
    } else if (i % 2 == 0) {
      difference = subtract(maskAndFlip(word >> 4 * i, 0x000F000F, both<0>(bias)), both<0>(zeroPoint));
    } else {
      difference = subtract(maskAndFlip(word >> 4 * (i - 1), 0x00F000F0, both<1>(bias)), both<1>(zeroPoint));
    }
    return multiply(difference, both<0>(scale));
  }

  GEMMLT_DEVICE static uint32_t selectorOf(DataType weights, uint32_t byte) {
    return weights == DataType::i4 && !kBf16 ? 0x4040 + byte * 0x101 : 0x4440 + byte;
  }

  // The code's exponent goes into the lowest bits of the wider one's, which makes it smaller by a power of
  // two. `factors` come from factorsOfFp4.
  GEMMLT_DEVICE static uint32_t fp4(uint32_t word, uint32_t selector, uint32_t factors) {
    const uint32_t byte = __byte_perm(word, 0, selector);
    const uint32_t signs = byte * (0x1001 << 12) & 0x80008000;
    const uint32_t small = maskAndFlip(byte * (0x1001 << kFp4Shift), 0x70007 << kFp4Shift, signs);
    return multiply(multiply(small, both<0>(factors)), both<1>(factors));
  }

  // Nibbles i and i + 4 of the word. One multiplication puts a copy at the exponent and another at the sign;
  // in f16 they would overlap.
  template <bool kSmallScale>
  GEMMLT_DEVICE static uint32_t fp4Apart(uint32_t word, int i, uint32_t factors) {
    const int place = i % 2 * 4;
    const uint32_t bytes = word >> i / 2 * 8;
    const uint32_t small = kBf16 ? (bytes & 0x000F000F << place) * (0x1040 >> place) & 0x81C081C0
                                 : maskAndFlip(bytes << (kFp4Shift - place), 0x70007 << kFp4Shift,
                                               bytes << (12 - place) & 0x80008000);
    const uint32_t pair = multiply(small, both<0>(factors));
    return kSmallScale ? pair : multiply(pair, both<1>(factors));
  }

  // Two factors that undo that power and apply the scale. Only one of them rounds. A scale under 4 is small:
  // its second factor is 1.
  GEMMLT_DEVICE static uint32_t factorsOfFp4(float scale) {
    constexpr float kPower = kBf16 ? 0x1p126F : 0x1p14F;
    if (scale < 4 || isnan(scale)) return pack(kPower * scale, 1);
    if constexpr (kBf16) return pack(kPower, scale);
    constexpr float kLargest = 65504;
    if (scale > 0x1p16F) return pack(kLargest, kLargest);
    if (scale == 0x1p16F) return pack(0x1p15F, 0x1p15F);
    return pack(kPower, scale);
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
  static constexpr int kFp4Shift = kBf16 ? 6 : 9;
  static constexpr uint32_t kInt4Places = kBf16 ? 0x00010001 : 0x00100001;
  static constexpr uint32_t kInt4Powers = kBf16 ? 0x43004300 : 0x54006400;

  // (bits & mask) ^ flip. The compiler would spend two instructions on two constants.
  GEMMLT_DEVICE static uint32_t maskAndFlip(uint32_t bits, uint32_t mask, uint32_t flip) {
    asm("lop3.b32 %0, %0, %1, %2, 0x6A;" : "+r"(bits) : "r"(mask), "r"(flip));
    return bits;
  }

  // One half in both places, which costs nothing where the arithmetic reads it.
  template <int kHalf>
  GEMMLT_DEVICE static uint32_t both(uint32_t pair) {
    if constexpr (kHalf == 0) asm("{ .reg .b16 l, h; mov.b32 {l, h}, %0; mov.b32 %0, {l, l}; }" : "+r"(pair));
    if constexpr (kHalf == 1) asm("{ .reg .b16 l, h; mov.b32 {l, h}, %0; mov.b32 %0, {h, h}; }" : "+r"(pair));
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
};

}  // namespace gemmlt::nvidia
