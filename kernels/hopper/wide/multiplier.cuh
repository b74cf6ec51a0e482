// The block layer for this kernel's type. Either says how a panel lies in shared memory (placeOf), which sums
// a lane holds (down, across, at and the runs), and runs the loop over K.
#pragma once

#if GEMMLT_ELEMENT_BYTES == 4
#include "kernels/hopper/wide/fma.cuh"
#else
#include "kernels/hopper/wide/mma.cuh"
#endif

namespace gemmlt::hopper::wide {

using Multiplier = std::conditional_t<kShape.elementBytes == 4, class Fma, class Mma>;

}  // namespace gemmlt::hopper::wide
