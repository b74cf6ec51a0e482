// Cuts a batch into tiles of whole products, for a kernel that has Kernel::stagingBytes.
#pragma once

#include "kernels/common/tiny/arguments.hpp"
#include "library/select/plan.hpp"

namespace gemmlt {

tiny::Footprint footprintOf(const Problem& problem);

// Whether the matrices of a batch follow one another without a gap.
bool isDense(const Strides& strides, int64_t rows, int64_t columns);

int64_t productsPerTile(const Problem& problem, const Kernel& kernel);

Tiling tinyTiling(const Problem& problem, const Kernel& kernel);

}  // namespace gemmlt
