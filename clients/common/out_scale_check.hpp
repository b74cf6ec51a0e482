// Checks the scales that a gate chose for D, and says what each code must then be.
#pragma once

#include <algorithm>
#include <cmath>

#include "clients/common/mistakes.hpp"

namespace gemmlt::clients {

class OutScaleCheck {
 public:
  static constexpr int64_t kRows = 128;

  OutScaleCheck(Source scales, DataType type) : scales_(scales), largest_(largestOf(type)) {}

  // The rows of a column come in order. A scale is checked with the last of its block, if none was left out.
  Expected codeOf(const Expected& element, int64_t row, int64_t column, int64_t matrix) {
    if (!scales_) return element;
    if (row % kRows == 0) block_ = {};
    block_.add(element);
    const double scale = scales_.at(column, row / kRows, matrix);
    if (row % kRows == kRows - 1 && block_.rows == kRows) {
      mistakes_.check(block_.scaleFor(largest_), scale, DataType::f32, column, row / kRows, matrix);
    }
    if (row % kRows == kRows - 1) block_ = {};
    return {element.value / scale, (element.bound + kRounding * std::abs(element.value)) / scale};
  }

  std::string report() const { return mistakes_.report(); }

 private:
  static constexpr double kRounding = 0x1p-21;  // Of a reciprocal and a product in f32.
  static constexpr double kLeastScale = 0x1p-126;

  // Bounds on its largest magnitude.
  struct Block {
    int64_t rows = 0;
    double least = 0;
    double most = 0;

    void add(const Expected& element) {
      const double magnitude = std::abs(element.value);
      ++rows;
      least = std::max(least, std::isinf(magnitude) ? magnitude : magnitude - element.bound);
      most = std::isnan(magnitude)
                 ? NAN
                 : std::max(most, std::isinf(magnitude) ? magnitude : magnitude + element.bound);
    }
    Expected scaleFor(double largest) const {
      if (!std::isfinite(most)) return {most};
      const double low = std::max(least / largest * (1 - kRounding), kLeastScale);
      const double high = std::max(most / largest * (1 + kRounding), kLeastScale);
      return {(low + high) / 2, (high - low) / 2};
    }
  };

  Source scales_;
  double largest_;
  Block block_;
  Mistakes mistakes_{Part::outScale};
};

}  // namespace gemmlt::clients
