// Ping-pong: eight waves form two groups, with a wave of each on every SIMD. One group runs a barrier behind
// the other, so that one multiplies while the other does its memory work, and then they change places.
//
// A stage has a pair of turns for each quadrant of a wave's blocks. The two halves of A share their
// registers, and the left half of B is read a stage ahead, so no turn at memory reads more than one half:
//
//   Reads                      Through registers, with one stage    Straight to LDS, with two
//   the top of A               loads the next A                     loads half of the next A
//   the right of B                                                  loads the other half
//   the bottom of A            writes the next B                    loads half of the B after next
//   the left of the next B     writes the next A, loads the next B  loads the other half
//
// So each panel is overwritten in the turn after its last read, or later, and loads are always in flight.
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

// The turns of one stage, numbered from kFirst. Reads may run on into the turn at the matrix unit, if nothing
// overwrites their bytes in the next turn.
template <bool kDirect, int kFirst = 0>
GEMMLT_DEVICE void takeTurns(const auto& atMemory, const auto& atMatrix) {
  unrolled<4>([&]<int kTurn> {
    atMemory.template operator()<kFirst + kTurn>();
    keepMemoryOrder();
    __builtin_amdgcn_s_setprio(1);
    if constexpr (!kDirect || kTurn % 2 == 1) awaitLdsOnly();
    barrierOnly();
    atMatrix.template operator()<kFirst + kTurn>();
    barrierOnly();
    __builtin_amdgcn_s_setprio(0);
  });
}

struct Quadrant {
  int row;  // 0 or 1.
  int column;

  constexpr explicit Quadrant(int turn) : row(turn / 2 % 2), column(turn % 2) {}
};

// The loads that go straight to LDS. One of scales may follow those of values in every kScalePeriod-th turn.
template <int kLoadsOfA, int kLoadsOfB, int kScalePeriod = 0>
struct Fills {
  // A turn issues its operand's loads from first to end.
  static constexpr int first(int turn) { return turn % 2 * (turn % 4 < 2 ? kLoadsOfA : kLoadsOfB) / 2; }
  static constexpr int end(int turn) { return (turn % 2 + 1) * (turn % 4 < 2 ? kLoadsOfA : kLoadsOfB) / 2; }
  static constexpr bool hasScales(int turn) { return kScalePeriod != 0 && (turn + 1) % kScalePeriod == 0; }

  // Waits for the panel that the next turn is the first to read. Later loads stay in flight.
  template <int kTurn>
  GEMMLT_DEVICE static void await() {
    if constexpr (kTurn % 4 == 2) awaitLoadsOnly<between(kTurn - 3, kTurn)>();
    if constexpr (kTurn % 4 == 3) awaitLoadsOnly<between(kTurn - 2, kTurn)>();
  }

  // Those behind the values of one turn, which may be the last step's, until a later turn ends.
  static constexpr int between(int from, int to) {
    return from == to ? hasScales(from) : between(from, to - 1) + end(to) - first(to) + hasScales(to);
  }
};

}  // namespace gemmlt::amd
