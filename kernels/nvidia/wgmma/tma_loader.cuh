// Block layer: fills the stages by TMA. One warp loads A and another B, as one warp's instructions for
// both take longer than a small tile's step.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

inline constexpr bool kOnlyAByTma = kShape.convolves || kShape.copiesTokens();

// This workgroup among those that need the same part of an operand. Each loads a share of it, and multicasts
// that.
struct Sharer {
  uint32_t place;
  uint32_t ranks;  // Of them all, or 0 if there is only this one.

  GEMMLT_DEVICE static Sharer of(bool ofB, const Load& load, const Cluster& cluster) {
    const Place first{ofB ? 0 : cluster.place.m, ofB ? cluster.place.n : 0, cluster.place.k};
    return {ofB ? cluster.place.m : cluster.place.n, uint32_t{load.ranks} << cluster.rankOf(first)};
  }
};

// One tile's rows of A in warp 0, or its columns of B in warp 1. Both run the same code, so that a launch
// fetches it once. What lies past the operand's edge is not loaded: whatever the stage holds there reaches
// only accumulators that are never stored.
class TmaLoader {
 public:
  GEMMLT_DEVICE TmaLoader(const GemmArguments& gemm, const Transfers& tma, const Cluster& cluster,
                          const Assignment& tile) {
    const uint32_t operand = kOnlyAByTma ? 0 : uniform(threadIdx.x / 32) - 2 * turnOfLoader();
    const bool ofB = operand != 0;
    const Load& load = tma.loads[operand];
    const Sharer sharer = Sharer::of(ofB, load, cluster);
    const uint32_t side = ofB ? tile.column : tile.row;
    const uint32_t inside = lesser(ofB ? tile.columns() : tile.rows(), greater(load.size, side) - side);
    const uint32_t firstLine = sharer.place * load.lines;
    const uint32_t batch = load.batched ? tile.batch : 0;
    alongK_ = kOnlyAlongK || load.alongK;
    policy_ = load.policy;
    ranks_ = sharer.ranks;
    boxWidth_ = ofB ? kBoxWidthOfB : kBoxWidthOfA;
    const uint32_t rowBytes = ofB ? kRowBytes : kShape.rowBytesOfA();
    inPanels_ = ofB && kShape.panels() > 1;
    permuted_ = ofB && kShape.permutesTokens() && !gemm.shuffledA;
    stepElements_ = ofB || kShape.weightBits == 0 ? kTileK : kShape.rowBytesOfA();
    offset_ = (ofB ? kShape.tileM * kShape.rowBytesOfA() : 0) +
              firstLine * (alongK_ ? rowBytes : boxWidth_ * kElementBytes);
    first_ = {alongK_ ? 0 : side, firstLine + (alongK_ ? side : 0), batch};
    nested_ = kShape.gated && !ofB;
    if (nested_) first_.column /= 2 * kGateRun;
    boxes_ = alongK_ ? (firstLine < inside ? 1 : 0) : partOf(inside + boxWidth_ - 1, boxWidth_);
    bytes_ = (alongK_ ? inside : roundUp(inside, kChunkBytes / kElementBytes)) * rowBytes *
             (ofB ? kShape.panels() : 1);
    const bool clipped = alongK_ ? firstLine + load.lines > inside : (inside & (boxWidth_ - 1)) != 0;
    whole_ = &tma.operands[operand].whole;
    last_ = clipped ? &tma.operands[operand].edge : whole_;
  }

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const Barrier full = permuted_ ? shared.unpermuted(ring.stage) : shared.full(ring.stage);
    const uint32_t k = step * stepElements_;
    BoxOrigin from{alongK_ ? k : first_.row, first_.column + (alongK_ ? 0 : k), first_.batch};
    Shared to = shared.a(ring.stage) + offset_;
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    if (electLane()) {
      full.arriveExpecting(bytes_);
      if constexpr (!kOnlyAlongK && (kShape.tileM > kBoxWidthOfA || kShape.tileN > kBoxWidthOfB)) {
        GEMMLT_ROLLED
        for (uint32_t box = 1; box < boxes_; ++box) {
          load(*whole_, from, to, full);
          from.row += boxWidth_;
          to = to + boxWidth_ * kRowBytes;
        }
      }
      if (boxes_ > 0) inPanels_ ? loadPanels(from, to, full) : load(*last_, from, to, full);
    }
    __syncwarp();
  }

  // Starts an operand that streams from memory on its way to L2. That is safe while the previous kernel may
  // still write it, and keeps memory busy between the two kernels.
  GEMMLT_DEVICE void prefetch(const Assignment& tile, uint32_t most) const {
    const uint32_t steps =
        alongK_ && boxes_ > 0 && policy_ == CachePolicy::evictFirst ? lesser(most, tile.steps) : 0;
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < steps; ++step) {
      const BoxOrigin from{(tile.firstStep + step) * stepElements_, first_.column, first_.batch};
      if (electLane())
        nested_ ? prefetchNestedBox(*last_, from, policy_) : prefetchBox(*last_, from, policy_);
      __syncwarp();
    }
  }

 private:
  static constexpr uint32_t kBoxWidthOfA = boxWidthAcrossK(kShape.tileM, kElementBytes);
  static constexpr uint32_t kBoxWidthOfB = boxWidthAcrossK(kShape.tileN, kElementBytes);

  GEMMLT_DEVICE void load(const TensorMap& map, BoxOrigin from, Shared to, Barrier full) const {
    if (nested_) {
      loadNestedBox(map, from, to, full, policy_, ranks_);
    } else if (ranks_ == 0) {
      loadBox(map, from, to, full, policy_);
    } else {
      multicastBox(map, from, to, full, policy_, ranks_);
    }
  }

  // With a branch between its boxes, this would take longer than memory takes for the step's weights.
  GEMMLT_DEVICE void loadPanels(BoxOrigin from, Shared to, Barrier full) const {
    const auto originOf = [&](uint32_t panel) {
      return BoxOrigin{from.row + panel * kShape.panelDepth(), from.column, from.batch};
    };
    constexpr int kPanelBytes = kShape.tileN * kRowBytes;
    if (ranks_ == 0) {
      each<kShape.panels()>(
          [&](int i) { loadBox(*last_, originOf(i), to + i * kPanelBytes, full, policy_); });
    } else {
      each<kShape.panels()>(
          [&](int i) { multicastBox(*last_, originOf(i), to + i * kPanelBytes, full, policy_, ranks_); });
    }
  }

  const TensorMap* whole_;
  const TensorMap* last_;
  bool alongK_;
  bool nested_;  // See GateStrides.
  CachePolicy policy_;
  uint32_t ranks_;
  BoxOrigin first_;
  uint32_t offset_;
  uint32_t boxWidth_;  // Across K.
  uint32_t boxes_;
  bool inPanels_;
  bool permuted_;  // Then TokenPermuter has the stage before the consumers.
  uint32_t stepElements_;
  uint32_t bytes_;  // From all sharers, per step.
};

// A convolution's B, through an im2col map. A K step lies within one tap.
class TmaPixels {
 public:
  GEMMLT_DEVICE TmaPixels(const GemmArguments& gemm, const Transfers& tma, const Cluster& cluster,
                          const Assignment& tile)
      : view_(gemm.convolution),
        map_(tma.operands[1].whole),
        sharer_(Sharer::of(true, tma.loads[1], cluster)),
        firstLine_(sharer_.place * tma.loads[1].lines),
        window_(view_.windowOf(tile.column + firstLine_)) {}

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const Barrier full = shared.full(ring.stage);
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    if (electLane()) {
      full.arriveExpecting(kShape.tileN * kRowBytes);
      loadPixels(map_, window_, view_.tapOf(step * kTileK), shared.b(ring.stage) + firstLine_ * kRowBytes,
                 full, sharer_.ranks);
    }
    __syncwarp();
  }

  // Every tap reads the input again, so it does not stream.
  GEMMLT_DEVICE static void prefetch(const Assignment& /*tile*/, uint32_t /*steps*/) {}

 private:
  const ConvolutionView& view_;
  const TensorMap& map_;
  Sharer sharer_;
  uint32_t firstLine_;
  ConvolutionView::Window window_;
};

}  // namespace gemmlt::nvidia::wgmma
