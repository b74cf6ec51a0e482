#include "library/catalog/ranges.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "library/support/limits.hpp"

namespace gemmlt {
namespace {

constexpr Range<int32_t> kCountRange{1, 1024};
constexpr Range<int32_t> kDeepRange{1, 4096};
constexpr Range<int32_t> kOccupancyRange{1, 64};
constexpr Range<int32_t> kByteRange{0, 1 << 20};

// Keeps the first rule that is broken.
class Checker {
 public:
  std::optional<std::string> flaw;

  void catalog(const Catalog& catalog) {
    begin("target", catalog.target);
    require(!catalog.devices.empty(), "has no device");
    require(std::ranges::is_sorted(catalog.solutions, {}, &Solution::index),
            "has its solutions out of order");
    for (const DeviceLogic& each : catalog.devices) device(each);
    for (const Kernel& each : catalog.kernels) kernel(each, catalog.kernels.size());
    for (const Solution& each : catalog.solutions) solution(each, catalog.kernels.size());
  }

 private:
  // Names go into tuning files, CSV and paths as they are.
  static bool isWord(std::string_view name) {
    return !name.empty() && std::ranges::all_of(name, [](char letter) {
      return (letter >= '0' && letter <= '9') || (letter >= 'A' && letter <= 'Z') ||
             (letter >= 'a' && letter <= 'z') || letter == '_' || letter == '-' || letter == '.';
    });
  }

  void begin(std::string_view kind, std::string_view name) {
    kind_ = kind;
    name_ = name;
    require(kind == "device" || isWord(name), "needs a name of letters, digits and underscores");
  }

  void require(bool holds, std::string_view breach) {
    if (!holds && !flaw) flaw = fmt::format("the {} '{:.100}' {}", kind_, name_, breach);
  }

  template <class T>
  void within(std::string_view field, T value, Range<T> range) {
    if (range.holds(value) || flaw) return;
    require(false,
            fmt::format("has {} {}, which is not from {} to {}", field, value, range.least, range.most));
  }

  void within(std::string_view field, Extent3 extent) {
    for (const int32_t side : {extent.m, extent.n}) within(field, side, kExtentRange);
    // A small tile may be deeper, as its volume still fits 32 bits.
    const bool small = !flaw && extent.m * extent.n <= kExtentRange.most;
    within(field, extent.k, small ? kDeepRange : kExtentRange);
  }

  void device(const DeviceLogic& device) {
    begin("device", device.name);
    within("compute_units", device.computeUnits, kComputeUnitRange);
    int64_t grouped = 0;
    for (const int32_t units : device.unitGroups) {
      within("unit_groups", units, {2, device.computeUnits});
      grouped += units;
    }
    require(grouped <= device.computeUnits, "has more units in its unit_groups than compute_units");
    within("chiplets", device.chiplets, {1, device.computeUnits});
    within("clock_ghz", device.clockGhz, kRateRange);
    within("memory_gbps", device.memoryGBps, kRateRange);
    within("l2_bytes", device.l2Bytes, {1, static_cast<int64_t>(kL2MiBRange.most * limits::kMiB)});
    for (const auto& [types, rate] : device.flopsPerCycle) within("flops_per_cycle", rate, kRateRange);
    for (const auto& [kernel, efficiency] : device.efficiencies) within("efficiency", efficiency, kRateRange);
    for (const ModelConstant& constant : kModelConstants)
      within(constant.name, device.model.*constant.value, rangeOf(constant));
  }

  void kernel(const Kernel& kernel, size_t kernels) {
    begin("kernel", kernel.name);
    require(kernel.file.empty() || isWord(kernel.file), "names a file outside its folder");
    for (const CompactEntry& entry : kernel.compactEntries)
      require(isWord(entry.name), "has an entry point whose name is no word");
    require(kernel.arguments < ArgumentLayout::count, "has an unknown argument layout");
    require(kernel.walk <= Walk::byValuesInTile, "has an unknown walk along K");
    within("a tile of side", kernel.tile);
    within("an instruction of side", kernel.instruction);
    within("a wave tile of side", kernel.waveTile);
    within("threads", kernel.threads, kCountRange);
    within("shared_bytes", kernel.sharedBytes, kByteRange);
    within("occupancy", kernel.occupancy, kOccupancyRange);
    within("stages", kernel.stages, kCountRange);
    within("teams", kernel.teams, kCountRange);
    within("slices", kernel.slices, kCountRange);
    within("row_sum_parts", kernel.rowSumParts, {0, kCountRange.most});
    within("group_bytes", kernel.groupBytes, kByteRange);
    within("staging_bytes", kernel.stagingBytes, kByteRange);
    within("store_buffer_bytes", kernel.storeBufferBytes, kByteRange);
    within("width_step", kernel.widthStep, kCountRange);
    if (!flaw) within("narrowings", kernel.narrowings, {0, (kernel.width() - 1) / kernel.widthStep});
    const KernelLimits& limits = kernel.limits;
    within("alignment", limits.alignment, kCountRange);
    require(std::has_single_bit<uint32_t>(limits.alignment), "has an alignment that is no power of two");
    within("row_multiple", limits.rowMultiple, kCountRange);
    within("depth_multiple", limits.depthMultiple, kCountRange);
    within("channel_multiple", limits.channelMultiple, kCountRange);
    require(limits.gateMultiple == 0 || kLargestGateMultiple % limits.gateMultiple == 0,
            "has a gate multiple that is no small power of two");
    require(kernel.gatedTwin < kernels, "has no such gated twin");
    within("max_size", limits.maxSize, {1, INT64_MAX});
    within("a window of side", limits.window);
  }

  void solution(const Solution& solution, size_t kernels) {
    begin("solution", solution.name);
    within("index", static_cast<int32_t>(solution.index), {1 << 30, INT32_MAX});
    require(solution.kernel < kernels, "has no kernel");
    require(solution.layout.a <= Transpose::yes && solution.layout.b <= Transpose::yes &&
                solution.operation <= Operation::transform3d && solution.scalesOfA.bits != 0 &&
                solution.scalesOfB.bits != 0,
            "is of an unknown kind");
    within("a cluster of side", solution.cluster);
    if (!flaw) within("a cluster of", solution.cluster.volume(), {1, kMaxClusterSize});
  }

  std::string_view kind_;
  std::string_view name_;
};

}  // namespace

Range<double> rangeOf(const ModelConstant& constant) {
  using M = ModelConstants;
  constexpr std::array kDivisors{&M::matrixEfficiency, &M::unitLoadBytes, &M::generalLoadBytes,
                                 &M::cacheBytes,       &M::halfMissSize,  &M::memoryEfficiency,
                                 &M::storeBytes,       &M::fixupBytes,    &M::fixupCacheBytes};
  const bool divides = std::ranges::find(kDivisors, constant.value) != kDivisors.end();
  return divides ? kRateRange : Range{0.0, kRateRange.most};
}

std::optional<std::string> flawOf(const Catalog& catalog) {
  Checker checker;
  checker.catalog(catalog);
  return checker.flaw;
}

}  // namespace gemmlt
