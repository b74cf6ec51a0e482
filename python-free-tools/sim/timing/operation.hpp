// What an instruction asks of a compute unit, with no values. docs/amd-timing.md has the figures' sources.
#pragma once

#include "python-free-tools/sim/opcodes/families.hpp"

namespace gemmlt::sim::timing {

// A SIMD issues once in that many cycles.
constexpr int turnOf(Architecture architecture) { return isRdna(architecture) ? 1 : 4; }

struct Operation {
  // In one turn, a SIMD issues at most one instruction to each of these but the last.
  enum class Port : uint8_t { vector, scalar, lds, memory, none };

  Unit unit = Unit::scalar;
  Port port = Port::scalar;
  int holdCycles = 0;  // Until its wave can issue again.
  int cycles = 0;      // Of the matrix pipe, of LDS, or of the cache that accepts loads.
  int bytes = 0;       // Of all lanes.
  int fmas = 0;        // Of f32, by all lanes, outside the matrix pipe.

  // From the start of a matrix instruction, until vector registers and then the vector unit are free.
  int operandCycles = 0;
  int vectorCycles = 0;
  int packedCycles = 0;   // The same, for packed f32 arithmetic.
  bool isPacked = false;  // It is such arithmetic.

  int fillCycles = 0;  // Of LDS, when a direct load lands.
  std::optional<Queue> queue{};
  std::optional<Allowances> allowances{};
  std::optional<int> priority{};
  bool signalsBarrier = false;
  bool awaitsBarrier = false;

  // Takes a line of disassembly, and supposes no bank conflicts and whole cache lines.
  static Operation of(std::string_view text, Architecture architecture);

  void jump();
  void fetchLines(int lines);
};

}  // namespace gemmlt::sim::timing
