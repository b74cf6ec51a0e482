// ORDER_ROW_PACK8 and ORDER_COL_INTERLEAVE8, whose unit is a 32-bit word of 4-bit codes.
#pragma once

#include <string_view>

#include "library/api/descriptors.hpp"

namespace gemmlt {

// Checks a layout of either order, and gives the ORDER_COL one that covers the same words. Any other layout
// comes back as it is.
MatrixLayout withoutWordOrder(const MatrixLayout& layout, std::string_view name);

// Checks an output's strides, and refuses a batch whose matrices share a byte.
void checkDistinctInAnyOrder(const MatrixLayout& layout, std::string_view name);

}  // namespace gemmlt
