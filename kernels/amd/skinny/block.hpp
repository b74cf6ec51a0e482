// The block layer: each wave multiplies its share of K, and the partial sums meet in LDS. They are added in
// one order, whatever the tile's height and the grid.
#pragma once

#include "kernels/amd/skinny/layout.hpp"
#include "kernels/amd/skinny/stream.hpp"
#include "kernels/common/grid/tile_loop.hpp"

namespace gemmlt::amd::skinny {

template <Shape kShape>
class Block {
  using Acc = typename Instruction<kShape.input>::Acc;

 public:
  using Layout = skinny::Layout<Acc, kShape>;
  using Written = skinny::Layout<std::conditional_t<kShape.floatEpilogue, float, Acc>, kShape>;
  static constexpr DataType kInput = kShape.input;
  static constexpr Features kFastFeatures = kShape.fastFeatures();
  static constexpr bool kStreamK = false;
  static constexpr bool kGrouped = false;

  GEMMLT_DEVICE static void multiply(const GemmArguments& gemm, const Work& work,
                                     typename Layout::Accumulators& acc) {
    constexpr int kElementBytes = sizeof(typename Instruction<kInput>::Element);
    const TilePosition tile = gemm.schedule.order.locate(work.tile);
    const grid::WavePart whole = Layout::wholeOf(gemm, tile);
    const uint32_t lineBytes = roundUp(static_cast<uint32_t>(gemm.k) * kElementBytes, kChunkBytes);
    const Wave me = currentWave();
    const Operands operands{
        kShape.gated
            ? Window(gemm, kElementBytes, whole.firstRow, whole.rows, tile.batch, lineBytes, me.lane)
            : Window(gemm.a, kElementBytes, whole.firstRow, whole.rows, tile.batch, lineBytes, me.lane),
        Window(gemm.b, kElementBytes, whole.firstColumn, whole.columns, tile.batch, lineBytes, me.lane),
        lineBytes, work.steps};

    // The formats are part of the instruction, so each pairing has loops of its own.
    constexpr int kPairings = isNarrowFloat(kInput) ? 4 : 1;
    const int pairing = kPairings == 1 ? 0 : isBf8(gemm.typeB) + 2 * isBf8(gemm.typeA);
    unrolled<kPairings>([&]<int kPairing>() {
      if (pairing != kPairing) return;
      if (whole.columns <= kLoadLines) {
        leavePartials<Stream<kShape, kLoadLines, kPairing>>(operands, me);
      } else {
        leavePartials<Stream<kShape, kTileN, kPairing>>(operands, me);
      }
    });
    barrier();
    acc[0] = 0;
    if (me.wave * kBlock < kShape.tileM) addPartials(me, acc[0]);
  }

  GEMMLT_DEVICE static typename Layout::Wave currentWave() {
    const uint32_t thread = threadIndex(kShape.threads());
    return {{.lane = thread % kWaveSize, .wave = uniform(thread / kWaveSize)}};
  }

  // It is apart from the partial sums, so the other waves start on the next tile while the first write D.
  GEMMLT_DEVICE static std::byte* staging(uint32_t wave) {
    constexpr int kBytes = grid::TileLoop<Block, Written>::kStagingBytes;
    alignas(kChunkBytes) GEMMLT_WORKGROUP_MEMORY std::byte shared[kShape.waves][kBytes];
    return shared[wave];
  }

 private:
  using Wave = typename Layout::Wave;
  using Quarters = Vector<Acc, kQuad>;

  // One wave's partial sums of one element of D, one from each lane of a quad.
  GEMMLT_DEVICE static Quarters& partialsOf(uint32_t wave, uint32_t row, uint32_t column) {
    GEMMLT_WORKGROUP_MEMORY Quarters shared[kShape.waves][kTileN][kShape.sumPitch()];
    static_assert(sizeof(shared) == kShape.sumBytes());
    return shared[wave][column][row];
  }

  // A lane's values in a block are its line of A against each lane of some of B's quads.
  template <class Loop>
  GEMMLT_DEVICE static void leavePartials(const Operands& operands, Wave me) {
    typename Loop::Accumulators acc;
    Loop::multiply(operands, me.wave, me.lane, acc);
    barrier();  // Until here, the partial sums are the previous tile's.
    const uint32_t quarter = me.lane % kQuad;
    each<Loop::kBlocksM * Loop::kBlocksN>([&](int block) {
      const int i = block / Loop::kBlocksN;
      const int j = block % Loop::kBlocksN;
      each<Layout::kLaneValues / kQuad>([&](int quad) {
        Acc mine = acc[i][j][quad * kQuad];
        each<kQuad>(
            [&](uint32_t other) { mine = other == quarter ? acc[i][j][quad * kQuad + other] : mine; });
        const uint32_t row = i * kLoadLines + me.lane % kBlock / kQuad;
        const uint32_t column = j * kLoadLines + Layout::rowOfValue(me.lane, quad * kQuad) / kQuad;
        reinterpret_cast<Acc*>(&partialsOf(me.wave, row, column))[quarter] = mine;
      });
    });
  }

  // Rows and columns that the tile does not have get any value, since they are not stored.
  GEMMLT_DEVICE static void addPartials(Wave me, typename Layout::AccFragment& sums) {
    each<Layout::kLaneValues>([&](int value) {
      const uint32_t row = (me.wave * kBlock + Layout::rowOfValue(me.lane, value)) % kShape.tileM;
      each<kShape.waves>([&](int wave) {
        const Quarters parts = partialsOf(wave, row, Layout::columnOfLane(me.lane));
        sums[value] += (parts[0] + parts[1]) + (parts[2] + parts[3]);
      });
    });
  }
};

}  // namespace gemmlt::amd::skinny
