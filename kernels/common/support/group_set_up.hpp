// Fills the GroupTable of a grouped launch.
#pragma once

#include "kernels/common/support/overlap_check.hpp"

namespace gemmlt::support {

GEMMLT_DEVICE Group groupAt(const GroupArguments& arguments, uint32_t index) {
  if (!arguments.onDevice) return arguments.listed[index - arguments.first];
  return arguments.arrays.at(index);
}

// A running sum of the tiles, over kThreads groups at a time.
GEMMLT_DEVICE void countTiles(const GroupArguments& arguments) {
  struct alignas(8) Tally {
    uint32_t tiles;
    uint32_t handedOver;

    GEMMLT_DEVICE void add(Tally other) {
      tiles += other.tiles;
      handedOver += other.handedOver;
    }
  };
  constexpr uint32_t kRun = 16;
  static_assert(kRun * kRun == kThreads);
  GEMMLT_WORKGROUP_MEMORY Tally ofGroups[kThreads];
  GEMMLT_WORKGROUP_MEMORY Tally ofRuns[kRun];

  const uint32_t thread = threadIndex();
  auto* firstTiles = const_cast<uint32_t*>(arguments.launch.table.firstTiles);
  Tally earlier{arguments.first == 0 ? 0 : firstTiles[arguments.first], 0};
  GEMMLT_ROLLED
  for (uint32_t first = arguments.first; first < arguments.end; first += kThreads) {
    const uint32_t index = first + thread;
    GroupTiles tiles;
    if (index < arguments.end) {
      const Group group = groupAt(readAnew(arguments), index);
      const GroupArguments& anew = readAnew(arguments);
      tiles = tilesOf(group, anew.launch, anew.rules);
    }
    ofGroups[thread] = {tiles.handedOver ? 0 : tiles.count(), tiles.handedOver ? tiles.count() : 0};
    barrier();
    Tally upToMine{0, 0};
    GEMMLT_ROLLED
    for (uint32_t i = thread / kRun * kRun; i <= thread; ++i) upToMine.add(ofGroups[i]);
    if (thread % kRun == kRun - 1) ofRuns[thread / kRun] = upToMine;
    barrier();
    upToMine.add(earlier);
    const uint32_t myRun = unhoisted(thread / kRun);  // Or each comparison holds scalar registers all along.
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kRun; ++i) {
      const Tally run = ofRuns[i];
      earlier.add(run);
      if (i < myRun) upToMine.add(run);
    }
    uint32_t* handedOverTiles = readAnew(arguments).handedOverTiles;
    if (index < arguments.end) {
      firstTiles[index + 1] = upToMine.tiles;
      if (handedOverTiles != nullptr) handedOverTiles[index + 1] = upToMine.handedOver;
    }
  }

  if (thread != 0) return;
  if (arguments.first == 0) firstTiles[0] = 0;
  if (!arguments.onDevice) limitTiles(arguments, ~0U);
  if (arguments.handedOverTiles != nullptr) arguments.handedOverTiles[0] = 0;
}

GEMMLT_DEVICE void writeSchedule(Schedule& schedule, int64_t k, GroupTiles tiles, const GroupTiling& tiling) {
  const uint32_t rows = greater(tiles.rows, 1U);
  // Equal bands, so that the last is no sliver.
  const uint32_t bands = greater(tiling.bandRows.divide(rows + tiling.bandRows.value / 2), 1U);
  schedule.order = TileOrder::of(rows, greater(tiles.columns, 1U), ceilDiv(rows, bands));
  schedule.tiles = tiles.count();
  schedule.tileSteps = Divisor::of(k > 0 ? tilesAlong(k, tiling.tileK) : 1);
}

GEMMLT_DEVICE void writeRecord(const GroupArguments& launch, uint32_t index) {
  const Group given = groupAt(launch, index);
  const GroupArguments& arguments = readAnew(launch);
  const GroupTiles tiles = tilesOf(given, arguments.launch, arguments.rules);
  const Group group = computedPartOf(given, tiles);

  auto& record = const_cast<GemmArguments&>(arguments.launch.table.groups[index]);
  record.m = group.m;
  record.n = group.n;
  record.k = group.k;
  record.a = {group.a, arguments.launch.swizzledA ? group.k : group.lda, 0};
  record.b = {group.b, arguments.launch.swizzledB ? group.k : group.ldb, 0};
  record.c = {group.c, group.ldc, 0};
  record.d = {group.d, group.ldd, 0};
  record.bias = group.bias;
  record.table = {};
  if (group.k == 0) record.alpha = alphaWithoutProduct(tiles);
  pointExtras(record.extras, readAnew(launch), index, group);
  if (const GroupArguments& anew = readAnew(launch); blockDepthOf(anew.rules.scalesA.kind) != 0) {
    record.blockScalesA = blockScalesOf(true, group, anew.launch, anew.rules);
    record.blockScalesB = blockScalesOf(false, group, anew.launch, anew.rules);
  }

  const uint32_t bytes = bytesOf(arguments.launch.outputType);
  uint64_t bits = kChunkBytes | reinterpret_cast<uintptr_t>(group.d) | group.ldd * bytes;
  if (group.c != nullptr) bits |= reinterpret_cast<uintptr_t>(group.c) | group.ldc * bytes;
  record.outputAlignment = static_cast<uint32_t>(bits & -bits);
  writeSchedule(record.schedule, group.k, tiles, readAnew(launch).rules.tilingOf(tiles.handedOver));
}

// All threads copy the launch's arguments to a few records, and then one thread for each makes it that
// group's.
GEMMLT_DEVICE void writeRecords(const GroupArguments& arguments, uint32_t first) {
  constexpr uint32_t kWords = sizeof(GemmArguments) / sizeof(uint32_t);
  static_assert(kWords <= kThreads);
  const uint32_t count = lesser(arguments.end - first, uint32_t{GroupArguments::kRecordsPerWorkgroup});
  const uint32_t thread = threadIndex();
  if (thread < kWords) {
    const uint32_t word = reinterpret_cast<const uint32_t*>(&arguments.launch)[thread];
    auto* words =
        reinterpret_cast<uint32_t*>(const_cast<GemmArguments*>(arguments.launch.table.groups + first));
    GEMMLT_ROLLED
    for (uint32_t i = 0; i < count; ++i) words[i * kWords + thread] = word;
  }
  barrierForStores();
  if (thread < count) writeRecord(readAnew(arguments), first + thread);
}

GEMMLT_DEVICE void run(const GroupArguments& arguments) {
  if (arguments.job == GroupJob::checkBatch) return checkBatch(arguments);
  const uint32_t workgroup = workgroupIndex();
  const bool fills = arguments.job == GroupJob::fillTable;
  if (fills && workgroup == 0) return countTiles(arguments);
  if (fills && workgroup > 1)
    return writeRecords(arguments, arguments.first + (workgroup - 2) * GroupArguments::kRecordsPerWorkgroup);
  if (arguments.onDevice) checkGroups(arguments, fills ? 0 : (workgroup + 1) * kThreads);
}

}  // namespace gemmlt::support
