#include "python-free-tools/sim/timing/compute_unit.hpp"

#include <algorithm>
#include <bitset>
#include <deque>
#include <tuple>
#include <utility>

namespace gemmlt::sim::timing {
namespace {

using Cycle = int64_t;
using Port = Operation::Port;

constexpr int kSimds = 4;
constexpr Cycle kWarmUp = 1 << 14;
constexpr Cycle kMeasured = 1 << 16;

// The times at which operations end, which they do in order.
class Deadlines {
 public:
  void add(Cycle end) { ends_.push_back(ends_.empty() ? end : std::max(end, ends_.back())); }
  size_t leftAt(Cycle now) {
    while (!ends_.empty() && ends_.front() <= now) ends_.pop_front();
    return ends_.size();
  }

 private:
  std::deque<Cycle> ends_;
};

// The banks serve one access at a time. Each pair of SIMDs reaches them by a bus and a queue of its own.
class LdsPipe {
 public:
  static constexpr int kLatency = 50;

  bool accepts(int simd, Cycle now) {
    Pair& pair = pairs_[simd % 2];
    return pair.lastIssue < now && pair.queue.leftAt(now) < kQueueDepth;
  }

  // Returns the time at which it completes.
  Cycle access(int simd, const Operation& operation, Cycle now) {
    Pair& pair = pairs_[simd % 2];
    pair.lastIssue = now;
    pair.busFree = std::max(pair.busFree, now) + operation.bytes / kBusBytes;
    const Cycle end = std::max(occupy(operation.cycles, now), pair.busFree) + kLatency;
    pair.queue.add(end);
    return end;
  }

  Cycle occupy(int cycles, Cycle now) { return banksFree_ = std::max(banksFree_, now) + cycles; }

 private:
  static constexpr size_t kQueueDepth = 8;
  static constexpr int kBusBytes = 128;

  struct Pair {
    Deadlines queue;
    Cycle lastIssue = -1;
    Cycle busFree = 0;
  };

  std::array<Pair, 2> pairs_;
  Cycle banksFree_ = 0;
};

// The first-level cache takes loads from a queue in order, as long as it has room for their data.
class LoadPipe {
 public:
  explicit LoadPipe(int latency) : latency_(latency) {}

  bool accepts(Cycle now) { return queue_.leftAt(now) < kQueueDepth; }

  Cycle load(const Operation& operation, Cycle now) {
    Cycle start = std::max(free_, now);
    for (bytesInFlight_ += operation.bytes; bytesInFlight_ > kCapacity; inFlight_.pop_front()) {
      start = std::max(start, inFlight_.front().first);
      bytesInFlight_ -= inFlight_.front().second;
    }
    free_ = start + operation.cycles;
    queue_.add(start);
    const Cycle end = start + latency_;
    inFlight_.emplace_back(end, operation.bytes);
    if (operation.fillCycles != 0) fills_.emplace_back(end, operation.fillCycles);
    return end;
  }

  void landFills(LdsPipe& lds, Cycle now) {
    for (; !fills_.empty() && fills_.front().first <= now; fills_.pop_front())
      lds.occupy(fills_.front().second, now);
  }

 private:
  static constexpr size_t kQueueDepth = 12;
  static constexpr int kCapacity = 32 * 1024;

  int latency_;
  Deadlines queue_;
  Cycle free_ = 0;
  std::deque<std::pair<Cycle, int>> inFlight_;
  int bytesInFlight_ = 0;
  std::deque<std::pair<Cycle, int>> fills_;
};

struct Runner {
  const std::vector<Operation>* operations;
  int workgroup;
  int signals;  // Barriers that it has arrived at.
  bool atBarrier = true;
  size_t next = 0;
  int priority = 0;
  Cycle heldUntil = 0;
  Cycle productEnd = 0;
  Cycle lastVectorIssue = -1;
  std::array<Deadlines, 4> queues{};
  Stall stall = Stall::barrier;
};

struct Simd {
  std::vector<Runner*> runners;
  // When each is free.
  Cycle matrix = 0;
  Cycle registers = 0;
  Cycle vector = 0;
  Cycle packed = 0;
};

class ComputeUnit {
 public:
  ComputeUnit(const Loop& loop, Guess guess)
      : guess_(guess), turn_(turnOf(loop.architecture)), loads_(guess.loadLatency), passed_(loop.workgroups) {
    const int least = std::ranges::min(loop.waves, {}, &Loop::Path::barriersBefore).barriersBefore;
    for (int workgroup = 0; workgroup < loop.workgroups; ++workgroup) {
      for (const Loop::Path& path : loop.waves)
        runners_.push_back({&path.operations, workgroup, path.barriersBefore - least});
    }
    for (size_t i = 0; i < runners_.size(); ++i) simds_[i % kSimds].runners.push_back(&runners_[i]);
  }

  Outcome run() {
    Outcome outcome{guess_};
    const double share = 1.0 * turn_ / (kSimds * kMeasured);
    for (; now_ < kWarmUp + kMeasured; now_ += turn_) {
      loads_.landFills(lds_, now_);
      // The first to ask gets a shared bus, so the one that has had it least lately asks first.
      std::ranges::sort(order_, {}, [&](int simd) { return lastShared_[simd]; });
      for (const int simd : order_) takeTurn(simd);
      if (std::exchange(signalled_, false)) passBarriers();
      if (now_ < kWarmUp) continue;
      for (const Simd& simd : simds_)
        (simd.matrix > now_ ? outcome.busy : outcome.stalls[stallOf(simd)]) += share;
    }
    outcome.fmasPerCycle = static_cast<double>(fmas_) / (kSimds * kMeasured);
    return outcome;
  }

 private:
  void takeTurn(int simd) {
    std::vector<Runner*>& runners = simds_[simd].runners;
    // Whatever the priorities, a matrix instruction gets the registers ahead of LDS and memory.
    std::ranges::sort(runners, {}, [&](const Runner* runner) {
      return std::tuple((*runner->operations)[runner->next].port, -runner->priority,
                        guess_.wavesAlternate ? runner->lastVectorIssue : 0, runner);
    });
    std::bitset<static_cast<size_t>(Port::none) + 1> taken;
    for (Runner* runner : runners) {
      if (runner->heldUntil > now_) continue;
      if (runner->atBarrier && passed_[runner->workgroup] < runner->signals) {
        runner->stall = Stall::barrier;
        continue;
      }
      runner->atBarrier = false;
      const Operation& operation = (*runner->operations)[runner->next];
      const auto port = static_cast<size_t>(operation.port);
      const std::optional<Stall> obstacle = obstacleTo(operation, *runner, simd);
      runner->stall = obstacle.value_or(operation.port == Port::vector     ? Stall::vector
                                        : operation.unit == Unit::ldsWrite ? Stall::ldsWrite
                                                                           : Stall::issue);
      if (obstacle || taken[port]) continue;
      taken[port] = operation.port != Port::none;
      issue(operation, *runner, simd);
    }
  }

  std::optional<Stall> obstacleTo(const Operation& operation, Runner& runner, int index) {
    if (const auto& allowances = operation.allowances) {
      for (size_t queue = 0; queue < allowances->size(); ++queue) {
        if (runner.queues[queue].leftAt(now_) > (*allowances)[queue])
          return static_cast<Queue>(queue) < Queue::lds ? Stall::loadWait : Stall::ldsWait;
      }
    }
    const Simd& simd = simds_[index];
    if (operation.port == Port::vector) {
      const Cycle free = operation.unit == Unit::matrix ? simd.matrix
                         : operation.isPacked           ? simd.packed
                                                        : simd.vector;
      if (free > now_) return Stall::vector;
    }
    if (operation.port == Port::lds && !lds_.accepts(index, now_)) return Stall::ldsQueue;
    if (operation.port == Port::memory && !loads_.accepts(now_)) return Stall::loadQueue;
    if ((operation.port == Port::lds || operation.port == Port::memory) && simd.registers > now_)
      return Stall::issue;
    return std::nullopt;
  }

  void issue(const Operation& operation, Runner& runner, int index) {
    // A wave's own matrix instruction does not hide the time that its LDS write takes to leave.
    runner.heldUntil =
        std::max(now_, operation.unit == Unit::ldsWrite ? runner.productEnd : 0) + operation.holdCycles;
    runner.next = (runner.next + 1) % runner.operations->size();
    if (operation.port == Port::vector) runner.lastVectorIssue = now_;
    if (now_ >= kWarmUp) fmas_ += operation.fmas;
    if (operation.unit == Unit::matrix) {
      Simd& simd = simds_[index];
      runner.productEnd = simd.matrix = now_ + operation.cycles;
      simd.registers = now_ + operation.operandCycles;
      simd.vector = now_ + operation.vectorCycles;
      simd.packed = now_ + operation.packedCycles;
    }
    if (operation.queue) {
      lastShared_[index] = busGrants_++;
      runner.queues[static_cast<size_t>(*operation.queue)].add(
          operation.port == Port::lds      ? lds_.access(index, operation, now_)
          : operation.port == Port::memory ? loads_.load(operation, now_)
                                           : now_ + LdsPipe::kLatency);
    }
    runner.priority = operation.priority.value_or(runner.priority);
    runner.signals += operation.signalsBarrier;
    signalled_ |= operation.signalsBarrier;
    runner.atBarrier = operation.awaitsBarrier;
  }

  void passBarriers() {
    std::ranges::fill(passed_, INT32_MAX);
    for (const Runner& runner : runners_)
      passed_[runner.workgroup] = std::min(passed_[runner.workgroup], runner.signals);
  }

  Stall stallOf(const Simd& simd) const {
    if (simd.runners.empty()) return Stall::barrier;
    for (const Runner* runner : simd.runners) {
      if (runner->stall != Stall::barrier) return runner->stall;
    }
    for (const Runner& runner : runners_) {
      if (runner.workgroup == simd.runners.front()->workgroup && runner.stall != Stall::barrier)
        return runner.stall;
    }
    return Stall::barrier;
  }

  Guess guess_;
  int turn_;
  Cycle now_ = 0;
  LdsPipe lds_;
  LoadPipe loads_;
  std::vector<Runner> runners_;
  std::array<Simd, kSimds> simds_;
  std::array<int, kSimds> order_{0, 1, 2, 3};
  std::array<int64_t, kSimds> lastShared_{0, 1, 2, 3};  // The number of each one's latest grant.
  int64_t busGrants_ = kSimds;
  std::vector<int> passed_;  // Barriers, by workgroup.
  bool signalled_ = false;
  int64_t fmas_ = 0;
};

}  // namespace

Outcome simulate(const Loop& loop, Guess guess) { return ComputeUnit(loop, guess).run(); }

std::vector<Outcome> simulate(const Loop& loop) {
  std::vector<Outcome> outcomes;
  for (const int latency : {1000, 500}) {
    for (const bool alternate : {true, false}) outcomes.push_back(simulate(loop, {latency, alternate}));
  }
  std::ranges::sort(outcomes, {}, [](const Outcome& one) {
    return std::tuple(one.busy, -one.guess.loadLatency, !one.guess.wavesAlternate);
  });
  return outcomes;
}

}  // namespace gemmlt::sim::timing
