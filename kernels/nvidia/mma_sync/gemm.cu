// Grid layer: the persistent f32 and f64 GEMM. Warpgroup 0 fills a ring of stages; the other warps multiply
// out of it and store, each at its own pace. Both sides walk the same list of work.
#include "kernels/nvidia/mma_sync/loader.cuh"
#include "kernels/nvidia/mma_sync/store.cuh"

namespace gemmlt::nvidia::mma_sync {

// A warp as the Team of joinPartials. __syncwarp extends the first lane's release and acquire to the others.
struct WarpTeam {
  static constexpr int kThreads = 32;
  Consumer consumer;

  GEMMLT_DEVICE uint32_t thread() const { return consumer.lane; }
  GEMMLT_DEVICE uint32_t index() const { return consumer.warp; }
  GEMMLT_DEVICE static uint32_t count() { return kWarps; }

  GEMMLT_DEVICE uint32_t peek(const uint32_t* counter) const {
    uint32_t value = 0;
    if (thread() == 0)
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
    __syncwarp();
    return uniform(value);
  }

  GEMMLT_DEVICE uint32_t arrive(uint32_t* counter) const {
    uint32_t value = 0;
    __syncwarp();
    if (thread() == 0)
      asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 1;" : "=r"(value) : "l"(counter) : "memory");
    __syncwarp();
    return uniform(value);
  }

  GEMMLT_DEVICE void reset(uint32_t* counter) const {
    if (thread() == 0) __stcg(counter, 0);
  }

  using Native = std::conditional_t<kShape.elementBytes == 4, float4, double2>;
  GEMMLT_DEVICE static Chunk load(const Chunk* from) {
    return bitCast<Chunk>(__ldcg(reinterpret_cast<const Native*>(from)));
  }
  GEMMLT_DEVICE static void store(Chunk* to, const Chunk& chunk) {
    __stcg(reinterpret_cast<Native*>(to), bitCast<Native>(chunk));
  }
};

GEMMLT_DEVICE void produce(const GemmArguments& gemm, Ring ring) {
  Work work;
  WorkQueue queue(gemm.schedule, blockIdx.x);
  waitForPreviousKernel();
  admitNextKernel();
  while (queue.pop(gemm.schedule, work)) {
    const TilePosition tile = gemm.schedule.order.locate(work.tile);
    const int64_t depth = int64_t{work.firstStep} * kDepth;
    // With nothing to read, the arrays may be null too.
    const bool arrays = gemm.pointerArrays && gemm.k > 0;
    Loader<kShape.tileM> a(gemm.a, gemm.a.baseOf(tile.batch, arrays), gemm.transposeA, gemm.m,
                           int64_t{tile.row} * kShape.tileM, depth, tile.batch);
    Loader<kShape.tileN> b(gemm.b, gemm.b.baseOf(tile.batch, arrays), !gemm.transposeB, gemm.n,
                           int64_t{tile.column} * kShape.tileN, depth, tile.batch);
    const auto lastDepths =
        static_cast<int>(lesser<int64_t>(gemm.k - depth - int64_t{work.steps - 1} * kDepth, kDepth));
    GEMMLT_ROLLED
    for (uint32_t left = work.steps; left > 0; --left, ring.advance()) {
      const int depths = left == 1 ? lastDepths : kDepth;
      ring.waitUntilEmpty();
      a.fill(ring.a(), depths);
      b.fill(ring.b(), depths);
      arriveAfterCopies(ring.full());
    }
  }
  waitForCopies();
}

GEMMLT_DEVICE void consume(const GemmArguments& gemm, Ring ring) {
  Work work;
  WorkQueue queue(gemm.schedule, blockIdx.x);
  waitForPreviousKernel();
  while (queue.pop(gemm.schedule, work)) {
    Accumulators acc{};
    Multiplier(gemm, Consumer::current()).run(ring, work.steps, acc);

    const Consumer consumer = Consumer::current();
    if (gemm.schedule.isPartial(work) &&
        !joinPartials(WarpTeam{consumer}, gemm.schedule, gemm.fixup, blockIdx.x, work.tile, acc)) {
      continue;
    }
    Store(gemm, consumer, gemm.schedule.order.locate(work.tile)).store(ring, acc);
  }
}

inline constexpr int kThreads = kShape.threads();
inline constexpr int kOccupancy = kShape.occupancy;

// The loaders need few registers, and hand the rest to the warps that hold the accumulators.
inline constexpr int kLoaderRegisters = 40;
inline constexpr int kEvenRegisters = 65536 / (kThreads * kOccupancy) / 8 * 8;
inline constexpr int kConsumerRegisters =
    (kEvenRegisters * kThreads - kLoaderRegisters * kLoaderThreads) / (32 * kWarps) / 8 * 8;
inline constexpr bool kMovesRegisters = sizeof(Accumulators) / 4 >= kEvenRegisters / 2;

extern "C" __global__ __launch_bounds__(kThreads, kOccupancy) void GEMMLT_KERNEL_NAME(
    const __grid_constant__ GemmArguments gemm) {
  extern __shared__ __align__(1024) std::byte memory[];
  const Ring ring(memory);
  const uint32_t warp = uniform(threadIdx.x / 32);
  if (warp == 0 && electLane()) {
    Ring first = ring;
    GEMMLT_UNROLL
    for (int stage = 0; stage < kShape.stages; ++stage, first.advance()) {
      first.full().init(kLoaderThreads);
      first.empty().init(kWarps);
    }
  }
  __syncthreads();

  if (warp < kLoaderThreads / 32) {
    if constexpr (kMovesRegisters) shrinkRegisters<kLoaderRegisters>();
    produce(gemm, ring);
  } else {
    if constexpr (kMovesRegisters) growRegisters<kConsumerRegisters>();
    consume(gemm, ring);
  }
}

}  // namespace gemmlt::nvidia::mma_sync
