// Fills the GroupTable of a grouped launch.
#pragma once

#include "kernels/common/support/overlap_check.hpp"

namespace gemmlt::support {

GEMMLT_DEVICE Group groupAt(const GroupArguments& arguments, uint32_t index) {
  if (arguments.rules.onlyTokensVary()) return arguments.arrays.stack.at(index, arguments.arrays.shared);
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

GEMMLT_DEVICE void writeOperands(GemmArguments& record, const GroupArguments& launch, uint32_t index,
                                 const Group& group, GroupTiles tiles) {
  const GroupArguments& arguments = readAnew(launch);
  record.m = group.m;
  record.n = group.n;
  record.k = group.k;
  record.a = {group.a, arguments.launch.swizzledA ? group.k : group.lda, 0};
  record.b = {group.b, arguments.launch.swizzledB ? group.k : group.ldb, 0};
  record.c = {group.c, group.ldc, 0};
  record.d = {group.d, group.ldd, 0};
  record.bias = group.bias;
  record.table = {};
  record.table.handedOver = tiles.handedOver;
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
}

// A few groups' records, in the workgroup's memory.
struct GroupRecords {
  const GemmArguments* records;
  uint32_t first;
  uint32_t count;
};

// All threads copy the launch's arguments to a few records, and then two threads for each make it that
// group's. They are in different waves, as the GEMM waits for the longer of their chains.
GEMMLT_DEVICE GroupRecords writeRecords(const GroupArguments& arguments, uint32_t first) {
  constexpr uint32_t kWords = sizeof(GemmArguments) / sizeof(uint32_t);
  constexpr uint32_t kApart = kThreads / 2;
  static_assert(kWords <= kThreads);
  alignas(GemmArguments)
      GEMMLT_WORKGROUP_MEMORY uint32_t words[GroupArguments::kRecordsPerWorkgroup * kWords];
  auto* records = reinterpret_cast<GemmArguments*>(words);
  const uint32_t count = lesser(arguments.end - first, uint32_t{GroupArguments::kRecordsPerWorkgroup});
  const uint32_t thread = threadIndex();
  const uint32_t place = thread % kApart;
  Group given{};
  if (place < count) given = groupAt(arguments, first + place);
  if (thread < kWords) {
    const uint32_t word = reinterpret_cast<const uint32_t*>(&arguments.launch)[thread];
    each<GroupArguments::kRecordsPerWorkgroup>([&](int i) { words[i * kWords + thread] = word; });
  }
  barrier();
  if (place < count) {
    const GroupArguments& anew = readAnew(arguments);
    const GroupTiles tiles = tilesOf(given, anew.launch, anew.rules);
    const Group group = computedPartOf(given, tiles);
    if (thread < kApart) {
      writeOperands(records[place], arguments, first + place, group, tiles);
    } else {
      writeSchedule(records[place].schedule, group.k, tiles,
                    readAnew(arguments).rules.tilingOf(tiles.handedOver));
    }
  }
  barrier();
  auto* table = reinterpret_cast<uint32_t*>(
      const_cast<GemmArguments*>(readAnew(arguments).launch.table.groups + first));
  each<GroupArguments::kRecordsPerWorkgroup>([&](uint32_t i) {
    if (thread < kWords && i < count) table[i * kWords + thread] = words[i * kWords + thread];
  });
  return {records, first, count};
}

// It returns the records that this workgroup wrote.
GEMMLT_DEVICE GroupRecords setUp(const GroupArguments& arguments, GroupJob job) {
  const uint32_t workgroup = workgroupIndex();
  const bool fills = job == GroupJob::fillTable;
  if (fills && workgroup > 1)
    return writeRecords(arguments, arguments.first + (workgroup - 2) * GroupArguments::kRecordsPerWorkgroup);
  if (fills && workgroup == 0) {
    countTiles(arguments);
  } else if (arguments.onDevice) {
    checkGroups(arguments, fills ? 0 : (workgroup + 1) * kThreads);
  }
  return {};
}

GEMMLT_DEVICE void run(const GroupArguments& arguments) {
  if (arguments.job == GroupJob::checkBatch) return checkBatch(arguments);
  setUp(arguments, arguments.job);
}

}  // namespace gemmlt::support
