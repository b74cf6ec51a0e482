// Grid layer: the persistent, warp-specialised GEMM. Producers fill a ring of stages, and consumers multiply
// out of it and store. Both sides walk the same list of work, so the loads run ahead into the next tile.
#include "kernels/nvidia/wgmma/cluster_sum.cuh"
#include "kernels/nvidia/wgmma/gated_store.cuh"
#include "kernels/nvidia/wgmma/main_loop.cuh"
#include "kernels/nvidia/wgmma/producers.cuh"
#include "kernels/nvidia/wgmma/quantising_store.cuh"
#include "kernels/nvidia/wgmma/queue.cuh"
#include "kernels/nvidia/wgmma/rolled_store.cuh"
#include "kernels/nvidia/wgmma/slice_sum.cuh"
#include "kernels/nvidia/wgmma/team.cuh"
#include "kernels/nvidia/wgmma/tf32_repair.cuh"
#include "kernels/nvidia/wgmma/tma_store.cuh"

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
    // Made anew at each use, so that it holds no register through the main loop.
    const auto c = [&] { return tileOfC(launch, shared, queue, variant); };
    TileVectors vectors{};
    vectors.loadEarly(gemm, path(), tile, consumer);
    if (isUnrolled(path())) {
      TileVectors::prefetch(gemm, tile, consumer);
      // The entry point with C is for bf16 layers, where a burst of prefetches delays the weights.
      if (!kCompact) c().prefetch(tile, consumer);
    }
    __syncwarp();
    if (!kShape.slicedK || consumer.index == 0) ClusterSum(shared, Cluster::current(), consumer).prepare();

    Accumulators acc{};
    MainLoop(variant, shared, Cluster::current(), consumer, ring, c().inRing())
        .run(launch.gemm, gemm, tile, acc);

    consumer = Consumer::current();
    if constexpr (kShape.slicedK) {
      if (!addSlices(shared, consumer, turn, acc)) continue;
    }
    if constexpr (kInput == Input::tf32) {
      Tf32Repair(gemm, tile, consumer).run(acc);
      consumer = Consumer::current();
    }
    const Cluster cluster = Cluster::current();
    if (!ClusterSum(shared, cluster, consumer).gather(acc, ring.position, staging)) {
      c().release(ring.position);
      continue;
    }
    if (!kShape.grouped && gemm.schedule.isPartial(work)) [[unlikely]] {
      const WarpgroupTeam team(shared, cluster, consumer);
      const uint32_t worker = launch.starts.workerOf(cluster.index);
      if (!joinPartials<WarpgroupTeam::kReadAtOnce>(team, gemm.schedule, gemm.fixup, worker, work.tile,
                                                    acc)) {
        c().release(ring.position);
        continue;
      }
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
        unrolled.storeCompact(tile, c(), ring.position, values);
      } else if (isUnrolled(tma.path)) {
        unrolled.store(tile, c(), ring.position, values);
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
        shared.initBarriers(Cluster::current(), warp % kWarps, arrivalsOfStage<kCompact>(variant));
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
  run<false>(launch, {gemm.typeA, gemm.typeB, gemm.outputType, majorOfA(gemm), majorOfB(gemm), true,
                      gemm.shuffledA, gemm.blockScalesA.zeroPoints});
}

template <DataType kA, DataType kB, bool kReadsC, bool kShuffled, bool kZeroPoints, bool kShortGroups>
GEMMLT_DEVICE void runCompact(const Arguments& launch) {
  run<true>(launch, {kA, kB, compactOutputOf(kB), majorOfA(launch.gemm),
                     compactTakesBAcrossK(kExchanged) ? majorOfB(launch.gemm) : Major::k, kReadsC, kShuffled,
                     kZeroPoints,
                     !kZeroPoints   ? Groups::any
                     : kShortGroups ? Groups::onlyShort
                                    : Groups::onlyLong});
}

// A launch fetches the first 64 KiB of an entry point's code ahead. The rest comes from memory when it is
// reached, at about 2 us for 4 KiB. So the usual matmuls have entry points that are shorter than that.
#define GEMMLT_COMPACT_ENTRY(name, a, b, ...)                                                               \
  extern "C" __global__ __launch_bounds__(kThreads,                                                         \
                                          kOccupancy) void name(const __grid_constant__ Arguments launch) { \
    runCompact<DataType{a}, DataType{b}, __VA_ARGS__>(launch);                                              \
  }
// gemmlt-catalog defines this as a GEMMLT_COMPACT_ENTRY for each.
GEMMLT_COMPACT_ENTRIES

}  // namespace gemmlt::nvidia::wgmma
