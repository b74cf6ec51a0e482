#pragma once

#include "library/torch/layer.hpp"

namespace gemmlt::pytorch {

// The layer's output for meta tensors, which torch.compile traces with.
Tensor shapeOfOutput(const Layer& layer);

}  // namespace gemmlt::pytorch
