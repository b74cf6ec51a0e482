// Facts of AMD's hardware that both kernels and the host use.
#pragma once

#include "kernels/common/formats.hpp"

namespace gemmlt::amd {

inline constexpr int kBlock = 16;       // Every instruction fills a square of D with this side.
inline constexpr int kChunkBytes = 16;  // What a lane moves at once, from global memory and from LDS.
inline constexpr int kWordBytes = 4;    // A buffer load is aligned to words, and range-checked by them.
// No buffer is this long, so a load at this offset touches nothing and gives zeros.
inline constexpr uint32_t kOutsideBuffer = 0x80000000;

}  // namespace gemmlt::amd
