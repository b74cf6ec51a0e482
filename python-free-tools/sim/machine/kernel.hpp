// A kernel: what its descriptor and metadata ask of a launch, and its code, decoded as it is first reached.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "python-free-tools/sim/opcodes/instruction.hpp"

namespace gemmlt::sim {

struct Disassembly {
  std::string text;
  uint32_t bytes;
};

// An instruction in its place, and what it has done so far.
struct Site {
  Instruction instruction;
  uint32_t bytes;
  uint32_t jumpTarget = 0;
  uint64_t executions = 0;
  uint64_t jumps = 0;
  Tally tally{};
};

struct Kernel {
  struct Argument {
    uint32_t offset;
    uint32_t bytes;
  };

  std::string name;
  Architecture architecture;
  std::vector<Argument> arguments;
  uint32_t threads = 0;
  uint32_t ldsBytes = 0;
  int vgprs = 0;
  int agprs = 0;
  // Scalar registers that the hardware sets; -1 for none.
  int argumentsRegister = -1;
  std::array<int, 3> workgroupIdRegisters{-1, -1, -1};

  uint64_t codeAddress = 0;
  // Takes an offset from the entry.
  std::function<Disassembly(uint32_t)> disassemble;
  // One for each four bytes of code; null where nothing has run.
  std::vector<std::unique_ptr<Site>> sites;
  uint64_t launches = 0;
  // Of the traced workgroup that ran the most matrix instructions.
  Trace trace;
  uint64_t tracedProducts = 0;

  uint32_t argumentBytes() const {
    return arguments.empty() ? 0 : arguments.back().offset + arguments.back().bytes;
  }
  Site& siteAt(uint32_t pc) { return pc / 4 < sites.size() && sites[pc / 4] ? *sites[pc / 4] : decodeAt(pc); }
  Site& decodeAt(uint32_t pc);
};

}  // namespace gemmlt::sim
