// Block layer: brings a few tokens into the stages, in the order of K in which 4-bit weights widen fastest.
#pragma once

#include "kernels/common/chunk.hpp"
#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// Warp 1 copies a token's whole step with one instruction. TMA would need a box for each panel, and one warp
// takes longer to start four of them than memory takes for the step's weights.
class TokenCopier {
 public:
  GEMMLT_DEVICE TokenCopier(const GemmArguments& gemm, const Transfers& /*tma*/, const Cluster& /*cluster*/,
                            const Assignment& tile)
      : rowBytes_(static_cast<uint32_t>(gemm.k) * kElementBytes),
        tokens_(lesser(kShape.tileN, static_cast<int32_t>(gemm.n - tile.column))) {
    const auto lane = static_cast<int32_t>(threadIdx.x % 32);
    // The last token stands in for those past it.
    auto source = static_cast<int32_t>(lesser<int64_t>(tile.column + lane, gemm.n - 1));
    if (kShape.grouped && gemm.extras.gatheredIndices != nullptr)
      source = gemm.extras.gather().sourceOf(source);
    present_ = kShape.grouped ? __ballot_sync(~0U, source >= 0) : ~0U;
    const int64_t start = (tile.batch * gemm.b.stride + source * gemm.b.ld) * kElementBytes;
    const std::byte* first = gemm.b.data + lane * kChunkBytes;
    each<kShape.tileN>([&](int i) { sources_[i] = first + __shfl_sync(~0U, start, i); });
  }

  // k is a multiple of 32.
  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const uint32_t lane = threadIdx.x % 32;
    const uint32_t byte = step * kTileK * kElementBytes;
    const bool inside = byte + lane * kChunkBytes < rowBytes_;
    const Shared first =
        shared.b(ring.stage) + (lane / 8 * kShape.tileN * kRowBytes + lane % 8 * kChunkBytes);
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    GEMMLT_UNROLL
    for (int i = 0; i < kShape.tileN; ++i) {
      if ((i == 2 || i == 8) && i >= tokens_) break;
      startChunkCopy(Shared{first.address ^ i % 8 * kChunkBytes} + i * kRowBytes, sources_[i] + byte,
                     inside && (present_ >> i & 1) != 0);
    }
    shared.unpermuted(ring.stage).arriveAfterCopies();
  }

  GEMMLT_DEVICE static void prefetch(const Assignment& /*tile*/, uint32_t /*steps*/) {}

 private:
  uint32_t rowBytes_;
  int32_t tokens_;
  uint32_t present_;  // A bit for each token that is not zeros.
  const std::byte* sources_[kShape.tileN];
};

// Warp 3 then reorders each 32 of K. Word q of chunk i becomes elements i and i + 4 of chunk q, which go with
// the two weights that one mask takes out of a word of nibbles.
class TokenPermuter {
 public:
  GEMMLT_DEVICE TokenPermuter(const GemmArguments& gemm, const Transfers& /*tma*/, const Cluster& /*cluster*/,
                              const Assignment& tile)
      : tokens_(lesser(kShape.tileN, static_cast<int32_t>(gemm.n - tile.column))) {}

  // Neighbouring lanes take eight tokens, which the swizzle spreads over the banks.
  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t /*step*/) const {
    const uint32_t lane = threadIdx.x % 32;
    const Shared first =
        shared.b(ring.stage) + (lane / 16 * kPanelBytes + swizzled(lane % 8, lane / 8 % 2 * 4));
    shared.unpermuted(ring.stage).wait(ring.phase);
    if (kShape.tileN > 8 && tokens_ > 8) {
      permute<kShape.tileN / 8>(first);
    } else {
      permute<1>(first);
    }
    fenceForAsyncReaders();
    __syncwarp();
    shared.full(ring.stage).arriveIf(electLane());
  }

  GEMMLT_DEVICE static void prefetch(const Assignment& /*tile*/, uint32_t /*steps*/) {}

 private:
  static constexpr int kPanelBytes = kShape.tileN * kRowBytes;

  // All loads come first, as one warp's trips to shared memory in a row would take longer than a step.
  template <int kEights>
  GEMMLT_DEVICE static void permute(Shared first) {
    constexpr int kUnits = kEights * ceilDiv(kShape.panels(), 2);
    const auto placeOf = [&](int unit, int chunk) {
      return Shared{first.address ^ chunk * kChunkBytes} +
             (unit / kEights * 2 * kPanelBytes + unit % kEights * 8 * kRowBytes);
    };
    Chunk from[kUnits][4];
    each<4 * kUnits>([&](int i) { from[i / 4][i % 4] = loadVector<Chunk>(placeOf(i / 4, i % 4)); });
    each<4 * kUnits>([&](int i) {
      Chunk to;
      each<4>([&](int q) {
        const uint32_t* words = from[i / 4][q].at + i % 4 / 2;
        to.at[q] = __byte_perm(words[0], words[2], i % 2 == 0 ? 0x5410 : 0x7632);
      });
      storeVector(placeOf(i / 4, i % 4), to);
    });
  }

  int32_t tokens_;
};

}  // namespace gemmlt::nvidia::wgmma
