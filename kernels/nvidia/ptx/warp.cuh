// One of kWarps warps that multiply, as the grid layer sees it; see kernels/common/grid/layout.hpp.
#pragma once

#include <type_traits>

#include "kernels/nvidia/ptx/ptx.cuh"

namespace gemmlt::nvidia {

template <int kWarps>
struct Warp {
  static constexpr int kThreads = 32;
  static constexpr int kStripeBytes = 32;
  uint32_t wave;
  uint32_t lane;

  GEMMLT_DEVICE uint32_t thread() const { return lane; }
  GEMMLT_DEVICE uint32_t index() const { return wave; }
  GEMMLT_DEVICE static uint32_t count() { return kWarps; }
  GEMMLT_DEVICE static void sync() { __syncwarp(); }

  // In these two, sync extends the first lane's release and acquire to the others.
  GEMMLT_DEVICE uint32_t peek(const uint32_t* counter) const {
    const uint32_t value = acquireIf(lane == 0, counter);
    sync();
    return uniform(value);
  }

  GEMMLT_DEVICE uint32_t arrive(uint32_t* counter) const {
    sync();
    const uint32_t value = countIf(lane == 0, counter);
    sync();
    return uniform(value);
  }

  GEMMLT_DEVICE void reset(uint32_t* counter) const {
    if (lane == 0) __stcg(counter, 0);
  }

  template <class Chunk>
  using Native = std::conditional_t<sizeof(Chunk::v[0]) == 4, float4, double2>;
  template <class Chunk>
  GEMMLT_DEVICE static Chunk load(const Chunk* from) {
    return bitCast<Chunk>(__ldcg(reinterpret_cast<const Native<Chunk>*>(from)));
  }
  template <class Chunk>
  GEMMLT_DEVICE static void store(Chunk* to, const Chunk& chunk) {
    __stcg(reinterpret_cast<Native<Chunk>*>(to), bitCast<Native<Chunk>>(chunk));
  }

  template <class T>
  GEMMLT_DEVICE static T loadVector(const void* from) {
    return *static_cast<const T*>(from);
  }
  // nvcc splits some plain stores into elements.
  template <class T>
  GEMMLT_DEVICE static void storeVector(void* to, const T& value) {
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < sizeof(T) / sizeof(uint4); ++i)
      storeIf(true, static_cast<uint4*>(to) + i, reinterpret_cast<const uint4*>(&value)[i]);
  }

  GEMMLT_DEVICE static void raise(uint32_t* maximum, uint32_t value) {
    if (maximum == nullptr) return;
    value = __reduce_max_sync(~0U, value);
    if (electLane())
      asm volatile("red.relaxed.gpu.global.max.u32 [%0], %1;" ::"l"(maximum), "r"(value) : "memory");
  }

  // Arguments are operands in constant memory and hold no register, so nothing needs hiding from ptxas.
  template <class T>
  GEMMLT_DEVICE static T opaque(T value) {
    return value;
  }
  GEMMLT_DEVICE static uint32_t opaqueUniform(uint32_t value) { return value; }
  template <class T>
  GEMMLT_DEVICE static const T* afresh(const T* address) {
    return address;
  }
};

}  // namespace gemmlt::nvidia
