// Where the two rows of A lie that make one row of D under a gate.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt {

// What a kernel is compiled for. One with a gate runs nothing else, and so only the layout TN.
enum class Gating : uint8_t { none, plain, outScales };

// Row i of D has its gate in row i * step of A, and its up value `up` rows further on.
struct Gate {
  static constexpr int64_t kMaxRows = INT32_MAX - 1;  // Of A.
  static constexpr int kMaxTileRows = 256;

  uint32_t step;
  uint32_t up;

  GEMMLT_SHARED_CODE static constexpr Gate of(int64_t m, bool interleaved) {
    return interleaved ? Gate{2, 1} : Gate{1, static_cast<uint32_t>(m) / 2};
  }

  // The most rows of A from a tile's first gate row to its last up row, where those are halves.
  GEMMLT_SHARED_CODE static constexpr uint32_t reachOfTile(int64_t m) {
    return static_cast<uint32_t>(m) / 2 + kMaxTileRows / 2;
  }

  // Kernels take the rows in an order of their own: kRun gate rows, their up rows, and so on. This is the row
  // of A at a place in that order. The places of a tile that starts on a whole run add to that of its first.
  template <uint32_t kRun = 1>
  GEMMLT_SHARED_CODE constexpr uint32_t rowAt(uint32_t place) const {
    return (place / (2 * kRun) * kRun + place % kRun) * step + place / kRun % 2 * up;
  }
};

}  // namespace gemmlt
