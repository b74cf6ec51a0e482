// Whether two of a group's operands share a byte, for the device to ask. It compiles for the host too.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt::support {

// The bytes of a matrix, from one of its columns on. It has none if `next` is not below `end`.
struct ColumnRuns {
  uint64_t next;
  uint64_t run;
  uint64_t pitch;  // At least the run.
  uint64_t end;
};

// It walks both lists of columns in the order of their addresses, which needs no division. With one pitch,
// what holds once the two have taken turns holds for ever.
GEMMLT_SHARED_CODE bool shareAByte(ColumnRuns one, ColumnRuns other) {
  constexpr uint32_t kBothMoved = 3;
  const uint64_t end = lesser(one.end, other.end);
  const uint32_t enough = one.pitch == other.pitch ? kBothMoved : kBothMoved + 1;
  GEMMLT_ROLLED
  for (uint32_t moved = 0; moved != enough && greater(one.next, other.next) < end;) {
    const bool oneIsBehind = one.next + one.run <= other.next;
    if (!oneIsBehind && one.next < other.next + other.run) return true;
    one.next += oneIsBehind ? one.pitch : 0;
    other.next += oneIsBehind ? 0 : other.pitch;
    moved |= oneIsBehind ? 1 : 2;
  }
  return false;
}

}  // namespace gemmlt::support
