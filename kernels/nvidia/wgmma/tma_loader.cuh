// Block layer: fills the stages by TMA. One warp loads A and another B, as one warp's instructions for
// both take longer than a small tile's step.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// The workgroups that need the same part of an operand. Each loads a share of it, and multicasts that.
struct Sharers {
  uint32_t count;
  uint32_t place;
  uint32_t ranks;  // 0 if there is only this one.

  GEMMLT_DEVICE static Sharers ofA(const Cluster& cluster) {
    const uint32_t everyRow = cluster.size.m == 1 ? 0xFF : cluster.size.m == 2 ? 0x55 : 0x11;
    return of(cluster.size.n, cluster.place.n,
              (everyRow & ((1U << cluster.plane()) - 1))
                  << cluster.rankOf({cluster.place.m, 0, cluster.place.k}));
  }
  GEMMLT_DEVICE static Sharers ofB(const Cluster& cluster) {
    return of(cluster.size.m, cluster.place.m,
              ((1U << cluster.size.m) - 1) << cluster.rankOf({0, cluster.place.n, cluster.place.k}));
  }

 private:
  GEMMLT_DEVICE static Sharers of(uint32_t count, uint32_t place, uint32_t ranks) {
    return {count, place, count > 1 ? ranks : 0};
  }
};

// One tile's rows of A or columns of B, of which there are up to kSide. What lies past the operand's edge is
// not loaded: whatever the stage holds there reaches only accumulators that are never stored.
template <int kSide, int kStageOffset>
class TmaOperand {
 public:
  GEMMLT_DEVICE TmaOperand(const OperandMaps& maps, Major major, CachePolicy policy, Sharers sharers,
                           uint32_t side, uint32_t extent, uint32_t size, uint32_t batch)
      : whole_(maps.whole),
        alongK_(kOnlyAlongK || major == Major::k),
        policy_(policy),
        ranks_(sharers.ranks) {
    const uint32_t inside = lesser(extent, greater(size, side) - side);
    bool clipped;
    if (alongK_) {
      const uint32_t lines = partOf(extent, sharers.count);
      const uint32_t firstLine = sharers.place * lines;
      first_ = {0, side + firstLine, batch};
      offset_ = firstLine * kRowBytes;
      boxes_ = firstLine < inside ? 1 : 0;
      clipped = firstLine + lines > inside;
      bytes_ = inside * kRowBytes;
    } else {
      const uint32_t firstLine = sharers.place * partOf(kTileK, sharers.count);
      first_ = {side, firstLine, batch};
      offset_ = firstLine * kBoxWidth * kElementBytes;
      boxes_ = ceilDiv(inside, kBoxWidth);
      clipped = inside % kBoxWidth != 0;
      bytes_ = roundUp(inside, kChunkBytes / kElementBytes) * kRowBytes;
    }
    last_ = clipped ? &maps.edge : &maps.whole;
    if constexpr (kShape.grouped) {
      acquireMap(whole_);
      if (clipped) acquireMap(*last_);
    }
  }

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const Barrier full = shared.full(ring.stage);
    const uint32_t k = step * kTileK;
    BoxOrigin from{alongK_ ? k : first_.row, first_.column + (alongK_ ? 0 : k), first_.batch};
    Shared to = shared.a(ring.stage) + kStageOffset + offset_;
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    if (electLane()) {
      full.arriveExpecting(bytes_);
      if constexpr (!kOnlyAlongK && kSide > kBoxWidth) {
        GEMMLT_ROLLED
        for (uint32_t box = 1; box < boxes_; ++box) {
          load(whole_, from, to, full);
          from.row += kBoxWidth;
          to = to + kBoxWidth * kRowBytes;
        }
      }
      if (boxes_ > 0) load(*last_, from, to, full);
    }
    __syncwarp();
  }

  // Starts an operand that streams from memory on its way to L2. That is safe while the previous kernel may
  // still write it, and keeps memory busy between the two kernels.
  GEMMLT_DEVICE void prefetch(const Assignment& tile) const {
    constexpr uint32_t kSteps = 4;
    const uint32_t steps =
        alongK_ && boxes_ > 0 && policy_ == CachePolicy::evictFirst ? lesser(kSteps, tile.steps) : 0;
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < steps; ++step) {
      if (electLane())
        prefetchBox(*last_, {(tile.firstStep + step) * kTileK, first_.column, first_.batch}, policy_);
      __syncwarp();
    }
  }

 private:
  static constexpr int kBoxWidth = boxWidthAcrossK(kSide, kElementBytes);

  GEMMLT_DEVICE void load(const TensorMap& map, BoxOrigin from, Shared to, Barrier full) const {
    if (ranks_ == 0) {
      loadBox(map, from, to, full, policy_);
    } else {
      multicastBox(map, from, to, full, policy_, ranks_);
    }
  }

  const TensorMap& whole_;
  const TensorMap* last_;
  bool alongK_;
  CachePolicy policy_;
  uint32_t ranks_;
  BoxOrigin first_;
  uint32_t offset_;
  uint32_t boxes_;
  uint32_t bytes_;  // From all sharers, per step.
};

class TmaMatrixA : public TmaOperand<kShape.tileM, 0> {
 public:
  GEMMLT_DEVICE TmaMatrixA(const GemmArguments& gemm, const Transfers& tma, const Cluster& cluster,
                           const Assignment& tile)
      : TmaOperand(tma.a, majorOfA(gemm), tma.policyA, Sharers::ofA(cluster), tile.row, tile.rows(), gemm.m,
                   tile.batchIn(gemm.a)) {}
};

class TmaMatrixB : public TmaOperand<kShape.tileN, kShape.tileM * kRowBytes> {
 public:
  GEMMLT_DEVICE TmaMatrixB(const GemmArguments& gemm, const Transfers& tma, const Cluster& cluster,
                           const Assignment& tile)
      : TmaOperand(tma.b, majorOfB(gemm), tma.policyB, Sharers::ofB(cluster), tile.column, tile.columns(),
                   gemm.n, tile.batchIn(gemm.b)) {}
};

// A convolution's B, through an im2col map. A K step lies within one tap.
class TmaPixels {
 public:
  GEMMLT_DEVICE TmaPixels(const GemmArguments& gemm, const Transfers& tma, const Cluster& cluster,
                          const Assignment& tile)
      : view_(gemm.convolution),
        map_(tma.b.whole),
        sharers_(Sharers::ofB(cluster)),
        firstLine_(sharers_.place * partOf(kShape.tileN, sharers_.count)),
        window_(view_.windowOf(tile.column + firstLine_)) {}

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const Barrier full = shared.full(ring.stage);
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    if (electLane()) {
      full.arriveExpecting(kShape.tileN * kRowBytes);
      loadPixels(map_, window_, view_.tapOf(step * kTileK), shared.b(ring.stage) + firstLine_ * kRowBytes,
                 full, sharers_.ranks);
    }
    __syncwarp();
  }

 private:
  const ConvolutionView& view_;
  const TensorMap& map_;
  Sharers sharers_;
  uint32_t firstLine_;
  ConvolutionView::Window window_;
};

}  // namespace gemmlt::nvidia::wgmma
