// Instruction layer: two neighbouring weights become a pair of f16 or bf16, with the bits that
// kernels/common/weights.hpp defines. Before sm_90, the only arithmetic on pairs of bf16 is the FMA.
#pragma once

#include "kernels/common/weights.hpp"
#include "kernels/nvidia/ptx/widen.cuh"

namespace gemmlt::nvidia::multistage {

// A 4-bit weight also needs its factors: a word that is worked out once for all who share a scale.
template <DataType kWeights, DataType kType>
class Widener {
  static constexpr bool kBf16 = kType == DataType::bf16;

 public:
  using Activation = std::conditional_t<kBf16, BFloat16, Half>;
  static constexpr int kScaleDepth = kWeights == DataType::i4 ? 32 : 16;  // The least that its modes have.
  static constexpr uint32_t kOne = kBf16 ? 0x3F80 : 0x3C00;

  // The zero point is in the unsigned encoding.
  GEMMLT_DEVICE static uint32_t factorsOfInt4(uint32_t scale, uint32_t zeroPoint) {
    return scale | (kSign | kWholeNumbers | zeroPoint) << 16;
  }

  // An MX scale may lie outside f16's range. It is then two factors, of which the first rounds nothing.
  GEMMLT_DEVICE static uint32_t factorsOfFp4(float scale) {
    constexpr float kReach = 0x1p13F;
    const auto pairOf = [](float low, float high) {
      return Activation(low).bits | uint32_t{Activation(high).bits} << 16;
    };
    if constexpr (kBf16) return pairOf(scale, 1);
    const float first = fminf(fmaxf(scale, 1 / kReach), kReach);
    const float rest = scale > kReach ? fminf(scale / kReach, kReach) : scale * kReach;
    return pairOf(first, first == scale ? 1 : rest);
  }

  // In these two, `flip` is 8 for two's complement, and otherwise 0.
  GEMMLT_DEVICE static uint32_t ofNibbles(uint32_t byte, uint32_t factors, uint32_t flip) {
    const uint32_t codes = byte * 0x1001;  // The low nibble of each half is one of them.
    if (kWeights == DataType::i4) return ofInt4(codes, factors, flip);
    return ofFp4((codes & 7 * kBoth) << (kMantissaBits - 1), codes << 12, factors);
  }

  // One slot of a word in the shuffled order; see ShuffledPlace.
  GEMMLT_DEVICE static uint32_t ofShuffled(uint32_t word, int slot, uint32_t factors, uint32_t flip) {
    if (kWeights == DataType::i4) return ofInt4(word >> 4 * slot, factors, flip);
    const uint32_t inBFloats = slot < 3 ? word << 3 * slot & 0x1C0 * kBoth
                                        : (word >> 7 & 0xC0 * kBoth) | (word >> 2 & 0x100 * kBoth);
    return ofFp4(inBFloats << (kMantissaBits - 7), word << (slot < 3 ? 3 * slot : 4), factors);
  }

  GEMMLT_DEVICE static uint32_t ofBytes(uint32_t twoBytes) {
    const uint32_t codes = __byte_perm(twoBytes, 0, 0x4140);
    const uint32_t lowBits = codes & 0x7F * kBoth;
    if constexpr (kWeights == DataType::i8) {
      // The top bit is worth -128. In the power of two that is taken away, it is worth 128 in both types.
      return add(lowBits | kWholeNumbers * kBoth, (codes & 0x80 * kBoth) | (kSign | kWholeNumbers) * kBoth);
    } else {
      // Only a NaN's code carries into the top bit. It then fills the rest of the exponent.
      const uint32_t nan = ((lowBits + kBoth) & 0x80 * kBoth) * (kBf16 ? 0xF : 1);
      return rebiased<7>((lowBits | nan) << (kMantissaBits - 3), codes << 8);
    }
  }

 private:
  static constexpr uint32_t kBoth = 0x10001;
  static constexpr uint32_t kSign = 0x8000;
  static constexpr int kMantissaBits = kBf16 ? 7 : 10;
  static constexpr int kBias = kBf16 ? 127 : 15;
  // The power of two whose last place is worth 1.
  static constexpr uint32_t kWholeNumbers = (kBias + kMantissaBits) << kMantissaBits;

  // With its exponent in the last bits of a wider one, a narrow float is too small by the difference of their
  // biases, even if it is subnormal.
  template <int kNarrowBias>
  GEMMLT_DEVICE static uint32_t rebiased(uint32_t magnitudes, uint32_t signs) {
    return multiply(magnitudes | (signs & kSign * kBoth),
                    ((2 * kBias - kNarrowBias) << kMantissaBits) * kBoth);
  }

  GEMMLT_DEVICE static uint32_t ofInt4(uint32_t codes, uint32_t factors, uint32_t flip) {
    const uint32_t biased = maskAndFlip(codes, 0xF * kBoth, (kWholeNumbers | flip) * kBoth);
    return multiply(add(biased, halfOf(factors, 1)), halfOf(factors, 0));
  }

  GEMMLT_DEVICE static uint32_t ofFp4(uint32_t magnitudes, uint32_t signs, uint32_t factors) {
    const uint32_t scaled = multiply(rebiased<1>(magnitudes, signs), halfOf(factors, 0));
    return kBf16 ? scaled : multiply(scaled, halfOf(factors, 1));
  }

  GEMMLT_DEVICE static uint32_t add(uint32_t a, uint32_t b) { return fma(a, kOne * kBoth, b); }
  GEMMLT_DEVICE static uint32_t multiply(uint32_t a, uint32_t b) { return fma(a, b, kSign * kBoth); }

  GEMMLT_DEVICE static uint32_t fma(uint32_t a, uint32_t b, uint32_t c) {
    if constexpr (kBf16) return multiplyAddBf16(a, b, c);
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
  }
};

}  // namespace gemmlt::nvidia::multistage
