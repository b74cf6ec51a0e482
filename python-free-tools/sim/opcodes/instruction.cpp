#include "python-free-tools/sim/opcodes/families.hpp"

namespace gemmlt::sim {
namespace {

void listRegisters(const Syntax& syntax, Instruction& instruction) {
  syntax.requireAllTaken();
  const bool loads = instruction.result.count != 0;
  for (size_t i = loads ? 1 : 0; i < syntax.operands.size(); ++i) {
    if (syntax.operands[i].isRegister()) instruction.operands.push_back(syntax.operands[i].range());
  }
}

}  // namespace

Instruction decode(std::string_view text, Architecture architecture) {
  constexpr std::string_view kDual = " :: ";
  const size_t split = text.find(kDual);
  Syntax syntax(text.substr(0, split), architecture);
  Decoded decoded;
  if (split != std::string_view::npos) {
    Syntax second(text.substr(split + kDual.size()), architecture);
    decoded = decodeDual(syntax, second);
    if (decoded) listRegisters(second, *decoded);
  } else {
    for (const auto family : {decodeMatrix, decodeCrossLane, decodeVector, decodeScalar, decodeControl,
                              decodeLds, decodeGlobal}) {
      decoded = family(syntax);
      if (decoded) break;
    }
  }
  if (!decoded) stop(FaultKind::unsupported, "this opcode");
  listRegisters(syntax, *decoded);
  return std::move(*decoded);
}

}  // namespace gemmlt::sim
