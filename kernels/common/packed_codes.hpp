// Sixteen codes of FP6 or FP4, as the stream of bits that a matrix holds and as a byte each.
#pragma once

#include "kernels/common/chunk.hpp"

namespace gemmlt {

// Each byte must be below 2^kBits. The words after the stream are zeros.
template <int kBits>
GEMMLT_DEVICE Chunk packedCodes(const Chunk& bytes) {
  Chunk stream{};
  GEMMLT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const uint32_t pairs = (bytes.at[i] & 0x00FF00FF) | (bytes.at[i] & 0xFF00FF00) >> (8 - kBits);
    const uint32_t four = (pairs & 0xFFFF) | pairs >> 16 << 2 * kBits;
    const int bit = 4 * kBits * i;
    stream.at[bit / 32] |= four << bit % 32;
    if (bit % 32 + 4 * kBits > 32) stream.at[bit / 32 + 1] |= four >> (32 - bit % 32);
  }
  return stream;
}

template <int kBits>
GEMMLT_DEVICE Chunk unpackedCodes(const Chunk& stream) {
  constexpr uint32_t kPair = (1U << 2 * kBits) - 1;
  constexpr uint32_t kLowCodes = ((1U << kBits) - 1) * 0x00010001;
  Chunk bytes;
  GEMMLT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int bit = 4 * kBits * i;
    const auto four =
        static_cast<uint32_t>((uint64_t{stream.at[bit / 32 + 1]} << 32 | stream.at[bit / 32]) >> bit % 32);
    const uint32_t pairs = (four & kPair) | (four >> 2 * kBits & kPair) << 16;
    bytes.at[i] = (pairs & kLowCodes) | (pairs >> kBits & kLowCodes) << 8;
  }
  return bytes;
}

}  // namespace gemmlt
