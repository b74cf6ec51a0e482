// Grid layer: an epilogue to any D, in a rolled loop. Accumulators pass through shared memory; a thread then
// takes one row of a block, in every second column.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

template <Features kFeatures>
class RolledStore {
 public:
  GEMMLT_DEVICE RolledStore(const GemmArguments& gemm, const SharedMemory& shared, const Consumer& consumer,
                            const Assignment& tile)
      : gemm_(gemm),
        staging_(shared.staging(consumer.index)),
        consumer_(consumer),
        tile_(tile),
        epilogue_(gemm, tile.batch) {}

  GEMMLT_DEVICE void store(Values& acc) {
    stageNext(acc);
    GEMMLT_ROLLED
    for (int first = 0; first < kFragments; first += kSlots) {
      consumer_.sync();
      GEMMLT_ROLLED
      for (int slot = 0; slot < lesser(kSlots, kFragments - first); slot += kGroup)
        finish(first + slot, slot);
      consumer_.sync();
      if (first + kSlots < kFragments) stageNext(acc);
    }
    if (kReduces && gemm_.extras.amax != nullptr) {
      const uint32_t bits = __reduce_max_sync(~0U, epilogue_.amaxBits());
      if (electLane()) atomicMax(gemm_.extras.amax, bits);
    }
    __syncwarp();
  }

 private:
  static constexpr bool kFull = kFeatures.has(Feature::other);
  static constexpr bool kReduces = kFull && !std::is_integral_v<Value>;  // To amax or to row sums.
  // With more, ptxas spills the accumulators of the largest exchanged tiles.
  static constexpr int kSlots =
      lesser(kExchanged ? lesser(kFragments, 8) : kFragments, kStagingBytes / kFragmentBytes);
  // A stripe has this many fragments. A scheduler has only this warp to run, so it needs independent work, as
  // far as the accumulators leave registers for that.
  static constexpr int kMostInGroup = kShape.spareRegisters() >= 96   ? 4
                                      : kShape.spareRegisters() >= 48 ? 2
                                                                      : 1;
  static constexpr int kGroup = kExchanged ? 1
                                           : lesser(kBlockFragments & -kBlockFragments,
                                                    kFull ? greater(kMostInGroup / 2, 1) : kMostInGroup);
  static constexpr int kCount = kGroup * kFragmentColumns / kRowParts;

  // A slot has each thread's fragment as it is, by pair of columns and then by upper row. The XOR spreads
  // writers over the banks.
  GEMMLT_DEVICE Shared placeOf(uint32_t row, uint32_t column) const {
    const uint32_t fragment = column / 2 * 32 + row / 16 * 8 + (row % 8 ^ column / 2 * 2);
    return staging_ + fragment * sizeof(ValueFragment) + (row / 8 % 2 * 2 + column % 2) * sizeof(Value);
  }

  // Registers cannot be indexed, so this stages the first fragments and moves the others up. Zeros take no
  // registers.
  GEMMLT_DEVICE void stageNext(Values& acc) const {
    const Consumer consumer = Consumer::current();
    const Shared to = placeOf(consumer.warp * 16 + consumer.lane / 4, consumer.lane % 4 * 2);
    GEMMLT_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) storeVector(to + slot * kFragmentBytes, acc[slot]);
    GEMMLT_UNROLL
    for (int fragment = 0; fragment < kFragments; ++fragment)
      acc[fragment] = fragment + kSlots < kFragments ? acc[fragment + kSlots] : ValueFragment{};
  }

  // A slot holds 8 rows of D. A thread takes one of them, in every 16th of the block's columns.
  GEMMLT_DEVICE void finishExchanged(int fragment, int slot) {
    constexpr int kColumnStep = kWarpgroupThreads / kFragmentColumns;
    constexpr int kColumns = kInstructionRows / kColumnStep;
    const uint32_t myRow = consumer_.thread() % kFragmentColumns;
    const uint32_t myColumn = consumer_.thread() / kFragmentColumns;
    const uint32_t across = fragment % kBlockFragments * kFragmentColumns + myRow;
    const int64_t row = tile_.row + across;
    const int64_t column = tile_.column + consumer_.team() * kConsumerRows +
                           fragment / kBlockFragments * kInstructionRows + myColumn;
    if (across >= tile_.width || row >= gemm_.m || column >= gemm_.n) return;

    const Stripe stripe{row, column, 0, kColumnStep,
                        static_cast<int>(lesser<int64_t>(ceilDiv(gemm_.n - column, kColumnStep), kColumns))};
    Value values[kColumns];
    GEMMLT_UNROLL
    for (int i = 0; i < kColumns; ++i)
      values[i] =
          bitCast<Value>(loadShared(placeOf(myColumn + i * kColumnStep, myRow) + slot * kFragmentBytes));
    epilogue_.apply(stripe, values);
    epilogue_.store(stripe, values);
  }

  GEMMLT_DEVICE void finish(int fragment, int slot) {
    if constexpr (kExchanged) return finishExchanged(fragment, slot);
    const uint32_t myRow = consumer_.thread() % kInstructionRows;
    const uint32_t part = consumer_.thread() / kInstructionRows;
    const int64_t row =
        tile_.row + consumer_.team() * kConsumerRows + fragment / kBlockFragments * kInstructionRows + myRow;
    const int64_t column = tile_.column + fragment % kBlockFragments * kFragmentColumns + part;
    if (row >= gemm_.m || tile_.column >= gemm_.n) return;

    const int64_t end = lesser<int64_t>(gemm_.n, tile_.column + tile_.width);
    if (column < end) {
      const Stripe stripe{row, column, 0, kRowParts,
                          static_cast<int>(lesser<int64_t>((end - column + 1) / kRowParts, kCount))};
      Value values[kCount];
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i)
        values[i] = bitCast<Value>(
            loadShared(placeOf(myRow, i % 4 * kRowParts + part) + (slot + i / 4) * kFragmentBytes));
      epilogue_.apply(stripe, values);
      epilogue_.store(stripe, values);
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i)
        rowSum_ += kReduces && i < stripe.inside ? static_cast<float>(values[i]) : 0;
    }
    if (kReduces && gemm_.rowSums != nullptr && (fragment + kGroup) % kBlockFragments == 0) {
      gemm_.rowSums[(tile_.column / kShape.tileN * kRowParts + part) * gemm_.m + row] = rowSum_;
      rowSum_ = 0;
    }
  }

  const GemmArguments& gemm_;
  Shared staging_;
  Consumer consumer_;
  Assignment tile_;
  Epilogue<Value, kFeatures, kShape.grouped && !kShape.blockScaled()> epilogue_;
  float rowSum_ = 0;
};

}  // namespace gemmlt::nvidia::wgmma
