// What the report says of the GPU. A child process finds it out, so that the one that writes the report holds
// no GPU context, and outlives any fault or reset.
#pragma once

#include <cstdint>
#include <string>

namespace gemmlt::report {

// For the current device, in lines of "Key: value". Fails if there is no GPU.
std::string describeCard();

struct Card {
  // From the output of a process that printed describeCard().
  explicit Card(std::string output);

  std::string description;
  std::string name;
  std::string target;
  int32_t computeUnits;
  bool simulated;
};

}  // namespace gemmlt::report
