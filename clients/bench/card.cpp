#include "clients/bench/card.hpp"

#include "clients/workloads/selection.hpp"
#include "kernels/targets.hpp"
#include "library/support/cards.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {

NamedGpu gpuNamed(std::string_view typed) {
  const std::string name = plainCardName(typed);
  const std::filesystem::path root = catalogRoot();
  std::vector<std::string> known;
  for (const std::string& target : installedTargets(root)) {
    const Catalog catalog = loadCatalog(root, target);
    const auto found = [&](std::string_view card, const DeviceLogic& logic) {
      return NamedGpu{catalog, Device::of(std::string(card), logic.computeUnits, logic)};
    };
    for (const DeviceLogic& logic : catalog.devices) {
      if (plainCardName(known.emplace_back(logic.name)) == name) return found(logic.name, logic);
      for (const SiblingCard& card : kSiblingCards) {
        if (card.logic == logic.name && known.emplace_back(card.name) == name) return found(card.name, logic);
      }
    }
    // People leave the a off sm_90a.
    if (plainCardName(target) == name || plainCardName(target) == name + 'a') {
      const DeviceLogic& largest = *std::ranges::max_element(catalog.devices, {}, &DeviceLogic::computeUnits);
      return found(largest.name, largest);
    }
    if (known.back() != target) known.push_back(target);
  }
  fail(kInvalid, "--gpu is '{}', but the catalogs in {} are for: {}", printable(typed), root.string(),
       fmt::to_string(fmt::join(known, ", ")));
}

Device withOwnRates(Device device) {
  for (const SiblingCard& card : kSiblingCards) {
    if (card.logic != device.logic.name || !plainCardName(device.name).starts_with(card.name)) continue;
    device.logic.clockGhz *= card.clockRatio;
    device.logic.memoryGBps *= card.bandwidthRatio;
  }
  return device;
}

Roofline Roofline::of(const Selector& selector, const Request& request) {
  const Device device = withOwnRates(selector.device());
  TypeSet types = request.matmul.problem.types;
  // A device with no rate for emulated f32 runs plain f32.
  if (types.math == Math::emulated && !device.logic.flopsPerCycle.contains(nameOf(types)))
    types.math = Math::f32;
  const auto rate = device.logic.flopsPerCycle.find(nameOf(types));
  if (findTarget(selector.catalog().target)->architecture.vendor == Vendor::host ||
      rate == device.logic.flopsPerCycle.end()) {
    return {};
  }
  return {request.flops / (rate->second * device.computeUnits * device.logic.clockGhz * 1e3),
          request.bytes / (device.logic.memoryGBps * 1e3)};
}

}  // namespace gemmlt::clients
