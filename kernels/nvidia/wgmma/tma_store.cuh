// Grid layer: the unrolled epilogue. It finishes the accumulators in registers, lays them out in a ring of
// buffers as D lies in memory, and leaves the rest to TMA, so the stores drain during the next tile. Where D
// is not aligned for that, the threads empty the buffers themselves.
#pragma once

#include "kernels/nvidia/wgmma/shifted_copy.cuh"
#include "kernels/nvidia/wgmma/tile_of_c.cuh"

namespace gemmlt::nvidia::wgmma {

class TmaStore {
 public:
  GEMMLT_DEVICE TmaStore(DataType type, const GemmArguments& gemm, const Transfers& tma,
                         const SharedMemory& shared, const Consumer& consumer, const TileVectors& vectors,
                         StagingState& staging)
      : type_(type),
        gemm_(gemm),
        tma_(tma),
        shared_(shared),
        consumer_(consumer),
        vectors_(vectors),
        staging_(staging) {}

  // For Shape::compactEpilogue, and a D that TMA can store.
  GEMMLT_DEVICE void storeCompact(const Assignment& tile, const TileOfC& c, RingPosition& ring, Values& acc) {
    combineAll(tile, c, ring, acc);
    storeAsOutput<Way::plain>(tile, acc);
  }

  // Each branch covers a whole pass over the accumulators. The hints keep the plain store's code in one
  // run, which a cold launch fetches faster.
  GEMMLT_DEVICE void store(const Assignment& tile, const TileOfC& c, RingPosition& ring, Values& acc) {
    combineAll(tile, c, ring, acc);
    if (kStoresAux && gemm_.extras.aux.data != nullptr) [[unlikely]]
      storeAsOutput<Way::aux>(tile, acc);
    if (gemm_.activation != Activation::none) [[unlikely]] {
      activateFast<Value>(gemm_.activation, [&](const auto& update) {
        forEachValue(acc, [&](Value& t, int, int, int) { update(t); });
      });
    }
    if (kShifts && tma_.path == StorePath::shifted) [[unlikely]]
      return storeAsOutput<Way::shifted>(tile, acc);
    storeAsOutput<Way::plain>(tile, acc);
  }

  // Shared memory must outlive the stores that read it.
  GEMMLT_DEVICE static void finish(const Consumer& consumer) {
    if (consumer.leads()) waitForStores<0>();
  }

 private:
  static constexpr bool kStoresAux = kShape.storesAux();

  // Each has code of its own, as a jump over another's would cost a cold launch a trip to memory.
  enum class Way : uint8_t { plain, aux, shifted };

  template <class Use>
  GEMMLT_DEVICE void withElement(const Use& use) const {
    withType<Value, kInput != Input::tf32 && !std::is_integral_v<Value>>(type_, use);
  }

  // Everything before the activation.
  GEMMLT_DEVICE void combineAll(const Assignment& tile, const TileOfC& c, RingPosition& ring,
                                Values& acc) const {
    if (c.isRead()) [[unlikely]] {
      withElement([&]<class Element>(Element) { c.add<Element>(tile, consumer_, ring, staging_, acc); });
      c.release(ring);
    }
    TileFactors<>(gemm_, consumer_, vectors_, c.isRead()).scaleAndAddBias(tile, acc);
  }

  template <Way kWay>
  GEMMLT_DEVICE void storeAsOutput(const Assignment& tile, const Values& acc) {
    withElement([&]<class Element>(Element) {
      if constexpr (kWay < Way::aux || sizeof(Element) == 2) storeAs<Element, kWay>(tile, acc);
    });
  }

  // A part of a block that one buffer holds.
  struct Subtile {
    uint32_t down;
    uint32_t across;
    uint32_t width;
    Shared buffer;
  };

  template <class Element, class Copy>
  GEMMLT_DEVICE static void forEachBox(const Subtile& subtile, const Copy& copy) {
    GEMMLT_UNROLL
    for (int down = 0; down < kInstructionRows; down += boxHeight(sizeof(Element))) {
      copy(subtile.down + down, subtile.across, placeOfBox(subtile.buffer, down));
    }
  }

  template <class Element, Way kWay>
  GEMMLT_DEVICE void storeAs(const Assignment& tile, const Values& acc) {
    constexpr int kColumns = bufferColumns(kBufferBytes, sizeof(Element));
    const FragmentMover<Element> mover(consumer_);
    GEMMLT_UNROLL
    for (int block = 0; block < kBlocks; ++block) {
      GEMMLT_UNROLL
      for (int across = 0; across < kWidth; across += kColumns) {
        if (across >= kShape.narrowest && across >= tile.width) continue;
        const int most = lesser(kColumns, kWidth - across);
        const Subtile subtile{
            consumer_.team() * kConsumerRows + block * kInstructionRows, static_cast<uint32_t>(across),
            across + most <= kShape.narrowest ? most : lesser<uint32_t>(most, tile.width - across),
            staging_.takeBuffer(shared_, consumer_)};

        GEMMLT_UNROLL
        for (int place = 0; place < kColumns / kFragmentColumns; ++place) {
          if (place * kFragmentColumns >= most) continue;
          // Without this copy, ptxas spills the largest tiles.
          const ValueFragment fragment = acc[block * kBlockFragments + across / kFragmentColumns + place];
          mover.store(subtile.buffer, place, fragment);
        }

        StagingState::publishBuffer(consumer_);
        if constexpr (kWay == Way::shifted) {
          copyShifted(gemm_, Consumer::current(), subtile.buffer, tile.row + subtile.down,
                      tile.column + across, tile.batch, most, static_cast<int>(subtile.width));
        } else if (consumer_.leads()) {
          send<Element>(tile, subtile, kWay == Way::aux);
        }
        __syncwarp();
      }
    }
  }

  template <class Element>
  GEMMLT_DEVICE void send(const Assignment& tile, const Subtile& subtile, bool toAux) const {
    const bool whole = takesWholeBox(tma_, subtile.across, subtile.width, boxWidth(sizeof(Element)));
    const TensorMap& map = toAux ? (whole ? tma_.c : tma_.restOfAux) : (whole ? tma_.d : tma_.restOfD);
    forEachBox<Element>(subtile, [&](uint32_t down, uint32_t across, Shared from) {
      storeBox(map, from, originOf(tile, gemm_.d, down, across), tma_.storePolicy);
    });
    commitStores();
  }

  DataType type_;
  const GemmArguments& gemm_;
  const Transfers& tma_;
  SharedMemory shared_;
  Consumer consumer_;
  TileVectors vectors_;
  StagingState& staging_;
};

}  // namespace gemmlt::nvidia::wgmma
