// One kernel of the 3D transform. gemmlt-catalog defines GEMMLT_KERNEL_NAME and the members of its Shape.
#include "kernels/common/transform3d/fibres.hpp"
#include "kernels/common/transform3d/slabs.hpp"
#include "kernels/nvidia/transform3d/fragments.cuh"

namespace gemmlt::nvidia {

struct TransformWorkgroup {
  static constexpr uint32_t kWaveSize = 32;

  GEMMLT_DEVICE uint32_t worker() const { return blockIdx.x; }
  GEMMLT_DEVICE uint32_t thread() const { return threadIdx.x; }
  GEMMLT_DEVICE uint32_t wave() const { return __shfl_sync(~0U, threadIdx.x / kWaveSize, 0); }
  GEMMLT_DEVICE static uint32_t unhoisted(uint32_t value) { return value; }
  GEMMLT_DEVICE void syncShared() const { __syncthreads(); }
  GEMMLT_DEVICE void syncGlobal() const { __syncthreads(); }
};

template <transform3d::Shape kTransform>
GEMMLT_DEVICE void transform(const GemmArguments& arguments) {
  extern __shared__ __align__(16) double shared[];
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
  if constexpr (kTransform.general) {
    transform3d::Fibres<kTransform, TransformWorkgroup>(arguments, {}, shared).run();
  } else {
    transform3d::transformBySlabs<kTransform, TransformFragments<kTransform>>(arguments, TransformWorkgroup{},
                                                                              shared);
  }
}

extern "C" __global__ __launch_bounds__(GEMMLT_THREADS, GEMMLT_OCCUPANCY) void GEMMLT_KERNEL_NAME(
    const __grid_constant__ GemmArguments arguments) {
  transform<transform3d::Shape{GEMMLT_SIDE, GEMMLT_GENERAL, GEMMLT_THREADS, GEMMLT_SLAB_PADDING}>(arguments);
}

}  // namespace gemmlt::nvidia
