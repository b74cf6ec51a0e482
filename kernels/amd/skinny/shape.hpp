// A skinny kernel's compile-time parameters and what follows from them. gemmlt-catalog includes this too.
#pragma once

#include "kernels/amd/arch/hardware.hpp"

namespace gemmlt::amd::skinny {

// This many neighbouring lanes load neighbouring chunks of one line; see stream.hpp.
inline constexpr int kQuad = 4;
// The lines of an operand that one load, and so one matrix instruction, covers.
inline constexpr int kLoadLines = kBlock / kQuad;
inline constexpr int kTileN = kBlock;

struct Shape {
  DataType input;      // e4m3 stands for every pairing of the target's two 8-bit floats.
  bool floatEpilogue;  // The sums of i8 inputs end as floats.
  int tileM;           // A launch may give its tiles fewer rows.
  int waves;           // They take turns along K.
  int waveSize;
  int simds;           // In a compute unit.
  int laneChunks;      // Of each operand, that a lane gives to one product.
  int stages;          // K steps that a wave has registers for. All but one are always in flight.
  bool gated = false;  // It takes the rows of A in the order of Gate::rowAt.

  constexpr Features fastFeatures() const {
    return fastFeaturesOf(input).add(Feature::vectorScales, floatEpilogue);
  }
  constexpr int threads() const { return waves * waveSize; }
  // These three are bytes of one line: in a load, in a wave's part of a step, and in a step.
  constexpr int loadBytes() const { return waveSize / kLoadLines * kChunkBytes; }
  constexpr int waveBytes() const { return laneChunks * loadBytes(); }
  constexpr int stepBytes() const { return waves * waveBytes(); }
  // A column of partial sums has a chunk for each row, and one more against bank conflicts.
  constexpr int sumPitch() const { return tileM + 1; }
  constexpr int sumBytes() const { return waves * kTileN * sumPitch() * kChunkBytes; }
};

}  // namespace gemmlt::amd::skinny
