// The arguments of a grouped matmul.
#pragma once

#include <optional>

#include "library/api/validate_stack.hpp"

namespace gemmlt {

class Groups {
 public:
  // Checks the descriptors, and each group's sizes if the arrays are on the host.
  Groups(const GroupedDesc* groups, const MatmulDesc* desc, const MatrixLayout* a, const MatrixLayout* b,
         const MatrixLayout* c, const MatrixLayout* d);

  // Empty if no group can have a D.
  const Problem& problem() const { return problem_; }
  // As Operands::groups wants them, once `bind` has run.
  GroupArrays arrays() const;

  // Takes in A, B, C and D, as arrays or as stacked tensors, and checks each group's pointers if the arrays
  // are on the host.
  Factors bind(const MatmulPointers& pointers);

  // One group of arrays on the host, as a matmul of its own. Nothing if its D is empty.
  struct Alone {
    Problem problem;
    Operands operands;
  };
  std::optional<Alone> alone(int32_t index) const;

 private:
  Problem problemOf(const Group& group) const;
  void readHostSizes();
  void readDeviceSizes(int32_t promisedAlignment);
  void bindMatrices(const MatmulPointers& pointers, const Factors& factors);
  void bindVectors(Extras& extras);
  void checkArraysOnDevice(const Operands& operands) const;
  void checkGroupsOnHost(const Operands& operands);

  MatmulDesc desc_;
  std::array<MatrixLayout, 4> layouts_{};
  GroupArrays arrays_{};  // In the caller's terms.
  std::optional<Stack> stack_;
  MatmulPointers pointers_{};
  bool readsProduct_ = false;
  Problem problem_;
};

}  // namespace gemmlt
