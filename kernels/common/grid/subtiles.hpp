// A wave's accumulators pass through shared memory that is the wave's own, a subtile at a time. That puts
// neighbouring lanes on neighbouring rows, and lets a rolled loop reach them all.
#pragma once

#include "kernels/common/grid/layout.hpp"

namespace gemmlt::grid {

// A subtile is one block across, and has up to 4 KiB and up to kMaxRows rows.
template <class Layout, int kMaxRows = Layout::kBlocksM * Layout::kBlockRows>
class Subtiles {
  using Acc = typename Layout::Acc;
  using Wave = typename Layout::Wave;
  static constexpr int kBlockBytes = Layout::kBlockRows * Layout::kBlockColumns * sizeof(Acc);
  static constexpr int kBlocks =
      lesser(lesser(Layout::kBlocksM & -Layout::kBlocksM, kMaxRows / Layout::kBlockRows), 4096 / kBlockBytes);

 public:
  static constexpr int kRows = kBlocks * Layout::kBlockRows;
  static constexpr int kColumns = Layout::kBlockColumns;
  static constexpr int kPitch = kRows + kChunkBytes / sizeof(Acc);  // Padded against bank conflicts.
  static constexpr int kBytes = kColumns * kPitch * sizeof(Acc);

  GEMMLT_DEVICE Subtiles(std::byte* staging, uint32_t lane)
      : staging_(reinterpret_cast<Acc*>(staging)), lane_(lane) {}

  // Brings in the subtile that starts at that place of the wave's part. Registers cannot be indexed, so each
  // subtile has writes of its own. One bit chooses among them: comparisons with a number would become a
  // switch, which compiles to far more branches.
  GEMMLT_DEVICE void stage(const typename Layout::Accumulators& acc, uint32_t top, uint32_t left) const {
    constexpr int kAcross = Layout::kBlocksN;
    constexpr int kSubtiles = Layout::kBlocksM / kBlocks * kAcross;
    static_assert(kSubtiles <= 32);
    const uint32_t chosen = Wave::opaqueUniform(1U << (top / kRows * kAcross + left / kColumns));
    Acc* mine = static_cast<Acc*>(__builtin_assume_aligned(at(0, Layout::columnOfLane(lane_)), kChunkBytes));
    Wave::sync();
    GEMMLT_UNROLL
    for (int subtile = 0; subtile < kSubtiles; ++subtile) {
      if ((chosen >> subtile & 1) == 0) continue;
      GEMMLT_UNROLL
      for (int i = 0; i < kBlocks * Layout::kLaneValues; ++i) {
        const int block = i / Layout::kLaneValues;
        const int value = i % Layout::kLaneValues;
        mine[Layout::columnOfValue(value) * kPitch + block * Layout::kBlockRows +
             Layout::rowOfValue(lane_, value)] =
            Layout::valueOf(acc, subtile / kAcross * kBlocks + block, subtile % kAcross, value);
      }
    }
    Wave::sync();
  }

  GEMMLT_DEVICE Acc* at(int row, int column) const { return staging_ + column * kPitch + row; }

 private:
  Acc* staging_;
  uint32_t lane_;
};

}  // namespace gemmlt::grid
