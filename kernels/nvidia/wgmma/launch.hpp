// Fills the arguments of a wgmma kernel on the host.
#pragma once

#include "kernels/nvidia/wgmma/arguments.hpp"
#include "library/backend/cuda/driver.hpp"

namespace gemmlt::nvidia::wgmma {

// What a launch will find on the device.
struct Arrival {
  bool overlapsOwnKernel;  // Then its workgroups take units as those become free.
  // Where they land otherwise. The clusters of one GPC get neighbouring tiles, so that their requests to L2
  // merge.
  std::span<const uint32_t> clustersByGroup;
  int64_t cacheBytes;
};

// Adds the tensor maps and the choices that are made at launch.
Arguments argumentsOf(const cuda::Driver& driver, const Problem& problem, const Plan& plan,
                      const Kernel& kernel, const GemmArguments& gemm, const Arrival& arrival);

// For the set-up of a grouped launch.
GroupPatterns patternsOf(const cuda::Driver& driver, const Problem& problem, const Solution& solution,
                         const Kernel& kernel, const GemmArguments& gemm);

// Which of the kernel's compact entry points can run the launch, if any.
std::optional<size_t> compactEntryFor(const Kernel& kernel, const Arguments& arguments);

}  // namespace gemmlt::nvidia::wgmma
