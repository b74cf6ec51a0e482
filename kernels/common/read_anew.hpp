#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt {

// The same arguments, of which the compiler now knows nothing. It would otherwise load them all ahead of a
// loop, into more scalar registers than an AMD GPU has.
template <class Arguments>
GEMMLT_SHARED_CODE const Arguments& readAnew(const Arguments& arguments) {
#ifdef __HIP__
  auto* constant =
      (const __attribute__((address_space(4))) Arguments*)&arguments;  // No named cast can do this.
  asm volatile("" : "+s"(constant));
  return *(const Arguments*)constant;
#else
  return arguments;  // NOLINT(bugprone-return-const-ref-from-parameter): they outlive the kernel.
#endif
}

}  // namespace gemmlt
