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

}  // namespace

Decoded decodeCrossLane(Syntax& syntax) {
  const std::string_view name = syntax.mnemonic;
  if (name == "v_readfirstlane_b32") return readFirstLane(syntax);
  if (name == "v_readlane_b32") return readLane(syntax);
  if (name == "v_writelane_b32") return writeLane(syntax);
  if (name == "v_mbcnt_lo_u32_b32") return countLowerLanes(syntax, 0);
  if (name == "v_mbcnt_hi_u32_b32") return countLowerLanes(syntax, 32);
  return std::nullopt;
}

}  // namespace gemmlt::sim
