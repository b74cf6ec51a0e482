// One kernel of the 3D transform. gemmlt-catalog defines GEMMLT_KERNEL_NAME and the members of its Shape.
#include "kernels/amd/arch/wave.hpp"
#if GEMMLT_GENERAL
#include "kernels/common/transform3d/fibres.hpp"
#else
#include "kernels/amd/transform3d/fragments.hpp"
#include "kernels/common/transform3d/slabs.hpp"
#endif

namespace gemmlt::amd {

constexpr transform3d::Shape kShape{GEMMLT_SIDE, GEMMLT_GENERAL, GEMMLT_THREADS, GEMMLT_SLAB_PADDING};

struct TransformWorkgroup {
  static constexpr uint32_t kWaveSize = amd::kWaveSize;

  // Tensors share no data, so it does not matter which chiplet takes which.
  GEMMLT_DEVICE uint32_t worker() const { return __builtin_amdgcn_workgroup_id_x(); }
  GEMMLT_DEVICE uint32_t thread() const { return __builtin_amdgcn_workitem_id_x(); }
  GEMMLT_DEVICE uint32_t wave() const { return uniform(thread() / kWaveSize); }
  GEMMLT_DEVICE static uint32_t unhoisted(uint32_t value) { return opaque(value); }
  GEMMLT_DEVICE void syncShared() const { workgroupBarrier(); }
  GEMMLT_DEVICE void syncGlobal() const {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  }
};

extern "C" __attribute__((global, amdgpu_flat_work_group_size(kShape.threads, kShape.threads))) void
GEMMLT_KERNEL_NAME(GemmArguments arguments) {
  alignas(kChunkBytes) __attribute__((shared)) double shared[kShape.sharedElements()];
#if GEMMLT_GENERAL
  transform3d::Fibres<kShape, TransformWorkgroup>(arguments, {}, shared).run();
#else
  transform3d::transformBySlabs<kShape, TransformFragments<kShape> >(arguments, TransformWorkgroup{}, shared);
#endif
}

}  // namespace gemmlt::amd
