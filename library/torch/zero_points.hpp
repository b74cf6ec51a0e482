// The library reads the zero points of int4 weights from behind their scales, but to PyTorch they are two
// tensors, so that casting a model converts the one and leaves the other.
#pragma once

#include "library/torch/tensors.hpp"

namespace gemmlt::pytorch {

struct GroupScales {
  Tensor scale;  // [outputs, groups] of 16 bits, after the experts' dimension if there is one.
  Tensor zeros;  // [outputs / 8, groups] of int32, likewise.
};

// The same values in one allocation, as the library reads them. Tensors that lie so already are not copied.
GroupScales joined(const GroupScales& given);

}  // namespace gemmlt::pytorch
