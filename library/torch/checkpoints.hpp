// Converts the tensors of int4 checkpoints, once, to those that `linear` and `experts` read.
#pragma once

#include <tuple>

#include "library/torch/tensors.hpp"

namespace gemmlt::pytorch {

// weight, scale, zeros and order, which is how `linear` takes them.
using Int4Weights = std::tuple<Tensor, Tensor, OptionalTensor, OptionalTensor>;

Int4Weights fromCompressedTensors(const Tensor& packed, const Tensor& scale, const OptionalTensor& zeroPoint,
                                  const OptionalTensor& groupOfInput, int64_t groupSize);
Int4Weights fromGptq(const Tensor& qweight, const Tensor& scales, const Tensor& qzeros,
                     const OptionalTensor& groupOfInput, int64_t groupSize, bool v2);
Int4Weights fromAwq(const Tensor& qweight, const Tensor& scales, const Tensor& qzeros, int64_t groupSize);

}  // namespace gemmlt::pytorch
