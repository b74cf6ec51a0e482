#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace gemmlt::sim {

enum class FaultKind {
  unsupported,
  disputed,
  outOfBounds,
  ldsRace,
  useBeforeWait,
  unsynchronised,
  deadlock,
  badLaunch,
  badCodeObject,
  trap
};

// Something that a kernel or its launch did wrong, or that the simulator cannot vouch for.
class Fault : public std::runtime_error {
 public:
  Fault(FaultKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  FaultKind kind() const { return kind_; }

 private:
  FaultKind kind_;
};

std::string composeFrom(fmt::string_view pattern, fmt::format_args arguments);
[[noreturn]] void throwFault(FaultKind kind, fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, whose body takes seconds to compile into each file that calls it directly.
template <class... Args>
std::string compose(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  return composeFrom(pattern, fmt::make_format_args(arguments...));
}

// Takes copies, so that the loops that may call it can keep their variables in registers.
template <class... Args>
[[noreturn, gnu::cold]] void stop(FaultKind kind, fmt::format_string<const Args&...> pattern,
                                  Args... arguments) {
  throwFault(kind, pattern, fmt::make_format_args(arguments...));
}

}  // namespace gemmlt::sim
