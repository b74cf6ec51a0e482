// Instruction layer: wgmma, 64 x a width x 32 bytes. B is in shared memory, and A there or in registers.
#pragma once

#include "kernels/nvidia/ptx/ptx.cuh"
#include "kernels/nvidia/wgmma/instance.cuh"

namespace gemmlt::nvidia::wgmma {

inline constexpr int kFragmentColumns = 8;
inline constexpr int kBlockFragments = kWidth / kFragmentColumns;  // The widest instruction's accumulators.

// A thread's accumulators in 8 columns of a 64-row block. For lane l of warp w, v[i] is at
// row 16 w + l / 4 + 8 (i / 2) and column 2 (l % 4) + i % 2.
template <class Number>
struct alignas(16) FragmentOf {
  Number v[4];

  GEMMLT_DEVICE FragmentOf operator-() const { return {{-v[0], -v[1], -v[2], -v[3]}}; }
  GEMMLT_DEVICE void operator+=(const FragmentOf& other) {
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i)
      v[i] = kInput == Input::i8 ? multiplyAdd(Number{1}, v[i], other.v[i]) : v[i] + other.v[i];
  }
};
using Fragment = FragmentOf<Acc>;
using ValueFragment = FragmentOf<Value>;

// A 64-row or 64-column block of an operand takes this much of a stage, whichever way it lies.
inline constexpr int kBlockBytes = kInstructionRows * kRowBytes;

// What TMA loads at once of an operand that lies across K: a square, one swizzled row wide.
inline constexpr int kSquareBytes = kTileK * kRowBytes;

// An operand in shared memory, in swizzled rows of kPitch bytes. A descriptor's fields count 16 bytes.
template <Major kMajor, uint32_t kPitch = kRowBytes>
class Operand {
 public:
  // In a cluster an address also carries its workgroup's rank.
  GEMMLT_DEVICE explicit Operand(Shared tile)
      : low_(uniform((tile.address & 0x3FFFF) / 16 | kInstructionRows * kPitch / 16 << 16)) {}

  // One slice of K, from the given block on.
  GEMMLT_DEVICE uint64_t describe(int block, int slice) const {
    constexpr uint32_t kEightRows = 8 * kPitch;
    constexpr uint32_t kStepBytes = kMajor == Major::k ? kSliceBytes : 2 * kEightRows;
    constexpr uint32_t kSwizzle = (kPitch == 128 ? 1U : kPitch == 64 ? 2U : 3U) << 30;
    return bitCast<uint64_t>(
        uint2{low_ + (block * kBlockBytes + slice * kStepBytes) / 16, kSwizzle | kEightRows / 16});
  }

  // The same for the width's operand in a stage that is several panels deep.
  GEMMLT_DEVICE uint64_t describeInPanels(int slice) const {
    constexpr int kPanelSlices = kRowBytes / kSliceBytes;
    return describe(0, slice % kPanelSlices + slice / kPanelSlices * kWidth * kPanelSlices);
  }

 private:
  uint32_t low_;
};

// An asm statement must list its registers. Operand 0 is A's descriptor, or 0 and 1 are its four registers; 2
// is B's descriptor, and 3 the first accumulator.
// clang-format off
#define GEMMLT_SUMS_8(X) X(4) X(5) X(6)
#define GEMMLT_SUMS_16(X) GEMMLT_SUMS_8(X) X(7) X(8) X(9) X(10)
#define GEMMLT_SUMS_24(X) GEMMLT_SUMS_16(X) X(11) X(12) X(13) X(14)
#define GEMMLT_SUMS_32(X) GEMMLT_SUMS_24(X) X(15) X(16) X(17) X(18)
#define GEMMLT_SUMS_40(X) GEMMLT_SUMS_32(X) X(19) X(20) X(21) X(22)
#define GEMMLT_SUMS_48(X) GEMMLT_SUMS_40(X) X(23) X(24) X(25) X(26)
#define GEMMLT_SUMS_56(X) GEMMLT_SUMS_48(X) X(27) X(28) X(29) X(30)
#define GEMMLT_SUMS_64(X) GEMMLT_SUMS_56(X) X(31) X(32) X(33) X(34)
#define GEMMLT_SUMS_72(X) GEMMLT_SUMS_64(X) X(35) X(36) X(37) X(38)
#define GEMMLT_SUMS_80(X) GEMMLT_SUMS_72(X) X(39) X(40) X(41) X(42)
#define GEMMLT_SUMS_88(X) GEMMLT_SUMS_80(X) X(43) X(44) X(45) X(46)
#define GEMMLT_SUMS_96(X) GEMMLT_SUMS_88(X) X(47) X(48) X(49) X(50)
#define GEMMLT_SUMS_104(X) GEMMLT_SUMS_96(X) X(51) X(52) X(53) X(54)
#define GEMMLT_SUMS_112(X) GEMMLT_SUMS_104(X) X(55) X(56) X(57) X(58)
#define GEMMLT_SUMS_120(X) GEMMLT_SUMS_112(X) X(59) X(60) X(61) X(62)
#define GEMMLT_SUMS_128(X) GEMMLT_SUMS_120(X) X(63) X(64) X(65) X(66)
#define GEMMLT_SUMS_136(X) GEMMLT_SUMS_128(X) X(67) X(68) X(69) X(70)
#define GEMMLT_SUMS_144(X) GEMMLT_SUMS_136(X) X(71) X(72) X(73) X(74)
#define GEMMLT_SUMS_152(X) GEMMLT_SUMS_144(X) X(75) X(76) X(77) X(78)
#define GEMMLT_SUMS_160(X) GEMMLT_SUMS_152(X) X(79) X(80) X(81) X(82)
#define GEMMLT_SUMS_168(X) GEMMLT_SUMS_160(X) X(83) X(84) X(85) X(86)
#define GEMMLT_SUMS_176(X) GEMMLT_SUMS_168(X) X(87) X(88) X(89) X(90)
#define GEMMLT_SUMS_184(X) GEMMLT_SUMS_176(X) X(91) X(92) X(93) X(94)
#define GEMMLT_SUMS_192(X) GEMMLT_SUMS_184(X) X(95) X(96) X(97) X(98)
#define GEMMLT_SUMS_200(X) GEMMLT_SUMS_192(X) X(99) X(100) X(101) X(102)
#define GEMMLT_SUMS_208(X) GEMMLT_SUMS_200(X) X(103) X(104) X(105) X(106)
#define GEMMLT_SUMS_216(X) GEMMLT_SUMS_208(X) X(107) X(108) X(109) X(110)
#define GEMMLT_SUMS_224(X) GEMMLT_SUMS_216(X) X(111) X(112) X(113) X(114)
#define GEMMLT_SUMS_232(X) GEMMLT_SUMS_224(X) X(115) X(116) X(117) X(118)
#define GEMMLT_SUMS_240(X) GEMMLT_SUMS_232(X) X(119) X(120) X(121) X(122)
#define GEMMLT_SUMS_248(X) GEMMLT_SUMS_240(X) X(123) X(124) X(125) X(126)
#define GEMMLT_SUMS_256(X) GEMMLT_SUMS_248(X) X(127) X(128) X(129) X(130)
#define GEMMLT_SUM_TEXT(i) ", %" #i
#define GEMMLT_FLOAT_SUM(i) , "+f"(acc[((i) - 3) / 4].v[((i) - 3) % 4])
#define GEMMLT_INTEGER_SUM(i) , "+r"(acc[((i) - 3) / 4].v[((i) - 3) % 4])
#define GEMMLT_WGMMA(n, SUM, types, A, options)                                                           \
  asm volatile("{ .reg .b32 a<4>; mov.b64 {a0, a1}, %0; mov.b64 {a2, a3}, %1;\n"                          \
               "wgmma.mma_async.sync.aligned.m64n" #n types                                               \
               " {%3" GEMMLT_SUMS_##n(GEMMLT_SUM_TEXT) "}, " A ", %2, " options "; }"                     \
               : "+l"(a), "+l"(moreA), "+l"(b) SUM(3) GEMMLT_SUMS_##n(SUM))
#define GEMMLT_WGMMA_F32(n, types, options) GEMMLT_WGMMA(n, GEMMLT_FLOAT_SUM, types, "%0", options)
#define GEMMLT_WGMMA_REGISTERS(n, types, options) GEMMLT_WGMMA(n, GEMMLT_FLOAT_SUM, types, "{a0, a1, a2, a3}", options)
#define GEMMLT_WGMMA_HALF(n, majorA, majorB, transposes)                                                  \
  if constexpr (kMajorA == Major::majorA && kMajorB == Major::majorB) {                                   \
    if constexpr (kType == DataType::bf16) GEMMLT_WGMMA_F32(n, "k16.f32.bf16.bf16", "1, 1, 1, " transposes); \
    else GEMMLT_WGMMA_F32(n, "k16.f32.f16.f16", "1, 1, 1, " transposes);                                  \
  }
#define GEMMLT_WGMMA_FP8(n, typeA, typeB)                                                                 \
  if constexpr (kA == DataType::typeA && kB == DataType::typeB) {                                         \
    if constexpr (kAdds) GEMMLT_WGMMA_F32(n, "k32.f32." #typeA "." #typeB, "1, 1, 1");                    \
    else GEMMLT_WGMMA_F32(n, "k32.f32." #typeA "." #typeB, "0, 1, 1");                                    \
  }

// Each function begins accumulators += A * B. Without kAdds, which FP8 alone offers, it overwrites the accumulators.
template <int kColumns>
struct Wgmma;

#define GEMMLT_WIDTH(n)                                                                                   \
  template <>                                                                                             \
  struct Wgmma<n> {                                                                                       \
    template <DataType kType, Major kMajorA, Major kMajorB, class Fragment>                                   \
    GEMMLT_DEVICE static void half(Fragment* acc, uint64_t a, uint64_t b, uint64_t moreA = 0) {              \
      GEMMLT_WGMMA_HALF(n, k, k, "0, 0") GEMMLT_WGMMA_HALF(n, k, mn, "0, 1")                              \
      GEMMLT_WGMMA_HALF(n, mn, k, "1, 0") GEMMLT_WGMMA_HALF(n, mn, mn, "1, 1")                            \
    }                                                                                                     \
    template <DataType kA, DataType kB, bool kAdds, class Fragment>                                           \
    GEMMLT_DEVICE static void alongK(Fragment* acc, uint64_t a, uint64_t b, uint64_t moreA = 0) {            \
      if constexpr (kA == DataType::f32) GEMMLT_WGMMA_F32(n, "k8.f32.tf32.tf32", "1, 1, 1");              \
      if constexpr (kA == DataType::i8) GEMMLT_WGMMA(n, GEMMLT_INTEGER_SUM, "k32.s32.s8.s8", "%0", "1");  \
      GEMMLT_WGMMA_FP8(n, e4m3, e4m3) GEMMLT_WGMMA_FP8(n, e4m3, e5m2)                                     \
      GEMMLT_WGMMA_FP8(n, e5m2, e4m3) GEMMLT_WGMMA_FP8(n, e5m2, e5m2)                                     \
    }                                                                                                     \
    template <DataType kType, class Fragment>                                                             \
    GEMMLT_DEVICE static void fromRegisters(Fragment* acc, uint64_t a, uint64_t moreA, uint64_t b) {      \
      if constexpr (kType == DataType::f32) GEMMLT_WGMMA_REGISTERS(n, "k8.f32.tf32.tf32", "1, 1, 1");     \
      if constexpr (kType == DataType::f16) GEMMLT_WGMMA_REGISTERS(n, "k16.f32.f16.f16", "1, 1, 1, 0");   \
      if constexpr (kType == DataType::bf16) GEMMLT_WGMMA_REGISTERS(n, "k16.f32.bf16.bf16", "1, 1, 1, 0"); \
    }                                                                                                     \
  };
// gemmlt-catalog defines this as a GEMMLT_WIDTH for each of the kernel's widths.
GEMMLT_WIDTHS
// clang-format on

// An instruction's A and B say how they lie. They are wgmma's operands, which may be the problem's B and A.
template <int kColumns, DataType kType, Major kMajorA, Major kMajorB>
struct HalfInstruction {
  using A = Operand<kMajorA>;
  using B = Operand<kMajorB, kMajorB == Major::k ? kRowBytes : 2 * boxWidthAcrossK(kWidth, 2)>;

  GEMMLT_DEVICE static void start(Fragment* acc, uint64_t a, uint64_t b) {
    Wgmma<kColumns>::template half<kType, kMajorA, kMajorB>(acc, a, b);
  }
};

template <int kColumns, DataType kA, DataType kB = kA>
struct InstructionAlongK {
  using A = Operand<Major::k>;
  using B = Operand<Major::k>;

  template <bool kAdds = true>
  GEMMLT_DEVICE static void start(Fragment* acc, uint64_t a, uint64_t b) {
    Wgmma<kColumns>::template alongK<kA, kB, kAdds>(acc, a, b);
  }
};

// For lane l of warp w, values[i] is word l % 4 + 4 (i / 2) of the slice of A's row 16 w + l / 4 + 8 (i % 2).
template <int kColumns, DataType kType>
GEMMLT_DEVICE void startFromRegisters(Fragment* acc, const uint32_t (&values)[4], uint64_t b) {
  Wgmma<kColumns>::template fromRegisters<kType>(acc, bitCast<uint64_t>(uint2{values[0], values[1]}),
                                                 bitCast<uint64_t>(uint2{values[2], values[3]}), b);
}

GEMMLT_DEVICE void beginMultiplies() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
GEMMLT_DEVICE void commitMultiplies() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kPending>
GEMMLT_DEVICE void waitForMultiplies() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving a use of the accumulators across this point.
GEMMLT_DEVICE void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
GEMMLT_DEVICE void pin(int32_t& sum) { asm volatile("" : "+r"(sum)::"memory"); }
GEMMLT_DEVICE void pin(uint32_t& word) { asm volatile("" : "+r"(word)::"memory"); }

template <int kSlices>
GEMMLT_DEVICE void pin(uint32_t (&a)[kSlices][4]) {
  each<4 * kSlices>([&](int i) { pin(a[i / 4][i % 4]); });
}

template <int kFragments>
GEMMLT_DEVICE void pin(Fragment (&acc)[kFragments]) {
  GEMMLT_UNROLL
  for (int i = 0; i < 4 * kFragments; ++i) pin(acc[i / 4].v[i % 4]);
}

}  // namespace gemmlt::nvidia::wgmma
