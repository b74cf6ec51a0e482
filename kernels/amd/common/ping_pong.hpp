// Ping-pong: eight waves form two groups, with a wave of each on every SIMD. One group runs a barrier behind
// the other, so that one multiplies while the other does its memory work, and then they change places.
//
// What one turn at memory has written or awaited is there for all waves in their next turn.
#pragma once

#include "kernels/amd/arch/wave.hpp"

namespace gemmlt::amd {

// Every barrier in the loop must come from takeTurns.
GEMMLT_DEVICE void playPingPong(uint32_t thread, const auto& loop) {
  const bool isBehind = uniform(thread) >= 4 * kWaveSize;
  if (isBehind) barrierOnly();
  loop();
  if (!isBehind) barrierOnly();
}

// Reads may run on into the turn at the matrix unit, if nothing overwrites their bytes in the next turn.
template <bool kAwaitsLds>
GEMMLT_DEVICE void takeTurns(const auto& atMemory, const auto& atMatrix) {
  atMemory();
  keepMemoryOrder();
  __builtin_amdgcn_s_setprio(1);
  if constexpr (kAwaitsLds) awaitLdsOnly();
  barrierOnly();
  atMatrix();
  barrierOnly();
  __builtin_amdgcn_s_setprio(0);
}

// A step has a pair of turns for each quadrant of a wave's blocks. The two halves of A share their registers,
// and the left half of B is read a step ahead, so no turn reads more than one half.
struct Quadrant {
  int row;  // 0 or 1.
  int column;

  constexpr explicit Quadrant(int turn) : row(turn / 2), column(turn % 2) {}
};

// The first or second half of an operand's loads.
struct HalfOfLoads {
  int first;
  int end;

  constexpr HalfOfLoads(int loads, int half) : first(half * loads / 2), end((half + 1) * loads / 2) {}
};

}  // namespace gemmlt::amd
