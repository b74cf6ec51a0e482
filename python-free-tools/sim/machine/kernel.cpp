#include "python-free-tools/sim/machine/kernel.hpp"

#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {

Site& Kernel::decodeAt(uint32_t pc) {
  if (pc / 4 >= sites.size()) stop(FaultKind::outOfBounds, "the wave has left the kernel's code");
  const Disassembly found = disassemble(pc);
  Instruction instruction = decode(found.text, architecture);
  std::vector<RegisterRange> ranges = instruction.operands;
  ranges.push_back(instruction.result);
  for (const RegisterRange& range : ranges) {
    const int limit = range.first < reg::kAgpr ? reg::kVgpr + vgprs : reg::kAgpr + agprs;
    if (range.first + range.count > limit) {
      stop(FaultKind::outOfBounds, "the kernel's descriptor grants only {} VGPRs and {} AGPRs", vgprs, agprs);
    }
  }
  sites[pc / 4] = std::make_unique<Site>(Site{std::move(instruction), found.bytes});
  return *sites[pc / 4];
}

}  // namespace gemmlt::sim
