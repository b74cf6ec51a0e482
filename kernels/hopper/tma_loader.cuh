// Block layer: fills the stages by TMA. One thread does it all.
#pragma once

#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

// An operand with kSide rows or columns in the tile. The workgroups that need the same ones each load a part
// and multicast it.
template <int kSide>
class TmaOperand {
 public:
  GEMMLT_DEVICE TmaOperand(const TensorMap& map, Major major, CachePolicy policy, uint32_t sharers,
                           uint32_t place, uint32_t firstRank, uint32_t rankStep)
      : map_(map),
        major_(major),
        policy_(policy),
        shared_(sharers > 1),
        firstLine_(place * partOf(major == Major::k ? kSide : kTileK, sharers)) {
    GEMMLT_ROLLED
    for (uint32_t i = 0; i < sharers; ++i) ranks_ |= 1U << (firstRank + i * rankStep);
  }

  GEMMLT_DEVICE void load(uint32_t side, uint32_t k, uint32_t batch, Shared tile, Barrier full) const {
    const Shared part = tile + firstLine_ * kRowBytes;
    if (major_ == Major::k) return copy({k, side + firstLine_, batch}, part, full);
    GEMMLT_UNROLL
    for (int block = 0; block < kSide / kRowElements; ++block) {
      copy({side + block * kRowElements, k + firstLine_, batch}, part + block * kBlockBytes, full);
    }
  }

 private:
  GEMMLT_DEVICE void copy(BoxOrigin from, Shared to, Barrier full) const {
    if (shared_) return multicastBox(map_, from, to, full, policy_, ranks_);
    loadBox(map_, from, to, full, policy_);
  }

  const TensorMap& map_;
  Major major_;
  CachePolicy policy_;
  bool shared_;
  uint32_t firstLine_;
  uint16_t ranks_ = 0;
};

class TmaLoader {
 public:
  GEMMLT_DEVICE static bool takesPart(uint32_t warp) { return electLane() && warp == 0; }

  GEMMLT_DEVICE TmaLoader(const Arguments& arguments, const Cluster& cluster)
      : gemm_(arguments.gemm),
        a_(arguments.a, arguments.majorA, arguments.policyA, cluster.size.n, cluster.place.n,
           cluster.rankOf({cluster.place.m, 0, cluster.place.k}), cluster.size.m),
        b_(arguments.b, arguments.majorB, arguments.policyB, cluster.size.m, cluster.place.m,
           cluster.rankOf({0, cluster.place.n, cluster.place.k}), 1) {}

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, const Assignment& tile,
                          uint32_t step) const {
    const Barrier full = shared.full(ring.stage);
    shared.empty(ring.stage).wait(ring.lap ^ 1);
    full.arriveExpecting(kStageBytes);
    a_.load(tile.row, step * kTileK, tile.batchIn(gemm_.a), shared.a(ring.stage), full);
    b_.load(tile.column, step * kTileK, tile.batchIn(gemm_.b), shared.b(ring.stage), full);
  }

 private:
  const GemmArguments& gemm_;
  TmaOperand<kShape.tileM> a_;
  TmaOperand<kShape.tileN> b_;
};

}  // namespace gemmlt::hopper
