#include "python-free-tools/sim/opcodes/syntax.hpp"

#include <charconv>

#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {
namespace {

using Kind = Operand::Kind;

bool unwrap(std::string_view& text, std::string_view before, std::string_view after = "") {
  if (text.size() <= before.size() + after.size() || !text.starts_with(before) || !text.ends_with(after)) {
    return false;
  }
  text = text.substr(before.size(), text.size() - before.size() - after.size());
  return true;
}

std::optional<int64_t> parseInteger(std::string_view text) {
  const bool negative = unwrap(text, "-");
  const int base = unwrap(text, "0x") ? 16 : 10;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return negative ? -value : value;
}

std::optional<Operand> parseNumber(std::string_view text) {
  if (const auto value = parseInteger(text)) return Operand{.kind = Kind::integer, .value = *value};
  double real = 0;
  if (text.find('.') == std::string_view::npos ||
      std::from_chars(text.begin(), text.end(), real).ptr != text.end()) {
    return std::nullopt;
  }
  return Operand{.kind = Kind::real, .value = std::bit_cast<int64_t>(real)};
}

Operand registers(int64_t index, int64_t count) {
  return {.kind = index < reg::kVgpr ? Kind::scalar : Kind::vector,
          .index = static_cast<uint16_t>(index),
          .count = static_cast<uint16_t>(count)};
}

std::optional<Operand> parseRegisters(std::string_view text) {
  for (const auto& [name, index] : {std::pair{"vcc", reg::kVcc}, {"exec", reg::kExec}}) {
    if (text == name) return registers(index, 2);
    if (unwrap(text, name))
      return isOneOf(text, "_lo _hi") ? std::optional(registers(index + (text == "_hi"), 1)) : std::nullopt;
  }
  // gfx11 spells out a register's low half, which is what a 16-bit operand means elsewhere.
  unwrap(text, "", ".l");
  if (text == "m0") return registers(reg::kM0, 1);
  for (const auto& [name, base] :
       {std::pair{"v", reg::kVgpr}, {"s", 0}, {"a", reg::kAgpr}, {"ttmp", reg::kTtmp}}) {
    if (!unwrap(text, name)) continue;
    const size_t colon = unwrap(text, "[", "]") ? text.find(':') : std::string_view::npos;
    const auto first = parseInteger(text.substr(0, colon));
    const auto last = parseInteger(text.substr(colon + 1));
    if (first && last) return registers(base + *first, *last - *first + 1);
    break;
  }
  return std::nullopt;
}

std::optional<Operand> parseOperand(std::string_view text) {
  if (text == "off") return Operand{};
  if (text == "null") return Operand{.kind = Kind::integer};
  unwrap(text, "lit(", ")");
  if (const auto number = parseNumber(text)) return number;
  const bool signExtend = unwrap(text, "sext(", ")");
  const bool negate = unwrap(text, "-") || unwrap(text, "neg(", ")");
  const bool absolute = unwrap(text, "|", "|");
  auto operand = parseRegisters(text);
  if (!operand) operand = parseNumber(text);
  if (operand) {
    operand->signExtend = signExtend;
    operand->negate = negate;
    operand->absolute = absolute;
  }
  return operand;
}

}  // namespace

std::string_view nextWord(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

Syntax::Syntax(std::string_view text, Architecture architecture)
    : architecture(architecture), mnemonic(nextWord(text)) {
  for (const std::string_view encoding : {"_e32", "_e64", "_sdwa"}) unwrap(mnemonic, "", encoding);
  operands.reserve(5);
  while (!text.empty()) {
    std::string_view word = nextWord(text);
    unwrap(word, "", ",");
    if (const auto operand = parseOperand(word)) {
      operands.push_back(*operand);
    } else if (!word.empty()) {
      modifiers_.push_back(word);
    }
  }
}

bool Syntax::takePrefix(std::string_view prefix) { return unwrap(mnemonic, prefix); }

void Syntax::requireOperands(size_t count) const {
  if (operands.size() != count) stop(FaultKind::unsupported, "these operands");
}

int Syntax::vectorOperand(size_t position, int registers) const {
  const Operand& operand = operands.at(position);
  if (operand.kind != Kind::vector || operand.count != registers || operand.negate || operand.absolute) {
    stop(FaultKind::unsupported, "this kind of operand {}", position + 1);
  }
  return operand.index;
}

std::optional<std::string_view> Syntax::take(std::string_view name) {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
    if (!modifier->starts_with(name)) continue;
    std::string_view value = modifier->substr(name.size());
    if (!value.empty() && !unwrap(value, ":") && !unwrap(value, "(", ")")) continue;
    modifiers_.erase(modifier);
    return value;
  }
  return std::nullopt;
}

std::optional<int64_t> Syntax::takeNumber(std::string_view name) {
  const auto text = take(name);
  if (!text) return std::nullopt;
  const auto number = parseInteger(*text);
  if (!number) stop(FaultKind::unsupported, "the modifier {}:{}", name, *text);
  return number;
}

std::optional<uint32_t> Syntax::takeBits(std::string_view name) {
  const auto list = take(name);
  if (!list) return std::nullopt;
  uint32_t bits = 0;
  for (size_t at = 1; at < list->size(); at += 2)
    bits |= static_cast<uint32_t>((*list)[at] == '1') << (at / 2);
  return bits;
}

void Syntax::requireAllTaken() const {
  if (!modifiers_.empty()) stop(FaultKind::unsupported, "the modifier {}", modifiers_.front());
}

bool isOneOf(std::string_view name, std::string_view spellings) {
  while (!spellings.empty()) {
    if (nextWord(spellings) == name) return true;
  }
  return false;
}

}  // namespace gemmlt::sim
