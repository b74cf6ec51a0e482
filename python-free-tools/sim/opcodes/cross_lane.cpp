// Vector instructions that depend on which lane is which.
#include "python-free-tools/sim/opcodes/families.hpp"

namespace gemmlt::sim {
namespace {

uint32_t valueIn(Wave& wave, const Operand& operand, uint64_t lane) {
  return operand.kind == Operand::Kind::vector ? wave.row(operand.index)[lane] : operand.read(wave);
}

Instruction readFirstLane(const Syntax& syntax) {
  syntax.requireOperands(2);
  return {Unit::vector, [to = syntax.operands[0], from = syntax.vectorOperand(1, 1)](Wave& wave) {
            to.write(wave, wave.row(from)[std::countr_zero(wave.exec()) % kMaxLanes]);
          }};
}

Instruction readLane(const Syntax& syntax) {
  syntax.requireOperands(3);
  return {Unit::vector,
          [to = syntax.operands[0], from = syntax.vectorOperand(1, 1), lane = syntax.operands[2]](
              Wave& wave) { to.write(wave, wave.row(from)[lane.read(wave) % wave.lanes]); }};
}

Instruction writeLane(const Syntax& syntax) {
  syntax.requireOperands(3);
  return {Unit::vector,
          [to = syntax.vectorOperand(0, 1), from = syntax.operands[1], lane = syntax.operands[2]](
              Wave& wave) { wave.row(to)[lane.read(wave) % wave.lanes] = from.read(wave); }};
}

// Adds the number of set bits, in one half of a mask, that belong to lower lanes.
Instruction countLowerLanes(const Syntax& syntax, int firstLane) {
  syntax.requireOperands(3);
  return {Unit::vector, [to = syntax.vectorOperand(0, 1), mask = syntax.operands[1],
                         base = syntax.operands[2], firstLane](Wave& wave) {
            forEachLane(wave.exec(), [&](int lane) {
              const LaneMask lower = ((LaneMask{1} << lane) - 1) >> firstLane;
              wave.row(to)[lane] =
                  std::popcount(valueIn(wave, mask, lane) & lower) + valueIn(wave, base, lane);
            });
          }};
}

// Trades the odd groups of `width` lanes in the first register for the even ones in the second.
Instruction swapGroups(const Syntax& syntax, int width) {
  syntax.requireOperands(2);
  return {Unit::vector,
          [first = syntax.vectorOperand(0, 1), second = syntax.vectorOperand(1, 1), width](Wave& wave) {
            if (wave.exec() != wave.allLanes()) stop(FaultKind::disputed, "a swap with inactive lanes");
            for (int lane = 0; lane < wave.lanes; ++lane) {
              if ((lane & width) == 0) std::swap(wave.row(first)[lane + width], wave.row(second)[lane]);
            }
          }};
}

Instruction swapRegisters(const Syntax& syntax) {
  syntax.requireOperands(2);
  return {Unit::vector, [a = syntax.vectorOperand(0, 1), b = syntax.vectorOperand(1, 1)](Wave& wave) {
            forEachLane(wave.exec(), [&](int lane) { std::swap(wave.row(a)[lane], wave.row(b)[lane]); });
          }};
}

// Each lane takes the value of the lane that it names, or 0 from an inactive one. This uses the LDS unit and
// its counter, but none of its memory.
Instruction pullFromLanes(Syntax& syntax) {
  syntax.requireOperands(3);
  const RegisterRange result = syntax.operands[0].range();
  const auto execute = [result, address = syntax.vectorOperand(1, 1), from = syntax.vectorOperand(2, 1),
                        offset = syntax.takeNumber("offset").value_or(0)](Wave& wave) {
    wave.issue(Queue::lds, result);
    const Row values = wave.row(from);
    forEachLane(wave.exec(), [&](int lane) {
      const auto source = (wave.row(address)[lane] + offset) / 4 % wave.lanes;
      wave.row(result.first)[lane] = (wave.exec() >> source & 1) != 0 ? values[source] : 0;
    });
  };
  return {.unit = Unit::ldsRead, .execute = execute, .result = result, .laneBytes = 4};
}

}  // namespace

Decoded decodeCrossLane(Syntax& syntax) {
  const std::string_view name = syntax.mnemonic;
  if (name == "v_readfirstlane_b32") return readFirstLane(syntax);
  if (name == "v_readlane_b32") return readLane(syntax);
  if (name == "v_writelane_b32") return writeLane(syntax);
  if (name == "v_mbcnt_lo_u32_b32") return countLowerLanes(syntax, 0);
  if (name == "v_mbcnt_hi_u32_b32") return countLowerLanes(syntax, 32);
  if (name == "v_permlane16_swap_b32") return swapGroups(syntax, 16);
  if (name == "v_permlane32_swap_b32") return swapGroups(syntax, 32);
  if (name == "v_swap_b32") return swapRegisters(syntax);
  if (name == "ds_bpermute_b32") return pullFromLanes(syntax);
  return std::nullopt;
}

}  // namespace gemmlt::sim
