// All that a probe kernel reads and writes. One wave runs one instruction on it.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt::amd::probes {

inline constexpr int kMaxLanes = 64;
inline constexpr int kWords = 2048;

// The constants in the encoding of an f8f6f4 instruction.
struct Modifiers {
  int formatA = 0;
  int formatB = 0;
  int byteA = 0;
  int byteB = 0;
};
inline constexpr int kFormats = 5;

// What the kernels with `WithOffset` in their names add in the instruction itself.
inline constexpr int kImmediate = 3840;

struct alignas(16) Lane {
  uint32_t a[8];
  uint32_t b[8];
  uint32_t d[16];  // A matrix instruction adds to these, and any other overwrites the first few.
  uint32_t scaleA;
  uint32_t scaleB;
  uint32_t offset;  // In bytes, from the start of `memory` or of `lds`.
};

struct State {
  Lane lanes[kMaxLanes];
  uint32_t memory[kWords];
  uint32_t lds[kWords];
  uint32_t ldsAddress;   // Where `lds` lies while the instruction runs.
  uint32_t bufferBytes;  // The buffer starts with `memory`.
  uint32_t scalarOffset;
  Modifiers modifiers;
};

}  // namespace gemmlt::amd::probes
