// Finds the group that a launch reports: one that overlaps, or else one that is refused. It compiles for the
// host too.
#pragma once

#include "kernels/common/support/group_rules.hpp"

namespace gemmlt::support {

GEMMLT_SHARED_CODE uint32_t lowestBitOf(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(bits) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

// Of several verdicts the greatest counts. 0 is none.
GEMMLT_SHARED_CODE int32_t statusOf(uint32_t verdict) {
  return static_cast<int32_t>(verdict == 0 || verdict > INT32_MAX ? verdict : (1U << 31) - verdict);
}

// The Ds of kThreads groups from `first` on, with the bounds of each kRun of them.
struct GroupOutputs {
  static constexpr uint32_t kRun = 16;
  static constexpr uint32_t kRuns = kThreads / kRun;
  // A group's tasks are its inputs, then its D, then its rules. A warp's tasks are all of one kind.
  static constexpr uint32_t kD = static_cast<uint32_t>(GroupInput::count);
  static constexpr uint32_t kRules = kD + 1;
  static constexpr uint32_t kWarp = 32;

  ColumnRuns d[kThreads];
  ColumnRuns bounds[kRuns];

  GEMMLT_SHARED_CODE static uint32_t tasksOf(uint32_t groups) {
    return (kRules + 1) * roundUp(groups, kWarp) + SharedRuns::kInputs;
  }

  // With `exact`, here and below, what a refused group does not touch is left out, which takes longer.
  GEMMLT_SHARED_CODE void fill(const GroupArguments& arguments, uint32_t first, uint32_t place, bool exact) {
    d[place] = {};
    if (first + place >= arguments.end) return;
    const Group group = arguments.arrays.at(first + place);
    const GroupArguments& anew = readAnew(arguments);
    d[place] = outputOf(group, anew.rules);
    if (exact && tilesOf(group, anew.launch, anew.rules).count() == 0) d[place].end = 0;
  }

  GEMMLT_SHARED_CODE void bound(uint32_t run) {
    ColumnRuns all{.next = ~uint64_t{0}, .run = 0, .pitch = 0, .end = 0};
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kRun; ++i) {
      const ColumnRuns& one = d[run * kRun + i];
      all.next = lesser(all.next, one.end == 0 ? all.next : one.next);
      all.end = greater(all.end, one.end);
    }
    bounds[run] = all;
  }

  GEMMLT_SHARED_CODE uint32_t verdictOf(const GroupArguments& arguments, uint32_t first, uint32_t task,
                                        bool exact) const {
    const uint32_t kind = task / roundUp(arguments.end, kWarp);
    const uint32_t index = task % roundUp(arguments.end, kWarp);
    const bool ofGroup = kind <= kRules;
    ColumnRuns own{};
    if (!ofGroup) {
      own = arguments.shared.inputs[index];
    } else if (index < arguments.end) {
      const Group group = readAnew(arguments).arrays.at(index);
      const GroupArguments& anew = readAnew(arguments);
      GroupTiles tiles{1, 1};
      if (exact || kind == kRules) tiles = tilesOf(group, anew.launch, anew.rules);
      if (kind == kRules) return first == 0 && tiles.refused ? INT32_MAX - index : 0;
      const GroupArguments& again = readAnew(arguments);
      own = outputOf(group, again.rules);
      if (kind != kD && own.end != 0)
        own = runsOf(static_cast<GroupInput>(kind), group, again.launch, again.rules);
      if (tiles.count() == 0 || (tiles.refused && kind != kD)) own.end = 0;
    }
    if (own.end == 0) return 0;
    uint32_t verdict = 0;
    GEMMLT_ROLLED
    for (const ColumnRuns& output : readAnew(arguments).shared.outputs)
      verdict = ofGroup && shareAByte(output, own) ? ~index : verdict;
    uint32_t near = 0;
    // Unrolled in full, this would keep all the bounds in registers.
    GEMMLT_ROLLED
    for (uint32_t four = 0; four < kRuns && first + four * kRun < arguments.end; four += 4) {
      GEMMLT_UNROLL
      for (uint32_t i = 0, run = four; i < 4; ++i, ++run)
        near |= uint32_t{all(bounds[run].next < own.end, own.next < bounds[run].end)} << run;
    }
    GEMMLT_ROLLED
    for (uint32_t step = 0; near != 0; ++step) {
      const uint32_t place = lowestBitOf(near) * kRun + step % kRun;
      // What a group's D shares with its own inputs is for its rules to refuse.
      if (implies(ofGroup, first + place != index) && shareAByte(d[place], own))
        verdict = greater(verdict, ~(ofGroup ? index : first + place));
      if (step % kRun == kRun - 1) near &= near - 1;
    }
    return verdict;
  }
};

}  // namespace gemmlt::support
