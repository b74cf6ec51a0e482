// Block layer: fills the stages from operands of any alignment and size, in the layout that TMA would give.
#pragma once

#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

// 64 x 64 elements on their way to shared memory. A warp moves every fourth line, and a lane two elements of
// it.
class BlockInFlight {
 public:
  // `row` and `column` are in the matrix as stored.
  GEMMLT_DEVICE void load(const MatrixRef<const std::byte>& matrix, int64_t rows, int64_t columns,
                          int64_t row, int64_t column, uint32_t batch) {
    row += threadIdx.x % 32 * 2;
    column += threadIdx.x / 32;
    const uint16_t* element =
        reinterpret_cast<const uint16_t*>(matrix.data) + matrix.indexOf(row, column, batch);
    const auto inside =
        static_cast<int>(greater<int64_t>(0, lesser<int64_t>(columns - column, kRowElements)));
    const int firstInside = row < rows ? inside : 0;
    const int secondInside = row + 1 < rows ? inside : 0;
    GEMMLT_UNROLL
    for (int line = 0; line < kLines; ++line, element += kWarps * matrix.ld) {
      first_[line] = line * kWarps < firstInside ? element[0] : 0;
      second_[line] = line * kWarps < secondInside ? element[1] : 0;
    }
  }

  GEMMLT_DEVICE void store(Shared block) const {
    const uint32_t lane = threadIdx.x % 32;
    const Shared even = block + swizzled(threadIdx.x / 32, lane / 4) + lane % 4 * 4;
    const Shared odd = block + swizzled(threadIdx.x / 32 + kWarps, lane / 4) + lane % 4 * 4;
    GEMMLT_UNROLL
    for (int line = 0; line < kLines; ++line) {
      storeShared((line % 2 == 0 ? even : odd) + line / 2 * 8 * kRowBytes,
                  __byte_perm(first_[line], second_[line], 0x5410));
    }
  }

 private:
  static constexpr int kLines = kRowElements / kWarps;
  uint32_t first_[kLines];
  uint32_t second_[kLines];
};

class GeneralLoader {
 public:
  GEMMLT_DEVICE static bool takesPart(uint32_t /*warp*/) { return true; }

  GEMMLT_DEVICE GeneralLoader(const Arguments& arguments, const Cluster& /*cluster*/, const Assignment& tile)
      : arguments_(arguments), tile_(tile) {}

  // The loads start before the wait, so registers act as one more stage.
  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const GemmArguments& gemm = arguments_.gemm;
    const int64_t k = int64_t{step} * kTileK;
    BlockInFlight blocks[kBlocksOfA + kBlocksOfB];
    GEMMLT_UNROLL
    for (int i = 0; i < kBlocksOfA + kBlocksOfB; ++i) {
      const bool ofA = i < kBlocksOfA;
      const int64_t side =
          ofA ? tile_.row + i * kRowElements : tile_.column + (i - kBlocksOfA) * kRowElements;
      const int64_t size = ofA ? gemm.m : gemm.n;
      const bool alongK = (ofA ? arguments_.majorA : arguments_.majorB) == Major::k;
      blocks[i].load(ofA ? gemm.a : gemm.b, alongK ? gemm.k : size, alongK ? size : gemm.k, alongK ? k : side,
                     alongK ? side : k, tile_.batch);
    }
    shared.empty(ring.stage).wait(ring.lap ^ 1);
    GEMMLT_UNROLL
    for (int i = 0; i < kBlocksOfA + kBlocksOfB; ++i) blocks[i].store(shared.a(ring.stage) + i * kBlockBytes);
    fenceForAsyncReaders();
    shared.full(ring.stage).arrive();
  }

 private:
  static constexpr int kBlocksOfA = kShape.tileM / kRowElements;
  static constexpr int kBlocksOfB = kShape.tileN / kRowElements;
  static_assert(kShape.tma || kShape.tileN % kRowElements == 0);

  const Arguments& arguments_;
  Assignment tile_;
};

}  // namespace gemmlt::hopper
