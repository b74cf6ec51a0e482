// Grid layer: a consumer warpgroup as the Team of joinPartials.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

class WarpgroupTeam {
 public:
  static constexpr int kThreads = kWarpgroupThreads;
  // Partial tiles that fit its registers beside the accumulators. Kernels with scales have less room for
  // code.
  static constexpr int kReadAtOnce = kShape.tma && kShape.consumers < 3
                                         ? greater(1, lesser(kLoadingWarps > 2 ? 3 : 11, 48 / kFragments - 1))
                                         : 1;

  GEMMLT_DEVICE WarpgroupTeam(const SharedMemory& shared, const Cluster& cluster, const Consumer& consumer)
      : consumer_(consumer),
        mailbox_(shared.mailbox(consumer.index)),
        index_(cluster.rankOf({cluster.place.m, cluster.place.n, 0}) * kTeams + consumer.team()),
        count_(cluster.plane() * kTeams) {}

  GEMMLT_DEVICE uint32_t thread() const { return consumer_.thread(); }
  GEMMLT_DEVICE uint32_t index() const { return index_; }
  GEMMLT_DEVICE uint32_t count() const { return count_; }

  // A barrier extends the first thread's release and acquire to the others.
  GEMMLT_DEVICE uint32_t peek(const uint32_t* counter) const {
    return tellAll(acquireIf(thread() == 0, counter), mailbox_);
  }

  GEMMLT_DEVICE uint32_t arrive(uint32_t* counter) const {
    consumer_.sync();
    return tellAll(countIf(thread() == 0, counter), mailbox_ + 4);
  }

  GEMMLT_DEVICE void reset(uint32_t* counter) const {
    if (thread() == 0) __stcg(counter, 0);
  }

  GEMMLT_DEVICE static Fragment load(const Fragment* from) {
    return bitCast<Fragment>(__ldcg(reinterpret_cast<const float4*>(from)));
  }
  GEMMLT_DEVICE static void store(Fragment* to, const Fragment& fragment) {
    __stcg(reinterpret_cast<float4*>(to), bitCast<float4>(fragment));
  }

 private:
  // Another barrier always comes before the same word is written again.
  GEMMLT_DEVICE uint32_t tellAll(uint32_t value, Shared word) const {
    if (thread() == 0) storeShared(word, value);
    consumer_.sync();
    return uniform(loadShared(word));
  }

  Consumer consumer_;
  Shared mailbox_;
  uint32_t index_;
  uint32_t count_;
};

}  // namespace gemmlt::nvidia::wgmma
