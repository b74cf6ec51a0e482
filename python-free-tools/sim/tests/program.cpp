#include "python-free-tools/sim/tests/program.hpp"

#include <algorithm>
#include <cstring>

namespace gemmlt::sim {

Program::Program(const Lines& lines, Architecture architecture, uint32_t waves, uint32_t workgroups) {
  Lines code{"s_load_dwordx2 s[4:5], s[0:1], 0x0",
             architecture == Architecture::gfx12 ? "s_wait_kmcnt 0x0" : "s_waitcnt lgkmcnt(0)",
             "v_lshlrev_b32_e32 v1, 2, v0"};
  code.insert(code.end(), lines.begin(), lines.end());
  code.emplace_back("s_endpgm");

  kernel.name = "example";
  kernel.architecture = architecture;
  kernel.arguments = {{0, sizeof(buffer)}};
  kernel.threads = waves * lanesOf(architecture);
  kernel.ldsBytes = kLdsBytes;
  kernel.vgprs = 32;
  kernel.argumentsRegister = 0;
  kernel.workgroupIdRegisters[0] = 2;
  kernel.sites.resize(code.size());
  kernel.disassemble = [code](uint32_t pc) { return Disassembly{code.at(pc / 4), 4}; };

  launch.grid[0] = workgroups;
  launch.block[0] = kernel.threads;
  launch.arguments.resize(sizeof(buffer));
  std::memcpy(launch.arguments.data(), &buffer, sizeof(buffer));
}

std::string Program::faultOf(const RunOptions& options) try {
  run(kernel, launch, memory, options);
  return "";
} catch (const Fault& fault) {
  return fault.what();
}

uint32_t& Program::word(uint32_t index) {
  return *reinterpret_cast<uint32_t*>(memory.bytesAt(buffer + 4 * index, 4));
}

Bench::Bench(Architecture architecture) : device{architecture, memory} {
  wave->reset({}, 256, 256);
  wave->tally = &tally;
}

Lines without(Lines lines, std::string_view line) {
  // A no-op keeps the branches' distances.
  const auto found = std::find(lines.begin(), lines.end(), line);
  lines.at(found - lines.begin()) = "s_nop 0";
  return lines;
}

}  // namespace gemmlt::sim
