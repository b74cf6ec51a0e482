// One GEMM kernel. gemmlt-catalog defines GEMMLT_KERNEL_NAME, and GEMMLT_SHAPE as the members of a Shape.
#include "kernels/amd/gemm/block.hpp"
#include "kernels/amd/gemm/convolution.hpp"
#include "kernels/amd/gemm/emulating_block.hpp"
#include "kernels/amd/gemm/full_range_block.hpp"
#include "kernels/amd/gemm/ping_pong_block.hpp"

namespace gemmlt::amd {

constexpr Shape kShape{GEMMLT_SHAPE};
static_assert(kShape.waveSize == kWaveSize);
template <Shape kOf>
using Operands = std::conditional_t<kOf.convolution, ConvolutionOperands<kOf>, StridedOperands<kOf>>;
using Fast =
    std::conditional_t<kShape.pingPong(), PingPongBlock<kShape, Operands<kShape>>,
                       std::conditional_t<kShape.emulates(), EmulatingBlock<kShape, Operands<kShape>>,
                                          Block<kShape, Operands<kShape>>>>;
using Multiplying = std::conditional_t<kShape.boosts(), FullRangeBlock<kShape, Fast, Operands>, Fast>;

// Two waves to a SIMD: one multiplies while the other waits, and the accumulators stay in ordinary registers.
extern "C" __attribute__((global, amdgpu_flat_work_group_size(kShape.threads(), kShape.threads()),
                          amdgpu_waves_per_eu(2))) void
GEMMLT_KERNEL_NAME(GemmArguments) {
  Worker<Multiplying, kShape.input, kShape.tileK, kShape.streamK, kShape.fastFeatures(), kShape.floatEpilogue,
         kShape.gating(), kShape.gathersScalesOfSums()>::run();
}

}  // namespace gemmlt::amd
