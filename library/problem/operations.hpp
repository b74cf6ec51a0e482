// The convolution and the 3D transform as their users describe them, and the Problems that they become.
#pragma once

#include "library/problem/problem.hpp"

namespace gemmlt {

struct ConvolutionGeometry {
  int64_t images = 1;
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;
  int64_t filters = 1;
  int64_t filterHeight = 1;
  int64_t filterWidth = 1;
  int64_t strideY = 1;
  int64_t strideX = 1;
  int64_t dilationY = 1;
  int64_t dilationX = 1;
  int64_t padTop = 0;
  int64_t padBottom = 0;
  int64_t padLeft = 0;
  int64_t padRight = 0;

  static ConvolutionGeometry of(const Problem& problem);
  int64_t inputElements() const { return images * height * width * channels; }
  // Sets the operation, the layout and every size, or fails with the rule that this breaks.
  void applyTo(Problem& problem) const;
};

struct GeometryField {
  const char* attribute;  // In the C API.
  const char* key;        // In logs, tuning files and the bench.
  int64_t ConvolutionGeometry::* value;
};

// In the order of their attributes. The least value of each is its default.
inline constexpr std::array<GeometryField, 15> kGeometryFields{{
    {"IMAGES", "images", &ConvolutionGeometry::images},
    {"HEIGHT", "height", &ConvolutionGeometry::height},
    {"WIDTH", "width", &ConvolutionGeometry::width},
    {"CHANNELS", "channels", &ConvolutionGeometry::channels},
    {"FILTERS", "filters", &ConvolutionGeometry::filters},
    {"FILTER_HEIGHT", "filter_height", &ConvolutionGeometry::filterHeight},
    {"FILTER_WIDTH", "filter_width", &ConvolutionGeometry::filterWidth},
    {"STRIDE_Y", "stride_y", &ConvolutionGeometry::strideY},
    {"STRIDE_X", "stride_x", &ConvolutionGeometry::strideX},
    {"DILATION_Y", "dilation_y", &ConvolutionGeometry::dilationY},
    {"DILATION_X", "dilation_x", &ConvolutionGeometry::dilationX},
    {"PAD_TOP", "pad_top", &ConvolutionGeometry::padTop},
    {"PAD_BOTTOM", "pad_bottom", &ConvolutionGeometry::padBottom},
    {"PAD_LEFT", "pad_left", &ConvolutionGeometry::padLeft},
    {"PAD_RIGHT", "pad_right", &ConvolutionGeometry::padRight},
}};

// Also of one that runs as a matmul.
inline bool isConvolution(const Problem& problem) { return problem.convolution.images != 0; }

struct TransformGeometry {
  int64_t side = 1;
  int64_t count = 1;
  int64_t inputStride = 0;  // Elements from one tensor to the next; 0 is packed.
  int64_t outputStride = 0;

  // Fails with the rule that this breaks.
  Problem problem() const;
};

}  // namespace gemmlt
