// A problem in the two forms that gemmlt-bench reads: the flags of a replay line and the keys of a profile.
#pragma once

#include <fmt/format.h>

#include <string>

#include "library/problem/epilogues.hpp"

namespace gemmlt::log {

// Each flag starts with a space, and each key but the first with a comma.
struct Record {
  std::string flags;
  std::string keys;

  template <class T>
  void flag(std::string_view name, const T& value) {
    flags += fmt::format(" {}{} {}", name.size() == 1 ? "-" : "--", name, value);
  }

  template <class T>
  void key(std::string_view name, const T& value) {
    keys += fmt::format("{}{}: {}", keys.empty() ? "" : ", ", name, value);
  }

  template <class T>
  void value(std::string_view name, const T& value) {
    flag(name, value);
    key(name, value);
  }

  // A flag without a value. A profile has its key whether it is on or off.
  template <class T>
  void toggle(std::string_view name, T on) {
    if (on != T{}) flags += fmt::format(" --{}", name);
    key(name, on);
  }

  // The same, but absent from both when it is off.
  void mention(std::string_view name, bool on) {
    if (on) toggle(name, true);
  }
};

// alpha or beta, with the digits to read back exactly.
std::string textOf(Scalar scalar, Math math);

// All but the solution, the compute units and the activation's name.
Record recordOf(const Problem& problem, const Operands& operands);

}  // namespace gemmlt::log
