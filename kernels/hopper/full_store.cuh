// Grid layer: every other epilogue, with one copy of its code. Raw sums pass through shared memory; a thread
// then takes one row of a block, in every second column.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

class FullStore {
 public:
  GEMMLT_DEVICE FullStore(const GemmArguments& gemm, const SharedMemory& shared, const Consumer& consumer,
                          const Assignment& tile)
      : gemm_(gemm),
        staging_(shared.staging(consumer.index)),
        consumer_(consumer),
        tile_(tile),
        epilogue_(gemm, tile.batch) {}

  GEMMLT_DEVICE void store(Sums& sums) {
    stageNext(sums);
    GEMMLT_ROLLED
    for (int first = 0; first < kQuads; first += kSlots) {
      consumer_.sync();
      GEMMLT_ROLLED
      for (int slot = 0; slot < lesser(kSlots, kQuads - first); slot += kGroup) finish(first + slot, slot);
      consumer_.sync();
      if (first + kSlots < kQuads) stageNext(sums);
    }
    if (kInput != Input::i8 && gemm_.extras.amax != nullptr) {
      const uint32_t bits = __reduce_max_sync(~0U, epilogue_.amaxBits());
      if (electLane()) atomicMax(gemm_.extras.amax, bits);
    }
    __syncwarp();
  }

 private:
  // With more, ptxas spills the sums of the largest exchanged tiles.
  static constexpr int kSlots = lesser(kExchanged ? lesser(kQuads, 8) : kQuads, kStagingBytes / kQuadBytes);
  // Quads in a stripe: two, where the sums leave registers for that.
  static constexpr int kGroup =
      !kExchanged && kBlockQuads % 2 == 0 && kQuads <= 32 && kShape.consumers < 3 ? 2 : 1;
  static constexpr int kCount = kGroup * kQuadColumns / kFullStoreParts;

  // Within a slot. The XOR spreads writers over the banks.
  GEMMLT_DEVICE Shared placeOf(uint32_t row, uint32_t column) const {
    return staging_ + (column * kInstructionRows + (row ^ column / 2 * 8)) * sizeof(Sum);
  }

  // Registers cannot be indexed, so this stages the first quads and moves the others up. Zeros take no
  // registers.
  GEMMLT_DEVICE void stageNext(Sums& sums) const {
    const Consumer consumer = Consumer::current();
    GEMMLT_UNROLL
    for (int i = 0; i < 4 * kSlots; ++i) {
      const Shared to =
          placeOf(consumer.warp * 16 + consumer.lane / 4 + i / 2 % 2 * 8, consumer.lane % 4 * 2 + i % 2);
      storeShared(to + i / 4 * kQuadBytes, bitCast<uint32_t>(sums[i / 4].v[i % 4]));
    }
    GEMMLT_UNROLL
    for (int quad = 0; quad < kQuads; ++quad)
      sums[quad] = quad + kSlots < kQuads ? sums[quad + kSlots] : Quad{};
  }

  // A slot holds 8 rows of D. A thread takes one of them, in every 16th of the block's columns.
  GEMMLT_DEVICE void finishExchanged(int quad, int slot) {
    constexpr int kColumnStep = kWarpgroupThreads / kQuadColumns;
    constexpr int kColumns = kInstructionRows / kColumnStep;
    const uint32_t myRow = consumer_.thread() % kQuadColumns;
    const uint32_t myColumn = consumer_.thread() / kQuadColumns;
    const uint32_t across = quad % kBlockQuads * kQuadColumns + myRow;
    const int64_t row = tile_.row + across;
    const int64_t column =
        tile_.column + consumer_.team() * kConsumerRows + quad / kBlockQuads * kInstructionRows + myColumn;
    if (across >= tile_.width || row >= gemm_.m || column >= gemm_.n) return;

    const Stripe stripe{row, column, 0, kColumnStep,
                        static_cast<int>(lesser<int64_t>(ceilDiv(gemm_.n - column, kColumnStep), kColumns))};
    Sum values[kColumns];
    GEMMLT_UNROLL
    for (int i = 0; i < kColumns; ++i)
      values[i] = bitCast<Sum>(loadShared(placeOf(myColumn + i * kColumnStep, myRow) + slot * kQuadBytes));
    epilogue_.apply(stripe, values);
    epilogue_.store(stripe, values);
  }

  GEMMLT_DEVICE void finish(int quad, int slot) {
    if constexpr (kExchanged) return finishExchanged(quad, slot);
    const uint32_t myRow = consumer_.thread() % kInstructionRows;
    const uint32_t part = consumer_.thread() / kInstructionRows;
    const int64_t row =
        tile_.row + consumer_.team() * kConsumerRows + quad / kBlockQuads * kInstructionRows + myRow;
    const int64_t column = tile_.column + quad % kBlockQuads * kQuadColumns + part;
    if (row >= gemm_.m || tile_.column >= gemm_.n) return;

    const int64_t end = lesser<int64_t>(gemm_.n, tile_.column + tile_.width);
    if (column < end) {
      const Stripe stripe{row, column, 0, kFullStoreParts,
                          static_cast<int>(lesser<int64_t>((end - column + 1) / kFullStoreParts, kCount))};
      Sum values[kCount];
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i)
        values[i] = bitCast<Sum>(
            loadShared(placeOf(myRow, i % 4 * kFullStoreParts + part) + (slot + i / 4) * kQuadBytes));
      epilogue_.apply(stripe, values);
      epilogue_.store(stripe, values);
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i) rowSum_ += i < stripe.inside ? static_cast<float>(values[i]) : 0;
    }
    if (kInput != Input::i8 && gemm_.rowSums != nullptr && (quad + kGroup) % kBlockQuads == 0) {
      gemm_.rowSums[(tile_.column / kShape.tileN * kFullStoreParts + part) * gemm_.m + row] = rowSum_;
      rowSum_ = 0;
    }
  }

  const GemmArguments& gemm_;
  Shared staging_;
  Consumer consumer_;
  Assignment tile_;
  FullEpilogue<Sum> epilogue_;
  float rowSum_ = 0;
};

}  // namespace gemmlt::hopper
