// Block layer for f32: each lane adds up outer products with plain FMAs. Every other instruction takes
// an FMA's issue slot, so a lane reads 4 lines at once and has as many accumulators as its registers hold.
#pragma once

#include "kernels/nvidia/mma_sync/workgroup.cuh"

namespace gemmlt::nvidia::mma_sync {

class Fma {
 public:
  // A lane's rows, and its columns, come in runs of this many neighbours.
  static constexpr int kRowRun = 4;
  static constexpr int kColumnRun = 4;
  // A panel has its lines side by side, so an operand that lies along K is transposed on its way in.
  static constexpr bool kTransposes = true;

  // Lanes that read the same chunk differ in one of the two lowest bits, which halves the cost of a read.
  GEMMLT_DEVICE static uint32_t down(uint32_t lane) { return lane / 2 % 8; }
  GEMMLT_DEVICE static uint32_t across(uint32_t lane) { return lane % 2 + lane / 16 * 2; }

  // In bytes.
  template <int kLines>
  GEMMLT_DEVICE static constexpr uint32_t placeOf(uint32_t line, uint32_t depth, bool /*alongK*/) {
    return (depth * (kLines + kFmaPadding) + line) * sizeof(Element);
  }

  // Swapping neighbours puts an accumulator in the other register bank than its element of A.
  template <class Acc>
  GEMMLT_DEVICE static auto& at(Acc& acc, int row, int column) {
    return acc[(column * kLaneRows + row) / kChunkElements].v[(row % kChunkElements) ^ 1];
  }

  GEMMLT_DEVICE Fma(const GemmArguments& /*gemm*/, Warp<kWarps> warp)
      : row_(Tiling::firstRowOf(warp.wave) + down(warp.lane) * kRowRun),
        column_(Tiling::firstColumnOf(warp.wave) + across(warp.lane) * kColumnRun) {}

  GEMMLT_DEVICE void run(Ring& ring, uint32_t steps, Accumulators& acc) const {
    GEMMLT_ROLLED
    for (; steps > 0; --steps, ring.release()) {
      Shared a = ring.a() + row_ * sizeof(Element);
      Shared b = ring.b() + column_ * sizeof(Element);
      const Shared end = a + placeOf<kShape.tileM>(0, kDepth, false);
      Fragments fragments[2];
      ring.waitUntilFull();
      fragments[0].read(a, b, 0);
      GEMMLT_ROLLED
      do {
        GEMMLT_UNROLL
        for (int depth = 0; depth < kUnrolled; ++depth) {
          // The last read lies past the panel, but inside shared memory, and is not used.
          fragments[(depth + 1) % 2].read(a, b, depth + 1);
          fragments[depth % 2].addTo(acc);
        }
        a = a + placeOf<kShape.tileM>(0, kUnrolled, false);
        b = b + placeOf<kShape.tileN>(0, kUnrolled, false);
      } while (a.address != end.address);
    }
  }

 private:
  // With many accumulators, a longer loop tempts ptxas to move them into conflicting register banks.
  static constexpr int kUnrolled = kLaneValues > 64 ? 2 : 8;

  struct Fragments {
    Run<kRowRun> rows[kLaneRows / kRowRun];
    Run<kColumnRun> columns[kLaneColumns / kColumnRun];

    GEMMLT_DEVICE void read(Shared a, Shared b, int depth) {
      GEMMLT_UNROLL
      for (int i = 0; i < kLaneRows / kRowRun; ++i)
        rows[i] = *pointerTo<Run<kRowRun>>(a + placeOf<kShape.tileM>(i * kBlockRows, depth, false));
      GEMMLT_UNROLL
      for (int i = 0; i < kLaneColumns / kColumnRun; ++i)
        columns[i] = *pointerTo<Run<kColumnRun>>(b + placeOf<kShape.tileN>(i * kBlockColumns, depth, false));
    }

    // Down and up in turn, so that each FMA shares an operand with the one before.
    GEMMLT_DEVICE void addTo(Accumulators& acc) const {
      GEMMLT_UNROLL
      for (int column = 0; column < kLaneColumns; ++column) {
        GEMMLT_UNROLL
        for (int i = 0; i < kLaneRows; ++i) {
          const int row = column % 2 == 0 ? i : kLaneRows - 1 - i;
          Element& value = at(acc, row, column);
          value = multiplyAdd(rows[row / kRowRun].v[row % kRowRun],
                              columns[column / kColumnRun].v[column % kColumnRun], value);
        }
      }
    }
  };

  uint32_t row_;
  uint32_t column_;
};

}  // namespace gemmlt::nvidia::mma_sync
