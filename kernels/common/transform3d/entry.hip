// One kernel of the 3D transform, for either vendor. gemmlt-catalog defines the members of its Shape.
#include "kernels/common/transform3d/fibres.hpp"
#include "kernels/common/transform3d/slabs.hpp"
#ifdef __CUDACC__
#include "kernels/nvidia/transform3d/fragments.cuh"
namespace vendor = gemmlt::nvidia;
#elif !GEMMLT_GENERAL
#include "kernels/amd/transform3d/fragments.hpp"
namespace vendor = gemmlt::amd;
#endif

namespace gemmlt::transform3d {

GEMMLT_DEVICE void run(const GemmArguments& arguments) {
  constexpr Shape kShape{GEMMLT_SIDE, GEMMLT_GENERAL, GEMMLT_THREADS, GEMMLT_SLAB_PADDING};
#ifdef __CUDACC__
  extern __shared__ __align__(16) double shared[];  // It may be larger than a static array can be.
#else
  alignas(16) GEMMLT_WORKGROUP_MEMORY double shared[kShape.sharedElements()];
#endif
#if GEMMLT_GENERAL
  Fibres<kShape>(arguments, shared).run();
#else
  transformBySlabs<kShape, vendor::TransformFragments<kShape>, GEMMLT_WAVE_SIZE>(arguments, shared);
#endif
}

GEMMLT_ENTRY(GemmArguments, GEMMLT_THREADS, GEMMLT_OCCUPANCY)

}  // namespace gemmlt::transform3d
