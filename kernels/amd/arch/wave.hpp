// What the kernels need of the hardware besides arithmetic: vectors, barriers and scheduling hints.
#pragma once

#include <utility>

#include "kernels/amd/arch/hardware.hpp"
#include "kernels/common/workgroup.hpp"

#if defined(GEMMLT_RDNA3) || defined(GEMMLT_RDNA4)
#define GEMMLT_RDNA
#endif

namespace gemmlt::amd {

#ifdef GEMMLT_RDNA
inline constexpr int kWaveSize = 32;
#else
inline constexpr int kWaveSize = 64;
#endif

template <class T, int kCount>
using Vector = T __attribute__((ext_vector_type(kCount)));

using Chunk = Vector<uint32_t, kChunkBytes / kWordBytes>;

// Hides where a value came from. What is derived from it is then computed where it is used, instead of being
// hoisted out of the loop over tiles and holding registers all through the K loop.
template <class T>
GEMMLT_DEVICE T opaque(T value) {
  asm volatile("" : "+v"(value));
  return value;
}

GEMMLT_DEVICE uint32_t threadIndex(uint32_t threads) {
  return opaque(__builtin_amdgcn_workitem_id_x()) % threads;
}

// For an address that all lanes share, of memory that the kernel does not write. What is read through the
// result goes to scalar registers, and is read anew, for the same reason.
template <class T>
GEMMLT_DEVICE const T* afresh(const T* address) {
  auto* constant = (const __attribute__((address_space(4))) T*)address;  // No named cast can do this.
  asm volatile("" : "+s"(constant));
  // Unless it knows of the alignment, the compiler reads a bool through a vector register.
  return (const T*)__builtin_align_down(constant, kWordBytes);
}

// Calls visit.operator()<i>() for each i below kCount, since an instruction's modifiers must be constants.
template <int kCount, class Visit>
GEMMLT_DEVICE void unrolled(const Visit& visit) {
  [&]<int... kAt>(std::integer_sequence<int, kAt...>) {
    (visit.template operator()<kAt>(), ...);
  }(std::make_integer_sequence<int, kCount>{});
}

// Moves a value that all lanes share to a scalar register.
GEMMLT_DEVICE uint32_t uniform(uint32_t value) { return __builtin_amdgcn_readfirstlane(value); }

// Loads through it are range-checked.
GEMMLT_DEVICE __amdgpu_buffer_rsrc_t bufferOf(const std::byte* base, uint32_t bytes) {
#ifdef GEMMLT_RDNA
  constexpr int kRaw = 0x31004000;
#else
  constexpr int kRaw = 0x00020000;
#endif
  return __builtin_amdgcn_make_buffer_rsrc(const_cast<std::byte*>(base), 0, bytes, kRaw);
}

// CDNA's load that bypasses the registers. The lanes' bytes land side by side from `to` on. The hardware adds
// kImmediate to both addresses, and only the one in LDS is corrected here.
template <int kBytes, int kImmediate>
GEMMLT_DEVICE void loadToLds(const __amdgpu_buffer_rsrc_t& buffer, uint32_t offset, uint32_t scalarOffset,
                             std::byte* to) {
  auto* lds = (__attribute__((address_space(3))) void*)(to - kImmediate);  // No named cast can do this.
  // The builtin takes no size that depends on a template's parameter.
  if constexpr (kBytes == 4)
    __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer, lds, 4, offset, scalarOffset, kImmediate, 0);
#ifdef GEMMLT_CDNA4
  if constexpr (kBytes == 12)
    __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer, lds, 12, offset, scalarOffset, kImmediate, 0);
  if constexpr (kBytes == 16)
    __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer, lds, 16, offset, scalarOffset, kImmediate, 0);
#endif
}

// Waits for this wave's LDS accesses. Its global loads stay in flight.
GEMMLT_DEVICE void awaitLds() { __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local"); }

// The same, for a loop that starts with a barrier. On RDNA 4, clang drops the wait of that
// barrier's fence when it has nothing to wait for the first time round.
GEMMLT_DEVICE void awaitLdsOfLastRound() {
#ifdef GEMMLT_RDNA4
  asm volatile("s_wait_dscnt 0" ::: "memory");
#endif
}

// CDNA's two counters, for a kernel whose loads fill LDS. Whether a fence waits for those loads is up to the
// compiler. Loads complete in order, so the latest kRemaining can stay in flight.
template <int kRemaining = 0>
GEMMLT_DEVICE void awaitLoadsOnly() {
  __builtin_amdgcn_s_waitcnt(0x0F70 | kRemaining % 16 | kRemaining / 16 << 14);
}
GEMMLT_DEVICE void awaitLdsOnly() { __builtin_amdgcn_s_waitcnt(0xC07F); }

// A wave's LDS accesses happen in order, so this binds only the compiler.
GEMMLT_DEVICE void waveBarrier() {
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront", "local");
  __builtin_amdgcn_wave_barrier();
}

// The compiler moves no instruction across this point.
GEMMLT_DEVICE void keepOrder() { __builtin_amdgcn_sched_barrier(0); }

// Nor any access to memory, at any stage of compiling. Counted waits rely on that.
GEMMLT_DEVICE void keepMemoryOrder() {
  asm volatile("" ::: "memory");
  keepOrder();
}

// A barrier that waits for no access. The usual one's fence might wait for all the loads that fill LDS.
GEMMLT_DEVICE void barrierOnly() {
  keepMemoryOrder();
  __builtin_amdgcn_s_barrier();
  keepMemoryOrder();
}

// Without __restrict__, the compiler makes each access to LDS wait for all the loads that fill other stages.
template <class T>
GEMMLT_DEVICE T readBesideFills(const std::byte* __restrict__ from) {
  return *reinterpret_cast<const T*>(from);
}

enum class Kind : uint32_t { matrix = 0x8, globalLoad = 0x20, ldsRead = 0x100, ldsWrite = 0x200 };

// Asks the compiler to issue that many instructions of one kind next. It is a hint, and changes no result.
template <Kind kKind, int kCount>
GEMMLT_DEVICE void issue() {
  if constexpr (kCount > 0) __builtin_amdgcn_sched_group_barrier(static_cast<uint32_t>(kKind), kCount, 0);
}

// Spreads the memory instructions of a K loop's phase among its matrix instructions. Reads go early, since
// the next phase waits for them. Writes and loads share the remaining gaps.
template <int kMatrix, int kReads, int kWrites, int kLoads>
GEMMLT_DEVICE void interleave() {
  constexpr int kReadGaps = lesser(kReads, kMatrix / 2);
  constexpr int kMoveGaps = lesser(kLoads > 0 ? kLoads : kWrites, kMatrix - kReadGaps);
  if constexpr (kReadGaps > 0) {
    GEMMLT_UNROLL
    for (int gap = 0; gap < kReadGaps; ++gap) {
      issue<Kind::ldsRead, ceilDiv(kReads, kReadGaps)>();
      issue<Kind::matrix, 1>();
    }
  }
  if constexpr (kMoveGaps > 0) {
    GEMMLT_UNROLL
    for (int gap = 0; gap < kMoveGaps; ++gap) {
      issue<Kind::ldsWrite, ceilDiv(kWrites, kMoveGaps)>();
      issue<Kind::globalLoad, ceilDiv(kLoads, kMoveGaps)>();
      issue<Kind::matrix, (kMatrix - kReadGaps) / kMoveGaps>();
    }
  }
}

// One of a workgroup's kWaves waves, as the grid layer sees it; see kernels/common/grid/layout.hpp.
template <int kWaves>
struct Wave {
  static constexpr int kThreads = kWaveSize;
  static constexpr int kStripeBytes = 16;
  uint32_t lane;
  uint32_t wave;

  GEMMLT_DEVICE uint32_t thread() const { return lane; }
  GEMMLT_DEVICE uint32_t index() const { return wave; }
  GEMMLT_DEVICE uint32_t count() const { return kWaves; }
  GEMMLT_DEVICE static void sync() { waveBarrier(); }
  GEMMLT_DEVICE static void syncWorkgroup() { barrier(); }

  GEMMLT_DEVICE uint32_t peek(uint32_t* counter) const {
    const uint32_t arrived = __scoped_atomic_load_n(counter, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
    return uniform(arrived);
  }

  GEMMLT_DEVICE uint32_t arrive(uint32_t* counter) const {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    uint32_t arrived = 0;
    if (lane == 0) arrived = __scoped_atomic_fetch_add(counter, 1U, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
    return uniform(arrived);
  }

  GEMMLT_DEVICE void reset(uint32_t* counter) const {
    if (lane == 0) __scoped_atomic_store_n(counter, 0U, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  }

  template <class T>
  GEMMLT_DEVICE T load(const T* from) const {
    return *from;
  }
  template <class T>
  GEMMLT_DEVICE void store(T* to, T value) const {
    *to = value;
  }

  // Without the asm, the compiler splits them into elements, to share code with the unaligned path.
  template <class T>
  GEMMLT_DEVICE static T loadVector(const void* from) {
    const T value = *static_cast<const T*>(from);
    asm volatile("" ::: "memory");
    return value;
  }
  template <class T>
  GEMMLT_DEVICE static void storeVector(void* to, const T& value) {
    *static_cast<T*>(to) = value;
    asm volatile("" ::: "memory");
  }

  GEMMLT_DEVICE static void raise(uint32_t* maximum, uint32_t value) {
    if (value != 0) __scoped_atomic_fetch_max(maximum, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  }

  GEMMLT_DEVICE static auto opaque(auto value) { return amd::opaque(value); }
  GEMMLT_DEVICE static auto afresh(const auto* address) { return amd::afresh(address); }
  GEMMLT_DEVICE static uint32_t opaqueUniform(uint32_t value) {
    asm("" : "+s"(value));
    return value;
  }
};

}  // namespace gemmlt::amd
