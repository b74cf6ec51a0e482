// Grid layer: adds up a tile whose K is split within a cluster. Each consumer's accumulators go to its twin
// in one of the first two workgroups, which adds them to its own in K order, as the first addition commutes.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

class ClusterSum {
 public:
  GEMMLT_DEVICE ClusterSum(const SharedMemory& shared, const Cluster& cluster, const Consumer& consumer)
      : shared_(shared),
        cluster_(cluster),
        consumer_(consumer),
        senders_(kShape.canSplitKInCluster() ? cluster.size.k - 1 : 0) {}

  // For a producer, after each tile. It passes an empty round of stages, which the consumers release only
  // when they have gathered the accumulators there.
  GEMMLT_DEVICE static void lendStages(const SharedMemory& shared, RingPosition& ring) {
    const int stages = kInStages && Cluster::current().size.k > 1 ? kShape.stages : 0;
    GEMMLT_ROLLED
    for (int stage = 0; stage < stages; ++stage, ring.advance()) {
      shared.empty(ring.stage).wait(ring.phase ^ 1);
      if (electLane()) shared.full(ring.stage).arrive();
      __syncwarp();
    }
  }

  // Before the main loop, so that senders find their invitation waiting.
  GEMMLT_DEVICE void prepare() const {
    if (kInStages || senders_ == 0 || !receives()) return;
    if (consumer_.leads()) waitForStores<0>();
    consumer_.sync();
    invite(0);
  }

  // True where the finished accumulators are.
  GEMMLT_DEVICE bool gather(Accumulators& acc, RingPosition& ring, StagingState& staging) const {
    if (senders_ == 0) [[likely]]
      return true;
    if constexpr (kInStages) {
      GEMMLT_ROLLED
      for (int stage = 0; stage < kShape.stages; ++stage, ring.advance())
        shared_.full(ring.stage).wait(ring.phase);
    }
    if (receives()) {
      receive(acc, staging);
    } else {
      shared_.invited(consumer_.index).wait(staging.round);
      staging.round ^= 1;
      send(acc);
    }
    if constexpr (kInStages) {
      fenceForAsyncReaders();  // TMA writes there next.
      __syncwarp();
      const StageRelease release(shared_, cluster_, consumer_);
      GEMMLT_ROLLED
      for (int stage = 0; stage < kShape.stages; ++stage) release(stage);
    }
    return receives();
  }

 private:
  static constexpr bool kInStages = kShape.canSplitKInCluster() && kShape.gathersInStages();
  static constexpr int kAccBytes = kShape.accumulatorBytes();
  static constexpr uint32_t kSlots = greater(1, kShape.gatherBytes() / kAccBytes);

  GEMMLT_DEVICE void receive(Accumulators& acc, StagingState& staging) const {
    GEMMLT_ROLLED
    for (uint32_t first = 0; first < senders_; first += kSlots) {
      if (kInStages || first > 0) invite(first);
      shared_.stagingFull(consumer_.index).wait(staging.round);
      staging.round ^= 1;
      GEMMLT_ROLLED
      for (uint32_t slot = 0; slot < sendersFrom(first); ++slot) {
        GEMMLT_UNROLL
        for (int fragment = 0; fragment < kFragments; ++fragment)
          acc[fragment] += loadVector<Fragment>(placeOf(slot) + fragment * kFragmentBytes);
      }
      consumer_.sync();
    }
  }

  GEMMLT_DEVICE bool receives() const { return cluster_.place.k == consumer_.team(); }
  GEMMLT_DEVICE uint32_t sendersFrom(uint32_t first) const { return lesser(kSlots, senders_ - first); }
  GEMMLT_DEVICE uint32_t rankOfPart(uint32_t part) const {
    return cluster_.rankOf({cluster_.place.m, cluster_.place.n, part});
  }
  GEMMLT_DEVICE Shared placeOf(uint32_t slot) const {
    const Shared area = kInStages ? shared_.a(0) : shared_.staging(consumer_.index);
    return area + slot * kAccBytes + consumer_.thread() * sizeof(Fragment);
  }

  // Senders are numbered in K order, leaving out the receiver.
  GEMMLT_DEVICE void invite(uint32_t first) const {
    const uint32_t sender = first + consumer_.thread();
    if (consumer_.thread() == 0)
      shared_.stagingFull(consumer_.index).arriveExpecting(sendersFrom(first) * kAccBytes);
    if (consumer_.thread() < sendersFrom(first)) {
      shared_.invited(consumer_.index).arriveIn(rankOfPart(sender < consumer_.team() ? sender : sender + 1));
    }
  }

  GEMMLT_DEVICE void send(const Accumulators& acc) const {
    const uint32_t sender = cluster_.place.k < consumer_.team() ? cluster_.place.k : cluster_.place.k - 1;
    const uint32_t rank = rankOfPart(consumer_.team());
    const Shared to = placeOf(sender % kSlots).inWorkgroup(rank);
    const Shared arrived = shared_.stagingFull(consumer_.index).at.inWorkgroup(rank);
    // The receiver invites again once it has every warp's accumulators, so no warp can miss an invitation.
    GEMMLT_UNROLL
    for (int fragment = 0; fragment < kFragments; ++fragment) {
      const auto v = bitCast<uint4>(acc[fragment]);
      asm volatile(
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];"
          :
          : "r"((to + fragment * kFragmentBytes).address), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w),
            "r"(arrived.address)
          : "memory");
    }
  }

  SharedMemory shared_;
  Cluster cluster_;
  Consumer consumer_;
  uint32_t senders_;
};

}  // namespace gemmlt::nvidia::wgmma
