#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt {

// Division by a launch constant as a multiplication. Exact for dividends below 2^31.
struct Divisor {
  uint32_t value = 1;
  uint32_t multiplier = 1;
  uint32_t shift = 0;

  GEMMLT_SHARED_CODE static constexpr Divisor of(uint32_t value) {
    uint32_t shift = 0;
    while ((uint64_t{1} << shift) < value) ++shift;
    return {value, static_cast<uint32_t>((((uint64_t{1} << shift) - value) << 32) / value + 1), shift};
  }

  GEMMLT_SHARED_CODE uint32_t divide(uint32_t dividend) const {
    return (static_cast<uint32_t>((uint64_t{dividend} * multiplier) >> 32) + dividend) >> shift;
  }
};

}  // namespace gemmlt
