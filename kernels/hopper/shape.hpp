// A Hopper kernel's compile-time parameters and what follows from them. gemmlt-catalog includes this too.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt::hopper {

inline constexpr int kWarpgroupThreads = 128;
inline constexpr int kInstructionRows = 64;
inline constexpr int kElementBytes = 2;
inline constexpr int kRowBytes = 128;  // The width of the shared-memory swizzle.
inline constexpr int kRowElements = kRowBytes / kElementBytes;
inline constexpr int kTileK = kRowElements;

struct Shape {
  bool tma;  // Otherwise threads load the operands, from any address.
  int tileM;
  int tileN;
  int consumers;  // Warpgroups that multiply.
  bool pingPong;  // Each consumer takes whole tiles in turn, instead of a slice of every tile.
  int stages;

  constexpr int threads() const { return (consumers + 1) * kWarpgroupThreads; }
  constexpr int teams() const { return pingPong ? 1 : consumers; }
  constexpr int occupancy() const { return 1; }
  constexpr int sharedBytes() const {
    return stages * (tileM + tileN) * kRowBytes + consumers * 16384 + 1024;
  }
};

}  // namespace gemmlt::hopper
