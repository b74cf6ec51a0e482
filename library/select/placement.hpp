// Where clusters land on an idle device. It affects only speed, so a wrong guess is harmless.
#pragma once

#include <numeric>
#include <vector>

#include "library/catalog/catalog.hpp"

namespace gemmlt {

// Whether a launch of whole tiles on an idle device gives each group of units neighbouring tiles.
inline bool isPlaced(const Solution& solution, const Kernel& kernel) {
  const Extent3& cluster = solution.cluster;
  return cluster.k == 1 && (cluster.volume() == 2 || (cluster.m == 4 && cluster.n == 1)) &&
         kernel.occupancy == 1;
}

// The pairs of units outside every group take the first clusters of two, and all other clusters go round the
// groups. This lists the clusters group by group. Empty if the logic names no groups.
inline std::vector<uint32_t> clustersByGroup(const DeviceLogic& logic, int32_t size) {
  if (logic.unitGroups.empty()) return {};
  const int32_t grouped = std::transform_reduce(logic.unitGroups.begin(), logic.unitGroups.end(), 0,
                                                std::plus(), [&](int32_t units) { return units / size; });
  const auto count = static_cast<uint32_t>(size == 2 ? logic.computeUnits / size : grouped);
  uint32_t next = count - grouped;

  std::vector<uint32_t> order(next);
  std::iota(order.begin(), order.end(), 0U);
  std::vector<std::vector<uint32_t>> groups(logic.unitGroups.size());
  for (int32_t round = 0; next < count; ++round) {
    for (size_t group = 0; group < groups.size(); ++group) {
      if (round < logic.unitGroups[group] / size) groups[group].push_back(next++);
    }
  }
  for (const std::vector<uint32_t>& group : groups) order.insert(order.end(), group.begin(), group.end());
  return order;
}

}  // namespace gemmlt
