#include "python-free-tools/sim/opcodes/signature.hpp"

namespace gemmlt::sim {

U64 bitsOfConstant(const Operand& constant, Type type) {
  if (constant.kind == Operand::Kind::real) {
    const auto value = std::bit_cast<double>(constant.value);
    if (is64Bit(type)) return constant.value;
    if (type == Type::half) return std::bit_cast<U16>(static_cast<F16>(value));
    return std::bit_cast<U32>(static_cast<float>(value));
  }
  // Inline integers end at 64. A literal has 32 bits, which are the upper half of a double.
  const bool isLiteral = constant.value > 64 && constant.value <= UINT32_MAX;
  if (isLiteral && type == Type::real64) return static_cast<U64>(constant.value) << 32;
  if (isLiteral && type == Type::signed64) return static_cast<I32>(constant.value);
  return constant.value;
}

std::optional<std::pair<U32, std::string_view>> parseComparison(std::string_view name) {
  // Indexed by less = 1, equal = 2, greater = 4, unordered = 8.
  constexpr std::array kConditions{"f", "lt",  "eq",  "le",  "gt",  "lg ne", "ge",  "o",
                                   "u", "nge", "nlg", "ngt", "nle", "neq",   "nlt", "t tru"};
  const size_t split = name.find('_');
  for (U32 outcomes = 0; outcomes < kConditions.size(); ++outcomes) {
    if (isOneOf(name.substr(0, split), kConditions[outcomes]))
      return std::pair(outcomes, name.substr(split + 1));
  }
  return std::nullopt;
}

}  // namespace gemmlt::sim
