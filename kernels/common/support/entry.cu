// One support kernel for Hopper. gemmlt-catalog defines its name, its arguments' type and its threads.
#include "kernels/common/support/kernels.hpp"

namespace gemmlt::support {

extern "C" __global__ void __launch_bounds__(GEMMLT_THREADS)
    GEMMLT_KERNEL_NAME(const __grid_constant__ GEMMLT_ARGUMENTS arguments) {
  // The next kernel waits only for this one, so this one must wait for all that came before.
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
  run(arguments);
}

}  // namespace gemmlt::support
