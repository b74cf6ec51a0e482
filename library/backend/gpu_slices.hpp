#pragma once

#include "library/select/plan.hpp"

namespace gemmlt {

// The operands of the slice that starts at `first` along that side.
Operands operandsFrom(const Problem& whole, Operands operands, Slicing::Side side, int64_t first);

}  // namespace gemmlt
