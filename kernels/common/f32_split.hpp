// The arithmetic of emulated f32, for both vendors; see docs/emulated-f32.md.
//
// An f32 is exactly the sum of three bf16 parts. Those have f32's exponents, so no row needs a scale. A
// kernel sums six of the nine products of parts over a short run of K, from zero, and adds that to its
// accumulators outside the matrix unit, which may truncate. The three that it leaves out are together within
// 2^-24 of the whole product, and of either sign.
#pragma once

#include "kernels/common/formats.hpp"

namespace gemmlt::f32_split {

inline constexpr int kParts = 3;  // From the largest.
inline constexpr int kProducts = 6;

// Over a short K, plain f32 rounds so seldom that the products left out would show.
inline constexpr int kLeastDepth = 128;

// Inputs are split after this factor, which makes the last place of f32's subnormals that of bf16's. Its
// square keeps the small products of any sum that an f32 can hold from underflowing.
inline constexpr float kBoost = 0x1p16F;

struct Factors {
  int partOfA;
  int partOfB;
};

// The small products go first, so that only the last is rounded at the size of the sum.
GEMMLT_SHARED_CODE constexpr Factors factorsOf(int product) {
  if (product < 3) return {2 - product, product};
  return {product == 3, product == 4};
}

// Two bf16s in a word, the first in its low half.
GEMMLT_DEVICE uint32_t nearestPair(float first, float second) {
  uint32_t pair = 0;
#ifdef __CUDACC__
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#elif defined(GEMMLT_CDNA4)
  using Floats = float __attribute__((ext_vector_type(2)));
  using Halves = __bf16 __attribute__((ext_vector_type(2)));
  pair = bitCast<uint32_t>(__builtin_convertvector(Floats{first, second}, Halves));
  asm("" : "+v"(pair));  // Or each is converted a second time, for what it leaves over.
#elif defined(__HIP__)
  pair = __builtin_amdgcn_perm(bitCast<uint32_t>(second) + 0x8000, bitCast<uint32_t>(first) + 0x8000,
                               0x07060302);
#else
  pair = BFloat16(first).bits | uint32_t{BFloat16(second).bits} << 16;
#endif
  return pair;
}

// Two inputs on their way to being parts, in moves of one or two instructions, which a kernel can spread
// among its matrix instructions. An input from about 2^112 up, or not finite, gets a part that is NaN.
struct Pair {
  static constexpr int kMoves = 3 * kParts - 1;

  float first;  // What is left of each.
  float second;
  uint32_t parts[kParts];

  // The move that makes that part.
  GEMMLT_SHARED_CODE static constexpr int moveOf(int part) { return 3 * part + 1; }

  GEMMLT_DEVICE void move(int nth) {
    if (nth == 0) {
      first *= kBoost;
      second *= kBoost;
      return;
    }
    uint32_t& part = parts[(nth - 1) / 3];
    if (nth % 3 == 1) part = nearestPair(first, second);
    if (nth % 3 == 2) first -= bitCast<float>(part << 16);
    if (nth % 3 == 0) second -= bitCast<float>(part & 0xFFFF0000U);
  }

  GEMMLT_DEVICE static Pair split(float first, float second) {
    Pair pair{first, second, {}};
    each<kMoves>([&](int nth) { pair.move(nth); });
    return pair;
  }
};

// Finds sums that must be worked out again in plain f32. Whatever the split cannot hold, and any overflow
// that the boost brings on, leaves a sum that is not finite. Any other is right once the boost is undone.
struct RepairProbe {
  float zeroOrNan = 0;

  // Zero times a sum that is not finite is NaN.
  GEMMLT_DEVICE RepairProbe with(float sum) const { return {__builtin_fmaf(sum, 0.0F, zeroOrNan)}; }
  GEMMLT_DEVICE bool needsRepair() const { return zeroOrNan != 0; }
};

}  // namespace gemmlt::f32_split
