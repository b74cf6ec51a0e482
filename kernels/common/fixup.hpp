// Joins the partial accumulators of a streamed tile. Nobody waits: each contributor leaves its accumulators
// and counts itself in, and the last to arrive adds them all in K order, so the bits do not depend on who
// that was.
#pragma once

#include "kernels/common/scheduler.hpp"

namespace gemmlt {

struct FixupMemory {
  std::byte* partials;  // Schedule::slotsFor tiles of accumulators, aligned to 256 bytes.
  uint32_t* counters;   // One per team of each streamed tile. Zero before a launch, and again after it.
};

// A worker's tile is shared among teams of threads (waves, warpgroups or whole workgroups), and each team
// joins its own piece. Every thread of a team calls this; the team that gets true holds the finished
// accumulators.
//
// A Team has
//   kThreads, thread()   its size, and the caller's place in it
//   index(), count()     its place among the worker's teams, and their number
//   peek(counter)        reads the counter for the whole team, then acquires at device scope
//   arrive(counter)      releases the team's stores, adds 1, acquires, and gives every thread the old value
//   reset(counter)       stores 0, from one thread
//   load(p), store(p, v) move one Vector
//
// Small tiles have many contributors, and time goes to waiting for each. So kAtOnce of them are read
// together.
template <int kAtOnce = 1, class Team, class Vector, int kVectors>
GEMMLT_DEVICE bool joinPartials(const Team& team, const Schedule& schedule, const FixupMemory& memory,
                                uint32_t worker, uint32_t tile, Vector (&acc)[kVectors]) {
  const uint32_t first = schedule.firstContributor(tile);
  const uint32_t last = schedule.lastContributor(tile);
  uint32_t* counter = memory.counters + tile * team.count() + team.index();
  const auto pieceOf = [&](uint32_t contributor) {
    const uint64_t piece = schedule.slotOf(contributor, tile) * team.count() + team.index();
    return reinterpret_cast<Vector*>(memory.partials) + piece * (kVectors * Team::kThreads) + team.thread();
  };

  // The first addition commutes, so either of the first two contributors can sum onto its own registers. The
  // second usually comes well after the first, and then it need not store at all.
  const bool accInPlace = worker - first < 2;
  if (!accInPlace || team.peek(counter) != last - first) {
    Vector* mine = pieceOf(worker);
    GEMMLT_UNROLL
    for (int i = 0; i < kVectors; ++i) team.store(mine + i * Team::kThreads, acc[i]);
    if (team.arrive(counter) != last - first) return false;
  }
  team.reset(counter);

  if (!accInPlace) {
    // Negative zeros, which leave even the sign of the first contributor's zeros as it is.
    GEMMLT_UNROLL
    for (int i = 0; i < kVectors; ++i) acc[i] = -Vector{};
  }
  const auto isRead = [&](uint32_t contributor) { return !accInPlace || contributor != worker; };
  GEMMLT_ROLLED
  for (uint32_t contributor = first; contributor <= last; contributor += kAtOnce) {
    Vector later[kAtOnce][kVectors]{};
    GEMMLT_UNROLL
    for (int j = 1; j < kAtOnce; ++j) {
      const Vector* theirs = pieceOf(contributor + j);
      const bool wanted = contributor + j <= last && isRead(contributor + j);
      GEMMLT_UNROLL
      for (int i = 0; i < kVectors; ++i)
        later[j][i] = wanted ? team.load(theirs + i * Team::kThreads) : -Vector{};
    }
    if (isRead(contributor)) {
      const Vector* theirs = pieceOf(contributor);
      GEMMLT_UNROLL
      for (int i = 0; i < kVectors; ++i) acc[i] += team.load(theirs + i * Team::kThreads);
    }
    GEMMLT_UNROLL
    for (int i = kVectors; i < kAtOnce * kVectors; ++i)
      acc[i % kVectors] += later[i / kVectors][i % kVectors];
  }
  return true;
}

}  // namespace gemmlt
