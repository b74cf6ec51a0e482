// The grid layer: a worker takes its share of tiles and K ranges, joins partial accumulators, and writes D.
// Each wave does so for its own part of a tile, so only out scales need a barrier.
//
// The block layer is any type with
//   Layout                     see layout.hpp
//   kInput                     the type of A, which tells what types D can have
//   kFastFeatures              what the fast writer is to have, which the family must declare too
//   kStreamK, kGrouped         whether a launch may split K, and whether it may have groups
//   multiply(gemm, work, acc)  sets the accumulators
//   currentWave()              the caller's Layout::Wave
//   staging(wave)              kStagingBytes of shared memory, for that wave's writers
//
// If Written is another layout, of floats, integer sums are converted to it once they are whole. Under a
// gate, the block layer takes the rows of A in the order of Gate::rowAt. With kGathers, a vector of B's
// scales may be that of gathered tokens. Out scales go with block scales, which the block layer applies.
#pragma once

#include "kernels/common/grid/fast_writer.hpp"
#include "kernels/common/grid/full_writer.hpp"
#include "kernels/common/grid/gated_writer.hpp"
#include "kernels/common/grid/quantising_writer.hpp"

namespace gemmlt::grid {

template <class Block, class Written = typename Block::Layout, Gating kGating = Gating::none,
          bool kGathers = false>
class TileLoop {
  using Layout = typename Block::Layout;
  using Wave = typename Layout::Wave;
  using Accumulators = typename Layout::Accumulators;
  using Fast = FastWriter<Written, Block::kInput, Block::kFastFeatures, kGathers>;
  using Full = FullWriter<Written, Block::kInput, kGathers>;

 public:
  static constexpr int kStagingBytes = greater(Fast::kStagingBytes, Full::kStagingBytes);

  GEMMLT_DEVICE static void run(const GemmArguments& launch, uint32_t worker, Block block) {
    WorkQueue tiles(Wave::afresh(&launch)->schedule, worker);
    GroupQueue groups(worker);
    Work work;
    while (const GemmArguments* gemm = pop(*Wave::afresh(&launch), tiles, groups, work)) {
      Accumulators acc;
      block.multiply(*Wave::afresh(Block::kGrouped ? gemm : &launch), work, acc);
      finish(*Wave::afresh(Block::kGrouped ? gemm : &launch), worker, work, block, acc);
    }
  }

 private:
  // Returns the next work's arguments, which are the launch's or a group's, or null at the end.
  GEMMLT_DEVICE static const GemmArguments* pop(const GemmArguments& launch, WorkQueue& tiles,
                                                GroupQueue& groups, Work& work) {
    if (!Block::kGrouped || launch.table.groups == nullptr)
      return tiles.pop(launch.schedule, work) ? &launch : nullptr;
    GemmArguments grouped = launch;
    grouped.table.groups = Wave::afresh(grouped.table.groups);
    grouped.table.firstTiles = Wave::afresh(grouped.table.firstTiles);
    return groups.pop(grouped, work) ? grouped.table.groups + groups.group() : nullptr;
  }

  GEMMLT_DEVICE static void finish(const GemmArguments& gemm, uint32_t worker, const Work& work,
                                   const Block& block, Accumulators& acc) {
    const Wave wave = Block::currentWave();
    if constexpr (Block::kStreamK) {
      // A lane moves a chunk at a time, so that each store and load of a wave is contiguous.
      using AccChunk = typename Layout::AccChunk;
      auto& chunks = reinterpret_cast<AccChunk(&)[sizeof(acc) / (sizeof(AccChunk))]>(acc);
      if (gemm.schedule.isPartial(work) &&
          !joinPartials(wave, gemm.schedule, gemm.fixup, worker, work.tile, chunks))
        return;
    }
    const TilePosition tile = gemm.schedule.order.locate(work.tile);
    if constexpr (std::is_same_v<Written, Layout>) {
      write(gemm, tile, block.staging(wave.wave), wave, acc);
    } else {
      typename Written::Accumulators floats;
      Written::convert(acc, floats);
      write(gemm, tile, block.staging(wave.wave), wave, floats);
    }
  }

  GEMMLT_DEVICE static void write(const GemmArguments& gemm, TilePosition tile, std::byte* staging, Wave wave,
                                  typename Written::Accumulators& acc) {
    if constexpr (kGating == Gating::outScales) {
      QuantisingWriter<Written, kStagingBytes>::write(gemm, tile, staging, wave, acc);
    } else if constexpr (kGating == Gating::plain) {
      GatedWriter<Written, kGathers>::write(gemm, tile, staging, wave, acc);
    } else if (Fast::serves(gemm, tile, wave.wave)) {
      Fast(gemm, staging, wave).write(tile, acc);
    } else {
      Full(gemm, staging, wave).write(tile, acc);
    }
  }
};

}  // namespace gemmlt::grid
