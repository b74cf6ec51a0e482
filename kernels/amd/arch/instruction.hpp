// The instruction layer: one wave multiplies a slice of K into a 16x16 block of D.
//
// Lanes come in groups of 16. A lane gives a chunk, 16 bytes of consecutive k, of row lane % 16 of A and of
// that column of B; its group says which chunk of the slice. In a deeper slice the groups take turns. An
// instruction that takes less than a lane has runs once for each part. That reorders k, but alike in A and B,
// so the sum has the same terms. RDNA 3 differs; see RepeatedLanes.
#pragma once

#include "kernels/amd/arch/wave.hpp"
#include "kernels/common/f32_split.hpp"

namespace gemmlt::amd {

inline constexpr int kLaneGroups = kWaveSize / kBlock;

template <class Part>
GEMMLT_DEVICE Part partOf(const Chunk* chunks, int part) {
  if constexpr (sizeof(Part) > kChunkBytes) {
    return __builtin_bit_cast(Part, __builtin_shufflevector(chunks[0], chunks[1], 0, 1, 2, 3, 4, 5, 6, 7));
  } else {
    constexpr int kParts = kChunkBytes / sizeof(Part);
    struct Parts {
      Part at[kParts];
    };
    return __builtin_bit_cast(Parts, chunks[part / kParts]).at[part % kParts];
  }
}

// What most instructions have in common.
template <class ElementType, class AccType, int kPartCount, int kChunkCount = 1>
struct Lanes {
  using Element = ElementType;
  using Acc = AccType;
  static constexpr int kLaneValues = kBlock * kBlock / kWaveSize;
  using Accumulators = Vector<Acc, kLaneValues>;

  static constexpr bool kOnMatrixCores = true;
  static constexpr int kParts = kPartCount;
  static constexpr int kLaneChunks = kChunkCount;
  static constexpr int kSliceChunks = kLaneGroups * kLaneChunks;
  static constexpr int kChunkStep = kLaneGroups;  // From one of a lane's chunks to its next.
  static constexpr int kRowsOfA = 1;              // That one lane reads.

  GEMMLT_DEVICE static uint32_t chunkOf(uint32_t lane) { return lane / kBlock; }
  GEMMLT_DEVICE static uint32_t firstRowOfA(uint32_t lane) { return lane % kBlock; }
};

GEMMLT_DEVICE bool isBf8(DataType type) { return type == DataType::e5m2 || type == DataType::e5m2Fnuz; }

// Each has multiply(a, b, part, accumulators), which returns accumulators + a * b for one part. Bit 0 of
// kPairing says that A is BF8 and not FP8, and bit 1 the same of B.
template <DataType kInput, Products kProducts = Products::plain, int kPairing = 0>
struct Instruction;

// With block scales, a slice is all that one scale covers.
template <Products kProducts>
inline constexpr int kFp8Chunks =
    kProducts == Products::scaled ? kScaledDepth / kChunkBytes / kLaneGroups : 1;

#define GEMMLT_MULTIPLY GEMMLT_DEVICE static auto multiply(const Chunk* a, const Chunk* b, int part, auto acc)

#if defined(GEMMLT_RDNA3)

// A lane gives all 16 values of k, and both groups of lanes must give the same. The results' even rows go to
// the first group and the odd ones to the second. So A's rows are given in the order 0, 8, 1, 9, ..., which
// leaves a lane with eight neighbouring rows of D, as on RDNA 4.
template <class Element, class Acc>
struct RepeatedLanes : Lanes<Element, Acc, 1, kBlock * sizeof(Element) / kChunkBytes> {
  static constexpr int kSliceChunks = RepeatedLanes::kLaneChunks;
  static constexpr int kChunkStep = 1;

  GEMMLT_DEVICE static uint32_t chunkOf(uint32_t) { return 0; }
  GEMMLT_DEVICE static uint32_t firstRowOfA(uint32_t lane) {
    return lane % 2 * RepeatedLanes::kLaneValues + lane % kBlock / 2;
  }
};

#define GEMMLT_WMMA(name, ...)                                                  \
  __builtin_amdgcn_wmma_f32_16x16x16_##name##_w32(partOf<__VA_ARGS__>(a, part), \
                                                  partOf<__VA_ARGS__>(b, part), acc)

template <>
struct Instruction<DataType::f16> : RepeatedLanes<Half, float> {
  GEMMLT_MULTIPLY { return GEMMLT_WMMA(f16, Vector<_Float16, 16>); }
};

template <>
struct Instruction<DataType::bf16> : RepeatedLanes<BFloat16, float> {
  GEMMLT_MULTIPLY { return GEMMLT_WMMA(bf16, Vector<int16_t, 16>); }
};

template <>
struct Instruction<DataType::i8> : RepeatedLanes<int8_t, int32_t> {
  GEMMLT_MULTIPLY {
    using Part = Vector<int32_t, 4>;
    constexpr bool kSigned = true;
    constexpr bool kSaturate = false;
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(kSigned, partOf<Part>(a, part), kSigned,
                                                      partOf<Part>(b, part), acc, kSaturate);
  }
};

#elif defined(GEMMLT_RDNA4)

#define GEMMLT_WMMA(name, ...)                                                        \
  __builtin_amdgcn_wmma_f32_16x16x16_##name##_w32_gfx12(partOf<__VA_ARGS__>(a, part), \
                                                        partOf<__VA_ARGS__>(b, part), acc)
#define GEMMLT_FP8(name) GEMMLT_WMMA(name, Vector<int32_t, 2>)

template <Products kProducts>
struct Instruction<DataType::f16, kProducts> : Lanes<Half, float, 1> {
  GEMMLT_MULTIPLY { return GEMMLT_WMMA(f16, Vector<_Float16, 8>); }
};

template <>
struct Instruction<DataType::bf16> : Lanes<BFloat16, float, 1> {
  GEMMLT_MULTIPLY { return GEMMLT_WMMA(bf16, Vector<int16_t, 8>); }
};

template <>
struct Instruction<DataType::i8> : Lanes<int8_t, int32_t, 2> {
  GEMMLT_MULTIPLY {
    using Part = Vector<int32_t, 2>;
    constexpr bool kSigned = true;
    constexpr bool kSaturate = false;
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(kSigned, partOf<Part>(a, part), kSigned,
                                                            partOf<Part>(b, part), acc, kSaturate);
  }
};

#endif

#ifdef GEMMLT_RDNA

// WMMA has no f32 inputs, so each lane reads the rows of A that its own accumulators need, and runs FMAs.
template <>
struct Instruction<DataType::f32> : Lanes<float, float, 4> {
  static constexpr bool kOnMatrixCores = false;
  static constexpr int kSliceChunks = 1;
  static constexpr int kRowsOfA = kLaneValues;

  GEMMLT_DEVICE static uint32_t chunkOf(uint32_t) { return 0; }
  GEMMLT_DEVICE static uint32_t firstRowOfA(uint32_t lane) { return lane / kBlock * kLaneValues; }

  GEMMLT_MULTIPLY {
    GEMMLT_UNROLL
    for (int i = 0; i < kLaneValues; ++i) {
      acc[i] = __builtin_fmaf(partOf<float>(a + i, part), partOf<float>(b, part), acc[i]);
    }
    return acc;
  }
};

#else

#define GEMMLT_MFMA(name, ...) \
  __builtin_amdgcn_mfma_##name(partOf<__VA_ARGS__>(a, part), partOf<__VA_ARGS__>(b, part), acc, 0, 0, 0)

template <>
struct Instruction<DataType::f32> : Lanes<float, float, 4> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(f32_16x16x4f32, float); }
};

template <>
struct Instruction<DataType::f64> : Lanes<double, double, 2> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(f64_16x16x4f64, double); }
};

#if defined(GEMMLT_CDNA4)

template <Products kProducts>
struct Instruction<DataType::f16, kProducts> : Lanes<Half, float, 1> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(f32_16x16x32_f16, Vector<_Float16, 8>); }
};

template <>
struct Instruction<DataType::bf16> : Lanes<BFloat16, float, 1> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(f32_16x16x32_bf16, Vector<__bf16, 8>); }
};

template <>
struct Instruction<DataType::i8> : Lanes<int8_t, int32_t, 1> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(i32_16x16x64_i8, Vector<int32_t, 4>); }
};

// A lane's first chunk has the high halves of eight values, and its second their low halves; see Panel. The
// parts are low x high, high x low and high x high.
template <>
struct Instruction<DataType::f32, Products::split> : Lanes<float, float, 3, 2> {
  GEMMLT_MULTIPLY { return Instruction<DataType::bf16>::multiply(a + (part == 0), b + (part == 1), 0, acc); }
};

// Literal zeros for the MX scales select the form that has none.
template <Products kProducts, int kPairing>
struct Instruction<DataType::e4m3, kProducts, kPairing> : Lanes<uint8_t, float, 1, 2> {
  GEMMLT_MULTIPLY {
    using Part = Vector<int32_t, 8>;
    return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(partOf<Part>(a, part), partOf<Part>(b, part), acc,
                                                            kPairing % 2, kPairing / 2, 0, 0, 0, 0);
  }
};

#else

template <Products kProducts>
struct Instruction<DataType::f16, kProducts> : Lanes<Half, float, 2> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(f32_16x16x16f16, Vector<_Float16, 4>); }
};

template <Products kProducts>
struct Instruction<DataType::bf16, kProducts> : Lanes<BFloat16, float, 2> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(f32_16x16x16bf16_1k, Vector<int16_t, 4>); }
};

#endif

#if defined(GEMMLT_CDNA3)

#define GEMMLT_FP8(name) GEMMLT_MFMA(f32_16x16x32_##name, int64_t)

template <>
struct Instruction<DataType::f32, Products::xf32> : Lanes<float, float, 2> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(f32_16x16x8_xf32, Vector<float, 2>); }
};

template <>
struct Instruction<DataType::i8> : Lanes<int8_t, int32_t, 2> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(i32_16x16x32_i8, int64_t); }
};

#elif defined(GEMMLT_CDNA2)

template <>
struct Instruction<DataType::i8> : Lanes<int8_t, int32_t, 4> {
  GEMMLT_MULTIPLY { return GEMMLT_MFMA(i32_16x16x16i8, int32_t); }
};

#endif

#endif

#if defined(GEMMLT_CDNA4) || defined(GEMMLT_RDNA4)
// A lane's three chunks are the three parts of eight values; see Panel.
template <>
struct Instruction<DataType::f32, Products::emulated>
    : Lanes<float, float, f32_split::kProducts, f32_split::kParts> {
  GEMMLT_MULTIPLY {
    const auto [partOfA, partOfB] = f32_split::factorsOf(part);
    return Instruction<DataType::bf16>::multiply(a + partOfA, b + partOfB, 0, acc);
  }
};
#endif

#ifdef GEMMLT_FP8
template <Products kProducts, int kPairing>
struct Instruction<DataType::e4m3, kProducts, kPairing>
    : Lanes<uint8_t, float, 2 * kFp8Chunks<kProducts>, kFp8Chunks<kProducts>> {
  GEMMLT_MULTIPLY {
    if constexpr (kPairing == 0) return GEMMLT_FP8(fp8_fp8);
    if constexpr (kPairing == 1) return GEMMLT_FP8(bf8_fp8);
    if constexpr (kPairing == 2) return GEMMLT_FP8(fp8_bf8);
    if constexpr (kPairing == 3) return GEMMLT_FP8(bf8_bf8);
  }
};
#endif

#undef GEMMLT_FP8
#undef GEMMLT_WMMA
#undef GEMMLT_MFMA
#undef GEMMLT_MULTIPLY

}  // namespace gemmlt::amd
