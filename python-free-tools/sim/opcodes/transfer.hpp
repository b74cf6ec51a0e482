// How a lane's bytes go between registers and memory or LDS.
#pragma once

#include <optional>
#include <string_view>

#include "python-free-tools/sim/machine/wave.hpp"

namespace gemmlt::sim {

// Where each lane's bytes are on the host.
using Places = std::array<std::byte*, kMaxLanes>;

struct Transfer {
  // Reads the end of a mnemonic, such as dwordx4, u16 or b16_d16_hi.
  static std::optional<Transfer> parse(std::string_view name, bool loads, Architecture architecture);

  int registers() const { return (bytes + 3) / 4; }
  void load(Wave& wave, int firstRegister, LaneMask lanes, const Places& places) const;
  void store(Wave& wave, int firstRegister, LaneMask lanes, const Places& places) const;

  int bytes = 0;
  bool isSigned = false;
  // The d16 forms use one half of a register and keep the other.
  bool usesHalf = false;
  int shift = 0;
};

}  // namespace gemmlt::sim
