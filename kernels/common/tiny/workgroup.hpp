// The parameters that gemmlt-catalog compiles in, and what differs between the vendors.
#pragma once

#include <type_traits>

#include "kernels/common/tiny/arguments.hpp"
#include "kernels/common/workgroup.hpp"

namespace gemmlt::tiny {

inline constexpr uint32_t kThreads = GEMMLT_THREADS;
inline constexpr uint32_t kStagingBytes = GEMMLT_STAGING_BYTES;
inline constexpr uint32_t kElementBytes = GEMMLT_ELEMENT_BYTES;
inline constexpr uint32_t kChunkElements = kChunkBytes / kElementBytes;

using Acc = std::conditional_t<kElementBytes == sizeof(double), double, float>;
// An element of A or B, to code that only moves it.
using Bits = std::conditional_t<kElementBytes == sizeof(uint16_t), uint16_t, Acc>;

template <class Element>
struct alignas(lesser<size_t>(kBlockSide * sizeof(Element), kChunkBytes)) Vector4 {
  Element at[kBlockSide];
};

// The products of the batch that a workgroup has in hand.
struct Tile {
  uint32_t first;
  uint32_t products;
};

// A chunk as one value. An array of structs that are only copied would be kept in scratch on AMD.
#ifdef __HIP__
using WholeChunk = uint32_t __attribute__((vector_size(kChunkBytes)));
#else
using WholeChunk = Chunk;
#endif

template <class Access>
struct Move {
  const Access* from;  // In global memory.
  Access* to;          // In shared memory.
};

// Starts `moveOf(i)` for every i below count, shared out over the workgroup. finishCopies ends them.
template <class Access, class MoveOf>
GEMMLT_DEVICE void startCopies(uint32_t count, const MoveOf& moveOf) {
#ifdef __CUDACC__
  if constexpr (sizeof(Access) >= sizeof(uint32_t)) {
    GEMMLT_ROLLED
    for (uint32_t i = threadIndex(); i < count; i += kThreads) {
      const Move<Access> move = moveOf(i);
      const auto to = static_cast<uint32_t>(__cvta_generic_to_shared(move.to));
      if constexpr (sizeof(Access) == kChunkBytes) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(move.from) : "memory");
      } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(move.from),
                     "n"(sizeof(Access))
                     : "memory");
      }
    }
    return;
  }
#endif
  // Through registers. Past the end the last is loaded again, so that no branch keeps the loads apart.
  constexpr uint32_t kInFlight = 4;
  GEMMLT_ROLLED
  for (uint32_t first = threadIndex(); first < count; first += kInFlight * kThreads) {
    Access held[kInFlight];
    Access* to[kInFlight];
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i) {
      const Move<Access> move = moveOf(lesser(first + i * kThreads, count - 1));
      held[i] = *move.from;
      to[i] = move.to;
    }
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i) {
      if (first + i * kThreads < count) *to[i] = held[i];
    }
  }
}

GEMMLT_DEVICE void finishCopies() {
#ifdef __CUDACC__
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  barrier();
}

// To shared memory. nvcc would store the elements one by one, which meet in the same banks.
GEMMLT_DEVICE void writeVector(Acc* to, const Vector4<Acc>& vector) {
#ifdef __CUDACC__
  const auto chunks = bitCast<Packed<Chunk, sizeof(vector) / kChunkBytes>>(vector);
  auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  GEMMLT_UNROLL
  for (const Chunk& chunk : chunks.at) {
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(chunk.at[0]),
                 "r"(chunk.at[1]), "r"(chunk.at[2]), "r"(chunk.at[3])
                 : "memory");
    address += kChunkBytes;
  }
#else
  *reinterpret_cast<Vector4<Acc>*>(to) = vector;
#endif
}

GEMMLT_DEVICE void raiseAtomically(uint32_t& maximum, uint32_t value) {
#ifdef __CUDACC__
  atomicMax(&maximum, value);
#else
  __scoped_atomic_fetch_max(&maximum, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
#endif
}

}  // namespace gemmlt::tiny
