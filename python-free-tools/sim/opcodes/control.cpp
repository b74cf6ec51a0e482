// Branches, barriers, waits and hints.
#include "python-free-tools/sim/opcodes/families.hpp"
#include "python-free-tools/sim/opcodes/signature.hpp"

namespace gemmlt::sim {
namespace {

LaneMask vcc(const Wave& wave) { return wave.scalar(reg::kVcc, 2) & wave.allLanes(); }

struct Branch {
  const char* names;
  bool (*isTaken)(const Wave&);
};

const OpcodeTable<Branch> kBranches{
    {"s_branch", [](const Wave&) { return true; }},
    {"s_cbranch_scc0", [](const Wave& wave) { return !wave.scc; }},
    {"s_cbranch_scc1", [](const Wave& wave) { return wave.scc; }},
    {"s_cbranch_vccz", [](const Wave& wave) { return vcc(wave) == 0; }},
    {"s_cbranch_vccnz", [](const Wave& wave) { return vcc(wave) != 0; }},
    {"s_cbranch_execz", [](const Wave& wave) { return wave.exec() == 0; }},
    {"s_cbranch_execnz", [](const Wave& wave) { return wave.exec() != 0; }},
};

constexpr uint32_t kAny = UINT32_MAX;

Instruction waitFor(Allowances allowances) {
  // Scalar loads return in any order, so only a wait for all of them says anything about one.
  if (uint32_t& scalar = allowances[static_cast<size_t>(Queue::scalar)]; scalar != 0) scalar = kAny;
  return {Unit::wait, [allowances](Wave& wave) {
            for (size_t queue = 0; queue < allowances.size(); ++queue) {
              wave.wait(static_cast<Queue>(queue), allowances[queue]);
            }
          }};
}

Decoded decodeBarrier(const Syntax& syntax) {
  const bool signals = isOneOf(syntax.mnemonic, "s_barrier s_barrier_signal");
  const bool waits = isOneOf(syntax.mnemonic, "s_barrier s_barrier_wait");
  if (!signals && !waits) return std::nullopt;
  if (!syntax.operands.empty() && static_cast<I16>(syntax.operands[0].value) != -1) {
    stop(FaultKind::unsupported, "named barriers");
  }
  return Instruction{Unit::wait, [signals, waits](Wave& wave) {
                       if (signals) wave.signalBarrier();
                       if (waits) wave.waitAtBarrier();
                     }};
}

}  // namespace

std::optional<Allowances> allowancesOf(Syntax& syntax) {
  const std::string_view name = syntax.mnemonic;
  if (syntax.architecture != Architecture::gfx12) {
    // gfx11 counts stores apart. The count is the sum of a register and a constant.
    if (name == "s_waitcnt_vscnt" && syntax.architecture == Architecture::gfx11) {
      syntax.requireOperands(2);
      if (syntax.operands[0].isRegister()) stop(FaultKind::unsupported, "a count in a register");
      return Allowances{kAny, static_cast<uint32_t>(syntax.operands[1].value), kAny, kAny};
    }
    if (name != "s_waitcnt") return std::nullopt;
    syntax.requireOperands(0);
    syntax.take("expcnt");
    const uint32_t memory = syntax.takeNumber("vmcnt").value_or(kAny);
    const uint32_t shared = syntax.takeNumber("lgkmcnt").value_or(kAny);
    return Allowances{memory, kAny, shared, shared};
  }
  const uint32_t count = syntax.operands.empty() ? 0 : syntax.operands[0].value;
  if (name == "s_wait_loadcnt") return Allowances{count, kAny, kAny, kAny};
  if (name == "s_wait_storecnt") return Allowances{kAny, count, kAny, kAny};
  if (name == "s_wait_dscnt") return Allowances{kAny, kAny, count, kAny};
  if (name == "s_wait_kmcnt") return Allowances{kAny, kAny, kAny, count};
  if (name == "s_wait_loadcnt_dscnt") return Allowances{count >> 8, kAny, count & 63, kAny};
  if (name == "s_wait_storecnt_dscnt") return Allowances{kAny, count >> 8, count & 63, kAny};
  return std::nullopt;
}

Decoded decodeControl(Syntax& syntax) {
  const std::string_view name = syntax.mnemonic;
  if (const Branch* branch = kBranches.find(name)) {
    syntax.requireOperands(1);
    const int distance = 4 * static_cast<I16>(syntax.operands[0].value);
    return Instruction{Unit::scalar, [branch, distance](Wave& wave) {
                         if (branch->isTaken(wave)) wave.nextPc += distance;
                       }};
  }
  if (const auto allowances = allowancesOf(syntax)) return waitFor(*allowances);
  if (isOneOf(name,
              "s_nop s_setprio s_sleep s_clause s_delay_alu s_wait_alu s_waitcnt_depctr "
              "s_set_inst_prefetch_distance v_nop") ||
      (name == "s_sendmsg" && syntax.take("sendmsg") == "MSG_DEALLOC_VGPRS")) {
    const int states = name == "s_nop" ? 1 + static_cast<int>(syntax.operands.at(0).value) : 1;
    syntax.takeAll();
    return Instruction{.unit = Unit::wait, .execute = [](Wave&) {}, .waitStates = states};
  }
  if (name == "s_getpc_b64") {
    return Instruction{Unit::scalar, [to = syntax.operands.at(0)](Wave& wave) {
                         to.write(wave, wave.device.codeAddress + wave.nextPc);
                       }};
  }
  if (name == "s_setpc_b64") {
    return Instruction{Unit::scalar, [from = syntax.operands.at(0)](Wave& wave) {
                         wave.nextPc = std::min<U64>(from.read(wave) - wave.device.codeAddress, UINT32_MAX);
                       }};
  }
  if (name == "s_trap") {
    return Instruction{Unit::scalar, [](Wave&) { stop(FaultKind::trap, "the kernel gave up"); }};
  }
  if (name == "s_endpgm") {
    const auto end = [](Wave& wave) {
      wave.state = Wave::State::ended;
      ++wave.device.usefulSteps;
    };
    return Instruction{.unit = Unit::scalar, .execute = end, .endsWave = true};
  }
  return decodeBarrier(syntax);
}

}  // namespace gemmlt::sim
