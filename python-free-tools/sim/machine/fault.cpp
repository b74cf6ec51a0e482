#include "python-free-tools/sim/machine/fault.hpp"

#include <array>

namespace gemmlt::sim {

std::string composeFrom(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

void throwFault(FaultKind kind, fmt::string_view pattern, fmt::format_args arguments) {
  constexpr std::array kNames{
      "not implemented",       "disputed behaviour", "out of bounds", "LDS race",        "use before wait",
      "unsynchronised access", "deadlock",           "bad launch",    "bad code object", "trap"};
  throw Fault(kind, kNames.at(static_cast<size_t>(kind)) + (": " + composeFrom(pattern, arguments)));
}

}  // namespace gemmlt::sim
