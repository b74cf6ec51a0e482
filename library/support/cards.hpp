// The names that people type for a GPU.
#pragma once

#include <array>

#include "library/support/text.hpp"

namespace gemmlt {

// A card with the compute units of another, whose logic file it runs on.
struct SiblingCard {
  std::string_view name;
  std::string_view logic;
  double bandwidthRatio;  // Over that card's.
  double clockRatio;
};

// From the vendors' data sheets.
inline constexpr std::array<SiblingCard, 4> kSiblingCards{{{"h200", "h100", 4800.0 / 3350, 1},
                                                           {"h800", "h100", 1, 1},
                                                           {"mi325x", "mi300x", 6000.0 / 5300, 1},
                                                           {"mi350x", "mi355x", 1, 2.2 / 2.4}}};

// "AMD Instinct MI300X" gives "mi300x", "sm_90a" gives "sm90a", and "gfx942:xnack-" gives "gfx942".
inline std::string plainCardName(std::string_view typed) {
  std::string name;
  for (const unsigned char letter : takeUntil(typed, ":")) {
    if (std::isalnum(letter) != 0) name += static_cast<char>(std::tolower(letter));
  }
  for (const std::string_view brand : {"nvidia", "geforce", "amd", "instinct", "radeon"}) {
    if (name.starts_with(brand)) name.erase(0, brand.size());
  }
  // A PCIe or NVL card has other compute units, so those words stay.
  for (const std::string_view detail : {"80gb", "141gb", "hbm3e", "hbm3", "sxm5", "sxm", "oam"}) {
    if (const size_t at = name.find(detail); at != name.npos) name.erase(at, detail.size());
  }
  return name;
}

}  // namespace gemmlt
