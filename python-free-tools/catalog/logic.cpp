#include "python-free-tools/catalog/logic.hpp"
#include <algorithm>
#include <set>

#include "library/support/limits.hpp"
#include "python-free-tools/catalog/migration.hpp"

namespace gemmlt::catalog {
namespace {

// The documents of a folder, by device name.
using LogicFiles = std::map<std::string, LogicValue>;

// A type set's name, or inputs and a star for every output that they have: F8B8*.
std::vector<NamedTypeSet> typeSetsCalled(const LogicValue& place, std::string_view word) {
  std::vector<NamedTypeSet> sets;
  for (const NamedTypeSet& named : allTypeSets()) {
    if (equalIgnoringCase(word, named.name) || equalIgnoringCase(word, fmt::format("{}*", named.inputs)))
      sets.push_back(named);
  }
  if (sets.empty()) {
    place.refuse("'{}' is neither a type set, such as HHS, S or F8B8BS, nor inputs and a star, such as F8*",
                 word);
  }
  return sets;
}

// They run on the instructions of B's type, so a file need not list them.
void addRatesOfQuantizedTypes(DeviceLogic& device) {
  for (const NamedTypeSet& named : allTypeSets()) {
    const TypeSet& types = named.types;
    if (!widensWeights(types) && !scalesIntegerSums(types)) continue;
    const auto rate = device.flopsPerCycle.find(
        types.b == DataType::i8 ? "I8II" : nameOf({types.b, types.b, types.b, Math::f32}));
    if (rate != device.flopsPerCycle.end())
      device.flopsPerCycle.try_emplace(std::string(named.name), rate->second);
  }
}

LogicFiles byDevice(std::span<const LogicValue> documents) {
  LogicFiles files;
  for (const LogicValue& document : documents) {
    const LogicValue file = inTodaysFormat(document);
    file.allowKeys({"format", "name", "target", "hardware", "model", "kernels"});
    const LogicValue& name = file.at("name");
    if (const auto [first, added] = files.emplace(name.text(), file); !added) {
      name.refuse("the device {} is also described at {}", name.text(), first->second.at("name").place());
    }
  }
  return files;
}

// 0 says of these that there is no reuse, or that one kind of plan is never worth it. The model divides by
// them, so they get the least that it can take.
double constantOf(const LogicValue& value, const ModelConstant& constant) {
  using M = ModelConstants;
  constexpr std::array kMayBeZero{&M::halfMissSize, &M::generalLoadBytes, &M::fixupBytes,
                                  &M::fixupCacheBytes};
  const Range<double> range = rangeOf(constant);
  if (std::ranges::count(kMayBeZero, constant.value) == 0) return value.number(range);
  return std::max(range.least, value.number({0, range.most}));
}

DeviceLogic deviceOf(const LogicValue& file) {
  DeviceLogic device;
  device.name = file.at("name").text();

  const LogicValue& hardware = file.at("hardware");
  hardware.allowKeys(
      {"compute_units", "unit_groups", "chiplets", "clock_ghz", "memory_gbps", "l2_mib", "flops_per_cycle"});
  device.computeUnits = hardware.at("compute_units").integer(kComputeUnitRange.least, kComputeUnitRange.most);
  if (const LogicValue* groups = hardware.find("unit_groups")) {
    for (const LogicValue& units : groups->list())
      device.unitGroups.push_back(units.integer(2, device.computeUnits));
  }
  device.chiplets = hardware.at("chiplets").integer(1, device.computeUnits);
  device.clockGhz = hardware.at("clock_ghz").number(kRateRange);
  device.memoryGBps = hardware.at("memory_gbps").number(kRateRange);
  device.l2Bytes = static_cast<int64_t>(hardware.at("l2_mib").number(kL2MiBRange) * limits::kMiB);
  for (const LogicValue& rate : hardware.at("flops_per_cycle").entries()) {
    for (const NamedTypeSet& named : typeSetsCalled(rate, rate.key()))
      device.flopsPerCycle[std::string(named.name)] = rate.number(kRateRange);
  }
  addRatesOfQuantizedTypes(device);

  const LogicValue& model = file.at("model");
  std::vector<std::string_view> modelKeys = namesIn(kModelConstants);
  modelKeys.insert(modelKeys.end(), {"source", "efficiency"});
  model.allowKeys(modelKeys);
  device.modelSource = model.at("source").text();
  for (const ModelConstant& constant : kModelConstants) {
    if (const LogicValue* value = model.find(constant.name))
      device.model.*constant.value = constantOf(*value, constant);
  }
  return device;
}

// A device lists its kernels, or names a device that does.
const LogicValue& kernelListOf(const LogicValue& file, const LogicFiles& files) {
  const LogicValue& kernels = file.at("kernels");
  if (!kernels.isSingle()) return kernels;
  const auto owner = files.find(kernels.text());
  if (owner == files.end() || owner->second.at("kernels").isSingle()) {
    kernels.refuse("kernels is '{}'; it must be a list, or the name of a device that has one",
                   kernels.text());
  }
  return owner->second.at("kernels");
}

// An entry that names a device stands for all of that one's list.
void addFamilies(const LogicValue& kernels, const LogicFiles& files, std::set<const LogicValue*>& lists,
                 std::vector<const LogicValue*>& families) {
  lists.insert(&kernels);
  for (const LogicValue& entry : kernels.list()) {
    if (!entry.isSingle()) {
      families.push_back(&entry);
      continue;
    }
    const auto owner = files.find(entry.text());
    if (owner == files.end() || owner->second.at("kernels").isSingle())
      entry.refuse("kernels has '{}', which is neither a family's keys nor a device with a list",
                   entry.text());
    if (lists.contains(&owner->second.at("kernels")))
      entry.refuse("kernels has '{}', whose list is already part of this one", entry.text());
    addFamilies(owner->second.at("kernels"), files, lists, families);
  }
}

std::vector<LogicValue> tileLinesOf(const LogicValue& kernels, const LogicFiles& files) {
  std::set<const LogicValue*> lists;
  std::vector<const LogicValue*> families;
  addFamilies(kernels, files, lists, families);
  std::vector<LogicValue> lines;
  size_t values = 0;
  const auto add = [&](LogicValue line) {
    values += line.size();
    if (values > limits::kYamlValues)
      line.refuse("the tile lines expand to more than {} values", limits::kYamlValues);
    lines.push_back(std::move(line));
  };
  for (const LogicValue* family : families) {
    if (const LogicValue* tiles = family->find("tiles")) {
      for (const LogicValue& tile : tiles->list()) add(tile.withDefaults(*family, "tiles"));
    } else {
      add(*family);
    }
  }
  return lines;
}

// The cost model needs a rate for everything that it may have to price.
void requireRates(const LogicValue& file, const DeviceLogic& device, const std::vector<LogicValue>& lines) {
  const LogicValue& rates = file.at("hardware").at("flops_per_cycle");
  for (const LogicValue& line : lines) {
    for (const TypeSet& types : typeSetsOf(line)) {
      if (!device.flopsPerCycle.contains(nameOf(types))) {
        rates.refuse("flops_per_cycle lacks {}, which {} builds", nameOf(types), line.place());
      }
    }
  }
}

}  // namespace

TargetLogic logicOf(std::span<const LogicValue> documents, std::string_view target) {
  const LogicFiles files = byDevice(documents);
  TargetLogic logic{std::string(target), {}, {}};
  std::set<std::string> targets;
  const LogicValue* sharedList = nullptr;
  for (const auto& [name, file] : files) {
    targets.insert(file.at("target").text());
    if (file.at("target").text() != target) continue;
    const LogicValue& list = kernelListOf(file, files);
    if (sharedList == nullptr) {
      sharedList = &list;
      logic.tileLines = tileLinesOf(list, files);
    } else if (sharedList != &list) {
      file.at("kernels").refuse("the devices of {} share one kernel list, and another is at {}", target,
                                sharedList->place());
    }
    logic.devices.push_back(deviceOf(file));
    std::vector<Efficiency>& efficiencies = logic.efficiencies.emplace_back();
    if (const LogicValue* listed = file.at("model").find("efficiency")) {
      for (const LogicValue& entry : listed->entries())
        efficiencies.push_back({entry, std::max(kRateRange.least, entry.number({0, kRateRange.most}))});
    }
    requireRates(file, logic.devices.back(), logic.tileLines);
  }
  if (logic.devices.empty()) {
    fail(kInvalid, "no logic file has the target {}; their targets are: {}", target,
         printable(joined(targets)));
  }
  return logic;
}

TargetLogic readLogic(const std::filesystem::path& folder, std::string_view target) {
  std::error_code error;
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder, error), {});
  if (error) fail(kInvalid, "cannot list {}: {}", folder.string(), error.message());

  std::vector<LogicValue> documents;
  for (const std::filesystem::path& path : paths) {
    // Editors and archivers leave hidden files with the same ending.
    if (path.extension() == ".yaml" && !path.filename().string().starts_with('.'))
      documents.push_back(LogicValue::load(path));
  }
  if (documents.empty()) fail(kInvalid, "{} holds no .yaml file", folder.string());
  return logicOf(documents, target);
}

std::vector<TypeSet> typeSetsOf(const LogicValue& line) {
  std::vector<TypeSet> sets;
  for (const LogicValue& name : line.at("types").list()) {
    for (const NamedTypeSet& named : typeSetsCalled(name, name.text())) {
      if (std::ranges::count(sets, named.types) > 0) name.refuse("{} is already listed", named.name);
      sets.push_back(named.types);
    }
  }
  return sets;
}

std::vector<Layout> layoutsOf(const LogicValue& line) {
  std::vector<Layout> layouts;
  for (const LogicValue& name : line.at("layouts").list()) {
    const size_t position = name.oneOf({"NN", "NT", "TN", "TT"});
    const Layout layout{static_cast<Transpose>(position / 2), static_cast<Transpose>(position % 2)};
    if (std::ranges::count(layouts, layout) > 0) name.refuse("{} is already listed", nameOf(layout));
    layouts.push_back(layout);
  }
  return layouts;
}

}  // namespace gemmlt::catalog
