// A line of disassembly, split into mnemonic, operands and modifiers. A decoder takes the modifiers that it
// implements, so any that are left over are not.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "python-free-tools/sim/machine/wave.hpp"

namespace gemmlt::sim {

struct Operand {
  // `null` reads as the integer 0, and what is written to it is dropped.
  enum class Kind : uint8_t { off, integer, real, scalar, vector };

  Kind kind = Kind::off;
  bool negate = false;
  bool absolute = false;
  bool signExtend = false;
  uint16_t index = 0;
  uint16_t count = 0;
  int64_t value = 0;  // A real is a double's bits.

  bool isRegister() const { return kind == Kind::scalar || kind == Kind::vector; }
  RegisterRange range() const { return {index, count}; }
  // Of a scalar register or an integer.
  uint64_t read(const Wave& wave) const { return kind == Kind::scalar ? wave.scalar(index, count) : value; }
  void write(Wave& wave, uint64_t bits) const {
    if (kind == Kind::scalar) wave.setScalar(index, count, bits);
  }
};

class Syntax {
 public:
  // Keeps views of the text.
  Syntax(std::string_view text, Architecture architecture);

  // Removes a prefix of the mnemonic, if it is there.
  bool takePrefix(std::string_view prefix);
  void requireOperands(size_t count) const;
  // The first of exactly that many vector registers.
  int vectorOperand(size_t position, int registers) const;

  // A modifier is `name`, `name:value` or `name(value)`.
  std::optional<std::string_view> take(std::string_view name);
  std::optional<int64_t> takeNumber(std::string_view name);
  // A list such as op_sel:[1,0,0], with its first item in bit 0.
  std::optional<uint32_t> takeBits(std::string_view name);
  void takeAll() { modifiers_.clear(); }
  void requireAllTaken() const;

  Architecture architecture;
  std::string_view mnemonic;  // Without _e32, _e64 or _sdwa.
  std::vector<Operand> operands;

 private:
  std::vector<std::string_view> modifiers_;
};

// Removes the first word and the space after it.
std::string_view nextWord(std::string_view& text);
// Whether `name` is one of the space-separated spellings, which differ between architectures.
bool isOneOf(std::string_view name, std::string_view spellings);

}  // namespace gemmlt::sim
