// One wave: its registers, and the memory operations that it has not yet waited for.
//
// A load's data is written at once, but the registers stay locked until a wait covers the load. Touching them
// sooner is a fault, whichever value the hardware would have supplied.
#pragma once

#include "python-free-tools/sim/gpus.hpp"
#include "python-free-tools/sim/machine/lds.hpp"
#include "python-free-tools/sim/machine/trace.hpp"
#include "python-free-tools/sim/machine/visibility.hpp"

namespace gemmlt::sim {

// All registers in one numbering: scalar ones as instructions encode them, then VGPRs, then AGPRs.
namespace reg {
inline constexpr int kVcc = 106;
inline constexpr int kTtmp = 108;
inline constexpr int kM0 = 124;
inline constexpr int kExec = 126;
inline constexpr int kVgpr = 128;
inline constexpr int kAgpr = kVgpr + 256;
inline constexpr int kEnd = kAgpr + 256;
}  // namespace reg

struct RegisterRange {
  uint16_t first = 0;
  uint16_t count = 0;
};

// Operations of one queue complete in order, except scalar loads. CDNA has its stores in the load queue.
enum class Queue : uint8_t { load, store, lds, scalar };

// What the statistics know of one instruction, over all its executions.
struct Tally {
  uint64_t bankConflicts = 0;  // Extra LDS cycles.
  uint64_t cover = 0;          // Of a global load: its wave's matrix instructions until the wait for it.
  // Of a wait that ended a global load: those that were in flight before it, and that it left.
  uint32_t mostLoads = 0;
  uint32_t fewestLeft = UINT32_MAX;
};

// What happens when a memory operation completes.
struct Pending {
  Tally* tally;
  uint64_t productsBefore;
  RegisterRange result;
  Progress progress;
  uint8_t ldsAccesses = 0;
  std::array<LdsAccess, 2> lds;
  Knowledge learned;
};

// What the waves of a launch share.
struct Device {
  Architecture architecture;
  Memory& memory;
  Visibility visibility{memory};
  uint64_t codeAddress = 0;
  bool countsBankConflicts = false;
  // Plain loads, stores and finished waves. While this stands still, the launch is only spinning.
  uint64_t usefulSteps = 0;
};

class Wave {
 public:
  // A wave yields after each step that others could be racing for, so that they get their chance.
  enum class State : uint8_t { running, yielding, atBarrier, ended };

  Wave(Device& device, Lds& lds);
  void reset(WaveName name, int vgprs, int agprs);

  Row& row(int index) { return rows_[index - reg::kVgpr]; }
  uint64_t scalar(int index, int count) const {
    return count == 1 ? scalars[index] : scalars[index] | uint64_t{scalars[index + 1]} << 32;
  }
  void setScalar(int index, int count, uint64_t value) {
    scalars[index] = static_cast<uint32_t>(value);
    if (count == 2) scalars[index + 1] = static_cast<uint32_t>(value >> 32);
  }
  LaneMask allLanes() const { return ~LaneMask{0} >> (kMaxLanes - lanes); }
  LaneMask exec() const { return scalar(reg::kExec, 2) & allLanes(); }

  void requireReady(RegisterRange range) const {
    for (int index = range.first; index < range.first + range.count; ++index) {
      if (locks_[index] != 0) reportLocked(index);
    }
  }
  // The hardware does not wait for an MFMA's result. The code must put enough wait states before its use.
  void unsettle(RegisterRange range, int states);
  void requireSettled(RegisterRange range) const {
    for (int index = range.first; index < range.first + range.count; ++index) {
      if (settledAt_[index] > waitStates) reportUnsettled(index);
    }
  }
  Pending& issue(Queue queue, RegisterRange result = {});
  // Checks an access and notes it in its operation.
  void accessLds(Pending& pending, const LdsAccess& access);
  void wait(Queue queue, uint32_t mayRemain);

  void signalBarrier();
  void waitAtBarrier();

  Device& device;
  Lds& lds;
  const int lanes;
  std::array<uint32_t, reg::kVgpr> scalars;
  bool scc;
  // Bytes from the kernel's entry: of the running instruction, and of the one to follow it.
  uint32_t pc;
  uint32_t nextPc;
  State state;
  View view;
  Tally* tally = nullptr;        // The running instruction's.
  Executed* executed = nullptr;  // The same, while it is traced.
  uint64_t products = 0;         // Matrix instructions so far.
  uint64_t waitStates = 0;

 private:
  // No counter goes past 63: a wave that would overflow one stalls.
  static constexpr uint32_t kQueueDepth = 64;
  struct Ring {
    std::array<Pending, kQueueDepth> entries;
    uint32_t issued = 0;
    uint32_t retired = 0;
  };

  [[noreturn]] void reportLocked(int index) const;
  [[noreturn]] void reportUnsettled(int index) const;

  std::array<Row, reg::kEnd - reg::kVgpr> rows_;
  std::array<uint8_t, reg::kEnd> locks_;
  std::array<Queue, reg::kEnd> lockedBy_;
  std::array<uint64_t, reg::kEnd> settledAt_;
  std::array<Ring, 4> rings_;
  bool signalled_;
};

}  // namespace gemmlt::sim
