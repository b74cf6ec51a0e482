// Takes a kernel's main loop from its trace to the model of a compute unit.
#pragma once

#include "python-free-tools/sim/machine/kernel.hpp"
#include "python-free-tools/sim/timing/compute_unit.hpp"

namespace gemmlt::sim::timing {

// One iteration of each wave, with as many workgroups as fit. There is none unless the trace repeats it.
std::optional<Loop> mainLoopOf(const Kernel& kernel);

std::string describeTiming(const Kernel& kernel);

}  // namespace gemmlt::sim::timing
