// All that a kernel needs of a GPU if one source serves both vendors.
#pragma once

#include "kernels/common/read_anew.hpp"

#define GEMMLT_WORKGROUP_MEMORY __attribute__((shared))

// GEMMLT_ENTRY defines the kernel that gemmlt-catalog names, which passes its arguments to run(). NVIDIA's
// may be given an occupancy.
namespace gemmlt {

#ifdef __CUDACC__

// The next kernel waits only for this one, so this one must wait for all that came before. Only Hopper's
// kernels start early.
#ifdef GEMMLT_HOPPER
#define GEMMLT_FOLLOW_PREVIOUS_KERNEL() \
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory")
#else
#define GEMMLT_FOLLOW_PREVIOUS_KERNEL()
#endif

#define GEMMLT_ENTRY(Arguments, threads, ...)                                      \
  extern "C" __global__ void __launch_bounds__(threads __VA_OPT__(, ) __VA_ARGS__) \
      GEMMLT_KERNEL_NAME(const __grid_constant__ Arguments arguments) {            \
    GEMMLT_FOLLOW_PREVIOUS_KERNEL();                                               \
    run(arguments);                                                                \
  }

GEMMLT_DEVICE uint32_t threadIndex() { return threadIdx.x; }
GEMMLT_DEVICE uint32_t workgroupIndex() { return blockIdx.x; }
GEMMLT_DEVICE uint32_t waveIndex(uint32_t waveSize) { return __shfl_sync(~0U, threadIdx.x / waveSize, 0); }
GEMMLT_DEVICE uint32_t unhoisted(uint32_t value) { return value; }
GEMMLT_DEVICE void barrier() { __syncthreads(); }
GEMMLT_DEVICE void barrierForStores() { __syncthreads(); }
GEMMLT_DEVICE void exchange(uint64_t* word, uint64_t value) {
  atomicExch(reinterpret_cast<unsigned long long*>(word), value);
}
GEMMLT_DEVICE void exchangeIfEqual(uint64_t* word, uint64_t expected, uint64_t value) {
  atomicCAS(reinterpret_cast<unsigned long long*>(word), expected, value);
}

#else

// By its name, the parameter would be copied to scratch.
#define GEMMLT_ENTRY(Arguments, threads, ...)                                                                \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads))) void GEMMLT_KERNEL_NAME( \
      Arguments) {                                                                                           \
    run(*(const Arguments*)__builtin_amdgcn_kernarg_segment_ptr());                                          \
  }

GEMMLT_DEVICE uint32_t threadIndex() { return __builtin_amdgcn_workitem_id_x(); }
GEMMLT_DEVICE uint32_t workgroupIndex() { return __builtin_amdgcn_workgroup_id_x(); }
GEMMLT_DEVICE uint32_t waveIndex(uint32_t waveSize) {
  return __builtin_amdgcn_readfirstlane(threadIndex() / waveSize);
}
// The same value, which the compiler must not work with ahead of a loop.
GEMMLT_DEVICE uint32_t unhoisted(uint32_t value) {
  asm volatile("" : "+v"(value));
  return value;
}
GEMMLT_DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}
// It orders global memory too.
GEMMLT_DEVICE void barrierForStores() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
GEMMLT_DEVICE void exchange(uint64_t* word, uint64_t value) {
  __scoped_atomic_exchange_n(word, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
GEMMLT_DEVICE void exchangeIfEqual(uint64_t* word, uint64_t expected, uint64_t value) {
  __scoped_atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                     __MEMORY_SCOPE_DEVICE);
}

#endif

}  // namespace gemmlt
