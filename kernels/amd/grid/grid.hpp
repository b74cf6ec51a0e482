// The grid layer: a workgroup takes its share of tiles and K ranges, joins partial accumulators, and writes
// D.
//
// The block layer is any type with
//   Layout                   a AccLayout
//   kInput                   the type of A, which tells what types D can have
//   kTileK, kSharedBytes     the depth of a step, and the LDS that it needs
//   kStreamK                 whether a launch may split K
//   multiply(arguments, span, shared, thread, accumulators)
// multiply sets the accumulators. It passes a barrier before its first write to LDS, and one after its last
// use.
#pragma once

#include "kernels/amd/grid/full_writer.hpp"
#include "kernels/amd/grid/writer.hpp"

namespace gemmlt::amd {

// Some K steps of one tile. All are whole but the last, which is empty if k is 0.
struct Span {
  TilePosition tile;
  int64_t firstK;
  uint32_t steps;
  uint32_t lastDepth;
};

template <class Block>
class Grid {
  using Layout = typename Block::Layout;
  using Accumulators = typename Layout::Accumulators;
  using Common = Writer<Layout, Block::kInput>;

 public:
  GEMMLT_DEVICE static void run() {
    constexpr int kSharedBytes = greater(Block::kSharedBytes, Common::kSharedBytes);
    alignas(kChunkBytes) __attribute__((shared)) std::byte shared[kSharedBytes];

    const uint32_t worker = launch().schedule.workerOf(__builtin_amdgcn_workgroup_id_x());
    WorkQueue tiles(launch().schedule, worker);
    GroupQueue groups(worker);
    Work work;
    while (const GemmArguments* problem = pop(tiles, groups, work)) {
      Accumulators acc;
      multiply(*afresh(problem), work, shared, acc);
      finish(*afresh(problem), worker, work, shared, acc);
      awaitLdsBeforeLooping();
    }
  }

 private:
  GEMMLT_DEVICE static const GemmArguments& launch() { return kernelArguments<GemmArguments>(); }

  // The arguments that the next work belongs to: the launch's, or a group's. Null at the end.
  GEMMLT_DEVICE static const GemmArguments* pop(WorkQueue& tiles, GroupQueue& groups, Work& work) {
    const GemmArguments& single = launch();
    if (single.table.groups == nullptr) return tiles.pop(single.schedule, work) ? &single : nullptr;
    GemmArguments grouped = single;
    grouped.table.groups = afresh(grouped.table.groups);
    grouped.table.firstTiles = afresh(grouped.table.firstTiles);
    return groups.pop(grouped, work) ? grouped.table.groups + groups.group() : nullptr;
  }

  GEMMLT_DEVICE static void multiply(const GemmArguments& arguments, const Work& work, std::byte* shared,
                                     Accumulators& acc) {
    const int64_t firstK = int64_t{work.firstStep} * Block::kTileK;
    const int64_t lastK = firstK + int64_t{work.steps - 1} * Block::kTileK;
    const Span span{arguments.schedule.order.locate(work.tile), firstK, work.steps,
                    static_cast<uint32_t>(lesser<int64_t>(arguments.k - lastK, Block::kTileK))};
    Block::multiply(arguments, span, shared, threadIndex(Layout::kThreads), acc);
  }

  GEMMLT_DEVICE static void finish(const GemmArguments& arguments, uint32_t worker, const Work& work,
                                   std::byte* shared, Accumulators& acc) {
    const uint32_t thread = threadIndex(Layout::kThreads);
    const WaveTeam<Layout::kWaves> team{.lane = thread % kWaveSize, .wave = uniform(thread / kWaveSize)};
    const Schedule& schedule = arguments.schedule;
    if constexpr (Block::kStreamK) {
      // A chunk to a lane, so that each store and load of a wave is contiguous.
      using Acc = typename Layout::Acc;
      auto& chunks =
          reinterpret_cast<Vector<Acc, kChunkBytes / sizeof(Acc)>(&)[sizeof(Accumulators) / kChunkBytes]>(
              acc);
      if (schedule.isPartial(work) &&
          !joinPartials(team, schedule, arguments.fixup, worker, work.tile, chunks))
        return;
    }
    const TilePosition tile = schedule.order.locate(work.tile);
    if (Common::serves(arguments)) {
      Common(arguments, shared, team.wave, team.lane).write(tile, acc);
    } else {
      FullWriter<Layout, Block::kInput>(arguments, shared, team.wave, team.lane).write(tile, acc);
    }
  }
};

}  // namespace gemmlt::amd
