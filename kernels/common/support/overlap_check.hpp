// The workgroups that look for overlaps behind arrays in device memory.
#pragma once

#include "kernels/common/support/batch_overlap.hpp"
#include "kernels/common/support/group_verdict.hpp"
#include "kernels/common/workgroup.hpp"

namespace gemmlt::support {

// Of all the workgroup's threads.
GEMMLT_DEVICE uint32_t greatestOf(uint32_t value) {
  constexpr uint32_t kRun = 16;
  GEMMLT_WORKGROUP_MEMORY uint32_t values[kThreads + kRun];
  const auto greatestFrom = [&](uint32_t first) {
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kRun; ++i) value = greater(value, values[first + i]);
    return value;
  };
  values[threadIndex()] = value;
  barrier();
  if (threadIndex() < kRun) values[kThreads + threadIndex()] = greatestFrom(threadIndex() * kRun);
  barrier();
  return greatestFrom(kThreads);
}

// See GroupTable::firstTiles.
GEMMLT_DEVICE void limitTiles(const GroupArguments& arguments, uint32_t limit) {
  const GroupTable& table = arguments.launch.table;
  const_cast<uint32_t*>(table.firstTiles)[table.count + 1] = limit;
  if (arguments.handedOverTiles != nullptr) arguments.handedOverTiles[table.count + 1] = limit;
}

// Without one, a stack's groups follow each other.
GEMMLT_DEVICE bool hasBadRange(const GroupArguments& arguments) {
  uint32_t bad = 0;
  GEMMLT_ROLLED
  for (uint32_t index = threadIndex(); index < arguments.end; index += kThreads)
    bad |= arguments.arrays.stack.at(index, arguments.arrays.shared).n < 0 ? 1 : 0;
  return greatestOf(bad) != 0;
}

// Compares every group with kThreads Ds. The workgroup with the first of them alone may clear the status and
// lift the limit.
GEMMLT_DEVICE void checkGroups(const GroupArguments& arguments, uint32_t first) {
  GEMMLT_WORKGROUP_MEMORY GroupOutputs outputs;
  const uint32_t thread = threadIndex();
  const bool suspect = !arguments.rules.onlyTokensVary() || hasBadRange(readAnew(arguments));
  uint32_t worst = 0;
  // Only an overlap is worth a second, exact pass.
  GEMMLT_ROLLED
  for (uint32_t pass = 0; suspect && pass < (worst > INT32_MAX ? 2 : 1); ++pass) {
    outputs.fill(readAnew(arguments), first, thread, pass != 0);
    barrier();
    if (thread < GroupOutputs::kRuns) outputs.bound(thread);
    barrier();
    worst = 0;
    GEMMLT_ROLLED
    for (uint32_t task = thread; task < GroupOutputs::tasksOf(arguments.end); task += kThreads)
      worst = greater(worst, outputs.verdictOf(readAnew(arguments), first, task, pass != 0));
    worst = greatestOf(worst);
  }
  if (thread != 0) return;
  if (first == 0 || worst > INT32_MAX) limitTiles(readAnew(arguments), worst > INT32_MAX ? 0 : ~0U);
  int32_t* status = readAnew(arguments).arrays.status;
  if (worst != 0 || (first == 0 && status != nullptr))
    *(status != nullptr ? status : readAnew(arguments).unreported) = statusOf(worst);
}

// Bitonic, so the count is a power of two.
GEMMLT_DEVICE void sortByAddress(Entry* entries, uint32_t count) {
  for (uint32_t size = 2; size <= count; size *= 2) {
    for (uint32_t gap = size / 2; gap != 0; gap /= 2) {
      GEMMLT_ROLLED
      for (uint32_t pair = threadIndex(); pair < count / 2; pair += kThreads) {
        const uint32_t low = 2 * pair - (pair & (gap - 1));
        const Entry one = entries[low];
        const Entry other = entries[low + gap];
        const bool swaps = (one.address > other.address) == ((low & size) == 0);
        entries[swaps ? low + gap : low] = one;
        entries[swaps ? low : low + gap] = other;
      }
      barrier();
    }
  }
}

// A replayed graph finds the word as its last replay left it. A workgroup takes back only its own veto, so it
// cannot undo one that another has just cast.
GEMMLT_DEVICE void vote(const Veto& veto, bool against) {
  auto* word = reinterpret_cast<uint64_t*>(veto.word);
  const auto own = bitCast<uint64_t>(Veto::Word{veto.ticket, workgroupIndex()});
  against ? exchange(word, own) : exchangeIfEqual(word, own, 0);
}

// Each entry searches the array of D as if it were sorted. A workgroup with a D that such a search misses
// sorts its own Ds and compares the whole batch with them, so no workgroup needs to hear from another.
GEMMLT_DEVICE void checkBatch(const GroupArguments& arguments) {
  GEMMLT_WORKGROUP_MEMORY Entry ds[Batch::kMaxChunk];
  const Batch& batch = arguments.batch;
  const uint32_t first = workgroupIndex() * batch.chunk;
  const uint32_t count = lesser(batch.chunk, batch.operands[0].count - first);
  uint32_t pastOverlap = 0;  // 1 + an entry that overlaps.
  uint32_t missed = 0;
  GEMMLT_ROLLED
  for (uint32_t place = threadIndex(); place < count; place += kThreads) {
    const uint32_t index = first + place;
    const BatchOperand& d = readAnew(batch).operands[0];
    Found found = checkEntry(readAnew(batch), index, 0, FromLowerEnd{d.pointers, d.count - 1}, d.count);
    found = greater(found, checkEntryWithTheRest(readAnew(batch), index));
    if (found == Found::overlap) pastOverlap = index + 1;
    if (found == Found::nothing) missed = 1;
  }
  if (greatestOf(missed) != 0) {
    const BatchOperand& d = readAnew(batch).operands[0];
    GEMMLT_ROLLED
    for (uint32_t place = threadIndex(); place < batch.chunk; place += kThreads)
      ds[place] = {place < count ? d.pointers[first + place] : ~uint64_t{0}, first + place};
    barrier();
    sortByAddress(ds, batch.chunk);
    GEMMLT_ROLLED
    for (uint32_t index = threadIndex(); index < d.count; index += kThreads) {
      if (checkEntry(readAnew(batch), index, 0, ds, count) == Found::overlap) pastOverlap = index + 1;
    }
  }
  pastOverlap = greatestOf(pastOverlap);
  if (threadIndex() != 0) return;
  vote(readAnew(arguments).launch.extras.veto, pastOverlap != 0);
  if (pastOverlap != 0) *readAnew(arguments).unreported = Batch::statusOf(pastOverlap - 1);
}

}  // namespace gemmlt::support
