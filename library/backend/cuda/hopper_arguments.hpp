#pragma once

#include "library/backend/cuda/driver.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt::cuda {

// Adds the tensor maps and the run-time choices that Hopper kernels take.
// For a launch on an idle device: gives the clusters in one group of units neighbouring tiles, so that the
// group's requests to L2 merge.
hopper::WorkerTable placementOf(const Schedule& schedule, const Solution& solution, const Kernel& kernel,
                                std::span<const uint32_t> pairsByGroup);

hopper::Arguments hopperArguments(const Driver& driver, const Problem& problem, const Plan& plan,
                                  const Kernel& kernel, const GemmArguments& gemm);

}  // namespace gemmlt::cuda
