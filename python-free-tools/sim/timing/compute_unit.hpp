// An issue-level model of one compute unit, whose waves repeat a loop for ever.
#pragma once

#include <map>

#include "python-free-tools/sim/timing/operation.hpp"

namespace gemmlt::sim::timing {

struct Loop {
  struct Path {
    std::vector<Operation> operations;  // Of one iteration.
    int barriersBefore = 0;             // Ping-pong staggers waves by giving some of them one more.
  };

  Architecture architecture;
  std::vector<Path> waves;  // Of one workgroup.
  int workgroups = 1;
};

// Nothing published settles these two.
struct Guess {
  int loadLatency;
  bool wavesAlternate;  // Otherwise the oldest goes first among those of equal priority.
};

// Why a SIMD's matrix pipe is idle. The waves at a barrier are charged with what holds up the last to arrive.
enum class Stall : uint8_t { loadWait, loadQueue, ldsWait, ldsQueue, ldsWrite, vector, issue, barrier };

struct Outcome {
  Guess guess;
  double fmasPerCycle = 0;  // Of one SIMD.
  double busy = 0;          // Shares of the time.
  std::map<Stall, double> stalls{};
};

Outcome simulate(const Loop& loop, Guess guess);

// Under every guess, worst first.
std::vector<Outcome> simulate(const Loop& loop);

}  // namespace gemmlt::sim::timing
