// What the kernels need of the hardware besides arithmetic: vectors, barriers and scheduling hints.
#pragma once

#include "kernels/amd/gemm/shape.hpp"

namespace gemmlt::amd {

#ifdef GEMMLT_RDNA4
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

template <class Arguments>
GEMMLT_DEVICE const Arguments& kernelArguments() {
  return *afresh((const Arguments*)__builtin_amdgcn_kernarg_segment_ptr());
}

// Moves a value that all lanes share to a scalar register.
GEMMLT_DEVICE uint32_t uniform(uint32_t value) { return __builtin_amdgcn_readfirstlane(value); }

// Loads through it are range-checked.
GEMMLT_DEVICE __amdgpu_buffer_rsrc_t bufferOf(const std::byte* base, uint32_t bytes) {
#ifdef GEMMLT_RDNA4
  constexpr int kRaw = 0x31004000;
#else
  constexpr int kRaw = 0x00020000;
#endif
  return __builtin_amdgcn_make_buffer_rsrc(const_cast<std::byte*>(base), 0, bytes, kRaw);
}

// Waits for this wave's LDS accesses. Its global loads stay in flight.
GEMMLT_DEVICE void awaitLds() { __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local"); }

// The same, for the end of a loop that starts with a barrier. On RDNA 4, clang drops the wait of that
// barrier's fence when it has nothing to wait for the first time round.
GEMMLT_DEVICE void awaitLdsBeforeLooping() {
#ifdef GEMMLT_RDNA4
  asm volatile("s_wait_dscnt 0" ::: "memory");
#endif
}

// CDNA's two counters, for a kernel whose loads fill LDS. Whether a fence waits for those loads is up to the
// compiler.
GEMMLT_DEVICE void awaitLoadsOnly() { __builtin_amdgcn_s_waitcnt(0x0F70); }
GEMMLT_DEVICE void awaitLdsOnly() { __builtin_amdgcn_s_waitcnt(0xC07F); }

GEMMLT_DEVICE void workgroupBarrier() {
  awaitLds();
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

// A wave's LDS accesses happen in order, so this binds only the compiler.
GEMMLT_DEVICE void waveBarrier() {
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront", "local");
  __builtin_amdgcn_wave_barrier();
}

// The compiler moves no instruction across this point.
GEMMLT_DEVICE void keepOrder() { __builtin_amdgcn_sched_barrier(0); }

enum class Unit : uint32_t { matrix = 0x8, globalLoad = 0x20, ldsRead = 0x100, ldsWrite = 0x200 };

// Asks the compiler to issue that many of a unit's instructions next. It is a hint, and changes no result.
template <Unit kUnit, int kCount>
GEMMLT_DEVICE void issue() {
  if constexpr (kCount > 0) __builtin_amdgcn_sched_group_barrier(static_cast<uint32_t>(kUnit), kCount, 0);
}

// The Team of joinPartials. Each wave joins its own piece of a tile, so the fix-up needs no barrier.
template <int kWaves>
struct WaveTeam {
  static constexpr int kThreads = kWaveSize;
  uint32_t lane;
  uint32_t wave;

  GEMMLT_DEVICE uint32_t thread() const { return lane; }
  GEMMLT_DEVICE uint32_t index() const { return wave; }
  GEMMLT_DEVICE uint32_t count() const { return kWaves; }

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
};

}  // namespace gemmlt::amd
