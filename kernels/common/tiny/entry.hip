// The kernel for tiny matrices on AMD. gemmlt-catalog defines its name and its parameters.
#include "kernels/common/tiny/kernel.hpp"

namespace gemmlt::tiny {

extern "C" __attribute__((global, amdgpu_flat_work_group_size(kThreads, kThreads))) void GEMMLT_KERNEL_NAME(
    Arguments) {
  // By its name, the parameter would be copied to scratch.
  run(*(const Arguments*)__builtin_amdgcn_kernarg_segment_ptr());
}

}  // namespace gemmlt::tiny
