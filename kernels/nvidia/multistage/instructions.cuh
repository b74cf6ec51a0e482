// Instruction layer: cp.async and mma.sync, as every card from sm_80 on has them. FP8 needs sm_89.
#pragma once

#include "kernels/nvidia/multistage/shape.hpp"
#include "kernels/nvidia/ptx/ptx.cuh"

namespace gemmlt::nvidia::multistage {

// A memory checker counts all the bytes of a cp.async, even those for which zeros stand. So the source of
// every copy here must exist whole.
#define GEMMLT_COPY(guard, cache, rest)                                               \
  asm volatile("{ .reg .pred q; setp.eq.u32 q, %2, 0; " guard " cp.async." cache      \
               ".shared.global.L2::128B [%0], [%1], %3" rest "; }" ::"r"(to.address), \
               "l"(from), "r"(present ? 1 : 0), "n"(kBytes)                           \
               : "memory")

// Only a chunk can go past L1.
template <int kBytes>
GEMMLT_DEVICE void startCopyIf(bool present, Shared to, const void* from) {
  if constexpr (kBytes == kChunkBytes) GEMMLT_COPY("@!q", "cg", "");
  if constexpr (kBytes != kChunkBytes) GEMMLT_COPY("@!q", "ca", "");
}

// Unless the source is present, zeros arrive, and the copy names `standIn` without reading it.
template <int kBytes>
GEMMLT_DEVICE void startCopyOrZeros(bool present, Shared to, const void* from, const void* standIn) {
  if (!present) from = standIn;
  if constexpr (kBytes == kChunkBytes) GEMMLT_COPY("", "cg", ", q");
  if constexpr (kBytes != kChunkBytes) GEMMLT_COPY("", "ca", ", q");
}

#undef GEMMLT_COPY

// Zeros stand for all but the first `bytes` of the chunk.
GEMMLT_DEVICE void startPartOfChunk(Shared to, const void* from, uint32_t bytes) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to.address), "l"(from),
               "r"(bytes)
               : "memory");
}

GEMMLT_DEVICE void clearChunkIf(bool wanted, Shared to) {
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p st.shared.v4.b32 [%0], {0, 0, 0, 0}; }" ::"r"(to.address),
      "r"(wanted ? 1 : 0)
      : "memory");
}

GEMMLT_DEVICE void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Returns once all but the latest kPending commits of this thread have landed.
template <int kPending>
GEMMLT_DEVICE void waitForCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// As loadMatrices, with each of the four matrices transposed.
GEMMLT_DEVICE void loadTransposed(Shared chunk, uint32_t (&words)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(chunk.address)
               : "memory");
}

// It is volatile, or the compiler would work out all that depends on the thread before the loop over tiles,
// in registers that the accumulators need.
GEMMLT_DEVICE uint32_t currentThread() {
  uint32_t thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
}

#define GEMMLT_MMA(instruction, constraint)                                                              \
  asm("mma.sync.aligned." instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : constraint(d[0]), constraint(d[1]), constraint(d[2]), constraint(d[3])                           \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// Adds the product of 16 rows by 8 columns over 32 bytes of K. Lane 4 g + t holds
//   a[i]  word t + i / 2 * 4 of row g + i % 2 * 8
//   b[i]  word t + i * 4 of column g
//   d[i]  row g + i / 2 * 8 of column 2 t + i % 2
// f32 stands for TF32, of which the instruction ignores the last 13 bits.
template <DataType kA, DataType kB, class Acc>
GEMMLT_DEVICE void multiplyBlock(Acc* d, const uint32_t* a, const uint32_t* b) {
  using enum DataType;
  if constexpr (kB == f16) GEMMLT_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
  if constexpr (kB == bf16) GEMMLT_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
  if constexpr (kB == f32) GEMMLT_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
  if constexpr (kB == i8) GEMMLT_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
  if constexpr (kA == e4m3 && kB == e4m3) GEMMLT_MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", "+f");
  if constexpr (kA == e4m3 && kB == e5m2) GEMMLT_MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", "+f");
  if constexpr (kA == e5m2 && kB == e4m3) GEMMLT_MMA("m16n8k32.row.col.f32.e5m2.e4m3.f32", "+f");
  if constexpr (kA == e5m2 && kB == e5m2) GEMMLT_MMA("m16n8k32.row.col.f32.e5m2.e5m2.f32", "+f");
}

#undef GEMMLT_MMA

// The same for 8 rows by 8 columns of f64. Lane 4 g + t holds element t of row g and of column g, and d[i] is
// row g of column 2 t + i.
GEMMLT_DEVICE void multiplyBlock(double* d, double a, double b) {
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+d"(d[0]), "+d"(d[1])
      : "d"(a), "d"(b));
}

}  // namespace gemmlt::nvidia::multistage
