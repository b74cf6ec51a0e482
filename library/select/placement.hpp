// Where clusters of two land on an idle device. It affects only speed, so a wrong guess is harmless.
#pragma once

#include <numeric>
#include <vector>

#include "library/catalog/catalog.hpp"

namespace gemmlt {

// Whether a launch of whole tiles on an idle device gives each group of units neighbouring tiles.
inline bool isPlaced(const Solution& solution, const Kernel& kernel) {
  return solution.cluster.m * solution.cluster.n == 2 && solution.cluster.k == 1 && kernel.occupancy == 1;
}

// The pairs of units outside every group take the first clusters, and the others go round the groups. This
// lists the clusters group by group. Empty if the logic names no groups.
inline std::vector<uint32_t> pairsByGroup(const DeviceLogic& logic) {
  if (logic.unitGroups.empty()) return {};
  const auto pairs = static_cast<uint32_t>(logic.computeUnits / 2);
  uint32_t next = pairs;
  for (const int32_t units : logic.unitGroups) next -= units / 2;

  std::vector<uint32_t> order(next);
  std::iota(order.begin(), order.end(), 0U);
  std::vector<std::vector<uint32_t>> groups(logic.unitGroups.size());
  for (int32_t round = 0; next < pairs; ++round) {
    for (size_t group = 0; group < groups.size(); ++group) {
      if (round < logic.unitGroups[group] / 2) groups[group].push_back(next++);
    }
  }
  for (const std::vector<uint32_t>& group : groups) order.insert(order.end(), group.begin(), group.end());
  return order;
}

}  // namespace gemmlt
