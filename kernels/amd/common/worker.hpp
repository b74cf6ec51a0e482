// Runs an AMD family's K loop under the common tile loop. The writers borrow the K loop's LDS.
//
// Block is any type with
//   Layout, kSharedBytes                       an AccLayout, and the LDS that it needs
//   multiply(gemm, span, shared, thread, acc)  sets the accumulators
// multiply passes a barrier before its first write to LDS, and one after its last use.
#pragma once

#include "kernels/amd/common/acc_layout.hpp"
#include "kernels/common/grid/tile_loop.hpp"

namespace gemmlt::amd {

// Some K steps of one tile. All are whole but the last, which is empty if k is 0.
struct Span {
  TilePosition tile;
  int64_t firstK;
  uint32_t steps;
  uint32_t lastDepth;
};

template <class Block, DataType kTypeOfA, int kTileK, bool kSplitsK,
          Features kFeatures = fastFeaturesOf(kTypeOfA), bool kFloatEpilogue = false,
          Gating kGating = Gating::none, bool kGathersScales = false>
struct Worker {
  using Layout = typename Block::Layout;
  using Written = std::conditional_t<kFloatEpilogue, typename Layout::OfFloats, Layout>;
  static constexpr DataType kInput = kTypeOfA;
  static constexpr Features kFastFeatures = kFeatures;
  static constexpr bool kStreamK = kSplitsK;
  static constexpr bool kGrouped = true;

  GEMMLT_DEVICE static void run() {
    // No named cast changes the address space.
    const auto* launch = (const GemmArguments*)__builtin_amdgcn_kernarg_segment_ptr();
    grid::TileLoop<Worker, Written, kGating, kGathersScales>::run(
        *launch, afresh(launch)->schedule.workerOf(__builtin_amdgcn_workgroup_id_x()), {});
  }

  GEMMLT_DEVICE static void multiply(const GemmArguments& gemm, const Work& work,
                                     typename Layout::Accumulators& acc) {
    const int64_t firstK = int64_t{work.firstStep} * kTileK;
    const int64_t lastK = firstK + int64_t{work.steps - 1} * kTileK;
    const Span span{gemm.schedule.order.locate(work.tile), firstK, work.steps,
                    static_cast<uint32_t>(lesser<int64_t>(gemm.k - lastK, kTileK))};
    awaitLdsOfLastRound();
    Block::multiply(gemm, span, lds(), threadIndex(Layout::kThreads), acc);
  }

  GEMMLT_DEVICE static typename Layout::Wave currentWave() {
    const uint32_t thread = threadIndex(Layout::kThreads);
    return {.lane = thread % kWaveSize, .wave = uniform(thread / kWaveSize)};
  }

  GEMMLT_DEVICE static std::byte* staging(uint32_t wave) {
    return lds() + wave * grid::TileLoop<Worker, Written>::kStagingBytes;
  }

  GEMMLT_DEVICE static std::byte* lds() {
    constexpr int kBytes =
        greater(Block::kSharedBytes, Layout::kWaves * grid::TileLoop<Worker, Written>::kStagingBytes);
    alignas(kChunkBytes) __attribute__((shared)) std::byte shared[kBytes];
    return shared;
  }
};

}  // namespace gemmlt::amd
