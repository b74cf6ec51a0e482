// The arguments of the support kernels.
#pragma once

#include <optional>

#include "kernels/common/support/arguments.hpp"
#include "library/select/plan.hpp"

namespace gemmlt {

// Of A and of B. Those of a slice keep the strides of the whole problem's.
struct ScalesOfOperands {
  BlockScales a;
  BlockScales b;
};

// Copies from `operands` and `scales`, which `problem` describes, to the copies that are not null.
support::RepackArguments repackArguments(const Problem& problem, const Operands& operands,
                                         const ScalesOfOperands& scales, const Repacked& repacked,
                                         std::byte* copyOfA, std::byte* copyOfB);

support::TransformArguments transformArguments(const MatrixTransform& transform);

// These two need only the operands. The first is for the gradient of D, and the second for that of A or B.
support::RecomputingArguments recomputingArguments(const Problem& problem, const Operands& operands);
support::GradientArguments gradientArguments(const Problem& problem, const Operands& operands);
// From what the GEMM has left in rowSums.
support::GradientArguments gradientArguments(const Problem& problem, const Operands& operands,
                                             const Kernel& kernel, const float* rowSums);

// What groups on the device are checked with, apart from the rules that depend on a kernel.
support::GroupArguments checkedGroupsOf(const Problem& problem, const Operands& operands,
                                        const GemmArguments& launch);
// What a negative status means.
std::string describeOverlap(int32_t status);

// For all groups, of which `general` takes those that `plan` cannot. NOT_SUPPORTED if one that is listed on
// the host is beyond the kernel's limits.
support::GroupArguments groupArguments(const Problem& problem, const Operands& operands, const Plan& plan,
                                       const std::optional<Plan>& general, const Catalog& catalog,
                                       const Device& device, const GemmArguments& launch);

}  // namespace gemmlt
