#pragma once

#include "clients/tests/support.hpp"
#include "clients/workloads/input.hpp"

namespace gemmlt::clients {

using test::mentions;
using test::refusalOf;

inline std::string labelsOf(std::string_view text) {
  std::string labels;
  for (const Request& request : parseRequests(text, "in")) labels += request.label + "; ";
  return labels;
}

inline std::string refusalOfText(std::string_view text) {
  return refusalOf([&] { parseRequests(text, "in"); });
}

}  // namespace gemmlt::clients
