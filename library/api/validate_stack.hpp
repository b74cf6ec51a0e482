// The arguments of a grouped matmul whose groups are cut out of whole tensors. See Stacking.
#pragma once

#include "library/api/validate.hpp"

namespace gemmlt {

class Stack {
 public:
  static bool isGiven(const GroupedDesc& groups);

  // The layouts are those of A, B, C and D.
  Stack(const GroupedDesc& groups, const MatmulDesc& desc, std::array<MatrixLayout, 4> layouts);

  // Of one group that has all the tokens, or all of a slot.
  const Problem& problem() const { return problem_; }
  int64_t typicalTokens() const;
  Gather gather() const { return gather_; }
  // Every group's A and B start as aligned as this, as far as the host can tell.
  uint64_t bytesBetweenGroups() const;

  // The tensors count whole for the rule against overlap, wherever the groups turn out to lie.
  Operands checkedOperands(const MatmulDesc& desc, const MatmulPointers& pointers, int32_t* status) const;
  // What is not read stays null in every group.
  GroupStack stepsOver(const Operands& whole) const;

 private:
  GroupStack steps() const;

  Problem problem_;
  Problem batch_;  // The same as a batch of all groups, with a stride of 0 for what they share.
  const int32_t* ends_;
  Gather gather_{};
  int32_t typicalTokens_;
};

}  // namespace gemmlt
