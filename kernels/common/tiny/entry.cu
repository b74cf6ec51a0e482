// The kernel for tiny matrices on Hopper. gemmlt-catalog defines its name and its parameters.
#include "kernels/common/tiny/kernel.hpp"

namespace gemmlt::tiny {

extern "C" __global__ void __launch_bounds__(kThreads, GEMMLT_OCCUPANCY)
    GEMMLT_KERNEL_NAME(const __grid_constant__ Arguments arguments) {
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
  run(arguments);
}

}  // namespace gemmlt::tiny
