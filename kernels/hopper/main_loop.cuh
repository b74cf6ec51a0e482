// Block layer: a consumer's loop over K.
#pragma once

#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

// What a consumer remembers of the ring from tile to tile.
struct RingState {
  RingPosition position;
  uint32_t turn = 0;  // Its parity.
};

class MainLoop {
 public:
  GEMMLT_DEVICE MainLoop(const SharedMemory& shared, const Cluster& cluster, const Consumer& consumer,
                         RingState& state)
      : shared_(shared),
        consumer_(consumer),
        releases_(consumer.lane < cluster.plane()),
        releaseRank_(cluster.place.k * cluster.plane() + consumer.lane),
        ring_(state.position),
        turn_(state.turn) {}

  // The loop is a few instructions, so one kernel holds a copy for each type and layout.
  GEMMLT_DEVICE void run(const Arguments& arguments, uint32_t steps, Sums& sums) {
    if constexpr (kShape.pingPong) {
      shared_.turn(consumer_.index).wait(turn_ ^ (consumer_.index == 0 ? 1 : 0));
      turn_ ^= 1;
    }
    pin(sums);
    if (arguments.inputType == DataType::bf16) {
      runType<DataType::bf16>(arguments, steps, sums);
    } else {
      runType<DataType::f16>(arguments, steps, sums);
    }
    pin(sums);
  }

 private:
  template <DataType kType>
  GEMMLT_DEVICE void runType(const Arguments& arguments, uint32_t steps, Sums& sums) {
    // B can lie along N only in whole swizzled rows.
    if constexpr (kShape.tileN % kRowElements == 0) {
      if (arguments.majorB == Major::mn) {
        if (arguments.majorA == Major::k) return multiply<kType, Major::k, Major::mn>(steps, sums);
        return multiply<kType, Major::mn, Major::mn>(steps, sums);
      }
    }
    if (arguments.majorA == Major::k) return multiply<kType, Major::k, Major::k>(steps, sums);
    multiply<kType, Major::mn, Major::k>(steps, sums);
  }

  // One step's multiplies stay in flight while the next are issued, so each stage is released a step late.
  template <DataType kType, Major kMajorA, Major kMajorB>
  GEMMLT_DEVICE void multiply(uint32_t steps, Sums& sums) {
    uint32_t previous = 0;
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < steps; ++step) {
      const Operand<kMajorA> a(shared_.a(ring_.stage) + consumer_.team() * kBlocks * kBlockBytes);
      const Operand<kMajorB> b(shared_.b(ring_.stage));
      shared_.full(ring_.stage).wait(ring_.lap);
      beginMultiplies();
      GEMMLT_UNROLL
      for (int slice = 0; slice < kTileK / 16; ++slice) {
        GEMMLT_UNROLL
        for (int block = 0; block < kBlocks; ++block) {
          startMultiply<kType, kMajorA, kMajorB>(sums + block * kBlockQuads, a.describe(block, slice),
                                                 b.describe(0, slice));
        }
      }
      commitMultiplies();
      waitForMultiplies<1>();
      if (step > 0) release(previous);
      previous = ring_.stage;
      ring_.advance();
    }
    if (kShape.pingPong && consumer_.lane == 0) shared_.turn(consumer_.index ^ 1).arrive();
    waitForMultiplies<0>();
    if (steps > 0) release(previous);
  }

  GEMMLT_DEVICE void release(uint32_t stage) const {
    if (releases_) shared_.empty(stage).arriveIn(releaseRank_);
  }

  SharedMemory shared_;
  Consumer consumer_;
  bool releases_;  // Lane i of each warp tells workgroup i of the plane.
  uint32_t releaseRank_;
  RingPosition& ring_;
  uint32_t& turn_;
};

}  // namespace gemmlt::hopper
