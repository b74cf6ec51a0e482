// The order in which a plan adds up the products of one element of D. Plans with equal orders give equal
// bits.
#pragma once

#include <array>
#include <optional>

#include "library/select/rules.hpp"

namespace gemmlt {

struct SummationOrder {
  int32_t instructionDepth = 0;  // The products that one instruction adds.
  Promotion promotion = Promotion::never;
  int64_t start = 0;  // The sum runs from this k to the end, and then from 0.
  // Stands in for `start` where the order is to hold for any k: a step this deep goes first.
  int32_t lastStepDepth = 0;
  int32_t parts = 1;  // These are summed apart, and then added from the first on.
  std::array<int64_t, kMaxClusterSize - 1> cuts{};

  // Nothing if the kernel has no order that another could share, or cannot cut K into that many parts.
  static std::optional<SummationOrder> of(const Problem& problem, const Kernel& kernel, int32_t parts);

  bool operator==(const SummationOrder&) const = default;
};

// Integer sums are exact, and empty ones have no order.
inline bool needsOneOrder(const Problem& problem) {
  return problem.uniformity != Uniformity::off && problem.k != 0 && problem.types.math != Math::i32 &&
         !scalesIntegerSums(problem.types);
}

// The groups of a launch differ in m and k, so their order can depend on neither.
inline bool orderIgnoresSizes(const Problem& problem) {
  return problem.uniformity == Uniformity::elements || problem.operation == Operation::grouped;
}

// Whether a launch is to give the kernel one more step, with no K in it. That step then goes first, and the
// others follow in the order of K, however deep they are.
bool startsWithEmptyStep(const Problem& problem, const Kernel& kernel);

// The Partition::splitK with which the solution has that many parts, if it can have them.
std::optional<int32_t> splitFor(const Solution& solution, int32_t parts);

// Why the solution cannot sum in that order, under any partition.
Breach checkOrder(const Problem& problem, const Solution& solution, const Kernel& kernel,
                  const SummationOrder& order);
// Why the kernel cannot sum in any.
Breach checkWalk(const Kernel& kernel);

}  // namespace gemmlt
