// Instruction layer: accumulators to and from the buffers of TMA stores. In a buffer each column of D is a
// swizzled line, so a thread's pair of accumulators lies across the lines, or along one if the operands are
// exchanged.
#pragma once

#include "kernels/nvidia/ptx/widen.cuh"
#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// Where a byte of a line lies in an exchanged tile's buffer, which has a line for each of a block's rows.
GEMMLT_DEVICE uint32_t placeInLine(uint32_t line, uint32_t byte) {
  constexpr uint32_t kLineBytes = kBufferBytes / kInstructionRows;
  return line * kLineBytes +
         (byte ^ line * kLineBytes / kRowBytes % (kLineBytes / kChunkBytes) * kChunkBytes);
}

// For the `width` columns of a tile from `across` on. A box must not reach into the next tile, but past a
// group's last tile it is clipped.
GEMMLT_DEVICE bool takesWholeBox(const Transfers& tma, uint32_t across, uint32_t width, uint32_t boxWidth) {
  return width == boxWidth || (kShape.grouped && kShape.narrowest < kWidth && across + boxWidth <= tma.width);
}

// From the place of an element of a buffer's first fragment to that of the same element of another.
template <class Element>
GEMMLT_DEVICE Shared placeOfFragment(Shared first, int fragment) {
  if constexpr (kExchanged) return {first.address ^ fragment * kFragmentColumns * uint32_t{sizeof(Element)}};
  return first + fragment * kFragmentColumns * kRowBytes;
}

template <class Element>
class FragmentMover {
 public:
  // The matrix instructions take the address of 8 elements of a line from each of 16 lanes.
  GEMMLT_DEVICE explicit FragmentMover(const Consumer& consumer)
      : offset_(kExchanged ? placeInLine(consumer.warp * 16 + consumer.lane % 16, 0)
                           : swizzled(consumer.lane % 8, 2 * consumer.warp + consumer.lane / 8 % 2)) {}

  GEMMLT_DEVICE void store(Shared buffer, int place, const ValueFragment& fragment) const {
    const uint32_t to = placeOfFragment<Element>(buffer + offset_, place).address;
    const uint32_t top = Pair::pack(fragment.v[0], fragment.v[1]);
    const uint32_t bottom = Pair::pack(fragment.v[2], fragment.v[3]);
    if constexpr (kExchanged) {
      asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(to), "r"(top), "r"(bottom)
                   : "memory");
    } else {
      asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1, %2};" ::"r"(to), "r"(top),
                   "r"(bottom)
                   : "memory");
    }
  }

  GEMMLT_DEVICE ValueFragment load(Shared buffer, int place) const {
    const uint32_t from = placeOfFragment<Element>(buffer + offset_, place).address;
    uint32_t top;
    uint32_t bottom;
    if constexpr (kExchanged) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                   : "=r"(top), "=r"(bottom)
                   : "r"(from)
                   : "memory");
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                   : "=r"(top), "=r"(bottom)
                   : "r"(from)
                   : "memory");
    }
    return {{widen(top), widen(top >> 16), widen(bottom), widen(bottom >> 16)}};
  }

 private:
  using Pair = Widen<std::is_same_v<Element, Half> ? DataType::f16 : DataType::bf16>;

  GEMMLT_DEVICE static Value widen(uint32_t bits) {
    return static_cast<float>(bitCast<Element>(static_cast<uint16_t>(bits)));
  }

  uint32_t offset_;
};

// A line holds only 32 accumulators, so unless the operands are exchanged each half of the buffer takes half
// of the block's rows.
template <>
class FragmentMover<Value> {
 public:
  GEMMLT_DEVICE explicit FragmentMover(const Consumer& consumer) {
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) {
      const uint32_t row = consumer.warp * 16 + consumer.lane / 4 + i / 2 * 8;
      const uint32_t column = consumer.lane % 4 * 2 + i % 2;
      offsets_[i] = kExchanged ? placeInLine(row, column * 4)
                               : row / 32 * (kBufferBytes / 2) + swizzled(column, row % 32 / 4) + row % 4 * 4;
    }
  }

  GEMMLT_DEVICE void store(Shared buffer, int place, const ValueFragment& fragment) const {
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) storeShared(placeOf(buffer, place, i), bitCast<uint32_t>(fragment.v[i]));
  }

  GEMMLT_DEVICE ValueFragment load(Shared buffer, int place) const {
    ValueFragment fragment;
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) fragment.v[i] = bitCast<Value>(loadShared(placeOf(buffer, place, i)));
    return fragment;
  }

 private:
  GEMMLT_DEVICE Shared placeOf(Shared buffer, int place, int i) const {
    if constexpr (kExchanged)
      return placeOfFragment<Value>(buffer + offsets_[0], place) + i % 2 * 4 +
             i / 2 * 8 * (kBufferBytes / kInstructionRows);
    return placeOfFragment<Value>(buffer + offsets_[i], place);
  }

  uint32_t offsets_[4];
};

}  // namespace gemmlt::nvidia::wgmma
