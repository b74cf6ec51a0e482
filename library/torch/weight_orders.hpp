// The two orders of 4-bit weights. Each has tensor types of its own, so neither can be read as the other.
#pragma once

#include "library/torch/tensors.hpp"

namespace gemmlt::pytorch {

// What the type of a tensor of 4-bit weights stands for.
struct FourBits {
  ScalarType tensorType;
  gemmltDataType_t type;
  gemmltOrder_t order;
  int64_t perElement;

  // Null for a tensor of any other type.
  static const FourBits* of(const Tensor& weight);
};

// A copy in the fastest order that the weight's device reads.
Tensor preparedWeight(const Tensor& weight);
// A copy in the order of checkpoints, which every device reads.
Tensor plainWeight(const Tensor& weight);

}  // namespace gemmlt::pytorch
