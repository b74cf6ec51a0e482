#include "python-free-tools/sim/machine/wave.hpp"

#include <algorithm>

#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {
namespace {

std::string nameOfRegister(int index) {
  const int file = index < reg::kVgpr ? 0 : index < reg::kAgpr ? 1 : 2;
  return compose("{}{}", "sva"[file], index - std::array{0, reg::kVgpr, reg::kAgpr}[file]);
}

}  // namespace

Wave::Wave(Device& device, Lds& lds) : device(device), lds(lds), lanes(lanesOf(device.architecture)) {}

void Wave::reset(WaveName name, int vgprs, int agprs) {
  scalars.fill(kPoisonWord);
  for (int i = 0; i < vgprs; ++i) row(reg::kVgpr + i).fill(kPoisonWord);
  for (int i = 0; i < agprs; ++i) row(reg::kAgpr + i).fill(kPoisonWord);
  setScalar(reg::kExec, 2, allLanes());
  scc = name.wave % 2 == 0;
  pc = nextPc = 0;
  products = 0;
  state = State::running;
  view = View(name);
  locks_.fill(0);
  settledAt_.fill(0);
  for (Ring& ring : rings_) ring.issued = ring.retired = 0;
  signalled_ = false;
}

void Wave::reportLocked(int index) const {
  constexpr std::array kSources{"memory", "memory", "LDS", "scalar memory"};
  stop(FaultKind::useBeforeWait, "{} is still being loaded from {}", nameOfRegister(index),
       kSources.at(static_cast<size_t>(lockedBy_[index])));
}

void Wave::unsettle(RegisterRange range, int states) {
  std::fill_n(&settledAt_[range.first], range.count, waitStates + states);
}

void Wave::reportUnsettled(int index) const {
  stop(FaultKind::useBeforeWait, "{} is an MFMA's result, and lacks {} of its wait states",
       nameOfRegister(index), settledAt_[index] - waitStates);
}

Pending& Wave::issue(Queue queue, RegisterRange result) {
  Ring& ring = rings_[static_cast<size_t>(queue)];
  wait(queue, kQueueDepth - 1);
  for (int index = result.first; index < result.first + result.count; ++index) {
    if (locks_[index] != 0 && (lockedBy_[index] != queue || queue == Queue::scalar)) reportLocked(index);
    ++locks_[index];
    lockedBy_[index] = queue;
  }
  Pending& pending = ring.entries[ring.issued++ % kQueueDepth];
  pending.tally = tally;
  pending.productsBefore = products;
  pending.result = result;
  pending.progress = {};
  pending.ldsAccesses = 0;
  pending.learned.clear();
  return pending;
}

void Wave::accessLds(Pending& pending, const LdsAccess& access) {
  lds.record(access);
  pending.lds[pending.ldsAccesses++] = access;
  if (signalled_) lds.carryOverBarrier(access);
}

void Wave::wait(Queue queue, uint32_t mayRemain) {
  Ring& ring = rings_[static_cast<size_t>(queue)];
  if (queue == Queue::load && ring.issued - ring.retired > mayRemain) {
    tally->mostLoads = std::max(tally->mostLoads, ring.issued - ring.retired);
    tally->fewestLeft = std::min(tally->fewestLeft, mayRemain);
  }
  while (ring.issued - ring.retired > mayRemain) {
    const Pending& done = ring.entries[ring.retired++ % kQueueDepth];
    done.tally->cover += products - done.productsBefore;
    for (int i = 0; i < done.result.count; ++i) --locks_[done.result.first + i];
    if (done.progress.completed != 0) view.advance(done.progress);
    if (!done.learned.empty()) view.observe(done.learned);
    if (done.ldsAccesses != 0 && done.lds[0].kind == LdsAccess::Kind::fill) lds.land(done.lds[0]);
  }
}

void Wave::signalBarrier() {
  if (signalled_) stop(FaultKind::disputed, "the wave signals a barrier twice without waiting");
  signalled_ = true;
  for (const Ring& ring : rings_) {
    for (uint32_t i = ring.retired; i != ring.issued; ++i) {
      const Pending& pending = ring.entries[i % kQueueDepth];
      for (int access = 0; access < pending.ldsAccesses; ++access) lds.carryOverBarrier(pending.lds[access]);
    }
  }
}

void Wave::waitAtBarrier() {
  if (!signalled_) stop(FaultKind::deadlock, "the wave waits at a barrier that it has not signalled");
  signalled_ = false;
  state = State::atBarrier;
}

}  // namespace gemmlt::sim
