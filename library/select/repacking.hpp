// Copies of A and B in the workspace, for a kernel that cannot read them as they are.
#pragma once

#include "library/catalog/catalog.hpp"

namespace gemmlt {

// A copy's lines start on this many bytes, and zeros fill each to the next.
inline constexpr int64_t kCopyLineBytes = 128;

// Which operands are copied.
struct Repacking {
  bool a = false;
  bool b = false;

  // Those that break a limit which a copy can meet, given the bytes that each one's pointer is aligned to.
  static Repacking of(const Problem& problem, const KernelLimits& limits, uint32_t alignmentOfA,
                      uint32_t alignmentOfB);
  static Repacking of(const Problem& problem, const KernelLimits& limits) {
    return of(problem, limits, problem.pointerAlignment, problem.pointerAlignment);
  }

  explicit operator bool() const { return a || b; }
  bool operator==(const Repacking&) const = default;
};

// A problem as the kernel sees it. The sizes are unchanged, and so is `pointerArrays`, for C and D.
struct Repacked {
  Problem problem;
  size_t bytesOfA = 0;  // Of the copy, if there is one.
  size_t bytesOfB = 0;
  size_t scalesOfA = 0;  // Where the copy's MX scales start in it, or 0 if the caller's still serve.
  size_t scalesOfB = 0;

  static Repacked of(const Problem& problem, const KernelLimits& limits, Repacking repacking);
};

}  // namespace gemmlt
