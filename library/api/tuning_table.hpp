// The rows of the user's tuning file that are for one device and name a solution of its catalog.
#pragma once

#include <unordered_map>

#include "library/support/hash.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt {

class TuningTable {
 public:
  // Reports the device's rows that it leaves out.
  TuningTable(const Catalog& catalog, const Device& device);

  // Null if there is none. Of several rows, the one with the narrowest range applies, and then the last.
  const TuningRow* find(const Problem& problem) const;

 private:
  std::unordered_map<Problem, const TuningRow*, BytewiseHash> exact_;
  std::unordered_map<Problem, std::vector<const TuningRow*>, BytewiseHash> ranges_;  // By layerOf.
};

// "file:line"
std::string placeOf(const TuningRow& row);

// Warns once for each row.
void reportSkipped(const TuningRow& row, std::string_view cause);

}  // namespace gemmlt
