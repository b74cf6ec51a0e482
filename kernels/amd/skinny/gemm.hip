// One kernel for few columns. gemmlt-catalog defines GEMMLT_KERNEL_NAME, and GEMMLT_SHAPE as the members of a
// Shape.
#include "kernels/amd/skinny/block.hpp"

namespace gemmlt::amd::skinny {

constexpr Shape kShape{GEMMLT_SHAPE};
static_assert(kShape.waveSize == kWaveSize);

// One workgroup keeps as many loads in flight as a compute unit can have. So it takes the whole unit, and a
// grid of one for each cannot crowd onto some of them.
extern "C" __attribute__((global, amdgpu_flat_work_group_size(kShape.threads(), kShape.threads()),
                          amdgpu_waves_per_eu(1, kShape.waves / kShape.simds))) void
GEMMLT_KERNEL_NAME(GemmArguments) {
  // No named cast changes the address space.
  const auto* launch = (const GemmArguments*)__builtin_amdgcn_kernarg_segment_ptr();
  grid::TileLoop<Block<kShape>, Block<kShape>::Written, kShape.gated ? Gating::plain : Gating::none>::run(
      *launch, afresh(launch)->schedule.workerOf(workgroupIndex()), {});
}

}  // namespace gemmlt::amd::skinny
