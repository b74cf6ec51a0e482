// What a logic file says about one device.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gemmlt {

struct ModelConstants {
#define CONSTANT(member, key, usual) double member = usual;
#include "library/catalog/model_constants.def"
#undef CONSTANT
};

struct ModelConstant {
  std::string_view name;
  double ModelConstants::* value;
};

// Logic files, the index and the fit all go through this list.
inline constexpr std::array kModelConstants{
#define CONSTANT(member, key, usual) ModelConstant{key, &ModelConstants::member},
#include "library/catalog/model_constants.def"
#undef CONSTANT
};

struct DeviceLogic {
  std::string name;  // "h100", "mi300x"
  int32_t computeUnits = 1;
  // The units of each group (GPC) within which a cluster of more than two must lie. Empty: all are one group.
  std::vector<int32_t> unitGroups;
  int32_t chiplets = 1;  // Each has an L2 of its own.
  double clockGhz = 1;
  double memoryGBps = 1;
  int64_t l2Bytes = 0;  // Of one chiplet.
  // Per compute unit, by the name of a type set.
  std::map<std::string, double, std::less<>> flopsPerCycle;
  std::string modelSource;  // Where the constants came from: fitted, or derived from data sheets.
  ModelConstants model;
  // By kernel name, a factor on the nominal rate of its main loop. Others have matrixEfficiency.
  std::map<std::string, double, std::less<>> efficiencies{};

  // Into how many equal sets of whole chiplets the device is cut if each has that many units. 0 if no cut
  // does.
  int32_t partitionsOf(int32_t units) const {
    return units > 0 && computeUnits % units == 0 && chiplets % (computeUnits / units) == 0
               ? computeUnits / units
               : 0;
  }

  double efficiencyOf(std::string_view kernel) const {
    const auto found = efficiencies.find(kernel);
    return found != efficiencies.end() ? found->second : model.matrixEfficiency;
  }
};

}  // namespace gemmlt
