// The instruction layer: one wave multiplies a slice of K into a square block of D, scaling as it goes.
//
// Lanes come in groups of `side`, one for each row. A lane of group g gives the scale of its row's block g,
// and 32 values: that block if they have 4 or 6 bits, or else run g of 16 in each half of the slice.
#pragma once

#include "kernels/amd/arch/wave.hpp"
#include "kernels/amd/mx/shape.hpp"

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

inline constexpr int kFormats = 5;

// The instruction's number for a type.
GEMMLT_SHARED_CODE constexpr int formatOf(DataType type) {
  using enum DataType;
  return (type == e5m2) + 2 * (type == e2m3) + 3 * (type == e3m2) + 4 * (type == e2m1);
}

// The bytes say where the scales are in their words.
template <int kFormatA, int kFormatB, int kByteA, int kByteB, class Accumulators>
GEMMLT_DEVICE Accumulators multiplyScaled(Fragment<8> a, uint32_t scalesA, Fragment<8> b, uint32_t scalesB,
                                          Accumulators acc) {
  if constexpr (sizeof(Accumulators) == 4 * sizeof(float)) {
    return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a, b, acc, kFormatA, kFormatB, kByteA, scalesA,
                                                            kByteB, scalesB);
  } else {
    return __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(a, b, acc, kFormatA, kFormatB, kByteA, scalesA,
                                                           kByteB, scalesB);
  }
}

}  // namespace gemmlt::amd::mx
