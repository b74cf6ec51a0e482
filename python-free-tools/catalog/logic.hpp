// Reads logic/*.yaml; docs/catalogs.md has the format.
#pragma once

#include "python-free-tools/catalog/logic_value.hpp"

namespace gemmlt::catalog {

// An entry of a model's `efficiency`, whose key is a family or a kernel.
struct Efficiency {
  LogicValue entry;
  double value;
};

struct TargetLogic {
  std::string target;
  std::vector<DeviceLogic> devices;
  // A mapping per tile line, which includes the keys it inherits from its family.
  std::vector<LogicValue> tileLines;
  std::vector<std::vector<Efficiency>> efficiencies{};  // Each device has a list.
};

// From the files of a folder, which may be for other targets too.
TargetLogic logicOf(std::span<const LogicValue> documents, std::string_view target);
TargetLogic readLogic(const std::filesystem::path& folder, std::string_view target);

// The `types` and `layouts` of a tile line.
std::vector<TypeSet> typeSetsOf(const LogicValue& line);
std::vector<Layout> layoutsOf(const LogicValue& line);

}  // namespace gemmlt::catalog
