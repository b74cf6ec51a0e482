// Grid layer: the persistent, warp-specialised GEMM. Warpgroup 0 fills a ring of stages; the others multiply
// out of it and store. Both sides walk the same list of work, so the loads run ahead into the next tile.
#include "kernels/nvidia/wgmma/cluster_sum.cuh"
#include "kernels/nvidia/wgmma/gated_store.cuh"
#include "kernels/nvidia/wgmma/general_loader.cuh"
#include "kernels/nvidia/wgmma/main_loop.cuh"
#include "kernels/nvidia/wgmma/quantising_store.cuh"
#include "kernels/nvidia/wgmma/queue.cuh"
#include "kernels/nvidia/wgmma/rolled_store.cuh"
#include "kernels/nvidia/wgmma/scale_loaders.cuh"
#include "kernels/nvidia/wgmma/slice_sum.cuh"
#include "kernels/nvidia/wgmma/team.cuh"
#include "kernels/nvidia/wgmma/tf32_repair.cuh"
#include "kernels/nvidia/wgmma/tma_loader.cuh"
#include "kernels/nvidia/wgmma/tma_store.cuh"
#include "kernels/nvidia/wgmma/token_gatherer.cuh"
#include "kernels/nvidia/wgmma/token_permuter.cuh"

namespace gemmlt::nvidia::wgmma {

// A TMA producer needs few registers, and hands the rest to the consumers, which have none to spare if they
// are several or share the SM with another workgroup. One that permutes tokens needs nearly as many.
inline constexpr int kThreads = kShape.threads();
inline constexpr int kOccupancy = kShape.occupancy();
inline constexpr bool kMovesRegisters =
    kShape.tma && (kShape.permutesTokens() ? kShape.producers() + kShape.consumers > 4
                                           : kShape.consumers > 1 || kOccupancy > 1);
inline constexpr int kLaunchRegisters = 65536 / kOccupancy / kThreads / 8 * 8;
inline constexpr int kProducerRegisters = kShape.permutesTokens()                    ? 80
                                          : kShape.hasWeightScales() && kWidth < 256 ? 56
                                          : kShape.plain() && kLoadingWarps == 2     ? 24
                                                                                     : 40;
inline constexpr int kConsumerRegisters =
    lesser(240, kLaunchRegisters +
                    (kLaunchRegisters - kProducerRegisters) * kShape.producers() / kShape.consumers / 8 * 8);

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
GEMMLT_DEVICE void produce(const Arguments& launch, const SharedMemory& shared) {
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
    if (started) ClusterSum::lendStages(shared, ring);
  } else {
    Cluster::arrive();
    Cluster::wait();
    waitForPreviousKernel();
  }

  Work work;
  for (Tiles queue(launch, shared); queue.pop(launch, work); started = false) {
    if (started) continue;
    const Cluster cluster = Cluster::current();
    const Assignment tile = Assignment::of(queue.gemm(launch), queue.tma(launch), work, cluster);
    if (kShape.grouped && tile.steps == 0) {
      queue.askForNext();
      continue;
    }
    const Loader loader(queue.gemm(launch), queue.tma(launch), cluster, tile);
    const uint32_t lead = kShape.dealsTiles() ? lesser(tile.steps, Dealer::kLeadSteps) : 0;
    load(loader, shared, tile, ring, lead, [&] { queue.askForNext(); });
    ClusterSum::lendStages(shared, ring);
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
GEMMLT_DEVICE void assist(const Arguments& launch, const SharedMemory& shared) {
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

GEMMLT_DEVICE void prefetchMapOfD(const Arguments& launch, const TensorMap& map) {
  if (!kShape.grouped && launch.tma.path == StorePath::tma && electLane()) prefetchMap(map);
  __syncwarp();
}

GEMMLT_DEVICE bool permutes(const Variant& variant) { return kShape.permutesTokens() && !variant.shuffled; }

// One warp is too slow for both scales and zero points, so in a compact entry point a spare one takes the
// second.
template <bool kCompact>
GEMMLT_DEVICE uint32_t warpOfZeroPoints(const Variant& variant) {
  if (!kCompact || !variant.zeroPoints) return 2;
  return !permutes(variant) ? 3 : kShape.producers() > 1 ? 6 : 2;
}

template <bool kCompact>
GEMMLT_DEVICE uint32_t loadingWarps(const Variant& variant) {
  return kLoadingWarps + (warpOfZeroPoints<kCompact>(variant) != 2 ? 1 : 0) +
         (permutes(variant) ? kShape.producers() - 1 : 0);
}

// Warp 0 loads A and warp 1 B. Warp 2 loads any scales, or with warp 3 takes the second turn. Warp 3 of a
// grouped kernel deals the tiles. The template keeps what a kernel lacks from being compiled.
template <bool kCompact, bool kPermutes = kShape.permutesTokens()>
GEMMLT_DEVICE void fillRing(const Arguments& launch, const SharedMemory& shared, uint32_t warp,
                            const Variant& variant) {
  if constexpr (!kShape.tma) return produce<GeneralLoader>(launch, shared);
  if constexpr (kPermutes && kShape.grouped) {
    if (warp == 1) return assist<TokenCopier>(launch, shared);
  } else if constexpr (kShape.gathersTokens()) {
    if (warp == 1 && launch.gemm.extras.gatheredIndices != nullptr)
      return assist<TokenGatherer>(launch, shared);
  }
  if (kLoaderTurns > 1 && warp >= 2) prefetchMapOfD(launch, warp == 2 ? launch.tma.d : launch.tma.restOfD);
  if (kLoaderTurns > 1 || warp < (kOnlyAByTma ? 1 : 2)) return produce<TmaLoader>(launch, shared);
  if (kShape.convolves && warp == 1) return produce<TmaPixels>(launch, shared);
  if constexpr (kLoadingWarps == 3) {
    const uint32_t second = warpOfZeroPoints<kCompact>(variant);
    if (warp == 2 && kCompact && kShape.hasWeightScales() && (!variant.zeroPoints || second != 2))
      return assist<ScaleLoader<0>>(launch, shared);
    if (warp == 2) return assist<ScaleLoader<0, 1>>(launch, shared);
    if (warp == second) {
      prefetchMapOfD(launch, launch.tma.d);
      return assist<ScaleLoader<1>>(launch, shared);
    }
  }
  if constexpr (kPermutes) {
    if (permutes(variant) && warp <= 4) {
      prefetchMapOfD(launch, launch.tma.d);
      return assist<TokenPermuter>(launch, shared);
    }
  }
  Cluster::arrive();
  Cluster::wait();
  prefetchMapOfD(launch, warp == 2 || kLoadingWarps == 3 ? launch.tma.d : launch.tma.restOfD);
  if constexpr (kShape.dealsTiles()) {
    if (warp == 3) Dealer(launch, shared).run();
  }
}

GEMMLT_DEVICE void storeRolled(const GemmArguments& gemm, const SharedMemory& shared,
                               const Consumer& consumer, const Assignment& tile, Values& acc) {
  if constexpr (kShape.grouped) {
    // An earlier group's stores may still be reading the staging area.
    TmaStore::finish(consumer);
    consumer.sync();
  }
  constexpr Epilogues kFast = kShape.rolledEpilogues();
  if (kFast.serve(gemm.needs())) {
    RolledStore<kFast.first>(gemm, shared, consumer, tile).store(acc);
  } else {
    RolledStore<kAllFeatures>(gemm, shared, consumer, tile).store(acc);
  }
}

// Integer sums become floats only when all parts of K are in, so that D does not depend on the plan.
template <class Use>
GEMMLT_DEVICE void asValues(Fragment (&acc)[kFragments], const Use& use) {
  if constexpr (kShape.floatEpilogue) {
    Values values;
    // NOLINTNEXTLINE(bugprone-integer-division): the quotients are indices.
    each<4 * kFragments>([&](int i) { values[i / 4].v[i % 4] = static_cast<Value>(acc[i / 4].v[i % 4]); });
    use(values);
  } else {
    use(acc);
  }
}

template <bool kCompact>
GEMMLT_DEVICE void consume(const Arguments& launch, const SharedMemory& shared, Variant variant) {
  if constexpr (kShape.hasWeightScales()) {
    const WeightTables tables{shared.table()};
    if (variant.b == DataType::bf16) tables.fill<DataType::bf16>(variant.a, launch.gemm, Consumer::current());
    if (variant.b != DataType::bf16) tables.fill<DataType::f16>(variant.a, launch.gemm, Consumer::current());
  }
  RingState ring;
  StagingState staging;
  Work work;
  Queue queue(launch, shared);
  for (uint32_t turn = 0; queue.pop(launch, work); turn ^= 1) {
    queue.askForNext();
    const GemmArguments& gemm = queue.gemm(launch);
    const Transfers& tma = queue.tma(launch);
    const Assignment tile = Assignment::of(gemm, tma, work, Cluster::current());
    const auto path = [&] { return kCompact ? StorePath::tma : tma.path; };
    Consumer consumer = Consumer::current();
    // Without ping-pong this is never true, but only with such a branch does ptxas see that the loop does not
    // diverge, and keep its state in uniform registers. A divergent loop of unknown length undoes that.
    if (consumer.index == (kShape.pingPong ? turn ^ 1 : kShape.consumers)) {
      ring.position.skip(tile.steps);
      continue;
    }
    if (!kShape.grouped) waitForPreviousKernel();  // Groups come only after that wait.
    TileVectors vectors{};
    vectors.loadEarly(gemm, path(), tile, consumer);
    if (isUnrolled(path())) {
      TileVectors::prefetch(gemm, tile, consumer);
      if (!kCompact) TmaStore::prefetchC(gemm, tma, tile, consumer);
    }
    __syncwarp();
    if (!kShape.slicedK || consumer.index == 0) ClusterSum(shared, Cluster::current(), consumer).prepare();

    Accumulators acc{};
    MainLoop(variant, shared, Cluster::current(), consumer, ring).run(launch.gemm, gemm, tile, acc);

    consumer = Consumer::current();
    if constexpr (kShape.slicedK) {
      if (!addSlices(shared, consumer, turn, acc)) continue;
    }
    if constexpr (kInput == Input::tf32) Tf32Repair(gemm, tile, consumer).run(acc);
    const Cluster cluster = Cluster::current();
    if (!ClusterSum(shared, cluster, consumer).gather(acc, ring.position, staging)) continue;
    if (!kShape.grouped && gemm.schedule.isPartial(work)) [[unlikely]] {
      const WarpgroupTeam team(shared, cluster, consumer);
      const uint32_t worker = launch.starts.workerOf(cluster.index);
      if (!joinPartials<WarpgroupTeam::kReadAtOnce>(team, gemm.schedule, gemm.fixup, worker, work.tile, acc))
        continue;
      // Again, as the fix-up needs every register.
      vectors.loadEarly(gemm, path(), tile, consumer);
    }
    vectors.loadLate(gemm, path(), tile, consumer);
    TmaStore unrolled(variant.output, gemm, tma, shared, consumer, vectors, staging);
    asValues(acc, [&](Values& values) __attribute__((always_inline)) {
      if constexpr (kShape.gated) gate<kCompact>(gemm, consumer, tile, vectors, values);
      if constexpr (kShape.outScales) {
        QuantisingStore(gemm, shared, consumer, tile).store(values);
      } else if constexpr (kShape.gated) {
        GatedStore<kCompact>(gemm, tma, shared, consumer, tile).store(variant.output, staging, values);
      } else if constexpr (kCompact) {
        unrolled.storeCompact(tile, values);
      } else if (isUnrolled(tma.path)) {
        unrolled.store(tile, values);
      } else {
        storeRolled(gemm, shared, consumer, tile, values);
      }
    });
  }
  TmaStore::finish(Consumer::current());
}

template <bool kCompact>
GEMMLT_DEVICE void run(const Arguments& launch, Variant variant) {
  extern __shared__ __align__(1024) std::byte memory[];
  const SharedMemory shared{{static_cast<uint32_t>(__cvta_generic_to_shared(memory))}};
  const uint32_t warp = uniform(threadIdx.x / 32);

  if (warp >= kWarps && (kShape.producers() == 1 || warp / kWarps <= kShape.consumers)) {
    if (warp / kWarps == 1) {
      if (electLane())
        shared.initBarriers(Cluster::current(), warp % kWarps, loadingWarps<kCompact>(variant));
      __syncwarp();
      Cluster::publishBarriers();
    }
    Cluster::arrive();
    if constexpr (kMovesRegisters) growRegisters<kConsumerRegisters>();
    Cluster::wait();
    consume<kCompact>(launch, shared, variant);
  } else {
    if constexpr (kShape.tma && !kShape.grouped) {
      if (electLane()) {
        prefetchMap(launch.tma.operands[warp % 2].whole);
        prefetchMap(launch.tma.operands[warp % 2].edge);
      }
      __syncwarp();
    }
    if constexpr (kMovesRegisters) shrinkRegisters<kProducerRegisters>();
    const bool follows = kShape.producers() > 1 && warp >= kWarps;
    fillRing<kCompact>(launch, shared, follows ? kWarps + warp % kWarps : warp, variant);
  }
}

extern "C" __global__ __launch_bounds__(kThreads, kOccupancy) void GEMMLT_KERNEL_NAME(
    const __grid_constant__ Arguments launch) {
  const GemmArguments& gemm = launch.gemm;
  run<false>(launch, {gemm.typeA, gemm.typeB, gemm.outputType, majorOfA(gemm), majorOfB(gemm), gemm.shuffledA,
                      gemm.blockScalesA.zeroPoints});
}

template <DataType kA, DataType kB, bool kShuffled, bool kZeroPoints>
GEMMLT_DEVICE void runCompact(const Arguments& launch) {
  run<true>(launch,
            {kA, kB, compactOutputOf(kB), majorOfA(launch.gemm),
             compactTakesBAcrossK(kExchanged) ? majorOfB(launch.gemm) : Major::k, kShuffled, kZeroPoints});
}

// A launch fetches the first 64 KiB of an entry point's code ahead. The rest comes from memory when it is
// reached, at about 2 us for 4 KiB. So the usual matmuls have entry points that are shorter than that.
#define GEMMLT_COMPACT_ENTRY(name, a, b, shuffled, zeroPoints)                                              \
  extern "C" __global__ __launch_bounds__(kThreads,                                                         \
                                          kOccupancy) void name(const __grid_constant__ Arguments launch) { \
    runCompact<DataType{a}, DataType{b}, shuffled, zeroPoints>(launch);                                     \
  }
// gemmlt-catalog defines this as a GEMMLT_COMPACT_ENTRY for each.
GEMMLT_COMPACT_ENTRIES

}  // namespace gemmlt::nvidia::wgmma
