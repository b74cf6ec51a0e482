// What a logic file says about one device.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace gemmlt {

// The cost model's constants. Times are in microseconds.
struct ModelConstants {
  double launchTime = 0;
  double stepCycles = 0;
};

struct ModelConstant {
  std::string_view name;
  double ModelConstants::* value;
};

// Logic files, the index and the fit all go through this list.
inline constexpr std::array kModelConstants{
    ModelConstant{"launch_us", &ModelConstants::launchTime},
    ModelConstant{"step_cycles", &ModelConstants::stepCycles},
};

struct DeviceLogic {
  std::string name;  // "h100", "mi300x"
  int32_t computeUnits = 1;
  int32_t chiplets = 1;  // Each has an L2 of its own.
  double clockGhz = 1;
  double memoryGBps = 1;
  int64_t l2Bytes = 0;  // Of one chiplet.
  // Per compute unit, by the name of a type set.
  std::map<std::string, double, std::less<>> flopsPerCycle;
  std::string modelSource;  // Where the constants came from: fitted, or derived from data sheets.
  ModelConstants model;
};

}  // namespace gemmlt
