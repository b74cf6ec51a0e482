// Instruction and block layers for f64, on mma.sync. One loop serves every layout: an operand keeps its
// contiguous side in shared memory, and only a lane's offsets depend on which side that is.
#pragma once

#include "kernels/nvidia/mma_sync/workgroup.cuh"

namespace gemmlt::nvidia::mma_sync {

class Mma {
 public:
  // A lane's rows, and its columns, come in runs of this many neighbours.
  static constexpr int kRowRun = 1;
  static constexpr int kColumnRun = 2;
  static constexpr bool kTransposes = false;

  GEMMLT_DEVICE static uint32_t down(uint32_t lane) { return lane / 4; }
  GEMMLT_DEVICE static uint32_t across(uint32_t lane) { return lane % 4; }

  // In bytes. A panel is made of squares of 16 lines by 16 depths. Within one, the XOR spreads any 4 lines by
  // 4 depths, which half a warp reads at once, over all the banks.
  template <int kLines>
  GEMMLT_DEVICE static constexpr uint32_t placeOf(uint32_t line, uint32_t depth, bool alongK) {
    const uint32_t square = depth / kSide * (kLines / kSide) + line / kSide;
    const uint32_t outer = (alongK ? line : depth) % kSide;
    const uint32_t inner = (alongK ? depth : line) % kSide;
    return ((square * kSide + outer) * kSide + (inner ^ outer % 4 * 4)) * sizeof(Element);
  }

  template <class Acc>
  GEMMLT_DEVICE static auto& at(Acc& acc, int row, int column) {
    return acc[column / 2 * kLaneRows + row].v[column % 2];
  }

  GEMMLT_DEVICE Mma(const GemmArguments& gemm, Warp<kWarps> warp)
      : a_(Tiling::firstRowOf(warp.wave), warp.lane, gemm.transposeA),
        b_(Tiling::firstColumnOf(warp.wave), warp.lane, !gemm.transposeB) {}

  // The warps of a scheduler keep in step, so neither would hide the other's wait at the start of a stage.
  // Reads therefore run one block of 16 rows ahead, into the next stage.
  GEMMLT_DEVICE void run(Ring& ring, uint32_t steps, Accumulators& acc) const {
    Fragment rows[2][2];
    Fragment columns[2][kWarpColumns / 8];
    const auto read = [&](int turn) {
      const int depth = turn / kBlocks * kInstructionDepth;
      if (turn % kBlocks == 0) b_.read(ring.b(), 0, depth, columns[turn / kBlocks % 2]);
      a_.read(ring.a(), turn % kBlocks * kSide, depth, rows[turn % 2]);
    };
    ring.waitUntilFull();
    read(0);
    GEMMLT_ROLLED
    for (; steps > 0; --steps) {
      GEMMLT_UNROLL
      for (int turn = 0; turn < kTurns; ++turn) {
        if (turn == kTurns - 1) {
          ring.release();
          if (steps > 1) ring.waitUntilFull();  // Otherwise what is read is not used.
        }
        read((turn + 1) % kTurns);
        GEMMLT_UNROLL
        for (int column = 0; column < kWarpColumns / 8; ++column) {
          Chunk* block = &acc[column * kLaneRows + turn % kBlocks * 2];
          add(rows[turn % 2][0], rows[turn % 2][1], columns[turn / kBlocks % 2][column], block[0], block[1]);
        }
      }
    }
  }

 private:
  static constexpr int kSide = 16;
  static constexpr int kInstructionDepth = 8;
  static constexpr int kBlocks = kWarpRows / kSide;
  static constexpr int kTurns = kDepth / kInstructionDepth * kBlocks;

  // A lane's share of 8 lines: one line, at every fourth depth.
  using Fragment = double[kInstructionDepth / 4];

  template <int kLines>
  class Reader {
   public:
    // The shuffles change nothing. Without them, the compiler works the places out again in every step.
    GEMMLT_DEVICE Reader(uint32_t firstLine, uint32_t lane, bool alongK) {
      const uint32_t first = placeOf<kLines>(firstLine + down(lane), across(lane), alongK);
      GEMMLT_UNROLL
      for (int i = 0; i < 8; ++i)
        inFirstSquare_[i % 2][i / 2] =
            __shfl_sync(~0U, first ^ placeOf<kLines>(i % 2 * 8, i / 2 * 4, alongK), lane);
    }

    template <int kCount>
    GEMMLT_DEVICE void read(Shared panel, int firstLine, int firstDepth,
                            Fragment (&fragments)[kCount]) const {
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i) {
        GEMMLT_UNROLL
        for (int j = 0; j < kInstructionDepth / 4; ++j) {
          const int depth = firstDepth + 4 * j;
          fragments[i][j] =
              *pointerTo<double>(panel + inFirstSquare_[i % 2][depth % kSide / 4] +
                                 placeOf<kLines>(firstLine + i / 2 * kSide, depth / kSide * kSide, false));
        }
      }
    }

   private:
    uint32_t inFirstSquare_[2][4];  // For each 8 lines and 4 depths.
  };

  GEMMLT_DEVICE static void add(const Fragment& upperA, const Fragment& lowerA, const Fragment& b,
                                Chunk& upper, Chunk& lower) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+d"(upper.v[0]), "+d"(upper.v[1]), "+d"(lower.v[0]), "+d"(lower.v[1])
        : "d"(upperA[0]), "d"(lowerA[0]), "d"(upperA[1]), "d"(lowerA[1]), "d"(b[0]), "d"(b[1]));
  }

  Reader<kShape.tileM> a_;
  Reader<kShape.tileN> b_;
};

}  // namespace gemmlt::nvidia::mma_sync
