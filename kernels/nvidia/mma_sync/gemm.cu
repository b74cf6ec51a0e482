// The persistent f32 and f64 GEMM. Warpgroup 0 fills a ring of stages; the other warps multiply
// out of it and store, each at its own pace. Both sides walk the same list of work.
#include "kernels/common/grid/tile_loop.hpp"
#include "kernels/nvidia/mma_sync/loader.cuh"

namespace gemmlt::nvidia::mma_sync {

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

// The multiplying warps' side, for the common tile loop.
struct Block {
  using Layout = AccLayout;
  static constexpr DataType kInput = kShape.elementBytes == 4 ? DataType::f32 : DataType::f64;
  static constexpr Features kFastFeatures = mma_sync::kFastFeatures;
  static constexpr bool kStreamK = true;
  static constexpr bool kGrouped = false;
  Ring ring;

  GEMMLT_DEVICE void multiply(const GemmArguments& gemm, const Work& work, Accumulators& acc) {
    GEMMLT_UNROLL
    for (Chunk& chunk : acc) chunk = {};
    Multiplier(gemm, currentWave()).run(ring, work.steps, acc);
  }
  // The first shuffle tells the compiler that a warp agrees. Both keep it from computing every address that
  // depends on the thread once, up front, in registers that the accumulators need.
  GEMMLT_DEVICE static Warp<kWarps> currentWave() {
    return {uniform((threadIdx.x - kLoaderThreads) / 32), __shfl_sync(~0U, threadIdx.x, threadIdx.x) % 32};
  }
  GEMMLT_DEVICE std::byte* staging(uint32_t warp) const { return pointerTo<std::byte>(ring.staging(warp)); }
};
static_assert(grid::TileLoop<Block>::kStagingBytes == kStagingBytes);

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
    waitForPreviousKernel();
    grid::TileLoop<Block>::run(gemm, blockIdx.x, {ring});
  }
}

}  // namespace gemmlt::nvidia::mma_sync
