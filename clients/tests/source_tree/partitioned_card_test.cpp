// A card in DPX, QPX, TPX or CPX mode shows each set of its chiplets as a device.
#include "clients/common/case.hpp"
#include "clients/tests/source_tree/logic_support.hpp"
#include "library/select/select.hpp"

namespace gemmlt::test {
namespace {

constexpr TypeSet kBf16{DataType::bf16, DataType::bf16, DataType::bf16, Math::f32};
constexpr Layout kTn{Transpose::yes, Transpose::no};

Selector selectorOf(const Catalog& catalog, int32_t units) {
  return {catalog, Device::of("card", units, catalog.logicFor(units)), {}};
}

TEST(PartitionedCard, HasItsShareOfChipletsAndBandwidth) {
  struct Row {
    int32_t units;
    std::string_view card;
    int32_t chiplets;
    double share;
  };
  const auto check = [](std::string_view target, std::initializer_list<Row> rows) {
    const Catalog catalog = catalogFrom(kShippedLogic, target);
    for (const Row& row : rows) {
      SCOPED_TRACE(fmt::format("{} units of {}", row.units, target));
      const DeviceLogic logic = selectorOf(catalog, row.units).device().logic;
      ASSERT_EQ(logic.name, row.card);
      const DeviceLogic& card = *std::ranges::find(catalog.devices, row.card, &DeviceLogic::name);
      EXPECT_EQ(logic.chiplets, row.chiplets);
      EXPECT_DOUBLE_EQ(logic.memoryGBps, card.memoryGBps * row.share);
      EXPECT_EQ(logic.computeUnits, card.computeUnits * row.share);
      EXPECT_EQ(logic.l2Bytes, card.l2Bytes);
    }
  };
  check("gfx942", {{304, "mi300x", 8, 1},
                   {152, "mi300x", 4, 0.5},
                   {76, "mi300x", 2, 0.25},
                   {38, "mi300x", 1, 0.125},
                   {228, "mi300a", 6, 1},
                   {114, "mi300a", 3, 0.5},
                   {80, "mi308x", 4, 1},
                   {20, "mi308x", 1, 0.25},
                   {296, "mi300x", 8, 1}});
  check("gfx950",
        {{128, "mi355x", 4, 0.5}, {64, "mi355x", 2, 0.25}, {32, "mi355x", 1, 0.125}, {16, "mi355x", 8, 1}});
  // Half the units of a single chiplet are another card, whose memory is not known to be slower.
  check("sm_90a", {{66, "h100", 1, 1}});
}

TEST(PartitionedCard, StreamsWeightsAtItsShareOfBandwidth) {
  const Catalog catalog = catalogFrom(kShippedLogic, "gfx950");
  const Problem problem = clients::packedProblem(kBf16, kTn, 65536, 16, 16384);
  const double wholeCard = 2e-3 * 65536 * 16384 / catalog.devices.front().memoryGBps;
  for (const int32_t partitions : {1, 2, 4, 8}) {
    const Estimate estimate = selectorOf(catalog, 256 / partitions).rank(problem, 0, 1).front().estimate;
    EXPECT_GT(estimate.microseconds, partitions * wholeCard) << partitions;
    EXPECT_LT(estimate.microseconds, 2 * partitions * wholeCard) << partitions;
  }
}

// The hardware deals launch ids to the partition's own chiplets in turn.
TEST(PartitionedCard, GivesEachChipletNeighbouringWorkers) {
  const Catalog catalog = catalogFrom(kShippedLogic, "gfx942");
  const Problem problem = clients::packedProblem(kBf16, kTn, 8192, 8192, 8192);
  for (const uint32_t chiplets : {1, 2, 4, 8}) {
    const Selector selector = selectorOf(catalog, static_cast<int32_t>(38 * chiplets));
    const Plan plan = selector.rank(problem, 0, 1).front().plan;
    const Schedule schedule = scheduleOf(problem, plan, catalog.kernelOf(*plan.solution), selector.device());
    const uint32_t each = schedule.workers.value / chiplets;
    for (uint32_t id = 0; id < schedule.workers.value; ++id)
      ASSERT_EQ(schedule.workerOf(id), id % chiplets * each + id / chiplets) << chiplets << " chiplets";
  }
}

}  // namespace
}  // namespace gemmlt::test
