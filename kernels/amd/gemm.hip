// One GEMM kernel. gemmlt-catalog defines GEMMLT_KERNEL_NAME, and GEMMLT_SHAPE as the members of a Shape.
#include "kernels/amd/block.hpp"
#include "kernels/amd/convolution.hpp"

namespace gemmlt::amd {

constexpr Shape kShape{GEMMLT_SHAPE};
static_assert(kShape.waveSize == kWaveSize);
using Operands = std::conditional_t<kShape.convolution, ConvolutionOperands<kShape>, StridedOperands<kShape>>;

// Two waves to a SIMD: one multiplies while the other waits, and the sums stay in ordinary registers.
extern "C" __attribute__((global, amdgpu_flat_work_group_size(kShape.threads(), kShape.threads()),
                          amdgpu_waves_per_eu(2))) void
GEMMLT_KERNEL_NAME(GemmArguments) {
  Grid<Block<kShape, Operands>>::run();
}

}  // namespace gemmlt::amd
