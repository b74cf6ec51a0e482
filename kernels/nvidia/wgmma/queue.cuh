// Grid layer: a worker's list of work, and the matmul that each chunk belongs to.
#pragma once

#include "kernels/nvidia/wgmma/dealer.cuh"
#include "kernels/nvidia/wgmma/tile_of_c.cuh"

namespace gemmlt::nvidia::wgmma {

// The launch is passed again, not kept, so that it stays in constant memory.
class MatrixQueue {
 public:
  GEMMLT_DEVICE MatrixQueue(const Arguments& launch, const SharedMemory& /*shared*/)
      : queue_(launch.gemm.schedule, launch.starts.workerOf(Cluster::current().index)) {}

  GEMMLT_DEVICE bool pop(const Arguments& launch, Work& work) {
    return queue_.pop(launch.gemm.schedule, work);
  }
  GEMMLT_DEVICE bool isEmpty(const Arguments& launch) const {
    Work next;
    return !WorkQueue(queue_).pop(launch.gemm.schedule, next);
  }
  GEMMLT_DEVICE static void askForNext() {}
  GEMMLT_DEVICE static const GemmArguments& gemm(const Arguments& launch) { return launch.gemm; }
  GEMMLT_DEVICE static const Transfers& tma(const Arguments& launch) { return launch.tma; }

 private:
  WorkQueue queue_;
};

// The tiles that the dealer gives this workgroup. Every warp that pops must ask for the next.
class DealtQueue {
 public:
  GEMMLT_DEVICE DealtQueue(const Arguments& /*launch*/, const SharedMemory& shared) : shared_(shared) {}

  GEMMLT_DEVICE bool pop(const Arguments& launch, Work& work) {
    shared_.dealt().wait(phase_);
    phase_ ^= 1;
    const auto dealt = bitCast<DealtTile>(loadPair(shared_.dealtTile()));
    group_ = uniform(dealt.group);
    if (group_ == DealtTile::kNoGroup) return false;
    work = {uniform(dealt.tile), 0, stepsOf(gemm(launch))};
    return true;
  }
  GEMMLT_DEVICE void askForNext() const {
    if (electLane()) shared_.wanted().arriveIn(0);
    __syncwarp();
  }
  GEMMLT_DEVICE const GemmArguments& gemm(const Arguments& launch) const { return gemmOf(launch, group_); }
  GEMMLT_DEVICE const Transfers& tma(const Arguments& launch) const { return transfersOf(launch, group_); }

 private:
  SharedMemory shared_;
  uint32_t phase_ = 0;
  uint32_t group_ = 0;
};

// Without a dealer, tiles go round the workers. Each warp that starts transfers makes their maps ready.
class RoundQueue {
 public:
  GEMMLT_DEVICE RoundQueue(const Arguments& /*launch*/, const SharedMemory& /*shared*/)
      : queue_(Cluster::current().index) {
    waitForPreviousKernel();
  }

  GEMMLT_DEVICE bool pop(const Arguments& launch, Work& work) {
    if (!queue_.pop(launch.gemm, work)) return false;
    work.steps = stepsOf(gemm(launch));
    const uint32_t warp = uniform(threadIdx.x / 32);
    if (kShape.tma && warp == 0) {
      acquireMap(tma(launch).operands[0].whole);
      acquireMap(tma(launch).operands[0].edge);
      GroupQueue ahead = queue_;
      if (Work next; ahead.pop(launch.gemm, next)) prefetchRecords(launch, ahead.group());
    } else if (warp >= kWarps && warp % kWarps == 0) {
      acquireMapsOfOutput(tma(launch));
    }
    return true;
  }
  GEMMLT_DEVICE static void askForNext() {}
  GEMMLT_DEVICE const GemmArguments& gemm(const Arguments& launch) const {
    return gemmOf(launch, queue_.group());
  }
  GEMMLT_DEVICE const Transfers& tma(const Arguments& launch) const {
    return transfersOf(launch, queue_.group());
  }

 private:
  GroupQueue queue_;
};

using Queue = std::conditional_t<kShape.dealsTiles(), DealtQueue,
                                 std::conditional_t<kShape.grouped, RoundQueue, MatrixQueue>>;

// For the tile that was popped last.
template <class Tiles>
GEMMLT_DEVICE TileOfC tileOfC(const Arguments& launch, const SharedMemory& shared, const Tiles& queue,
                              const Variant& variant) {
  bool last = false;
  if constexpr (kShape.pingPong && kShape.loadsCInRing()) last = uniform(queue.isEmpty(launch));
  return {queue.gemm(launch), queue.tma(launch), shared, last, variant.mayReadC};
}

}  // namespace gemmlt::nvidia::wgmma
