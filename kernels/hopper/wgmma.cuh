// Instruction layer: wgmma, 64 x GEMMLT_TILE_N x 16, with both operands in shared memory.
#pragma once

#include "kernels/hopper/ptx.cuh"

namespace gemmlt::hopper {

inline constexpr int kQuadColumns = 8;
inline constexpr int kBlockQuads = GEMMLT_TILE_N / kQuadColumns;  // One instruction's accumulators.

// A thread's accumulators in 8 columns of a 64-row block. For lane l of warp w, v[i] is at
// row 16 w + l / 4 + 8 (i / 2) and column 2 (l % 4) + i % 2.
struct alignas(16) Quad {
  float v[4];

  GEMMLT_DEVICE Quad operator-() const { return {{-v[0], -v[1], -v[2], -v[3]}}; }
  GEMMLT_DEVICE void operator+=(const Quad& other) {
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) v[i] += other.v[i];
  }
};

// A 64-row or 64-column block of an operand takes this much of a stage, whichever way it lies.
inline constexpr int kBlockBytes = kRowElements * kRowBytes;

// An operand in shared memory under the 128-byte swizzle. A descriptor's fields count 16 bytes.
template <Major kMajor>
class Operand {
 public:
  // In a cluster an address also carries its workgroup's rank. The shuffle moves it to a uniform register.
  GEMMLT_DEVICE explicit Operand(Shared tile)
      : low_(__shfl_sync(~0U, (tile.address & 0x3FFFF) / 16 | kBlockBytes / 16 << 16, 0)) {}

  // 16 of K, from the given block on.
  GEMMLT_DEVICE uint64_t describe(int block, int slice) const {
    constexpr uint32_t kEightRows = 8 * kRowBytes;
    constexpr uint32_t kSliceBytes = kMajor == Major::k ? 16 * kElementBytes : 2 * kEightRows;
    constexpr uint32_t kSwizzle128 = 1U << 30;
    return bitCast<uint64_t>(
        uint2{low_ + (block * kBlockBytes + slice * kSliceBytes) / 16, kSwizzle128 | kEightRows / 16});
  }

 private:
  uint32_t low_;
};

// An asm statement must list its registers. Operands 0 and 1 are the descriptors, and 2 the first
// accumulator.
// clang-format off
#define GEMMLT_SUMS_8(X) X(3) X(4) X(5)
#define GEMMLT_SUMS_16(X) GEMMLT_SUMS_8(X) X(6) X(7) X(8) X(9)
#define GEMMLT_SUMS_32(X) GEMMLT_SUMS_16(X) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17)
#define GEMMLT_SUMS_48(X) GEMMLT_SUMS_32(X) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25)
#define GEMMLT_SUMS_64(X) GEMMLT_SUMS_48(X) X(26) X(27) X(28) X(29) X(30) X(31) X(32) X(33)
#define GEMMLT_SUMS_80(X) GEMMLT_SUMS_64(X) X(34) X(35) X(36) X(37) X(38) X(39) X(40) X(41)
#define GEMMLT_SUMS_96(X) GEMMLT_SUMS_80(X) X(42) X(43) X(44) X(45) X(46) X(47) X(48) X(49)
#define GEMMLT_SUMS_112(X) GEMMLT_SUMS_96(X) X(50) X(51) X(52) X(53) X(54) X(55) X(56) X(57)
#define GEMMLT_SUMS_128(X) GEMMLT_SUMS_112(X) X(58) X(59) X(60) X(61) X(62) X(63) X(64) X(65)
#define GEMMLT_SUMS_144(X) GEMMLT_SUMS_128(X) X(66) X(67) X(68) X(69) X(70) X(71) X(72) X(73)
#define GEMMLT_SUMS_160(X) GEMMLT_SUMS_144(X) X(74) X(75) X(76) X(77) X(78) X(79) X(80) X(81)
#define GEMMLT_SUMS_176(X) GEMMLT_SUMS_160(X) X(82) X(83) X(84) X(85) X(86) X(87) X(88) X(89)
#define GEMMLT_SUMS_192(X) GEMMLT_SUMS_176(X) X(90) X(91) X(92) X(93) X(94) X(95) X(96) X(97)
#define GEMMLT_SUMS_208(X) GEMMLT_SUMS_192(X) X(98) X(99) X(100) X(101) X(102) X(103) X(104) X(105)
#define GEMMLT_SUMS_224(X) GEMMLT_SUMS_208(X) X(106) X(107) X(108) X(109) X(110) X(111) X(112) X(113)
#define GEMMLT_SUMS_240(X) GEMMLT_SUMS_224(X) X(114) X(115) X(116) X(117) X(118) X(119) X(120) X(121)
#define GEMMLT_SUMS_256(X) GEMMLT_SUMS_240(X) X(122) X(123) X(124) X(125) X(126) X(127) X(128) X(129)
#define GEMMLT_SUM_TEXT(i) ", %" #i
#define GEMMLT_SUM_OPERAND(i) , "+f"(sums[((i) - 2) / 4].v[((i) - 2) % 4])
#define GEMMLT_WGMMA_OF_WIDTH(n, type, transposes)                                                        \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type                            \
               " {%2" GEMMLT_SUMS_##n(GEMMLT_SUM_TEXT) "}, %0, %1, 1, 1, 1, " transposes ";"              \
               : "+l"(a), "+l"(b) GEMMLT_SUM_OPERAND(2) GEMMLT_SUMS_##n(GEMMLT_SUM_OPERAND))
#define GEMMLT_WGMMA_OF(n, type, transposes) GEMMLT_WGMMA_OF_WIDTH(n, type, transposes)
#define GEMMLT_WGMMA(transposes)                                                                          \
  if constexpr (kType == DataType::bf16) GEMMLT_WGMMA_OF(GEMMLT_TILE_N, "bf16", transposes);              \
  else GEMMLT_WGMMA_OF(GEMMLT_TILE_N, "f16", transposes)

// Starts sums += A * B.
template <DataType kType, Major kMajorA, Major kMajorB>
GEMMLT_DEVICE void startMultiply(Quad* sums, uint64_t a, uint64_t b) {
  if constexpr (kMajorA == Major::k && kMajorB == Major::k) { GEMMLT_WGMMA("0, 0"); }
  if constexpr (kMajorA == Major::k && kMajorB == Major::mn) { GEMMLT_WGMMA("0, 1"); }
  if constexpr (kMajorA == Major::mn && kMajorB == Major::k) { GEMMLT_WGMMA("1, 0"); }
  if constexpr (kMajorA == Major::mn && kMajorB == Major::mn) { GEMMLT_WGMMA("1, 1"); }
}
// clang-format on

GEMMLT_DEVICE void beginMultiplies() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
GEMMLT_DEVICE void commitMultiplies() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kPending>
GEMMLT_DEVICE void waitForMultiplies() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving a use of the accumulators across this point.
template <int kQuads>
GEMMLT_DEVICE void pin(Quad (&sums)[kQuads]) {
  GEMMLT_UNROLL
  for (Quad& quad : sums)
    asm volatile("" : "+f"(quad.v[0]), "+f"(quad.v[1]), "+f"(quad.v[2]), "+f"(quad.v[3])::"memory");
}

}  // namespace gemmlt::hopper
