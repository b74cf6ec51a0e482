// A forward convolution as a TN matmul. The filters are A, the output is D, and B is a view of the NHWC input
// with a column for each output pixel and a row for each (filter row, filter column, channel).
#pragma once

#include "kernels/common/divisor.hpp"

namespace gemmlt {

// The heights, or the widths.
struct ConvolutionAxis {
  int32_t input = 0;
  int32_t filter = 0;
  int32_t output = 0;
  int32_t stride = 0;
  int32_t dilation = 0;
  int32_t padBefore = 0;
  int32_t padAfter = 0;

  bool operator==(const ConvolutionAxis&) const = default;
};

// All zero for anything but a convolution. B's rows, its columns and a padded side each count below 2^31.
struct Convolution {
  int32_t images = 0;
  int32_t channels = 0;
  ConvolutionAxis y;
  ConvolutionAxis x;

  bool operator==(const Convolution&) const = default;
};

// Finds the elements of B. A reader keeps a Window for each of its columns and a Tap for each of its rows.
struct ConvolutionView {
  // Where the filter's first tap lies for one output pixel, which may be in the padding.
  struct Window {
    uint32_t image;
    int32_t y;
    int32_t x;
  };

  // From the window's corner.
  struct Tap {
    int32_t y;
    int32_t x;
    uint32_t channel;
  };

  Convolution shape;
  Divisor outputHeight;
  Divisor outputWidth;
  Divisor filterWidth;
  Divisor channels;

  static constexpr ConvolutionView of(const Convolution& shape) {
    return {shape, Divisor::of(shape.y.output), Divisor::of(shape.x.output), Divisor::of(shape.x.filter),
            Divisor::of(shape.channels)};
  }

  GEMMLT_SHARED_CODE Window windowOf(uint32_t column) const {
    const uint32_t line = outputWidth.divide(column);
    const uint32_t image = outputHeight.divide(line);
    return {image,
            static_cast<int32_t>((line - image * outputHeight.value) * shape.y.stride - shape.y.padBefore),
            static_cast<int32_t>((column - line * outputWidth.value) * shape.x.stride - shape.x.padBefore)};
  }

  GEMMLT_SHARED_CODE Tap tapOf(uint32_t row) const {
    const uint32_t tap = channels.divide(row);
    const uint32_t y = filterWidth.divide(tap);
    return {static_cast<int32_t>(y * shape.y.dilation),
            static_cast<int32_t>((tap - y * filterWidth.value) * shape.x.dilation),
            row - tap * channels.value};
  }

  // Elsewhere B is zero.
  GEMMLT_SHARED_CODE bool inImage(const Window& window, const Tap& tap) const {
    return static_cast<uint32_t>(window.y) + tap.y < static_cast<uint32_t>(shape.y.input) &&
           static_cast<uint32_t>(window.x) + tap.x < static_cast<uint32_t>(shape.x.input);
  }

  // An element's index in the input is the sum of these two.
  GEMMLT_SHARED_CODE int64_t indexOf(const Window& window) const {
    return ((int64_t{window.image} * shape.y.input + window.y) * shape.x.input + window.x) * shape.channels;
  }
  GEMMLT_SHARED_CODE int64_t indexOf(const Tap& tap) const {
    return (int64_t{tap.y} * shape.x.input + tap.x) * shape.channels + tap.channel;
  }
};

}  // namespace gemmlt
