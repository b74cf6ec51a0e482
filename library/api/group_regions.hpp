// Refuses a grouped matmul that writes to another of its operands. `shared` has what all groups share.
#pragma once

#include <vector>

#include "library/api/overlap.hpp"

namespace gemmlt {

// For arrays on the host.
class GroupRegions {
 public:
  GroupRegions(const Problem& grouped, const Operands& shared);

  void add(int32_t group, const Problem& problem, const Operands& operands);
  void checkOverlap();

 private:
  Region workspace_;
  std::vector<Region> written_;
  std::vector<Region> read_;
};

// For arrays on the device, of which the host knows only where they are.
void checkOverlapOnDevice(const Problem& grouped, const GroupArrays& arrays, const Operands& shared);

}  // namespace gemmlt
