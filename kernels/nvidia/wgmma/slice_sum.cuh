// Grid layer: adds up a tile whose steps the consumers took in turn. The others leave their sums in their
// staging areas, through which they never store.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// True in the first consumer, which then has the sum. `turn` is the parity of the count of tiles so far.
GEMMLT_DEVICE bool addSlices(const SharedMemory& shared, const Consumer& consumer, uint32_t turn,
                             Accumulators& acc) {
  const auto placeOf = [&](uint32_t slice, int fragment) {
    return shared.staging(slice) + (fragment * kFragmentBytes + consumer.thread() * sizeof(Fragment));
  };
  if (consumer.index == 0) {
    GEMMLT_UNROLL
    for (int slice = 1; slice < kShape.slices(); ++slice) {
      shared.turn(slice).wait(turn);
      each<kFragments>([&](int i) { acc[i] += loadVector<Fragment>(placeOf(slice, i)); });
    }
  } else {
    shared.turn(0).wait(turn ^ 1);
    each<kFragments>([&](int i) { storeVector(placeOf(consumer.index, i), acc[i]); });
  }
  __syncwarp();
  shared.turn(consumer.index).arriveIf(consumer.lane == 0);
  return consumer.index == 0;
}

}  // namespace gemmlt::nvidia::wgmma
