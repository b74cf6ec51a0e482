// One support kernel for AMD. gemmlt-catalog defines its name, its arguments' type and its threads.
#include "kernels/common/support/kernels.hpp"

namespace gemmlt::support {

extern "C" __attribute__((global, amdgpu_flat_work_group_size(GEMMLT_THREADS, GEMMLT_THREADS))) void
GEMMLT_KERNEL_NAME(GEMMLT_ARGUMENTS) {
  // By its name, the parameter would be copied to scratch.
  run(*(const GEMMLT_ARGUMENTS*)__builtin_amdgcn_kernarg_segment_ptr());
}

}  // namespace gemmlt::support
