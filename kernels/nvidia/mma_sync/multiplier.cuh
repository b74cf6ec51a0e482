// The block layer for this kernel's type. Either says how a panel lies in shared memory (placeOf), which
// accumulators a lane holds (down, across, at and the runs), and runs the loop over K.
#pragma once

#if GEMMLT_ELEMENT_BYTES == 4
#include "kernels/nvidia/mma_sync/fma.cuh"
#else
#include "kernels/nvidia/mma_sync/mma.cuh"
#endif

namespace gemmlt::nvidia::mma_sync {

using Multiplier = std::conditional_t<kShape.elementBytes == 4, class Fma, class Mma>;

// A lane holds 4 rows by 4 columns of a block, column by column. The 8 lanes down a column store neighbouring
// rows, so the fast writer needs no shared memory.
struct AccLayout : Tiling {
  using Accumulators = mma_sync::Accumulators;
  using AccChunk = Chunk;
  static constexpr int kRegisterRun = 4;
  static constexpr int kRowStep = Multiplier::kRowRun == 1 ? 8 : 1;
  static constexpr int kColumnRun = Multiplier::kColumnRun;

  GEMMLT_DEVICE static Element valueOf(const Accumulators& acc, int i, int j, int value) {
    return Multiplier::at(acc, 4 * i + value % 4, 4 * j + value / 4);
  }
  GEMMLT_DEVICE static uint32_t rowOfValue(uint32_t lane, int value) {
    return Multiplier::down(lane) * Multiplier::kRowRun + value % 4 * kRowStep;
  }
  GEMMLT_DEVICE static uint32_t columnOfLane(uint32_t lane) { return Multiplier::across(lane) * kColumnRun; }
  GEMMLT_DEVICE static int columnOfValue(int value) {
    return value / 4 / kColumnRun * 4 * kColumnRun + value / 4 % kColumnRun;
  }
};

}  // namespace gemmlt::nvidia::mma_sync
