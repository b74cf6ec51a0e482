// The shuffled order of 4-bit weights. Each run of 32 along K keeps its 16 bytes, but a word of those holds
// what one thread gives to NVIDIA's matrix instructions, with the bits where the fewest instructions widen
// them.
#pragma once

#include "kernels/common/formats.hpp"

namespace gemmlt {

// Where one element of a line lies. Four elements, which are eight apart, share 16 bits.
struct ShuffledPlace {
  static constexpr int kRun = 32;

  int64_t byte;  // The first of those two, counting from the line's start.
  uint32_t slot;

  GEMMLT_SHARED_CODE static constexpr ShuffledPlace of(int64_t depth) {
    return {depth / kRun * (kRun / 2) + depth % 8 * 2, static_cast<uint32_t>(depth % kRun / 8)};
  }

  // These two convert between the element's code and the 16 bits.
  GEMMLT_SHARED_CODE constexpr uint32_t codeIn(DataType type, uint32_t bits) const {
    uint32_t code = 0;
    for (uint32_t i = 0; i < 4; ++i) code |= (bits >> bitOf(type, i) & 1) << i;
    return code;
  }
  GEMMLT_SHARED_CODE constexpr uint32_t bitsOf(DataType type, uint32_t code) const {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < 4; ++i) bits |= (code >> i & 1) << bitOf(type, i);
    return bits;
  }

 private:
  // A hex digit for each bit of each slot. One shift puts any of FP4's first three where a bf16 has its sign
  // and the low end of its exponent. The fourth has the bits that are left.
  GEMMLT_SHARED_CODE constexpr uint32_t bitOf(DataType type, uint32_t bit) const {
    const uint64_t places = type == DataType::i4 ? 0xFEDC'BA98'7654'3210 : 0xBAED'9210'C543'F876;
    return static_cast<uint32_t>(places >> (slot * 4 + bit) * 4) & 15;
  }
};

}  // namespace gemmlt
