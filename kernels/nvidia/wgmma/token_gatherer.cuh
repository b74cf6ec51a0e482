// Block layer: fills the stages with a group's B, whose columns an array of indices picks. TMA cannot do
// that, so warp 1 copies 16 bytes a lane, into the layout that TMA would give.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

class TokenGatherer {
 public:
  GEMMLT_DEVICE TokenGatherer(const GemmArguments& gemm, const Transfers& /*tma*/, const Cluster& /*cluster*/,
                              const Assignment& tile)
      : tokens_(gemm.b.data),
        rowBytes_(static_cast<int32_t>(gemm.k) * kElementBytes),
        columns_(lesser<int32_t>(tile.columns(), static_cast<int32_t>(gemm.n - tile.column))) {
    const Gather gather{gemm.extras.gatheredIndices + tile.column, gemm.extras.gatheredColumns};
    const auto pitch = static_cast<int32_t>(gemm.b.ld) * kElementBytes;
    each<kPerLane>([&](int i) {
      offsets_[i] = columns_ > 0 ? gather.sourceOf(lesser(i * 32 + lane(), columns_ - 1)) * pitch : 0;
    });
  }

  // A group's rows are whole chunks long.
  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const int line = lane() / kLanesOfLine;
    const int chunk = lane() % kLanesOfLine;
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    GEMMLT_ROLLED
    for (int panel = 0; panel < kShape.panels(); ++panel) {
      const int32_t byte = (step * kShape.panels() + panel) * kRowBytes + chunk * kChunkBytes;
      Shared to = shared.b(ring.stage) + (panel * kShape.tileN * kRowBytes + swizzled(line, chunk));
      GEMMLT_ROLLED
      for (int part = 0; part < kPerLane && part * 32 < columns_; ++part, to = to + 32 * kRowBytes) {
        int32_t offsets = offsets_[0];
        each<kPerLane>([&](int i) { offsets = i == part ? offsets_[i] : offsets; });
        each<lesser(32, kShape.tileN) / kLinesAtOnce>([&](int i) {
          if (i * kLinesAtOnce >= kLastLines && part == kPerLane - 1) return;
          const int32_t offset = __shfl_sync(~0U, offsets, i * kLinesAtOnce + line);
          startChunkCopy(
              Shared{to.address ^ i % 2 * kLinesAtOnce * kChunkBytes} + i * kLinesAtOnce * kRowBytes,
              tokens_ + byte + static_cast<uint32_t>(offset), offset >= 0 && byte < rowBytes_);
        });
      }
    }
    shared.full(ring.stage).arriveAfterCopies();
  }

  GEMMLT_DEVICE static void prefetch(const Assignment& /*tile*/, uint32_t /*steps*/) {}

 private:
  static constexpr int kLanesOfLine = kRowBytes / kChunkBytes;
  static constexpr int kLinesAtOnce = 32 / kLanesOfLine;
  static constexpr int kPerLane = ceilDiv(kShape.tileN, 32);
  static constexpr int kLastLines = kShape.tileN - (kPerLane - 1) * 32;

  GEMMLT_DEVICE static int lane() { return static_cast<int>(threadIdx.x % 32); }

  const std::byte* tokens_;
  int32_t rowBytes_;
  int32_t columns_;            // That the tile has.
  int32_t offsets_[kPerLane];  // Of every 32nd column, in bytes, or negative for a column of zeros.
};

}  // namespace gemmlt::nvidia::wgmma
