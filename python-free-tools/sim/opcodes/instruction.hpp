#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "python-free-tools/sim/machine/wave.hpp"

namespace gemmlt::sim {

enum class Unit : uint8_t {
  matrix,
  vector,
  scalar,
  wait,
  ldsRead,
  ldsWrite,
  globalLoad,
  globalStore,
  ordering
};

// An instruction decoded into the function that runs it.
struct Instruction {
  Unit unit = Unit::scalar;
  std::function<void(Wave&)> execute{};
  // The registers that it names: where a load's data goes, and all the others.
  RegisterRange result{};
  std::vector<RegisterRange> operands{};
  int laneBytes = 0;
  bool hasKnownBanks = false;
  bool endsWave = false;
  int waitStates = 1;  // That it puts between its neighbours.
  // Of an MFMA: the wait states that must pass before another unit touches its result.
  int settlingStates = 0;
};

// Takes a line of LLVM's disassembly. Any opcode, operand or modifier that is not implemented is a fault.
Instruction decode(std::string_view text, Architecture architecture);

}  // namespace gemmlt::sim
