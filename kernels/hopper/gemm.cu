// Grid layer: the persistent, warp-specialised GEMM. Warpgroup 0 fills a ring of stages; the others multiply
// out of it and store. Both sides walk the same list of work, so the loads run ahead into the next tile.
#include "kernels/hopper/cluster_sum.cuh"
#include "kernels/hopper/direct_store.cuh"
#include "kernels/hopper/general_loader.cuh"
#include "kernels/hopper/main_loop.cuh"
#include "kernels/hopper/team.cuh"
#include "kernels/hopper/tma_loader.cuh"
#include "kernels/hopper/tma_store.cuh"

namespace gemmlt::hopper {

using Loader = std::conditional_t<kShape.tma, TmaLoader, GeneralLoader>;

// A TMA producer needs few registers, and hands the rest to two consumers.
inline constexpr bool kMovesRegisters = kShape.tma && kShape.consumers == 2;

GEMMLT_DEVICE void produce(const Arguments& arguments, const SharedMemory& shared, const Cluster& cluster) {
  const Schedule& schedule = arguments.gemm.schedule;
  RingPosition ring;
  Work work;
  for (WorkQueue queue(schedule, cluster.index); queue.pop(schedule, work);) {
    const Assignment tile = Assignment::of(schedule, work, cluster);
    const Loader loader(arguments, cluster, tile);
    // As late as can be; after the first tile these do nothing.
    waitForPreviousKernel();
    admitNextKernel();
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < tile.steps; ++step, ring.advance())
      loader.fill(shared, ring, tile.firstStep + step);
  }
}

GEMMLT_DEVICE void consume(const Arguments& arguments, const SharedMemory& shared) {
  const GemmArguments& gemm = arguments.gemm;
  RingState ring;
  StagingState staging;
  Work work;
  WorkQueue queue(gemm.schedule, Cluster::current().index);
  waitForPreviousKernel();
  for (uint32_t turn = 0; queue.pop(gemm.schedule, work); turn ^= 1) {
    const Assignment tile = Assignment::of(gemm.schedule, work, Cluster::current());
    Consumer consumer = Consumer::current();
    if (kShape.pingPong && turn != consumer.index) {
      ring.position.skip(tile.steps);
      continue;
    }
    // The main loop hides their latency.
    const RowBias bias = RowBias::load(gemm, tile, consumer);
    if (arguments.tmaStore) TmaStore::prefetch(arguments, tile, consumer);
    ClusterSum(shared, Cluster::current(), consumer).prepare();

    Sums sums{};
    MainLoop(shared, Cluster::current(), consumer, ring).run(arguments, tile.steps, sums);

    consumer = Consumer::current();
    const Cluster cluster = Cluster::current();
    if (!ClusterSum(shared, cluster, consumer).gather(sums, staging)) continue;
    if (gemm.schedule.isPartial(work) &&
        !joinPartials(WarpgroupTeam(shared, cluster, consumer), gemm.schedule, gemm.fixup, cluster.index,
                      work.tile, sums)) {
      continue;
    }
    if (arguments.tmaStore) {
      TmaStore(arguments, shared, consumer, bias, staging).store(tile, sums);
    } else {
      DirectStore(gemm, shared, consumer).store(tile, sums);
    }
  }
  TmaStore::finish(Consumer::current());
}

inline constexpr int kThreads = kShape.threads();
inline constexpr int kOccupancy = kShape.occupancy();

extern "C" __global__ __launch_bounds__(kThreads, kOccupancy) void GEMMLT_KERNEL_NAME(
    const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(1024) std::byte memory[];
  const SharedMemory shared{{static_cast<uint32_t>(__cvta_generic_to_shared(memory))}};
  const uint32_t warp = __shfl_sync(~0U, threadIdx.x / 32, 0);

  if (warp == 0 && electLane()) {
    if constexpr (kShape.tma) {
      prefetchMap(arguments.a.whole);
      prefetchMap(arguments.b.whole);
      prefetchMap(arguments.a.edge);
      prefetchMap(arguments.b.edge);
    }
    if (arguments.tmaStore) prefetchMap(arguments.d);
    shared.initBarriers(Cluster::current());
    Cluster::publishBarriers();
  }
  __syncthreads();
  Cluster::sync();

  if (warp < kWarps) {
    if constexpr (kMovesRegisters) shrinkRegisters<24>();
    if (Loader::takesPart(warp)) produce(arguments, shared, Cluster::current());
    __syncwarp();
  } else {
    if constexpr (kMovesRegisters) growRegisters<240>();
    consume(arguments, shared);
  }

  // Other workgroups arrive on this one's barriers to the end.
  Cluster::sync();
}

}  // namespace gemmlt::hopper
