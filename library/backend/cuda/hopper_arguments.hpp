#pragma once

#include "library/backend/cuda/driver.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt::cuda {

// Adds the tensor maps and the run-time choices that Hopper kernels take.
hopper::Arguments hopperArguments(const Driver& driver, const Problem& problem, const Solution& solution,
                                  const Kernel& kernel, const GemmArguments& gemm);

}  // namespace gemmlt::cuda
