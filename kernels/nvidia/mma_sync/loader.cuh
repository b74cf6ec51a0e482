// Block layer: a warpgroup copies an operand's panels into shared memory with cp.async, from any address.
// What lies outside the operand arrives as zeros.
#pragma once

#include "kernels/nvidia/mma_sync/multiplier.cuh"

namespace gemmlt::nvidia::mma_sync {

// Copies kCount elements, or zeros if they are not `inside` the operand.
template <int kCount>
GEMMLT_DEVICE void copyAsync(Shared to, const Element* from, bool inside) {
  if constexpr (kCount > 1) {
    const uint32_t bytes = inside ? sizeof(Chunk) : 0;
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to.address), "l"(from),
                 "r"(bytes));
  } else {
    asm volatile(
        "{ .reg .pred none; setp.eq.u32 none, %2, 0;\n"
        "cp.async.ca.shared.global.L2::128B [%0], [%1], %3, none; }" ::"r"(to.address),
        "l"(from), "r"(inside ? 1 : 0), "n"(sizeof(Element)));
  }
}

// Counts as this thread's arrival once its copies so far have landed.
GEMMLT_DEVICE void arriveAfterCopies(Barrier barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier.at.address) : "memory");
}

GEMMLT_DEVICE void waitForCopies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

template <int kLines>
class Loader {
 public:
  GEMMLT_DEVICE Loader(const MatrixRef<const std::byte>& matrix, const std::byte* base, bool alongK,
                       int64_t lines, int64_t line, int64_t depth, uint32_t batch)
      : next_(reinterpret_cast<const Element*>(base) +
              (alongK ? matrix.indexOf(depth, line, batch) : matrix.indexOf(line, depth, batch))),
        ld_(matrix.ld),
        lines_(static_cast<int>(lesser<int64_t>(lines - line, kLines))),
        alongK_(alongK) {}

  // Copies the next panel, of which `depths` lie inside the operand.
  GEMMLT_DEVICE void fill(Shared panel, int depths) {
    // A chunk that the edge cuts would be read whole.
    const int rows = alongK_ ? depths : lines_;
    const bool aligned =
        (reinterpret_cast<uintptr_t>(next_) | (ld_ | rows) * sizeof(Element)) % sizeof(Chunk) == 0;
    if (alongK_) {
      if (aligned && !Multiplier::kTransposes) {
        copy<true, Multiplier::kTransposes ? 1 : kChunkElements>(panel, depths, lines_);
      } else {
        copy<true, 1>(panel, depths, lines_);
      }
      next_ += kDepth;
    } else {
      if (aligned) {
        copy<false, kChunkElements>(panel, lines_, depths);
      } else {
        copy<false, 1>(panel, lines_, depths);
      }
      next_ += kDepth * ld_;
    }
  }

 private:
  // Rows and columns are those of the panel as it is stored. Each copy moves kCount rows.
  template <bool kAlongK, int kCount>
  GEMMLT_DEVICE void copy(Shared panel, int rows, int columns) const {
    constexpr int kRows = kAlongK ? kDepth : kLines;
    constexpr int kColumns = kAlongK ? kLines : kDepth;
    // The threads cover a cache line of each column, but half of one in a transposition, where more would
    // cost more in bank conflicts than it saves in cache look-ups.
    constexpr int kRowStep =
        kAlongK && Multiplier::kTransposes ? 16 : lesser<int>(kRows, 128 / sizeof(Element));
    constexpr int kColumnStep = kLoaderThreads / (kRowStep / kCount);
    static_assert(kRows % kRowStep == 0 && kColumns % kColumnStep == 0);
    const auto placeOf = [](uint32_t row, uint32_t column) {
      return Multiplier::placeOf<kLines>(kAlongK ? column : row, kAlongK ? row : column, kAlongK);
    };
    const uint32_t thread = loaderThread();
    const int firstRow = thread * kCount % kRowStep;
    const int firstColumn = thread * kCount / kRowStep;
    const Shared to = panel + placeOf(firstRow, firstColumn);
    const Element* from = next_ + firstRow + firstColumn * ld_;

    const auto copyAll = [&](int rowsLeft, int columnsLeft) {
      GEMMLT_UNROLL
      for (int column = 0; column < kColumns; column += kColumnStep, from += kColumnStep * ld_) {
        GEMMLT_UNROLL
        for (int row = 0; row < kRows; row += kRowStep) {
          copyAsync<kCount>(to + placeOf(row, column), from + row, row < rowsLeft && column < columnsLeft);
        }
      }
    };
    // With constants, the tests fold away.
    if (rows == kRows && columns == kColumns) return copyAll(kRows, kColumns);
    copyAll(rows - firstRow, columns - firstColumn);
  }

  // It is volatile, or the compiler would hold the addresses of every way of copying in registers.
  GEMMLT_DEVICE static uint32_t loaderThread() {
    uint32_t thread;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    return thread % kLoaderThreads;
  }

  const Element* next_;
  int64_t ld_;
  int lines_;
  bool alongK_;
};

}  // namespace gemmlt::nvidia::mma_sync
