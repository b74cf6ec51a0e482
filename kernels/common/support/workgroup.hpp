// All that the support kernels need of a GPU.
#pragma once

#include "kernels/common/support/arguments.hpp"
#include "kernels/common/support/read_anew.hpp"

#define GEMMLT_WORKGROUP_MEMORY __attribute__((shared))

namespace gemmlt::support {

#ifdef __CUDACC__

GEMMLT_DEVICE uint32_t threadIndex() { return threadIdx.x; }
GEMMLT_DEVICE uint32_t workgroupIndex() { return blockIdx.x; }
GEMMLT_DEVICE void barrier() { __syncthreads(); }
GEMMLT_DEVICE void barrierForStores() { __syncthreads(); }

#else

GEMMLT_DEVICE uint32_t threadIndex() { return __builtin_amdgcn_workitem_id_x(); }
GEMMLT_DEVICE uint32_t workgroupIndex() { return __builtin_amdgcn_workgroup_id_x(); }
GEMMLT_DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}
// Orders global memory too.
GEMMLT_DEVICE void barrierForStores() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#endif

}  // namespace gemmlt::support
