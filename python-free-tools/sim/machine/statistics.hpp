// What a kernel's waves have executed, over all its launches.
#pragma once

#include <map>
#include <string>

#include "python-free-tools/sim/machine/kernel.hpp"

namespace gemmlt::sim {

// Counts of instructions, each once for the wave that ran it.
struct Counts {
  struct Banks {
    std::map<int, uint64_t> byBytes;
    uint64_t conflicts = 0;  // Extra cycles.
    uint64_t unjudged = 0;   // Instructions whose bank rules are not known.
  };

  std::map<Unit, uint64_t> instructions;
  std::map<int, uint64_t> globalLoadsByBytes;
  // Summed over those loads: the matrix instructions between each and the wait for it.
  std::map<int, uint64_t> coverByBytes;
  // Global loads in flight at the waits for them: the most before one, and the fewest after one.
  uint32_t mostLoads = 0;
  uint32_t fewestLeft = UINT32_MAX;
  Banks ldsReads;
  Banks ldsWrites;
  // How often a wave began the kernel, or an iteration of the loop.
  uint64_t passes = 0;
};

Counts countKernel(const Kernel& kernel);
// The loop that, inner loops aside, ran the most matrix instructions, or failing those the most vector ones.
// These are its indices into Kernel::sites, header first. It has none, and no passes, if nothing ran twice.
std::vector<uint32_t> findMainLoop(const Kernel& kernel);
Counts countMainLoop(const Kernel& kernel);

std::string describeStatistics(const Kernel& kernel);

}  // namespace gemmlt::sim
