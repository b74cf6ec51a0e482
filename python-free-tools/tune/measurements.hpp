// The CSV file of timed plans that a cost model is fitted to. docs/tuning.md has the format.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "library/select/plan.hpp"

namespace gemmlt::clients {

struct Measurement {
  std::string target;  // Catalog::target
  // These two are the Device's.
  int32_t computeUnits = 0;
  decltype(Device::unitsInClusters) unitsInClusters{};
  Problem problem;       // Packed, with no epilogue.
  std::string solution;  // Its name.
  Partition partition;
  double microseconds = 0;
  Rates reported{};  // Also the Device's.
};

// The rows of one problem follow each other. A failure names the line and the cause.
std::vector<Measurement> readMeasurements(const std::filesystem::path& path);

// Creates the file, or sees that its last header is this release's. A file of another kind is refused and
// left as it is.
void startMeasurements(const std::filesystem::path& path);
// After that, adds all of the rows or none, and reads nothing.
void appendMeasurements(const std::filesystem::path& path, std::span<const Measurement> measurements);

}  // namespace gemmlt::clients
