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
};

// One tile's kSide rows of A or columns of B. Each sharer loads a part and multicasts it. What lies past the
// operand's edge is not loaded: whatever the stage holds there reaches only sums that are never stored.
template <int kSide>
class TmaOperand {
 public:
  GEMMLT_DEVICE TmaOperand(const OperandMaps& maps, Major major, CachePolicy policy, Sharers sharers,
                           uint32_t side, uint32_t size, uint32_t batch)
      : alongK_(major == Major::k), policy_(policy), side_(side), batch_(batch) {
    const uint32_t inside = lesser<uint32_t>(kSide, greater(size, side) - side);
    const uint32_t lines = partOf(alongK_ ? kSide : kTileK, sharers.count);
    firstLine_ = sharers.place * lines;
    boxes_ = alongK_ ? (firstLine_ < inside ? 1 : 0) : ceilDiv(inside, kRowElements);
    bytes_ = alongK_ ? inside * kRowBytes : boxes_ * kBlockBytes;
    map_ = alongK_ && firstLine_ + lines > inside ? &maps.edge : &maps.whole;
    GEMMLT_ROLLED
    for (uint32_t i = 0; i < sharers.count && sharers.count > 1; ++i)
      ranks_ |= 1U << (sharers.firstRank + i * sharers.rankStep);
  }

  // From all sharers, per step.
  GEMMLT_DEVICE uint32_t bytes() const { return bytes_; }

  GEMMLT_DEVICE void load(uint32_t k, Shared tile, Barrier full) const {
    const BoxOrigin first{alongK_ ? k : side_, (alongK_ ? side_ : k) + firstLine_, batch_};
    GEMMLT_UNROLL
    for (uint32_t box = 0; box < ceilDiv(kSide, kRowElements) && box < boxes_; ++box) {
      const BoxOrigin from{first.row + box * kRowElements, first.column, first.batch};
      const Shared to = tile + firstLine_ * kRowBytes + box * kBlockBytes;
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
  uint16_t ranks_ = 0;
};

class TmaLoader {
 public:
  GEMMLT_DEVICE static bool takesPart(uint32_t warp) { return electLane() && warp == 0; }

  GEMMLT_DEVICE TmaLoader(const Arguments& arguments, const Cluster& cluster, const Assignment& tile)
      : a_(arguments.a, arguments.majorA, arguments.policyA,
           {cluster.size.n, cluster.place.n, cluster.rankOf({cluster.place.m, 0, cluster.place.k}),
            cluster.size.m},
           tile.row, arguments.gemm.m, tile.batchIn(arguments.gemm.a)),
        b_(arguments.b, arguments.majorB, arguments.policyB,
           {cluster.size.m, cluster.place.m, cluster.rankOf({0, cluster.place.n, cluster.place.k}), 1},
           tile.column, arguments.gemm.n, tile.batchIn(arguments.gemm.b)) {}

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const Barrier full = shared.full(ring.stage);
    shared.empty(ring.stage).wait(ring.lap ^ 1);
    full.arriveExpecting(a_.bytes() + b_.bytes());
    a_.load(step * kTileK, shared.a(ring.stage), full);
    b_.load(step * kTileK, shared.b(ring.stage), full);
  }

 private:
  TmaOperand<kShape.tileM> a_;
  TmaOperand<kShape.tileN> b_;
};

}  // namespace gemmlt::hopper
