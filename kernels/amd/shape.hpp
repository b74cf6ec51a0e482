// An AMD kernel's compile-time parameters and what follows from them. gemmlt-catalog includes this too.
#pragma once

#include "kernels/common/formats.hpp"

namespace gemmlt::amd {

inline constexpr int kBlock = 16;       // Every instruction fills a square of D with this side.
inline constexpr int kChunkBytes = 16;  // What a lane moves at once, from global memory and from LDS.
inline constexpr int kWordBytes = 4;    // The unit of a buffer load's alignment and range check.
// No buffer is this long, so a load at this offset touches nothing and gives zeros.
inline constexpr uint32_t kOutsideBuffer = 0x80000000;

struct Shape {
  DataType input;
  bool xf32;     // Multiplies f32 inputs at reduced precision.
  bool general;  // Reads its operands element by element, so it demands nothing of them.
  bool transposeA;
  bool transposeB;
  int tileM;
  int tileN;
  int tileK;
  int wavesM;
  int wavesN;
  int waveSize;
  int stages;  // K steps held in LDS: 1 or 2. One more is on its way, in registers.
  bool streamK;
  bool directToLds;  // Loads bypass the registers, so the step on its way has one of the stages.

  constexpr int waves() const { return wavesM * wavesN; }
  constexpr int threads() const { return waves() * waveSize; }
  constexpr int blocksM() const { return tileM / wavesM / kBlock; }  // Of one wave.
  constexpr int blocksN() const { return tileN / wavesN / kBlock; }
};

}  // namespace gemmlt::amd
