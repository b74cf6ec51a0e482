// Block layer: the workgroup's shape, its shared memory, and its part of a worker's work.
#pragma once

#include "kernels/nvidia/wgmma/wgmma.cuh"

namespace gemmlt::nvidia::wgmma {

inline constexpr int kStageBytes = kShape.stageBytes();
inline constexpr int kStagingBytes = kShape.stagingBytes();
inline constexpr int kBufferBytes = kShape.bufferBytes();
inline constexpr int kBuffers = kStagingBytes / kBufferBytes;
inline constexpr int kTeams = kShape.teams();
inline constexpr int kConsumerRows = kShape.consumerRows();
inline constexpr int kBlocks = kConsumerRows / kInstructionRows;
inline constexpr int kWarps = kWarpgroupThreads / 32;

inline constexpr int kFragments = kBlocks * kBlockFragments;
inline constexpr int kFragmentBytes = kWarpgroupThreads * sizeof(Fragment);  // One of every thread.

using Accumulators = Fragment[kFragments];
using Values = ValueFragment[kFragments];

// A place in the ring of stages. Both sides carry theirs from tile to tile.
struct RingPosition {
  uint32_t stage = 0;
  uint32_t phase = 0;  // Its parity.

  // The stride divides the ring.
  GEMMLT_DEVICE void advance(uint32_t stride = 1) {
    stage += stride;
    if (stage >= kShape.stages) *this = {stride == 1 ? 0 : stage - kShape.stages, phase ^ 1};
  }
  GEMMLT_DEVICE void skip(uint32_t steps) {
    *this = {(stage + steps) % kShape.stages, phase ^ ((stage + steps) / kShape.stages % 2)};
  }
};

// The warps that fill a stage of every launch of a tma kernel: one for each operand, and one for their
// scales.
inline constexpr int kLoadingWarps = kShape.scaleBytes() > 0 ? 3 : 2;
inline constexpr int kLoaderTurns = kShape.loaderTurns();

// Warps 0 and 1 take the first turn.
GEMMLT_DEVICE uint32_t turnOfLoader() { return kLoaderTurns > 1 ? uniform(threadIdx.x / 32) / 2 : 0; }

// The stages, then each consumer's staging area, the barriers, the stages' scales and the table of FP4's.
struct SharedMemory {
  Shared base;

  GEMMLT_DEVICE Shared a(uint32_t stage) const { return base + stage * kStageBytes; }
  GEMMLT_DEVICE Shared b(uint32_t stage) const { return a(stage) + kShape.tileM * kShape.rowBytesOfA(); }
  // wgmma's two operands.
  GEMMLT_DEVICE Shared mmaA(uint32_t stage) const { return kExchanged ? b(stage) : a(stage); }
  GEMMLT_DEVICE Shared mmaB(uint32_t stage) const { return kExchanged ? a(stage) : b(stage); }
  GEMMLT_DEVICE Shared staging(uint32_t consumer) const {
    return a(kShape.stages) + consumer * kStagingBytes;
  }

  GEMMLT_DEVICE Shared scales(uint32_t stage) const {
    return word(0) + (kBarrierBytes + stage * kShape.scaleBytes());
  }
  GEMMLT_DEVICE Shared table() const { return scales(kShape.stages); }

  GEMMLT_DEVICE Barrier full(uint32_t stage) const { return {word(stage)}; }
  GEMMLT_DEVICE Barrier empty(uint32_t stage) const { return {word(kShape.stages + stage)}; }
  GEMMLT_DEVICE Barrier unpermuted(uint32_t stage) const { return {wordOf(0, 4) + stage * 8}; }
  GEMMLT_DEVICE Barrier turn(uint32_t consumer) const { return {wordOf(consumer, 0)}; }
  GEMMLT_DEVICE Barrier stagingFull(uint32_t consumer) const { return {wordOf(consumer, 1)}; }
  GEMMLT_DEVICE Barrier invited(uint32_t consumer) const { return {wordOf(consumer, 2)}; }
  GEMMLT_DEVICE Shared mailbox(uint32_t consumer) const { return wordOf(consumer, 3); }
  // These five are the dealer's, and a kernel that has one permutes no tokens.
  GEMMLT_DEVICE Barrier wanted() const { return {wordOf(0, 4)}; }
  GEMMLT_DEVICE Barrier drawn() const { return {wordOf(0, 4) + 8}; }
  GEMMLT_DEVICE Barrier dealt() const { return {wordOf(0, 4) + 16}; }
  GEMMLT_DEVICE Shared drawnTile() const { return wordOf(0, 4) + 24; }
  GEMMLT_DEVICE Shared dealtTile() const { return wordOf(0, 4) + 32; }
  static_assert((2 * kShape.stages + 4 * kShape.consumers +
                 (kShape.permutesTokens() ? kShape.stages
                  : kShape.dealsTiles()   ? 5
                                          : 0)) *
                    8 <=
                kBarrierBytes);

  // A warp sets up one barrier at a time, however many lanes ask, so four warps each take a share.
  GEMMLT_DEVICE void initBarriers(const Cluster& cluster, uint32_t warp, uint32_t arrivals) const {
    GEMMLT_UNROLL
    for (uint32_t first = 0; first < kShape.stages; first += kWarps) {
      const uint32_t stage = first + warp;
      if (first + kWarps > kShape.stages && stage >= kShape.stages) break;
      full(stage).init(kShape.tma ? arrivals : kWarpgroupThreads);
      if constexpr (kShape.permutesTokens()) unpermuted(stage).init(1);
      // A multicast overwrites the stage in every workgroup of the plane, so all of them must release it.
      empty(stage).init(kTeams * kWarps * cluster.plane());
    }
    if (kShape.dealsTiles() && warp == 0) {
      wanted().init((kLoadingWarps + kShape.consumers * kWarps) * cluster.plane());
      drawn().init(1);
      dealt().init(1);
    }
    const uint32_t consumer = kWarps - 1 - warp;
    if (consumer >= kShape.consumers) return;
    turn(consumer).init(kWarps);
    stagingFull(consumer).init(1);
    invited(consumer).init(1);
  }

 private:
  GEMMLT_DEVICE Shared word(uint32_t index) const { return staging(kShape.consumers) + index * 8; }
  GEMMLT_DEVICE Shared wordOf(uint32_t consumer, uint32_t index) const {
    return word(2 * kShape.stages + index * kShape.consumers + consumer);
  }
};

// A thread of a consumer warpgroup.
struct Consumer {
  uint32_t index;
  uint32_t warp;
  uint32_t lane;

  // The first shuffle tells the compiler that a warp agrees. Both keep it from computing every address that
  // depends on the thread once, up front, in registers that the accumulators need.
  GEMMLT_DEVICE static Consumer current() {
    const uint32_t warp = uniform(threadIdx.x / 32);
    return {warp / kWarps - 1, warp % kWarps, __shfl_sync(~0U, threadIdx.x, threadIdx.x) % 32};
  }

  GEMMLT_DEVICE uint32_t thread() const { return warp * 32 + lane; }
  GEMMLT_DEVICE uint32_t team() const { return kShape.pingPong || kShape.slicedK ? 0 : index; }
  // Along the tile's height, for the thread's fragments in block i / 2.
  GEMMLT_DEVICE uint32_t row(int i) const {
    return team() * kConsumerRows + i / 2 * kInstructionRows + warp * 16 + lane / 4 + i % 2 * 8;
  }
  // The same thread each time, as TMA counts pending stores by thread.
  GEMMLT_DEVICE bool leads() const { return electLane() && warp == 0; }
  GEMMLT_DEVICE void sync() const { syncWarpgroup(index); }
};

// Hands a stage back to the producers. Lane i of each warp tells workgroup i of the plane.
class StageRelease {
 public:
  GEMMLT_DEVICE StageRelease(const SharedMemory& shared, const Cluster& cluster, const Consumer& consumer)
      : shared_(shared),
        tells_(consumer.lane < cluster.plane()),
        rank_(cluster.place.k * cluster.plane() + consumer.lane) {}

  GEMMLT_DEVICE void operator()(uint32_t stage) const {
    if (tells_) shared_.empty(stage).arriveIn(rank_);
  }

 private:
  SharedMemory shared_;
  bool tells_;
  uint32_t rank_;
};

// What a consumer remembers of its staging area from tile to tile.
struct StagingState {
  uint32_t buffer = 0;
  uint32_t round = 0;  // The parity of the one barrier that it waits on: stagingFull or invited.

  GEMMLT_DEVICE Shared takeBuffer(const SharedMemory& shared, const Consumer& consumer) {
    const Shared taken = shared.staging(consumer.index) + buffer * kBufferBytes;
    buffer = buffer + 1 == kBuffers ? 0 : buffer + 1;
    return taken;
  }

  // One barrier says both that the buffer last taken is written and that the next is free.
  GEMMLT_DEVICE static void publishBuffer(const Consumer& consumer) {
    fenceForAsyncReaders();
    if (consumer.leads()) waitForStores<kBuffers - 2>();
    consumer.sync();
  }
};

// Positions in a matrix. TMA's are 32 bits wide anyway.
using Index = std::conditional_t<kShape.tma, uint32_t, int64_t>;

// This workgroup's tile and K steps within its cluster's. A tile may lie outside D, and the steps may be
// none.
struct Assignment {
  Index row;
  Index column;
  uint32_t batch;
  uint32_t firstStep;
  uint32_t steps;
  uint32_t width;

  GEMMLT_DEVICE static Assignment of(const GemmArguments& gemm, const Transfers& tma, const Work& work,
                                     const Cluster& cluster) {
    Assignment tile = at(gemm.schedule.order.locate(work.tile), work.firstStep, work.steps, tma, cluster);
    // A group's last tile is only as wide as its tokens need.
    if (kShape.grouped && kShape.narrowest < kWidth && (kOnlyAlongK || !gemm.transposeB)) {
      const auto left = static_cast<int32_t>(gemm.n - tile.column);
      tile.width = greater(kShape.narrowest, lesser<int32_t>(tile.width, roundUp(left, kShape.widthStep())));
    }
    return tile;
  }
  GEMMLT_DEVICE static Assignment of(const Start& start, const Transfers& tma, const Cluster& cluster) {
    return at({start.row, start.column, start.batch}, start.firstStep, start.steps, tma, cluster);
  }

  GEMMLT_DEVICE static Assignment at(TilePosition tile, uint32_t firstStep, uint32_t steps,
                                     const Transfers& tma, const Cluster& cluster) {
    const uint32_t width = kShape.narrowest < kWidth ? tma.width : kWidth;
    const uint32_t begin = partOf(steps * cluster.place.k, cluster.size.k);
    const uint32_t end = partOf(steps * (cluster.place.k + 1), cluster.size.k);
    return {(Index{tile.row} * cluster.size.m + cluster.place.m) * (kExchanged ? width : kShape.tileM),
            (Index{tile.column} * cluster.size.n + cluster.place.n) * (kExchanged ? kShape.tileN : width),
            tile.batch,
            firstStep + begin,
            end - begin,
            width};
  }

  GEMMLT_DEVICE uint32_t rows() const { return kExchanged ? width : kShape.tileM; }
  GEMMLT_DEVICE uint32_t columns() const { return kExchanged ? kShape.tileN : width; }

  template <class Byte>
  GEMMLT_DEVICE uint32_t batchIn(const MatrixRef<Byte>& matrix) const {
    return matrix.stride == 0 ? 0 : batch;
  }
};

// Whether a gated tile has each up row right after its gate row, rather than kGateRun further on.
GEMMLT_DEVICE bool pairsNeighbours(const GemmArguments& gemm) {
  return !kShape.tma || (kShape.weightBits == 4 && gemm.extras.interleavedGate);
}

// The row of A that tiles have at that place along m.
GEMMLT_DEVICE Index rowOfA(const GemmArguments& gemm, Index place) {
  if constexpr (!kShape.gated) return place;
  return pairsNeighbours(gemm) ? gemm.gate().rowAt(place) : gemm.gate().rowAt<kGateRun>(place);
}

// The column of B, and of its scales, that a column of D is made from, or -1 for a gathered token of zeros.
GEMMLT_DEVICE std::make_signed_t<Index> columnOfB(const GemmArguments& gemm, Index column) {
  if (kShape.grouped && gemm.extras.gatheredIndices != nullptr) return gemm.extras.gather().sourceOf(column);
  return column;
}

// This is the bias at a place along m, for the unrolled epilogue.
GEMMLT_DEVICE Value biasOf(const GemmArguments& gemm, Index place) {
  if (place >= gemm.m) return noBias<Value>();
  const Index row = rowOfA(gemm, place);
  if constexpr (std::is_integral_v<Value>) return reinterpret_cast<const Value*>(gemm.bias)[row];
  return loadFloat(gemm.bias, gemm.biasType, row);
}

}  // namespace gemmlt::nvidia::wgmma
