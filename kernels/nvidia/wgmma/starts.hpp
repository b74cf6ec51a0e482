// Works out on the host what each cluster of a launch starts on.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/nvidia/wgmma/arguments.hpp"

namespace gemmlt::nvidia::wgmma {

// The workers go to the clusters in the given order, if that lists them all, and otherwise in their own.
inline Starts startsOf(const Schedule& schedule, std::span<const uint32_t> clustersByWorker) {
  Starts starts{};
  const uint32_t count = std::min(schedule.workers.value, Starts::kCount);
  uint32_t worker = 0;
  const auto add = [&](uint32_t cluster) {
    Start& start = starts.ofCluster[cluster];
    start.worker = static_cast<uint8_t>(worker);
    Work work{};
    if (!WorkQueue(schedule, worker++).pop(schedule, work)) return;
    const TilePosition tile = schedule.order.locate(work.tile);
    if ((tile.row | tile.column | tile.batch) > UINT8_MAX || (work.firstStep | work.steps) > UINT16_MAX)
      return;
    start = {start.worker,
             static_cast<uint8_t>(tile.row),
             static_cast<uint8_t>(tile.column),
             static_cast<uint8_t>(tile.batch),
             static_cast<uint16_t>(work.firstStep),
             static_cast<uint16_t>(work.steps)};
  };
  if (schedule.workers.value <= std::min<size_t>(clustersByWorker.size(), Starts::kCount)) {
    for (const uint32_t cluster : clustersByWorker) {
      if (cluster < count) add(cluster);
    }
  }
  while (worker < count) add(worker);
  return starts;
}

}  // namespace gemmlt::nvidia::wgmma
