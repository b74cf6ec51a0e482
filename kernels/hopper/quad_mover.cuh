// Instruction layer: accumulators to and from the buffers of TMA stores.
#pragma once

#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

// Moves quads to and from a buffer, in which each column of D is a swizzled row.
template <class Element>
class QuadMover {
 public:
  // The transposing matrix instructions take the address of one column's 8 rows from each of 16 lanes.
  GEMMLT_DEVICE explicit QuadMover(const Consumer& consumer)
      : offset_(swizzled(consumer.lane % 8, 2 * consumer.warp + consumer.lane / 8 % 2)) {}

  GEMMLT_DEVICE void store(Shared columns, const Quad& quad) const {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1, %2};" ::"r"((columns + offset_).address),
        "r"(pack(quad.v[0], quad.v[1])), "r"(pack(quad.v[2], quad.v[3]))
        : "memory");
  }

  GEMMLT_DEVICE Quad load(Shared columns) const {
    uint32_t top;
    uint32_t bottom;
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                 : "=r"(top), "=r"(bottom)
                 : "r"((columns + offset_).address)
                 : "memory");
    return {{widen(top), widen(top >> 16), widen(bottom), widen(bottom >> 16)}};
  }

 private:
  GEMMLT_DEVICE static uint32_t pack(float low, float high) {
    uint32_t pair;
    if constexpr (std::is_same_v<Element, Half>) {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
  }
  GEMMLT_DEVICE static Sum widen(uint32_t bits) {
    return static_cast<float>(bitCast<Element>(static_cast<uint16_t>(bits)));
  }

  uint32_t offset_;
};

// A row of shared memory holds only 32 sums, so each half of the buffer takes half of the block's rows.
template <>
class QuadMover<Sum> {
 public:
  GEMMLT_DEVICE explicit QuadMover(const Consumer& consumer) {
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) {
      const uint32_t row = consumer.warp * 16 + consumer.lane / 4 + i / 2 * 8;
      offsets_[i] = row / 32 * (kStoreBufferBytes / 2) +
                    swizzled(consumer.lane % 4 * 2 + i % 2, row % 32 / 4) + row % 4 * 4;
    }
  }

  GEMMLT_DEVICE void store(Shared columns, const Quad& quad) const {
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) storeShared(columns + offsets_[i], bitCast<uint32_t>(quad.v[i]));
  }

  GEMMLT_DEVICE Quad load(Shared columns) const {
    Quad quad;
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) quad.v[i] = bitCast<Sum>(loadShared(columns + offsets_[i]));
    return quad;
  }

 private:
  uint32_t offsets_[4];
};

}  // namespace gemmlt::hopper
