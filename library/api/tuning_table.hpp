// The rows of the user's tuning file that are for one device and name a solution of its catalog.
#pragma once

#include <unordered_map>

#include "library/support/hash.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt {

class TuningTable {
 public:
  // Reports each row that it leaves out.
  TuningTable(const Catalog& catalog, const Device& device);

  // Null if there is none. Of several rows for a problem, the last applies.
  const TuningRow* find(const Problem& problem) const;

 private:
  std::unordered_map<Problem, const TuningRow*, BytewiseHash> rows_;
};

// Warns once for each row.
void reportSkipped(const TuningRow& row, std::string_view cause);

}  // namespace gemmlt
