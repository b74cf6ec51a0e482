// The instruction layer: one wave multiplies a slice of K into a square block of D, scaling as it goes.
//
// Lanes come in groups of `side`, one for each row. A lane of group g gives the scale of its row's block g,
// and 32 values: that block if they have 4 or 6 bits, or else run g of 16 in each half of the slice.
#pragma once

#include <utility>

#include "kernels/amd/mx/shape.hpp"
#include "kernels/amd/wave.hpp"

namespace gemmlt::amd::mx {

// A lane's 32 values take as many registers as each has bits.
template <int kBits>
using Fragment = Vector<int32_t, kBits>;

// The builtins always take eight.
template <int kBits>
GEMMLT_DEVICE Fragment<8> padded(Fragment<kBits> fragment) {
  Fragment<8> all{};
  GEMMLT_UNROLL
  for (int i = 0; i < kBits; ++i) all[i] = fragment[i];
  return all;
}

// Calls visit.operator()<i>() for each i below kCount, since an instruction's modifiers must be constants.
template <int kCount, class Visit>
GEMMLT_DEVICE void unrolled(const Visit& visit) {
  [&]<int... kAt>(std::integer_sequence<int, kAt...>) {
    (visit.template operator()<kAt>(), ...);
  }(std::make_integer_sequence<int, kCount>{});
}

inline constexpr int kFormats = 5;

// The instruction's number for E4M3, E5M2, E2M3, E3M2 or E2M1, which DataType has in that order with one gap.
GEMMLT_SHARED_CODE constexpr int formatOf(DataType type) {
  return static_cast<int>(type) - static_cast<int>(DataType::e4m3) - (type > DataType::e5m2 ? 1 : 0);
}

// The bytes say where the scales are in their words.
template <int kFormatA, int kFormatB, int kByteA, int kByteB, class Sums>
GEMMLT_DEVICE Sums multiplyScaled(Fragment<8> a, uint32_t scalesA, Fragment<8> b, uint32_t scalesB,
                                  Sums sums) {
  if constexpr (sizeof(Sums) == 4 * sizeof(float)) {
    return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a, b, sums, kFormatA, kFormatB, kByteA, scalesA,
                                                            kByteB, scalesB);
  } else {
    return __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(a, b, sums, kFormatA, kFormatB, kByteA, scalesA,
                                                           kByteB, scalesB);
  }
}

}  // namespace gemmlt::amd::mx
