// One MX GEMM kernel. gemmlt-catalog defines GEMMLT_KERNEL_NAME, and GEMMLT_SHAPE as the members of a Shape.
#include "kernels/amd/mx/block.hpp"
#include "kernels/amd/mx/ping_pong_block.hpp"

namespace gemmlt::amd::mx {

constexpr Shape kShape{GEMMLT_SHAPE};
using Multiplying = std::conditional_t<kShape.pingPong(), PingPongBlock<kShape>, Block<kShape>>;

extern "C" __attribute__((global, amdgpu_flat_work_group_size(kShape.threads(), kShape.threads()),
                          amdgpu_waves_per_eu(2))) void
GEMMLT_KERNEL_NAME(GemmArguments) {
  Worker<Sourced<kShape, Multiplying>, kShape.a, kShape.tileK, kShape.streamK>::run();
}

}  // namespace gemmlt::amd::mx
