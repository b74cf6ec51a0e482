#include "python-free-tools/sim/timing/operation.hpp"

#include <algorithm>

#include "kernels/common/portable.hpp"
#include "python-free-tools/sim/machine/trace.hpp"

namespace gemmlt::sim::timing {
namespace {

using Port = Operation::Port;
using enum Architecture;

constexpr int kJumpCycles = 16;
constexpr int kLineCycles = 2;

int ldsCyclesOf(int bytes, Architecture architecture) { return bytes / (architecture == gfx950 ? 256 : 128); }

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// One instruction of RDNA can name two operations.
int fmasOfLane(std::string_view text) {
  constexpr std::string_view kAnd = " :: ";
  const size_t second = text.find(kAnd);
  if (second != std::string_view::npos)
    return fmasOfLane(text.substr(0, second)) + fmasOfLane(text.substr(second + kAnd.size()));
  return has(text, "_pk_fma_f32") ? 2 : has(text, "_fma_f32") || has(text, "_fmac_f32");
}

void timeMatrix(const Syntax& syntax, Operation& operation) {
  const std::string_view name = syntax.mnemonic;
  if (isRdna(syntax.architecture)) {
    operation.vectorCycles = operation.cycles = syntax.architecture == gfx11 ? 32
                                                : name.ends_with('8')        ? 8
                                                                             : 16;
    return;
  }
  const bool cdna4 = syntax.architecture == gfx950;
  const bool doubles = name.ends_with("f64");
  const bool wide = doubles || (name.ends_with("f32") && !name.ends_with("xf32"));
  const bool bytes =
      name.ends_with("f8f6f4") && std::max(syntax.operands[1].count, syntax.operands[2].count) == 8;
  operation.cycles = (has(name, "_32x32x")   ? 32
                      : has(name, "_16x16x") ? 16
                                             : 8) *
                     (wide || bytes || syntax.architecture == gfx90a ? 2 : 1) * (doubles && cdna4 ? 2 : 1);
  operation.operandCycles = (!cdna4 ? 4 : bytes ? 12 : 8) + (has(name, "_scale_") ? 4 : 0);
  operation.vectorCycles = wide ? operation.cycles : operation.operandCycles;
  operation.packedCycles = operation.cycles + (cdna4 ? 12 : 0);
}

void timeLds(const Syntax& syntax, int laneBytes, Operation& operation) {
  const bool twice =
      has(syntax.mnemonic, "read2") || has(syntax.mnemonic, "write2") || has(syntax.mnemonic, "2addr");
  const int words = ceilDiv(laneBytes, 4) * (twice ? 2 : 1);
  operation.bytes = 4 * words * lanesOf(syntax.architecture);
  operation.cycles = ldsCyclesOf(operation.bytes, syntax.architecture);
  // A write sends its addresses and then its data, a register in each turn.
  if (operation.unit == Unit::ldsWrite) operation.holdCycles *= 1 + words;
  operation.port = Port::lds;
  operation.queue = Queue::lds;
}

void timeMemory(std::string_view text, Architecture architecture, int laneBytes, Operation& operation) {
  const int lanes = lanesOf(architecture);
  operation.bytes = laneBytes * lanes;
  operation.cycles = lanes * (laneBytes > 4 ? 16 : 4) / kLineBytes * kLineCycles;
  if (text.ends_with(" lds") || has(text, "_lds_"))
    operation.fillCycles = ldsCyclesOf(operation.bytes, architecture);
  operation.port = Port::memory;
  operation.queue = operation.unit == Unit::globalStore && isRdna(architecture) ? Queue::store : Queue::load;
}

}  // namespace

Operation Operation::of(std::string_view text, Architecture architecture) {
  const Instruction instruction = decode(text, architecture);
  Syntax syntax(text.substr(0, text.find(" :: ")), architecture);
  const std::string_view name = syntax.mnemonic;
  Operation operation{.unit = instruction.unit, .holdCycles = instruction.waitStates * turnOf(architecture)};
  switch (instruction.unit) {
    case Unit::matrix: timeMatrix(syntax, operation); [[fallthrough]];
    case Unit::vector:
      operation.port = Port::vector;
      operation.isPacked = name.starts_with("v_pk_") && name.ends_with("_f32");
      operation.fmas = lanesOf(architecture) * fmasOfLane(text);
      break;
    case Unit::scalar:
      if (name.starts_with("s_load")) operation.queue = Queue::scalar;
      if (has(name, "branch")) operation.port = Port::none;
      break;
    case Unit::wait:
      operation.port = Port::none;
      operation.allowances = allowancesOf(syntax);
      if (name == "s_setprio") operation.priority = static_cast<int>(syntax.operands.at(0).value);
      operation.signalsBarrier = isOneOf(name, "s_barrier s_barrier_signal");
      operation.awaitsBarrier = isOneOf(name, "s_barrier s_barrier_wait");
      break;
    case Unit::ldsRead:
    case Unit::ldsWrite: timeLds(syntax, instruction.laneBytes, operation); break;
    case Unit::globalLoad:
    case Unit::globalStore:
    case Unit::ordering: timeMemory(text, architecture, instruction.laneBytes, operation); break;
  }
  return operation;
}

void Operation::jump() { holdCycles = kJumpCycles; }

void Operation::fetchLines(int lines) { cycles = std::max(cycles, lines * kLineCycles); }

}  // namespace gemmlt::sim::timing
