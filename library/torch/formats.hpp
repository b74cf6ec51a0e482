#pragma once

#include "library/torch/layer.hpp"

namespace gemmlt::pytorch {

// A layer's weights and scales as the library names them.
struct Format {
  struct Scales {
    OptionalTensor values;  // They lie as the library reads them.
    gemmltMatmulMatrixScale_t mode = GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
    int64_t lineStride = 0;
  };

  gemmltDataType_t weightType;
  gemmltOrder_t weightOrder;
  Scales ofWeight;
  Scales ofInput;
};

// Tells the format from the types and shapes, and refuses those that fit none.
Format formatOf(const Layer& layer);

}  // namespace gemmlt::pytorch
