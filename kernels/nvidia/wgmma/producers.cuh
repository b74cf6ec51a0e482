// Grid layer: gives each warp of the producers its loader, and takes it through the list of work.
#pragma once

#include "kernels/nvidia/wgmma/cluster_sum.cuh"
#include "kernels/nvidia/wgmma/general_loader.cuh"
#include "kernels/nvidia/wgmma/queue.cuh"
#include "kernels/nvidia/wgmma/scale_loaders.cuh"
#include "kernels/nvidia/wgmma/tma_loader.cuh"
#include "kernels/nvidia/wgmma/token_gatherer.cuh"
#include "kernels/nvidia/wgmma/token_permuter.cuh"

namespace gemmlt::nvidia::wgmma {

// It gives the cue when `lead` of the tile's steps are left to load.
template <class Loader, class Cue>
GEMMLT_DEVICE void load(const Loader& loader, const SharedMemory& shared, const Assignment& tile,
                        RingPosition& ring, uint32_t lead, const Cue& cue) {
  // A warp keeps to its own stages, so it cannot get a whole lap ahead of one that it waits for.
  uint32_t step = (ring.stage + turnOfLoader()) % kLoaderTurns;
  RingPosition own = ring;
  if (step != 0) own.advance();
  GEMMLT_ROLLED
  for (; step < tile.steps; step += kLoaderTurns, own.advance(kLoaderTurns)) {
    if (lead != 0 && step + lead == tile.steps) cue();
    loader.fill(shared, own, tile.firstStep + step);
  }
  if constexpr (kLoaderTurns > 1) return ring.skip(tile.steps);
  ring = own;
}

// The consumers wait at the cluster's barrier for the producers, whose way to the first load they would
// otherwise slow by fetching their own code.
template <class Loader, class Tiles = Queue>
GEMMLT_DEVICE void produce(const Arguments& launch, const SharedMemory& shared, const Variant& variant) {
  RingPosition ring;
  bool started = false;
  if constexpr (kShape.tma && !kShape.grouped) {
    const Cluster cluster = Cluster::current();
    const Start start = launch.starts.of(cluster.index);
    const Assignment tile = Assignment::of(start, launch.tma, cluster);
    const Loader loader(launch.gemm, launch.tma, cluster, tile);
    Cluster::arrive();
    if (turnOfLoader() == 0) loader.prefetch(tile, launch.tma.prefetchSteps);
    Cluster::wait();
    waitForPreviousKernel();
    load(loader, shared, tile, ring, launch.tma.admitSteps, admitNextKernel);
    started = start.steps != 0;
  } else {
    Cluster::arrive();
    Cluster::wait();
    waitForPreviousKernel();
  }

  Work work;
  for (Tiles queue(launch, shared); queue.pop(launch, work); started = false) {
    const Cluster cluster = Cluster::current();
    const Assignment tile = Assignment::of(queue.gemm(launch), queue.tma(launch), work, cluster);
    if (kShape.grouped && tile.steps == 0) {
      queue.askForNext();
      continue;
    }
    if (!started) {
      const Loader loader(queue.gemm(launch), queue.tma(launch), cluster, tile);
      const uint32_t lead = kShape.dealsTiles() ? lesser(tile.steps, Dealer::kLeadSteps) : 0;
      load(loader, shared, tile, ring, lead, [&] { queue.askForNext(); });
    }
    ClusterSum::lendStages(shared, ring);
    tileOfC(launch, shared, queue, variant).fill(tile, ring);
  }
  // Much earlier, and the next kernel's prefetches would compete with these loads.
  admitNextKernel();

  // Workgroups that share loads arrive on this one's barriers, so it stays until they have.
  if (Cluster::current().plane() == 1) return;
  GEMMLT_ROLLED
  for (int stage = 0; stage < kShape.stages; ++stage, ring.advance())
    shared.empty(ring.stage).wait(ring.phase ^ 1);
}

// The same for a warp that helps the one with A. Its first tile goes through the same code as the others, or
// a compact entry point would be too long.
template <class Loader>
GEMMLT_DEVICE void assist(const Arguments& launch, const SharedMemory& shared, const Variant& variant) {
  Cluster::arrive();
  const Start start = kShape.grouped ? Start{} : launch.starts.of(Cluster::current().index);
  Assignment tile = Assignment::of(start, launch.tma, Cluster::current());
  if (start.steps == 0) Cluster::wait();
  RingPosition ring;
  Queue queue(launch, shared);
  uint32_t pops = start.steps != 0 ? 2 : 1;
  for (bool hasTile = start.steps != 0;; pops = 1) {
    if (hasTile) {
      const Loader loader(queue.gemm(launch), queue.tma(launch), Cluster::current(), tile);
      if (pops == 2) {
        loader.prefetch(tile, launch.tma.prefetchSteps);
        Cluster::wait();
      }
      if (!kShape.grouped) waitForPreviousKernel();
      load(loader, shared, tile, ring, 0, [] {});
      ClusterSum::lendStages(shared, ring);
      tileOfC(launch, shared, queue, variant).fill(tile, ring);
    }
    Work work;
    GEMMLT_ROLLED
    for (; pops > 0; --pops) {
      if (!queue.pop(launch, work)) return;
      queue.askForNext();
    }
    tile = Assignment::of(queue.gemm(launch), queue.tma(launch), work, Cluster::current());
    hasTile = !kShape.grouped || tile.steps != 0;
  }
}

GEMMLT_DEVICE void prefetchMapOfOutput(const Arguments& launch, const TensorMap& map) {
  if (!kShape.grouped && launch.tma.path == StorePath::tma && electLane()) prefetchMap(map);
  __syncwarp();
}

GEMMLT_DEVICE bool permutes(const Variant& variant) { return kShape.permutesTokens() && !variant.shuffled; }

// The producers' warps count on through their second warpgroup. Those with the same number modulo 4 share a
// scheduler, so the lighter jobs there pair up.
inline constexpr uint32_t kScaleWarp = 2;
inline constexpr uint32_t kSpareWarp = 3;
inline constexpr uint32_t kSecondPermuter = 4;
inline constexpr uint32_t kSecondSpareWarp = 6;

// One warp is too slow for both scales and zero points, so in a compact entry point a spare one takes the
// second.
template <bool kCompact>
GEMMLT_DEVICE uint32_t warpOfZeroPoints(const Variant& variant) {
  if (!kCompact || !variant.zeroPoints) return kScaleWarp;
  return !permutes(variant) ? kSpareWarp : kShape.producers() > 1 ? kSecondSpareWarp : kScaleWarp;
}

// The warps that a full stage has heard from. Permuters speak for the warp that loads the tokens, which
// learns the order of the weights from the launch; compactEntryFor keeps that the same as the variant's.
template <bool kCompact>
GEMMLT_DEVICE uint32_t arrivalsOfStage(const Variant& variant) {
  return kLoadingWarps + (warpOfZeroPoints<kCompact>(variant) != kScaleWarp ? 1 : 0) +
         (permutes(variant) ? kShape.producers() - 1 : 0);
}

// Warp 0 loads A and warp 1 B. Warp 2 loads any scales, or with warp 3 takes the second turn. Otherwise warp
// 3 permutes tokens, loads zero points or deals the tiles of groups. The template keeps what a kernel lacks
// from being compiled.
template <bool kCompact, bool kPermutes = kShape.permutesTokens()>
GEMMLT_DEVICE void fillRing(const Arguments& launch, const SharedMemory& shared, uint32_t warp,
                            const Variant& variant) {
  if (kShape.loadsCInRing() && variant.mayReadC && warp == kSpareWarp && launch.gemm.c.data != nullptr)
    prefetchMapOfOutput(launch, launch.tma.c);
  if constexpr (!kShape.tma) return produce<GeneralLoader>(launch, shared, variant);
  if constexpr (kPermutes && kShape.grouped) {
    if (warp == 1) return assist<TokenCopier>(launch, shared, variant);
  } else if constexpr (kShape.gathersTokens()) {
    if (warp == 1 && launch.gemm.extras.gatheredIndices != nullptr)
      return assist<TokenGatherer>(launch, shared, variant);
  }
  if (kLoaderTurns > 1 && warp >= 2)
    prefetchMapOfOutput(launch, warp == 2 ? launch.tma.d : launch.tma.restOfD);
  if (kLoaderTurns > 1 || warp < (kOnlyAByTma ? 1 : 2)) return produce<TmaLoader>(launch, shared, variant);
  if (kShape.convolves && warp == 1) return produce<TmaPixels>(launch, shared, variant);
  if constexpr (kLoadingWarps == 3) {
    const uint32_t second = warpOfZeroPoints<kCompact>(variant);
    if (warp == kScaleWarp && kCompact && kShape.hasWeightScales() &&
        (!variant.zeroPoints || second != kScaleWarp))
      return assist<ScaleLoader<0>>(launch, shared, variant);
    if (warp == kScaleWarp) return assist<ScaleLoader<0, 1>>(launch, shared, variant);
    if (warp == second) {
      prefetchMapOfOutput(launch, launch.tma.d);
      return assist<ScaleLoader<1>>(launch, shared, variant);
    }
  }
  if constexpr (kPermutes) {
    if (permutes(variant) && warp <= kSecondPermuter) {
      prefetchMapOfOutput(launch, launch.tma.d);
      return assist<TokenPermuter>(launch, shared, variant);
    }
  }
  Cluster::arrive();
  Cluster::wait();
  prefetchMapOfOutput(launch, warp == 2 || kLoadingWarps == 3 ? launch.tma.d : launch.tma.restOfD);
  if constexpr (kShape.dealsTiles()) {
    if (warp == kSpareWarp) Dealer(launch, shared).run();
  }
}

}  // namespace gemmlt::nvidia::wgmma
