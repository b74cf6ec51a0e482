#include "python-free-tools/sim/machine/launch.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "kernels/common/portable.hpp"
#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {
namespace {

using State = Wave::State;

constexpr uint32_t kLongestTurn = 2048;
// Far more instructions than any wave of a working kernel runs between two plain accesses to memory.
constexpr uint64_t kLongestSpin = 1 << 18;
// A wave has been twice round its main loop long before this many instructions.
constexpr size_t kLongestTrace = 1 << 15;

uint64_t volumeOf(const std::array<uint32_t, 3>& size) { return uint64_t{size[0]} * size[1] * size[2]; }

std::array<uint32_t, 3> positionOf(uint32_t index, const std::array<uint32_t, 3>& size) {
  return {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}

struct Workgroup {
  struct Member {
    std::unique_ptr<Wave> wave;
    uint64_t usefulStepsSeen = 0;
    uint64_t spin = 0;
    std::vector<Executed> trace;
  };

  Lds lds;
  std::vector<Member> members;
  std::vector<Member*> runnable;
};

class Runner {
 public:
  Runner(Kernel& kernel, const Launch& launch, Memory& memory, const RunOptions& options)
      : kernel_(kernel),
        launch_(launch),
        device_{.architecture = kernel.architecture,
                .memory = memory,
                .codeAddress = kernel.codeAddress,
                .countsBankConflicts = options.countsBankConflicts},
        // The compiler widens scalar loads past the last argument.
        arguments_(memory, roundUp(launch.arguments.size(), 64U)),
        random_(options.seed + kernel.launches),
        traceLength_(options.traces ? kLongestTrace : 0),
        waiting_(volumeOf(launch.grid)),
        workgroups_(std::min<size_t>(options.residentWorkgroups, waiting_.size())) {
    std::copy(launch.arguments.begin(), launch.arguments.end(),
              memory.bytesAt(arguments_.address(), launch.arguments.size()));
    std::iota(waiting_.begin(), waiting_.end(), 0U);
    std::shuffle(waiting_.begin(), waiting_.end(), random_);
  }

  void run() {
    std::vector<Workgroup*> resident;
    for (Workgroup& workgroup : workgroups_) {
      workgroup.members.resize(ceilDiv(kernel_.threads, lanesOf(kernel_.architecture)));
      for (auto& member : workgroup.members) member.wave = std::make_unique<Wave>(device_, workgroup.lds);
      startNext(workgroup);
      resident.push_back(&workgroup);
    }
    while (!resident.empty()) {
      Workgroup*& workgroup = resident[random_() % resident.size()];
      if (advance(*workgroup)) continue;
      keepTrace(*workgroup);
      if (waiting_.empty()) {
        workgroup = resident.back();
        resident.pop_back();
      } else {
        startNext(*workgroup);
      }
    }
  }

 private:
  void keepTrace(Workgroup& workgroup) {
    Trace trace;
    for (Workgroup::Member& member : workgroup.members) trace.push_back(std::exchange(member.trace, {}));
    const uint64_t products = workgroup.members.front().wave->products;
    if (traceLength_ == 0 || (products <= kernel_.tracedProducts && !kernel_.trace.empty())) return;
    kernel_.trace = std::move(trace);
    kernel_.tracedProducts = products;
  }

  void startNext(Workgroup& workgroup) {
    const uint32_t index = waiting_.back();
    waiting_.pop_back();
    workgroup.lds.reset(kernel_.ldsBytes + launch_.dynamicLdsBytes);
    for (uint32_t i = 0; i < workgroup.members.size(); ++i) {
      start(*workgroup.members[i].wave, {index, i});
      workgroup.runnable.push_back(&workgroup.members[i]);
    }
  }

  void start(Wave& wave, WaveName name) const {
    wave.reset(name, kernel_.vgprs, kernel_.agprs);
    if (kernel_.argumentsRegister >= 0) wave.setScalar(kernel_.argumentsRegister, 2, arguments_.address());
    const auto id = positionOf(name.workgroup, launch_.grid);
    if (kernel_.architecture == Architecture::gfx12) {
      wave.scalars[reg::kTtmp + 9] = id[0];
      wave.scalars[reg::kTtmp + 7] = id[1] | id[2] << 16;
    } else {
      for (int axis = 0; axis < 3; ++axis) {
        if (kernel_.workgroupIdRegisters[axis] >= 0)
          wave.scalars[kernel_.workgroupIdRegisters[axis]] = id[axis];
      }
    }
    const uint32_t firstThread = name.wave * wave.lanes;
    const uint32_t live = std::min<uint32_t>(wave.lanes, kernel_.threads - firstThread);
    wave.setScalar(reg::kExec, 2, ~LaneMask{0} >> (kMaxLanes - live));
    for (uint32_t lane = 0; lane < live; ++lane) {
      const auto [x, y, z] = positionOf(firstThread + lane, launch_.block);
      wave.row(reg::kVgpr)[lane] = x | y << 10 | z << 20;
    }
  }

  // Gives one wave a turn. False once all have ended.
  bool advance(Workgroup& workgroup) {
    Workgroup::Member*& member = workgroup.runnable[random_() % workgroup.runnable.size()];
    takeTurn(*member);
    if (member->wave->state == State::running) return true;
    member = workgroup.runnable.back();
    workgroup.runnable.pop_back();
    if (!workgroup.runnable.empty()) return true;

    // A barrier does not wait for waves that have ended.
    std::vector<View*> views;
    for (Workgroup::Member& each : workgroup.members) {
      views.push_back(&each.wave->view);
      if (each.wave->state != State::atBarrier) continue;
      each.wave->state = State::running;
      workgroup.runnable.push_back(&each);
    }
    if (workgroup.runnable.empty()) return false;
    workgroup.lds.passBarrier();
    View::meet(views);
    return true;
  }

  void takeTurn(Workgroup::Member& member) {
    Wave& wave = *member.wave;
    try {
      const uint32_t turn = 1 + random_() % kLongestTurn;
      uint32_t steps = 0;
      for (; steps < turn && wave.state == State::running; ++steps) step(wave, member.trace);
      if (wave.state == State::yielding) wave.state = State::running;

      member.spin = member.usefulStepsSeen == device_.usefulSteps ? member.spin + steps : 0;
      member.usefulStepsSeen = device_.usefulSteps;
      if (member.spin > kLongestSpin) {
        stop(FaultKind::deadlock, "the resident workgroups only spin, and {} more cannot start",
             waiting_.size());
      }
    } catch (const Fault& fault) {
      const WaveName name = wave.view.name();
      const std::string text = wave.pc / 4 < kernel_.sites.size() ? kernel_.disassemble(wave.pc).text : "";
      throw Fault(fault.kind(),
                  compose("{}\n  in kernel {}, workgroup {}, wave {}\n  at +{:#x}: {}", fault.what(),
                          kernel_.name, name.workgroup, name.wave, wave.pc, text));
    }
  }

  void step(Wave& wave, std::vector<Executed>& trace) {
    wave.pc = wave.nextPc;
    Site& site = kernel_.siteAt(wave.pc);
    const Instruction& instruction = site.instruction;
    const bool multiplies = instruction.unit == Unit::matrix;
    for (const RegisterRange& range : instruction.operands) {
      wave.requireReady(range);
      if (!multiplies) wave.requireSettled(range);
    }
    wave.nextPc += site.bytes;
    wave.tally = &site.tally;
    wave.executed = trace.size() < traceLength_ ? &trace.emplace_back(Executed{wave.pc / 4}) : nullptr;
    instruction.execute(wave);
    ++site.executions;
    wave.products += multiplies;
    wave.waitStates += instruction.waitStates;
    if (multiplies) wave.unsettle(instruction.operands.front(), instruction.settlingStates);
    if (wave.nextPc != wave.pc + site.bytes) {
      ++site.jumps;
      site.jumpTarget = wave.nextPc;
    }
  }

  Kernel& kernel_;
  const Launch& launch_;
  Device device_;
  ScopedAllocation arguments_;
  std::mt19937_64 random_;
  size_t traceLength_;
  std::vector<uint32_t> waiting_;
  std::vector<Workgroup> workgroups_;
};

}  // namespace

void validate(const Kernel& kernel, const Launch& launch) {
  // The metadata gives only the largest size, but our kernels are compiled for exactly that one.
  if (volumeOf(launch.block) != kernel.threads) {
    stop(FaultKind::badLaunch, "kernel {} is built for {} threads a workgroup, not {}", kernel.name,
         kernel.threads, volumeOf(launch.block));
  }
  if (launch.arguments.size() != kernel.argumentBytes()) {
    stop(FaultKind::badLaunch, "kernel {} takes {} bytes of arguments, not {}", kernel.name,
         kernel.argumentBytes(), launch.arguments.size());
  }
  const uint64_t ldsBytes = uint64_t{kernel.ldsBytes} + launch.dynamicLdsBytes;
  if (ldsBytes > ldsBytesOf(kernel.architecture)) {
    stop(FaultKind::badLaunch, "kernel {} would have {} bytes of LDS, and the limit is {}", kernel.name,
         ldsBytes, ldsBytesOf(kernel.architecture));
  }
  for (int axis = 0; axis < 3; ++axis) {
    const uint64_t limit = axis == 0 ? UINT32_MAX / launch.block[0] : UINT16_MAX;
    if (launch.grid[axis] == 0 || launch.grid[axis] > limit) {
      stop(FaultKind::badLaunch, "kernel {} has {} workgroups along {}, and the range is 1 to {}",
           kernel.name, launch.grid[axis], "xyz"[axis], limit);
    }
  }
}

void run(Kernel& kernel, const Launch& launch, Memory& memory, const RunOptions& options) {
  validate(kernel, launch);
  ++kernel.launches;
  Runner(kernel, launch, memory, options).run();
}

}  // namespace gemmlt::sim
