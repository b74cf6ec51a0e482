// An MX kernel's compile-time parameters and what follows from them. gemmlt-catalog includes this too.
#pragma once

#include "kernels/amd/arch/hardware.hpp"

namespace gemmlt::amd::mx {

inline constexpr int kLanes = 64;
inline constexpr int kScaledValues = 32;  // Share one scale. A lane gives that many to an instruction.

// What 16 bytes of LDS hold. Those of FP6 are 12 bytes, so that no block of 32 ends inside a load.
constexpr int valuesInChunk(DataType type) { return bitsOf(type) == 4 ? 32 : 16; }

struct Shape {
  DataType a;
  DataType b;
  bool general;  // Takes any formats at launch, and reads bytes. Here it has two 8-bit ones.
  int tileM;
  int tileN;
  int tileK;
  int wavesM;
  int wavesN;
  int side;            // Of the instruction: 16x16x128 or 32x32x64.
  bool directToLds;    // A and B bypass the registers.
  bool swizzleScale;   // Scales bypass LDS.
  bool prefetchScale;  // They are then still loaded with their step, instead of just before it is multiplied.
  int inFlight;        // Steps being loaded while one is multiplied.
  bool streamK;
  bool grouped;  // A group may have no K, which even a tuned kernel must then take.

  constexpr int threads() const { return wavesM * wavesN * kLanes; }
  constexpr int sliceK() const { return kLanes / side * kScaledValues; }  // The instruction's depth.
  constexpr int stages() const { return directToLds ? inFlight + 1 : 2; }
  // This tile has a patch of scales of A and one of B for each wave to load in a step.
  constexpr bool pingPong() const {
    return tileM == 256 && tileN == 256 && tileK == 256 && wavesM == 2 && wavesN == 4 && side == 32 &&
           directToLds && !swizzleScale && inFlight == 1;
  }
  // There, a stage has 128 bytes of each row of the wider operand, so a step may fill both stages.
  constexpr int stageK() const { return pingPong() ? 8 * lesser(valuesInChunk(a), valuesInChunk(b)) : tileK; }

  // One stage in LDS. Each part is padded to what all threads load at once.
  constexpr int panelBytes(int rows, DataType type) const {
    return roundUp(rows * stageK() / valuesInChunk(type), threads()) * kChunkBytes;
  }
  constexpr int scaleBytes(int rows) const {
    return swizzleScale ? 0 : roundUp(rows * tileK / kScaledValues, threads());
  }
  constexpr int stageBytes() const {
    return panelBytes(tileM, a) + panelBytes(tileN, b) + scaleBytes(tileM) + scaleBytes(tileN);
  }
};

}  // namespace gemmlt::amd::mx
