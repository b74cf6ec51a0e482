#pragma once

#include "library/torch/layer.hpp"

namespace gemmlt::pytorch {

// Enqueues a linear layer, or a layer of experts, on PyTorch's current stream.
Tensor multiply(const Layer& layer);

}  // namespace gemmlt::pytorch
