// Brings a tile's matrices of A or B to shared memory. It reads no byte that is not one of their elements.
#pragma once

#include "kernels/common/tiny/workgroup.hpp"

namespace gemmlt::tiny {

class StagedOperand {
 public:
  GEMMLT_DEVICE StagedOperand(const Operand& operand, const MatrixRef<const std::byte>& matrix, Tile tile,
                              std::byte* shared)
      : operand_(operand),
        matrix_(matrix),
        tile_(tile),
        staged_(reinterpret_cast<Bits*>(shared + operand.firstByte)) {}

  GEMMLT_DEVICE void startLoading(bool pointerArray) const {
    const uint32_t elements = (operand_.shared ? 1 : tile_.products) * operand_.elements.value;
    if (operand_.staging.depth == 0) return;
    if (operand_.copy == Copy::run) return copyRun(elements);
    if (operand_.copy == Copy::chunks) return gather<WholeChunk>(elements, false);
    gather<Bits>(elements, pointerArray);
  }

  GEMMLT_DEVICE const std::byte* firstStaged() const {
    return reinterpret_cast<const std::byte*>(staged_ + skew());
  }

 private:
  GEMMLT_DEVICE const Bits* firstOfRun() const {
    return reinterpret_cast<const Bits*>(matrix_.data) + tile_.first * matrix_.stride;
  }

  // A run keeps its place within a chunk, so that both sides of the copy are aligned. It is 0 with padding.
  GEMMLT_DEVICE uint32_t skew() const {
    const auto address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(firstOfRun()));
    return operand_.copy == Copy::run ? address % kChunkBytes / kElementBytes : 0;
  }

  GEMMLT_DEVICE uint32_t padded(uint32_t element) const {
    return element + operand_.paddedRun.divide(element) * kChunkElements;
  }

  GEMMLT_DEVICE void copyRun(uint32_t elements) const {
    const Bits* from = firstOfRun();
    Bits* to = staged_ + skew();
    const uint32_t head = lesser(-skew() % kChunkElements, elements);
    const uint32_t chunks = (elements - head) / kChunkElements;
    startCopies<WholeChunk>(chunks, [&](uint32_t chunk) {
      const uint32_t element = head + chunk * kChunkElements;
      return Move<WholeChunk>{reinterpret_cast<const WholeChunk*>(from + element),
                              reinterpret_cast<WholeChunk*>(to + padded(element))};
    });
    startCopies<Bits>(elements - chunks * kChunkElements, [&](uint32_t spare) {
      const uint32_t element = spare < head ? spare : spare + chunks * kChunkElements;
      return Move<Bits>{from + element, to + element};
    });
  }

  template <class Access>
  GEMMLT_DEVICE void gather(uint32_t elements, bool pointerArray) const {
    constexpr uint32_t kAccessElements = sizeof(Access) / kElementBytes;
    startCopies<Access>(elements / kAccessElements, [&](uint32_t access) {
      const uint32_t element = access * kAccessElements;
      const uint32_t product = operand_.elements.divide(element);
      const uint32_t inMatrix = element - product * operand_.elements.value;
      const uint32_t column = operand_.rows.divide(inMatrix);
      const uint32_t batch = tile_.first + product;
      const Bits* from = reinterpret_cast<const Bits*>(matrix_.baseOf(batch, pointerArray)) +
                         matrix_.indexOf(inMatrix - column * operand_.rows.value, column, batch);
      return Move<Access>{reinterpret_cast<const Access*>(from),
                          reinterpret_cast<Access*>(staged_ + padded(element))};
    });
  }

  const Operand& operand_;
  const MatrixRef<const std::byte>& matrix_;
  Tile tile_;
  Bits* staged_;
};

}  // namespace gemmlt::tiny
