// Grid layer: the persistent, warp-specialised GEMM. Warpgroup 0 fills a ring of stages; the others multiply
// out of it and store. Both sides walk the same list of work, so the loads run ahead into the next tile.
#include "kernels/hopper/cluster_sum.cuh"
#include "kernels/hopper/direct_store.cuh"
#include "kernels/hopper/full_store.cuh"
#include "kernels/hopper/general_loader.cuh"
#include "kernels/hopper/main_loop.cuh"
#include "kernels/hopper/queue.cuh"
#include "kernels/hopper/team.cuh"
#include "kernels/hopper/tma_loader.cuh"
#include "kernels/hopper/tma_store.cuh"

namespace gemmlt::hopper {

using Loader = std::conditional_t<kShape.tma, TmaLoader, GeneralLoader>;

// A TMA producer needs few registers, and hands the rest to the consumers, which have none to spare if they
// are several or share the unit with another workgroup.
inline constexpr int kThreads = kShape.threads();
inline constexpr int kOccupancy = kShape.occupancy();
inline constexpr bool kMovesRegisters = kShape.tma && (kShape.consumers > 1 || kOccupancy > 1);
inline constexpr int kLaunchRegisters = 65536 / kOccupancy / kThreads / 8 * 8;
inline constexpr int kProducerRegisters = kShape.grouped || kShape.convolves ? 40 : 24;
inline constexpr int kConsumerRegisters =
    lesser(240, kLaunchRegisters + (kLaunchRegisters - kProducerRegisters) / kShape.consumers / 8 * 8);

// Where a plain but unaligned D is rare, the full epilogue serves it too.
inline constexpr bool kHasDirectStore = kInput != Input::fp8 && !kShape.grouped && !kShape.convolves;

GEMMLT_DEVICE void produce(const Arguments& launch, const SharedMemory& shared) {
  RingPosition ring;
  Work work;
  for (Queue queue(launch, Cluster::current().index); queue.pop(launch, work);) {
    const Cluster cluster = Cluster::current();
    const Assignment tile = Assignment::of(queue.gemm(launch), work, cluster);
    if (kShape.grouped && tile.steps == 0) continue;
    const Loader loader(queue.gemm(launch), queue.tma(launch), cluster, tile);
    // As late as can be; after the first tile these do nothing.
    waitForPreviousKernel();
    admitNextKernel();
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < tile.steps; ++step, ring.advance())
      loader.fill(shared, ring, tile.firstStep + step);
  }
}

GEMMLT_DEVICE void consume(const Arguments& launch, const SharedMemory& shared) {
  RingState ring;
  StagingState staging;
  Work work;
  Queue queue(launch, Cluster::current().index);
  waitForPreviousKernel();
  for (uint32_t turn = 0; queue.pop(launch, work); turn ^= 1) {
    const GemmArguments& gemm = queue.gemm(launch);
    const Transfers& tma = queue.tma(launch);
    const Assignment tile = Assignment::of(gemm, work, Cluster::current());
    Consumer consumer = Consumer::current();
    // Without ping-pong this is never true, but only with such a branch does ptxas see that the loop does not
    // diverge, and keep its state in uniform registers. Three consumers lack the register that it costs.
    if (kShape.consumers < 3 && turn == (kShape.pingPong ? consumer.index ^ 1 : consumer.index + 2)) {
      ring.position.skip(tile.steps);
      continue;
    }
    // The main loop hides their latency.
    RowBias bias = RowBias::load(gemm, tma, tile, consumer);
    if (tma.stores) TmaStore::prefetch(gemm, tma, tile, consumer);
    ClusterSum(shared, Cluster::current(), consumer).prepare();

    Sums sums{};
    MainLoop(shared, Cluster::current(), consumer, ring).run(launch.gemm, tile, sums);

    consumer = Consumer::current();
    const Cluster cluster = Cluster::current();
    if (!ClusterSum(shared, cluster, consumer).gather(sums, staging)) continue;
    if (!kShape.grouped && gemm.schedule.isPartial(work)) {
      const WarpgroupTeam team(shared, cluster, consumer);
      if (!joinPartials(team, gemm.schedule, gemm.fixup, cluster.index, work.tile, sums)) continue;
      bias = RowBias::load(gemm, tma, tile, consumer);  // Again, as the fix-up needs every register.
    }
    if (tma.stores) {
      TmaStore(gemm, tma, shared, consumer, bias, staging).store(tile, sums);
      continue;
    }
    if constexpr (kShape.grouped) {
      // An earlier group's stores may still be reading the staging area.
      TmaStore::finish(consumer);
      consumer.sync();
    }
    if (kHasDirectStore && gemm.commonEpilogue && gemm.rowSums == nullptr) {
      DirectStore(gemm, shared, consumer).store(tile, sums);
    } else {
      FullStore(gemm, shared, consumer, tile).store(sums);
    }
  }
  TmaStore::finish(Consumer::current());
}

extern "C" __global__ __launch_bounds__(kThreads, kOccupancy) void GEMMLT_KERNEL_NAME(
    const __grid_constant__ Arguments launch) {
  extern __shared__ __align__(1024) std::byte memory[];
  const SharedMemory shared{{static_cast<uint32_t>(__cvta_generic_to_shared(memory))}};
  const uint32_t warp = uniform(threadIdx.x / 32);

  if (warp == 0 && electLane()) {
    if constexpr (kShape.tma && !kShape.grouped) {
      prefetchMap(launch.tma.a.whole);
      prefetchMap(launch.tma.b.whole);
      prefetchMap(launch.tma.a.edge);
      prefetchMap(launch.tma.b.edge);
    }
    if (launch.tma.stores) prefetchMap(launch.tma.d);
    shared.initBarriers(Cluster::current());
    Cluster::publishBarriers();
  }
  __syncthreads();
  Cluster::sync();

  if (warp < kWarps) {
    if constexpr (kMovesRegisters) shrinkRegisters<kProducerRegisters>();
    if (Loader::takesPart(warp)) produce(launch, shared);
    __syncwarp();
  } else {
    if constexpr (kMovesRegisters) growRegisters<kConsumerRegisters>();
    consume(launch, shared);
  }

  // Other workgroups arrive on this one's barriers to the end.
  Cluster::sync();
}

}  // namespace gemmlt::hopper
