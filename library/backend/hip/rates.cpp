#include "library/backend/hip/rates.hpp"

namespace gemmlt::hip {
namespace {

// Cards of one architecture differ by less than the factor, so a report that does not is in other units, or
// is that of an idle card.
template <class T>
T ifNear(T reported, T usual, int factor) {
  return reported * factor >= usual && reported <= usual * factor ? reported : 0;
}

// HIP does not say what kind of memory its memory clock drives. Only RDNA's discrete cards all have one kind,
// GDDR6. An APU has the system's, and the Instinct cards of an architecture differ little.
double memoryGBpsOf(const std::function<int32_t(DeviceAttribute)>& reportOf,
                    const Architecture& architecture) {
  constexpr double kTransfersOfGddr6 = 16;  // In a cycle of that clock.
  const bool isRdna = architecture.waveSize == 32;
  if (!isRdna || reportOf(DeviceAttribute::integrated) != 0) return 0;
  return kTransfersOfGddr6 * 1e-6 * reportOf(DeviceAttribute::memoryClockKhz) *
         reportOf(DeviceAttribute::memoryBusBits) / 8;
}

}  // namespace

Rates believableRates(const std::function<int32_t(DeviceAttribute)>& reportOf,
                      const Architecture& architecture, const DeviceLogic& nearest) {
  // Such a card with other units than its logic's is partitioned or masked, and the reports mix its part with
  // the whole.
  if (nearest.chiplets > 1) return {};
  const double clockGhz = ifNear(reportOf(DeviceAttribute::clockKhz) * 1e-6, nearest.clockGhz, 2);
  if (clockGhz == 0) return {};
  return {clockGhz, ifNear(memoryGBpsOf(reportOf, architecture), nearest.memoryGBps, 3),
          ifNear<int64_t>(reportOf(DeviceAttribute::l2Bytes), nearest.l2Bytes, 3)};
}

}  // namespace gemmlt::hip
