#pragma once

#include "kernels/common/tiny/arguments.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt {

// For a kernel that has Kernel::stagingBytes.
tiny::Arguments tinyArguments(const Problem& problem, const Kernel& kernel, const GemmArguments& gemm);

}  // namespace gemmlt
