// Runs a kernel's waves to the end, in a shuffled order.
#pragma once

#include "python-free-tools/sim/machine/kernel.hpp"

namespace gemmlt::sim {

struct Launch {
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
  uint32_t dynamicLdsBytes = 0;
  std::vector<std::byte> arguments;
};

struct RunOptions {
  uint64_t seed = 1;
  uint32_t residentWorkgroups = 4;
  bool countsBankConflicts = false;
  bool traces = false;
};

// Faults if the launch disagrees with the kernel's metadata or the hardware's limits.
void validate(const Kernel& kernel, const Launch& launch);

// A fault's message names the kernel, the wave and the instruction.
void run(Kernel& kernel, const Launch& launch, Memory& memory, const RunOptions& options);

}  // namespace gemmlt::sim
