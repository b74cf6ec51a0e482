// The block layer for this kernel's type. Either says how a panel lies in shared memory (placeOf), which
// accumulators a lane holds (down, across, at and the runs), and runs the loop over K.
#pragma once

#if GEMMLT_ELEMENT_BYTES == 4
#include "kernels/nvidia/mma_sync/fma.cuh"
#else
#include "kernels/nvidia/mma_sync/mma.cuh"
#endif

namespace gemmlt::nvidia::mma_sync {

using Multiplier = std::conditional_t<kShape.elementBytes == 4, class Fma, class Mma>;

}  // namespace gemmlt::nvidia::mma_sync
