// A wave's accumulators pass through a corner of LDS that is the wave's own, a piece at a time. That puts
// neighbouring lanes on neighbouring rows, and lets a rolled loop reach them all.
#pragma once

#include "kernels/amd/grid/acc_layout.hpp"
#include "kernels/common/arguments.hpp"

namespace gemmlt::amd {

// The part of D that one wave holds. Its counts leave out what lies past D's edges, and may be negative.
struct WavePart {
  int64_t firstRow;
  int64_t firstColumn;
  int rows;
  int columns;

  template <class Layout>
  GEMMLT_DEVICE static WavePart of(const GemmArguments& arguments, TilePosition tile, uint32_t wave) {
    const int64_t row = int64_t{tile.row} * Layout::kTileM + Layout::firstRowOf(wave);
    const int64_t column = int64_t{tile.column} * Layout::kTileN + Layout::firstColumnOf(wave);
    return {row, column,
            static_cast<int>(lesser<int64_t>(arguments.m - row, Layout::kBlocksM * Layout::kSide)),
            static_cast<int>(lesser<int64_t>(arguments.n - column, Layout::kBlocksN * Layout::kSide))};
  }
};

// A piece is one block wide, and has up to 4 KiB and up to kMaxRows rows.
template <class Layout, int kMaxRows = Layout::kTileM>
class Pieces {
  using Acc = typename Layout::Acc;
  static constexpr int kSide = Layout::kSide;
  static constexpr int kBlocks = lesser(lesser(Layout::kBlocksM & -Layout::kBlocksM, kMaxRows / kSide),
                                        4096 / static_cast<int>(kSide * kSide * sizeof(Acc)));

 public:
  static constexpr int kRows = kBlocks * kSide;
  static constexpr int kPitch = kRows + kChunkBytes / sizeof(Acc);  // Padded against bank conflicts.
  static constexpr int kSharedBytes = Layout::kWaves * kSide * kPitch * sizeof(Acc);

  GEMMLT_DEVICE Pieces(std::byte* shared, uint32_t wave, uint32_t lane)
      : corner_(reinterpret_cast<Acc*>(shared) + wave * kSide * kPitch), lane_(lane) {}

  // Brings in the piece that starts at that place of the wave's part. Registers cannot be indexed, so each
  // piece has writes of its own. One bit chooses among them: comparisons with a number would become a switch,
  // which compiles to far more branches.
  GEMMLT_DEVICE void stage(const typename Layout::Accumulators& acc, uint32_t top, uint32_t left) const {
    constexpr int kAcross = Layout::kBlocksN;
    constexpr int kPieces = Layout::kBlocksM / kBlocks * kAcross;
    static_assert(kPieces <= 32);
    uint32_t chosen = 1U << (top / kRows * kAcross + left / kSide);
    asm("" : "+s"(chosen));
    Acc* column = static_cast<Acc*>(__builtin_assume_aligned(at(0, lane_ % kSide), kChunkBytes));
    waveBarrier();
    GEMMLT_UNROLL
    for (int piece = 0; piece < kPieces; ++piece) {
      if ((chosen >> piece & 1) == 0) continue;
      const auto* blocks = acc + piece % kAcross * Layout::kBlocksM + piece / kAcross * kBlocks;
      GEMMLT_UNROLL
      for (int i = 0; i < kBlocks * Layout::kLaneValues; ++i) {
        column[i / Layout::kLaneValues * kSide + Layout::rowOfValue(lane_, i % Layout::kLaneValues)] =
            blocks[i / Layout::kLaneValues][i % Layout::kLaneValues];
      }
    }
    waveBarrier();
  }

  GEMMLT_DEVICE Acc* at(int row, int column) const { return corner_ + column * kPitch + row; }

 private:
  Acc* corner_;
  uint32_t lane_;
};

}  // namespace gemmlt::amd
