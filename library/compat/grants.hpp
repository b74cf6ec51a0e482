// What the program may expect of each of the real library's algos. A matmul sees neither the preference that
// its algo came from nor the workspace that the algo asked for, so they are noted by the algo's bytes.
#pragma once

#include "library/compat/translation.hpp"

namespace gemmlt::compat {

// Equal algos cannot be told apart, so where the program has been told several things, the strictest holds.
struct Grant {
  size_t workspaceBytes = SIZE_MAX;
  bool offered = false;  // By the heuristic. Any other algo is a kernel that the program has chosen itself.
  bool forbidsSplit = false;  // For a problem that it was not offered for, that of any other counts.
  bool choosesSplit = false;  // The program has set or read the algo's split, so it relies on that kernel.
};

void noteGrant(RealAlgo algo, const Translation& call, Grant grant);
// For every problem.
void noteSplitIsChosen(RealAlgo algo);

Grant grantOf(RealAlgo algo, const Translation& call);

}  // namespace gemmlt::compat
