// Grid layer: writes what a gate has left. TMA stores an aligned 16-bit D, and a rolled loop any other.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/nvidia/wgmma/fragment_mover.cuh"
#include "kernels/nvidia/wgmma/gated_values.cuh"

namespace gemmlt::nvidia::wgmma {

// A compact entry point has only the path through TMA.
template <bool kCompact>
class GatedStore {
 public:
  GEMMLT_DEVICE GatedStore(const GemmArguments& gemm, const Transfers& tma, const SharedMemory& shared,
                           const Consumer& consumer, const Assignment& tile)
      : gemm_(gemm), tma_(tma), shared_(shared), consumer_(consumer), tile_(tile) {}

  GEMMLT_DEVICE void store(DataType type, StagingState& staging, Values& acc) const {
    if (!kCompact && tma_.path != StorePath::tma) [[unlikely]]
      return storeRolled(acc);
    if (type == DataType::bf16) return storeByTma<BFloat16>(staging, acc);
    storeByTma<Half>(staging, acc);
  }

 private:
  static constexpr int kLineBytes = kGatedRows * 2;

  GEMMLT_DEVICE uint32_t width() const { return kExchanged ? tile_.width / 2 : tile_.width; }  // In D.

  // Unless the operands are exchanged, a line of a buffer is a block's 32 rows of one column.
  template <class Element>
  GEMMLT_DEVICE void stage(Shared buffer, int place, int block, int fragment, Values& acc) const {
    if constexpr (kExchanged) {
      FragmentMover<Element>(consumer_).store(buffer, place, acc[block * kBlockFragments + 2 * fragment]);
    } else {
      using Pair = Widen<std::is_same_v<Element, Half> ? DataType::f16 : DataType::bf16>;
      const uint32_t line = consumer_.lane % kFragmentColumns;
      const Shared to = buffer + (line * kLineBytes + (consumer_.warp ^ line / 2) * kChunkBytes) +
                        place * kFragmentColumns * kLineBytes;
      const int piece = block * kBlockFragments + fragment;
      asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};" ::"r"(to.address),
                   "r"(Pair::pack(gateOf(acc, piece, 0), gateOf(acc, piece, 1)))
                   : "memory");
    }
  }

  // `down` runs along the tile's height and `across` along its width, where that on m counts rows of D.
  template <class Element>
  GEMMLT_DEVICE void storeByTma(StagingState& staging, Values& acc) const {
    constexpr int kAcross = kExchanged ? kWidth / 2 : kWidth;
    constexpr int kNarrowest = kExchanged ? kShape.narrowest / 2 : kShape.narrowest;
    constexpr int kColumns = bufferColumns(kBufferBytes, sizeof(Element));
    GEMMLT_UNROLL
    for (int block = 0; block < kBlocks; ++block) {
      GEMMLT_UNROLL
      for (int across = 0; across < kAcross; across += kColumns) {
        if (across >= kNarrowest && across >= width()) continue;
        const int most = lesser(kColumns, kAcross - across);
        const Shared buffer = staging.takeBuffer(shared_, consumer_);
        GEMMLT_UNROLL
        for (int place = 0; place < kColumns / kFragmentColumns; ++place) {
          if (place * kFragmentColumns < most)
            stage<Element>(buffer, place, block, across / kFragmentColumns + place, acc);
        }
        StagingState::publishBuffer(consumer_);
        if (consumer_.leads()) {
          send(buffer, (consumer_.team() * kBlocks + block) * (kExchanged ? kInstructionRows : kGatedRows),
               across, across + most <= kNarrowest ? most : lesser<uint32_t>(most, width() - across));
        }
        __syncwarp();
      }
    }
  }

  GEMMLT_DEVICE void send(Shared buffer, uint32_t down, uint32_t across, uint32_t width) const {
    constexpr uint32_t kBoxWidth = storeBoxWidth(kBufferBytes, 2, kExchanged ? kWidth / 2 : kWidth);
    storeBox(takesWholeBox(tma_, across, width, kBoxWidth) ? tma_.d : tma_.restOfD, buffer,
             {static_cast<uint32_t>(tile_.row / 2 + (kExchanged ? across : down)),
              static_cast<uint32_t>(tile_.column + (kExchanged ? down : across)), tile_.batchIn(gemm_.d)},
             tma_.storePolicy);
    commitStores();
  }

  // Registers cannot be indexed, so the first pieces pass through shared memory and the others move up.
  GEMMLT_DEVICE void storeRolled(Values& acc) const {
    constexpr int kSlotBytes = kWarpgroupThreads * sizeof(float2);
    constexpr int kSlots = lesser(kPieces, lesser(8, kStagingBytes / kSlotBytes));
    const Shared slots = shared_.staging(consumer_.index);
    // An earlier group's stores may still be reading the staging area.
    if (kShape.grouped && consumer_.leads()) waitForStores<0>();
    Epilogue<float> epilogue(gemm_, tile_.batch);
    GEMMLT_ROLLED
    for (int first = 0; first < kPieces; first += kSlots) {
      consumer_.sync();
      each<2 * kPieces>([&](int i) {
        Value& value = gateOf(acc, i / 2, i % 2);
        if (i / 2 < kSlots)
          storeShared(slots + consumer_.thread() * sizeof(float2) + (i / 2 * kSlotBytes + i % 2 * 4),
                      bitCast<uint32_t>(value));
        value = i / 2 + kSlots < kPieces ? gateOf(acc, i / 2 + kSlots, i % 2) : 0;
      });
      consumer_.sync();
      GEMMLT_ROLLED
      for (int slot = 0; slot < lesser(kSlots, kPieces - first); ++slot)
        finish(epilogue, first + slot, slots + slot * kSlotBytes);
    }
    consumer_.sync();
    if (gemm_.extras.amax != nullptr) {
      const uint32_t bits = __reduce_max_sync(~0U, epilogue.amaxBits());
      if (electLane()) atomicMax(gemm_.extras.amax, bits);
    }
    __syncwarp();
  }

  // A thread takes the piece that puts neighbouring lanes on neighbouring rows of D.
  GEMMLT_DEVICE void finish(Epilogue<float>& epilogue, int piece, Shared slot) const {
    const auto [index, warp, lane] = consumer_;
    const uint32_t block = consumer_.team() * kBlocks + piece / kBlockFragments;
    const uint32_t fragment = piece % kBlockFragments;
    const uint32_t owner = kExchanged ? consumer_.thread() : lane / 8 * 32 + lane % 8 * 4 + warp;
    const uint32_t across =
        kExchanged ? fragment / 2 * kFragmentColumns + lane % 4 * 2 : fragment * kFragmentColumns + warp * 2;
    const uint32_t down = kExchanged ? block * kInstructionRows + warp * 16 + lane / 4 + fragment % 2 * 8
                                     : block * kGatedRows + lane;
    const int64_t row = tile_.row / 2 + (kExchanged ? across : down);
    const int64_t column = tile_.column + (kExchanged ? down : across);
    const int64_t rows = gemm_.m / 2 - row;
    const int64_t columns = gemm_.n - column;
    if (across >= width() || rows <= 0 || columns <= 0) return;
    const Stripe stripe{row, column, kExchanged ? 1 : 0, kExchanged ? 0 : 1,
                        static_cast<int>(lesser<int64_t>(kExchanged ? rows : columns, 2))};
    const float2 pair = loadPair(slot + owner * sizeof(float2));
    float values[]{pair.x, pair.y};
    epilogue.scaleForD(stripe, values);
    epilogue.store(stripe, values);
  }

  const GemmArguments& gemm_;
  const Transfers& tma_;
  SharedMemory shared_;
  Consumer consumer_;
  Assignment tile_;
};

}  // namespace gemmlt::nvidia::wgmma
