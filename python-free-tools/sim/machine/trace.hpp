// What the waves of one workgroup executed, in order, for the timing model.
#pragma once

#include <cstdint>
#include <vector>

namespace gemmlt::sim {

inline constexpr int kLineBytes = 128;

struct Executed {
  uint32_t site;  // An index into Kernel::sites.
  int ldsCycles = 0;
  // The cache lines of a load or store, once for each run of neighbouring lanes that could have filled one.
  std::vector<uint64_t> lines{};
};

using Trace = std::vector<std::vector<Executed>>;

}  // namespace gemmlt::sim
