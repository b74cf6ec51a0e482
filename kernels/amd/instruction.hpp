// The instruction layer: one wave multiplies a slice of K into a 16x16 block of D.
//
// Lanes come in groups of 16. A lane gives one chunk, 16 bytes of consecutive k, of row lane % 16 of A and of
// that column of B; its group says which chunk of the slice. An instruction that takes less than a chunk runs
// once for each part of it. That reorders k, but alike in A and B, so the sum has the same terms.
#pragma once

#include "kernels/amd/wave.hpp"

namespace gemmlt::amd {

template <class Part>
GEMMLT_DEVICE Part partOf(Chunk chunk, int part) {
  struct Parts {
    Part at[kChunkBytes / sizeof(Part)];
  };
  return __builtin_bit_cast(Parts, chunk).at[part];
}

// The lane layout of all instructions but two.
template <class ElementType, class SumType, int kPartCount>
struct Lanes {
  using Element = ElementType;
  using Sum = SumType;
  static constexpr int kSums = kBlock * kBlock / kWaveSize;
  using Sums = Vector<Sum, kSums>;  // Of column lane % 16.

  static constexpr bool kOnMatrixCores = true;
  static constexpr int kParts = kPartCount;
  static constexpr int kSliceChunks = kWaveSize / kBlock;
  static constexpr int kRowsOfA = 1;  // That one lane reads.

  GEMMLT_DEVICE static uint32_t chunkOf(uint32_t lane) { return lane / kBlock; }
  GEMMLT_DEVICE static uint32_t firstRowOfA(uint32_t lane) { return lane % kBlock; }
  GEMMLT_DEVICE static uint32_t rowOfSum(uint32_t lane, int sum) { return lane / kBlock * kSums + sum; }
};

// Each has multiply(a, b, part, sums), which returns sums + a * b for one part.
template <DataType kInput, bool kXf32>
struct Instruction;

#if defined(__GFX12__)

template <>
struct Instruction<DataType::f16, false> : Lanes<Half, float, 1> {
  GEMMLT_DEVICE static Sums multiply(const Chunk* a, Chunk b, int part, Sums sums) {
    using Part = Vector<_Float16, 8>;
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(partOf<Part>(*a, part), partOf<Part>(b, part),
                                                            sums);
  }
};

template <>
struct Instruction<DataType::bf16, false> : Lanes<BFloat16, float, 1> {
  GEMMLT_DEVICE static Sums multiply(const Chunk* a, Chunk b, int part, Sums sums) {
    using Part = Vector<int16_t, 8>;
    return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(partOf<Part>(*a, part), partOf<Part>(b, part),
                                                             sums);
  }
};

template <>
struct Instruction<DataType::i8, false> : Lanes<int8_t, int32_t, 2> {
  GEMMLT_DEVICE static Sums multiply(const Chunk* a, Chunk b, int part, Sums sums) {
    using Part = Vector<int32_t, 2>;
    constexpr bool kSigned = true;
    constexpr bool kSaturate = false;
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(kSigned, partOf<Part>(*a, part), kSigned,
                                                            partOf<Part>(b, part), sums, kSaturate);
  }
};

// WMMA has no f32 inputs, so each lane reads the rows of A that its own sums need, and runs FMAs.
template <>
struct Instruction<DataType::f32, false> : Lanes<float, float, 4> {
  static constexpr bool kOnMatrixCores = false;
  static constexpr int kSliceChunks = 1;
  static constexpr int kRowsOfA = kSums;

  GEMMLT_DEVICE static uint32_t chunkOf(uint32_t) { return 0; }
  GEMMLT_DEVICE static uint32_t firstRowOfA(uint32_t lane) { return rowOfSum(lane, 0); }

  GEMMLT_DEVICE static Sums multiply(const Chunk* a, Chunk b, int part, Sums sums) {
    GEMMLT_UNROLL
    for (int i = 0; i < kSums; ++i) {
      sums[i] = __builtin_fmaf(partOf<float>(a[i], part), partOf<float>(b, part), sums[i]);
    }
    return sums;
  }
};

#else

#define GEMMLT_MFMA(name, ...)                                                                         \
  GEMMLT_DEVICE static Sums multiply(const Chunk* a, Chunk b, int part, Sums sums) {                   \
    using Part = __VA_ARGS__;                                                                          \
    static_assert(kParts * sizeof(Part) == kChunkBytes);                                               \
    return __builtin_amdgcn_mfma_##name(partOf<Part>(*a, part), partOf<Part>(b, part), sums, 0, 0, 0); \
  }

#if defined(__gfx950__)
template <>
struct Instruction<DataType::f16, false> : Lanes<Half, float, 1> {
  GEMMLT_MFMA(f32_16x16x32_f16, Vector<_Float16, 8>)
};

template <>
struct Instruction<DataType::bf16, false> : Lanes<BFloat16, float, 1> {
  GEMMLT_MFMA(f32_16x16x32_bf16, Vector<__bf16, 8>)
};
#else
template <>
struct Instruction<DataType::f16, false> : Lanes<Half, float, 2> {
  GEMMLT_MFMA(f32_16x16x16f16, Vector<_Float16, 4>)
};

template <>
struct Instruction<DataType::bf16, false> : Lanes<BFloat16, float, 2> {
  GEMMLT_MFMA(f32_16x16x16bf16_1k, Vector<int16_t, 4>)
};
#endif

template <>
struct Instruction<DataType::f32, false> : Lanes<float, float, 4> {
  GEMMLT_MFMA(f32_16x16x4f32, float)
};

#if defined(__gfx942__)
template <>
struct Instruction<DataType::f32, true> : Lanes<float, float, 2> {
  GEMMLT_MFMA(f32_16x16x8_xf32, Vector<float, 2>)
};
#endif

template <>
struct Instruction<DataType::f64, false> : Lanes<double, double, 2> {
  GEMMLT_MFMA(f64_16x16x4f64, double)
  GEMMLT_DEVICE static uint32_t rowOfSum(uint32_t lane, int sum) { return sum * kSums + lane / kBlock; }
};

#undef GEMMLT_MFMA

#endif

}  // namespace gemmlt::amd
