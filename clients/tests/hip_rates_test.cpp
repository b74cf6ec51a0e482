// The rates that an AMD card without a logic file gets.
#include <map>

#include "clients/tests/api_support.hpp"
#include "library/backend/backend.hpp"
#include "library/backend/hip/rates.hpp"

namespace gemmlt::test {
namespace {

using enum hip::DeviceAttribute;
using Reports = std::map<hip::DeviceAttribute, int32_t>;

// What is left of a logic of 60 units on a card of 54.
std::string ratesWith(Reports reports, const Architecture& architecture = kRdna3, int32_t chiplets = 1) {
  reports.insert(
      {{clockKhz, 2'276'000}, {memoryClockKhz, 1'125'000}, {memoryBusBits, 192}, {l2Bytes, 2 << 20}});
  DeviceLogic nearest;
  nearest.computeUnits = 60;
  nearest.chiplets = chiplets;
  nearest.clockGhz = 2.43;
  nearest.memoryGBps = 624;
  nearest.l2Bytes = 4 << 20;
  const Rates rates = hip::believableRates([&](auto asked) { return reports[asked]; }, architecture, nearest);
  const DeviceLogic logic = Device::of("card", 54, nearest, rates).logic;
  return fmt::format("{:.2f} GHz, {:.0f} GB/s, {} MiB", logic.clockGhz, logic.memoryGBps,
                     logic.l2Bytes >> 20);
}

TEST(HipRates, OfARadeonAreThoseReported) { EXPECT_EQ(ratesWith({}), "2.28 GHz, 432 GB/s, 2 MiB"); }

TEST(HipRates, KeepTheBandwidthWhereTheKindOfMemoryIsUnknown) {
  EXPECT_EQ(ratesWith({{integrated, 1}}), "2.28 GHz, 624 GB/s, 2 MiB");
  EXPECT_EQ(ratesWith({}, kCdna2), "2.28 GHz, 624 GB/s, 2 MiB");
}

TEST(HipRates, OfSeveralChipletsAreTheLogics) {
  EXPECT_EQ(ratesWith({}, kCdna3, 6), "2.43 GHz, 624 GB/s, 4 MiB");
}

TEST(HipRates, LeaveOutWhatIsMissingOrFarFromTheLogic) {
  for (const int32_t bits : {0, -192, 6, 6144})
    EXPECT_EQ(ratesWith({{memoryBusBits, bits}}), "2.28 GHz, 624 GB/s, 2 MiB") << bits;
  for (const int32_t bytes : {0, 32 << 10, 48 << 20})
    EXPECT_EQ(ratesWith({{l2Bytes, bytes}}), "2.28 GHz, 432 GB/s, 4 MiB") << bytes;
  for (const int32_t khz : {0, 2276, 500'000, INT32_MAX})
    EXPECT_EQ(ratesWith({{clockKhz, khz}}), "2.43 GHz, 624 GB/s, 4 MiB") << khz;
}

// The simulator reports a clock and refuses to tell of its memory.
TEST(HipRates, ReachTheBackEnd) {
  if (!runtime().simulated()) GTEST_SKIP() << "this needs the simulator";
  const Device device = hip::open(catalog())->device();
  const DeviceLogic& nearest = catalog().logicFor(device.computeUnits);
  if (nearest.computeUnits == device.computeUnits || nearest.chiplets > 1)
    GTEST_SKIP() << "this card has a logic file";
  const hip::Runtime& hip = *hip::loadRuntime();
  EXPECT_DOUBLE_EQ(device.logic.clockGhz, hip.reportOf(hip.currentDevice(), clockKhz) * 1e-6);
  EXPECT_NE(device.logic.clockGhz, nearest.clockGhz);
  EXPECT_EQ(device.logic.memoryGBps, nearest.memoryGBps);
}

}  // namespace
}  // namespace gemmlt::test
