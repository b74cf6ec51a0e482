// What each vector opcode computes in one lane. Operand forms and modifiers are vector.cpp's business.
#pragma once

#include "python-free-tools/sim/opcodes/signature.hpp"

namespace gemmlt::sim {

struct VectorSources {
  std::array<const Row*, kMaxSources> low;
  std::array<const Row*, kMaxSources> high;
};

struct VectorResults {
  Row low;
  Row high;
  Row flag;
};

struct VectorOpcode {
  const char* names;
  Signature signature;
  // Computes every lane, active or not, in that many runs of 32.
  void (*compute)(const VectorSources&, VectorResults&, int runs);
  bool readsDestination;  // As its last source.
};

// By the mnemonic after `v_`. A comparison is `cmp_` and its type, `:clamp` marks the saturating forms, and
// `:fnuz` gfx942's 8-bit floats.
const VectorOpcode* findVectorOpcode(std::string_view name);

}  // namespace gemmlt::sim
