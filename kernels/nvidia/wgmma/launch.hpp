// Fills the arguments of a wgmma kernel on the host.
#pragma once

#include "kernels/nvidia/wgmma/arguments.hpp"
#include "library/backend/cuda/driver.hpp"

namespace gemmlt::nvidia::wgmma {

// Adds the tensor maps and the choices that are made at launch.
Arguments argumentsOf(const cuda::Driver& driver, const Problem& problem, const Plan& plan,
                      const Kernel& kernel, const GemmArguments& gemm);

// On an idle device, this gives the clusters in one GPC neighbouring tiles, so that their requests to L2
// merge.
WorkerTable placementOf(const Schedule& schedule, const Solution& solution, const Kernel& kernel,
                        std::span<const uint32_t> pairsByGroup);

}  // namespace gemmlt::nvidia::wgmma
