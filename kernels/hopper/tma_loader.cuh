// Block layer: fills the stages by TMA. One thread does it all.
#pragma once

#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

// The workgroups that need the same part of an operand.
struct Sharers {
  uint32_t count;
  uint32_t place;
  uint32_t firstRank;
  uint32_t rankStep;

  // For a multicast; 0 if there is only this one.
  GEMMLT_DEVICE uint16_t ranks() const {
    uint16_t mask = 0;
    GEMMLT_ROLLED
    for (uint32_t i = 0; i < count && count > 1; ++i) mask |= 1U << (firstRank + i * rankStep);
    return mask;
  }
};

// One tile's kSide rows of A or columns of B. Each sharer loads a part and multicasts it. What lies past the
// operand's edge is not loaded: whatever the stage holds there reaches only sums that are never stored.
template <int kSide>
class TmaOperand {
 public:
  GEMMLT_DEVICE TmaOperand(const OperandMaps& maps, Major major, CachePolicy policy, Sharers sharers,
                           uint32_t side, uint32_t size, uint32_t batch)
      : alongK_(kOnlyAlongK || major == Major::k),
        policy_(policy),
        side_(side),
        batch_(batch),
        ranks_(sharers.ranks()) {
    const uint32_t inside = lesser<uint32_t>(kSide, greater(size, side) - side);
    const uint32_t lines = partOf(alongK_ ? kSide : kTileK, sharers.count);
    firstLine_ = sharers.place * lines;
    boxes_ = alongK_ ? (firstLine_ < inside ? 1 : 0) : ceilDiv(inside, kTileK);
    bytes_ = alongK_ ? inside * kRowBytes : boxes_ * kSquareBytes;
    map_ = alongK_ && firstLine_ + lines > inside ? &maps.edge : &maps.whole;
    if constexpr (kShape.grouped) acquireMap(*map_);
  }

  // From all sharers, per step.
  GEMMLT_DEVICE uint32_t bytes() const { return bytes_; }

  GEMMLT_DEVICE void load(uint32_t k, Shared tile, Barrier full) const {
    const BoxOrigin first{alongK_ ? k : side_, (alongK_ ? side_ : k) + firstLine_, batch_};
    GEMMLT_UNROLL
    for (uint32_t box = 0; box < ceilDiv(kSide, kTileK) && box < boxes_; ++box) {
      const BoxOrigin from{first.row + box * kTileK, first.column, first.batch};
      const Shared to = tile + firstLine_ * kRowBytes + box * kSquareBytes;
      if (ranks_ == 0) {
        loadBox(*map_, from, to, full, policy_);
      } else {
        multicastBox(*map_, from, to, full, policy_, ranks_);
      }
    }
  }

 private:
  const TensorMap* map_;
  bool alongK_;
  CachePolicy policy_;
  uint32_t side_;
  uint32_t batch_;
  uint32_t firstLine_;
  uint32_t boxes_;
  uint32_t bytes_;
  uint16_t ranks_;
};

class TmaMatrixB : public TmaOperand<kShape.tileN> {
 public:
  GEMMLT_DEVICE TmaMatrixB(const GemmArguments& gemm, const Transfers& tma, Sharers sharers,
                           const Assignment& tile)
      : TmaOperand(tma.b, majorOfB(gemm), tma.policyB, sharers, tile.column, gemm.n, tile.batchIn(gemm.b)) {}
};

// A convolution's B, through an im2col map. A K step lies within one tap.
class TmaPixels {
 public:
  GEMMLT_DEVICE TmaPixels(const GemmArguments& gemm, const Transfers& tma, Sharers sharers,
                          const Assignment& tile)
      : view_(gemm.convolution),
        map_(tma.b.whole),
        firstLine_(sharers.place * partOf(kShape.tileN, sharers.count)),
        window_(view_.windowOf(tile.column + firstLine_)),
        ranks_(sharers.ranks()) {}

  GEMMLT_DEVICE static uint32_t bytes() { return kShape.tileN * kRowBytes; }

  GEMMLT_DEVICE void load(uint32_t k, Shared tile, Barrier full) const {
    loadPixels(map_, window_, view_.tapOf(k), tile + firstLine_ * kRowBytes, full, ranks_);
  }

 private:
  const ConvolutionView& view_;
  const TensorMap& map_;
  uint32_t firstLine_;
  ConvolutionView::Window window_;
  uint16_t ranks_;
};

class TmaLoader {
 public:
  GEMMLT_DEVICE static bool takesPart(uint32_t warp) { return electLane() && warp == 0; }

  GEMMLT_DEVICE TmaLoader(const GemmArguments& gemm, const Transfers& tma, const Cluster& cluster,
                          const Assignment& tile)
      : a_(tma.a, majorOfA(gemm), tma.policyA,
           {cluster.size.n, cluster.place.n, cluster.rankOf({cluster.place.m, 0, cluster.place.k}),
            cluster.size.m},
           tile.row, gemm.m, tile.batchIn(gemm.a)),
        b_(gemm, tma,
           {cluster.size.m, cluster.place.m, cluster.rankOf({0, cluster.place.n, cluster.place.k}), 1},
           tile) {}

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const Barrier full = shared.full(ring.stage);
    shared.empty(ring.stage).wait(ring.lap ^ 1);
    full.arriveExpecting(a_.bytes() + b_.bytes());
    a_.load(step * kTileK, shared.a(ring.stage), full);
    b_.load(step * kTileK, shared.b(ring.stage), full);
  }

 private:
  TmaOperand<kShape.tileM> a_;
  std::conditional_t<kShape.convolves, TmaPixels, TmaMatrixB> b_;
};

}  // namespace gemmlt::hopper
