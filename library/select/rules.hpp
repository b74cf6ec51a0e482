// What a plan must satisfy to run at all.
#pragma once

#include "library/select/plan.hpp"

namespace gemmlt {

inline constexpr int64_t kMaxCount = std::numeric_limits<int32_t>::max();  // Of anything in a Schedule.
inline constexpr int64_t kMaxStreamingGrid = 1 << 15;                      // Its square must be a count too.
inline constexpr int64_t kMaxGrid = 1 << 21;  // Keeps a launch under 2^32 threads.

// A rule that is broken, as a pattern for the limit it names. Ranking never formats it.
struct Breach {
  const char* rule = nullptr;
  int64_t limit = 0;

  explicit operator bool() const { return rule != nullptr; }
  std::string sentence() const;
};

enum class Operand : uint8_t { a, b };

// Whether the kernel's offsets span the operand. A copy helps where the strides are larger than its sizes.
Breach checkReach(const Problem& problem, Operand operand, const KernelLimits& limits);
// The limits that a copy of the operand would meet. Its pointer is aligned to `alignment` bytes.
Breach checkOperand(const Problem& problem, Operand operand, uint32_t alignment, const KernelLimits& limits);
// All of them, once those operands have been copied.
Breach checkLimits(const Problem& problem, const KernelLimits& limits, Repacking repacking = {});
Breach checkTiling(const Tiling& tiling);
Breach checkPartition(const Solution& solution, const Tiling& tiling, Partition partition);

}  // namespace gemmlt
