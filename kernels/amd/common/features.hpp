#pragma once

#include "kernels/common/epilogue.hpp"

namespace gemmlt::amd {

// What the fast writer has, at any alignment. Narrow inputs come with vectors of scales as a rule.
constexpr Features fastFeaturesOf(DataType input) {
  return Features{Feature::bias, Feature::c, Feature::activation, Feature::scalarScales}.add(
      Feature::vectorScales, isNarrowFloat(input));
}

}  // namespace gemmlt::amd
