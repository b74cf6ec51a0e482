// Grid layer: the persistent, warp-specialised GEMM. Warpgroup 0 fills a ring of stages; the others multiply
// out of it and store. Both sides walk the same list of work, so the loads run ahead into the next tile.
#include "kernels/nvidia/wgmma/cluster_sum.cuh"
#include "kernels/nvidia/wgmma/general_loader.cuh"
#include "kernels/nvidia/wgmma/main_loop.cuh"
#include "kernels/nvidia/wgmma/queue.cuh"
#include "kernels/nvidia/wgmma/rolled_store.cuh"
#include "kernels/nvidia/wgmma/team.cuh"
#include "kernels/nvidia/wgmma/tf32_repair.cuh"
#include "kernels/nvidia/wgmma/tma_loader.cuh"
#include "kernels/nvidia/wgmma/tma_store.cuh"

namespace gemmlt::nvidia::wgmma {

// A TMA producer needs few registers, and hands the rest to the consumers, which have none to spare if they
// are several or share the SM with another workgroup.
inline constexpr int kThreads = kShape.threads();
inline constexpr int kOccupancy = kShape.occupancy();
inline constexpr bool kMovesRegisters = kShape.tma && (kShape.consumers > 1 || kOccupancy > 1);
inline constexpr int kLaunchRegisters = 65536 / kOccupancy / kThreads / 8 * 8;
inline constexpr int kProducerRegisters = kShape.grouped || kShape.convolves ? 40 : 24;
inline constexpr int kConsumerRegisters =
    lesser(240, kLaunchRegisters + (kLaunchRegisters - kProducerRegisters) / kShape.consumers / 8 * 8);

// Until the first tile's loads, all of this overlaps the setting up of the barriers.
template <class Loader>
GEMMLT_DEVICE void produce(const Arguments& launch, const SharedMemory& shared) {
  RingPosition ring;
  bool started = false;
  Work work;
  for (Queue queue(launch, Cluster::current().index); queue.pop(launch, work);) {
    const Cluster cluster = Cluster::current();
    const Assignment tile = Assignment::of(queue.gemm(launch), launch.fit, work, cluster);
    if (kShape.grouped && tile.steps == 0) continue;
    const Loader loader(queue.gemm(launch), queue.tma(launch), cluster, tile);
    if (!started) {
      if constexpr (!kShape.grouped && requires { loader.prefetch(tile); }) {
        if (launch.prefetches) loader.prefetch(tile);
      }
      Cluster::wait();
    }
    started = true;
    waitForPreviousKernel();
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < tile.steps; ++step, ring.advance()) {
      loader.fill(shared, ring, tile.firstStep + step);
    }
    ClusterSum::lendStages(shared, ring);
  }
  // Any earlier, and the next kernel's prefetches would compete with these loads.
  admitNextKernel();
  if (!started) Cluster::wait();

  // Workgroups that share loads arrive on this one's barriers, so it stays until they have.
  if (Cluster::current().plane() == 1) return;
  GEMMLT_ROLLED
  for (int stage = 0; stage < kShape.stages; ++stage, ring.advance())
    shared.empty(ring.stage).wait(ring.phase ^ 1);
}

GEMMLT_DEVICE void consume(const Arguments& launch, const SharedMemory& shared) {
  RingState ring;
  StagingState staging;
  Work work;
  Queue queue(launch, Cluster::current().index);
  for (uint32_t turn = 0; queue.pop(launch, work); turn ^= 1) {
    const GemmArguments& gemm = queue.gemm(launch);
    const Transfers& tma = queue.tma(launch);
    const Assignment tile = Assignment::of(gemm, launch.fit, work, Cluster::current());
    Consumer consumer = Consumer::current();
    // Without ping-pong this is never true, but only with such a branch does ptxas see that the loop does not
    // diverge, and keep its state in uniform registers. A divergent loop of unknown length undoes that.
    if (turn == (kShape.pingPong ? consumer.index ^ 1 : consumer.index + 2)) {
      ring.position.skip(tile.steps);
      continue;
    }
    waitForPreviousKernel();
    // The main loop hides their latency. An exchanged tile's bias would hold too many registers meanwhile.
    TileBias bias{};
    if (!kExchanged) bias = TileBias::load(gemm, tma, tile, consumer);
    if (isUnrolled(tma.path)) TmaStore::prefetch(gemm, tma, tile, consumer);
    __syncwarp();
    ClusterSum(shared, Cluster::current(), consumer).prepare();

    Accumulators acc{};
    MainLoop(shared, Cluster::current(), consumer, ring).run(launch.gemm, tile, acc);

    consumer = Consumer::current();
    if constexpr (kInput == Input::tf32) Tf32Repair(gemm, tile, consumer).run(acc);
    const Cluster cluster = Cluster::current();
    if (!ClusterSum(shared, cluster, consumer).gather(acc, ring.position, staging)) continue;
    if (!kShape.grouped && gemm.schedule.isPartial(work)) [[unlikely]] {
      const WarpgroupTeam team(shared, cluster, consumer);
      if (!joinPartials<WarpgroupTeam::kReadAtOnce>(team, gemm.schedule, gemm.fixup, cluster.index, work.tile,
                                                    acc))
        continue;
      // Again, as the fix-up needs every register.
      if (!kExchanged) bias = TileBias::load(gemm, tma, tile, consumer);
    }
    if (kExchanged) bias = TileBias::load(gemm, tma, tile, consumer);
    if (isUnrolled(tma.path)) [[likely]] {
      TmaStore(gemm, tma, launch.fit, shared, consumer, bias, staging).store(tile, acc);
      continue;
    }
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
  TmaStore::finish(Consumer::current());
}

GEMMLT_DEVICE void prefetchMaps(const Transfers& tma, const TileFit& fit) {
  prefetchMap(tma.a.whole);
  prefetchMap(tma.b.whole);
  prefetchMap(tma.a.edge);
  prefetchMap(tma.b.edge);
  if (tma.path != StorePath::tma) return;
  prefetchMap(tma.d);
  prefetchMap(fit.restOfD);
}

extern "C" __global__ __launch_bounds__(kThreads, kOccupancy) void GEMMLT_KERNEL_NAME(
    const __grid_constant__ Arguments launch) {
  extern __shared__ __align__(1024) std::byte memory[];
  const SharedMemory shared{{static_cast<uint32_t>(__cvta_generic_to_shared(memory))}};
  const uint32_t warp = uniform(threadIdx.x / 32);

  if (warp / kWarps == 1) {
    if (electLane()) shared.initBarriers(Cluster::current(), warp % kWarps);
    __syncwarp();
    Cluster::publishBarriers();
  }
  Cluster::arrive();

  if (warp >= kWarps) {
    Cluster::wait();
    if constexpr (kMovesRegisters) growRegisters<kConsumerRegisters>();
    consume(launch, shared);
  } else {
    if constexpr (kMovesRegisters) shrinkRegisters<kProducerRegisters>();
    if constexpr (!kShape.tma) {
      produce<GeneralLoader>(launch, shared);
    } else if ((warp & 2) != 0) {
      if (!kShape.grouped && warp == 2 && electLane()) prefetchMaps(launch.tma, launch.fit);
      __syncwarp();
      Cluster::wait();
    } else if ((warp & 1) == 0) {
      produce<TmaMatrixA>(launch, shared);
    } else {
      produce<std::conditional_t<kShape.convolves, TmaPixels, TmaMatrixB>>(launch, shared);
    }
  }
}

}  // namespace gemmlt::nvidia::wgmma
