// Block layer: brings a few tokens into the stages, in the order of K in which 4-bit weights widen fastest.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// In a grouped kernel, warp 1 copies a token's whole step with one instruction.
class TokenCopier {
 public:
  GEMMLT_DEVICE TokenCopier(const GemmArguments& gemm, const Transfers& /*tma*/, const Cluster& /*cluster*/,
                            const Assignment& tile)
      : rowBytes_(static_cast<uint32_t>(gemm.k) * kElementBytes),
        tokens_(lesser(kShape.tileN, static_cast<int32_t>(gemm.n - tile.column))),
        permuted_(!gemm.shuffledA) {
    const auto lane = static_cast<int32_t>(threadIdx.x % 32);
    // The last token stands in for those past it.
    auto source = static_cast<int32_t>(lesser<int64_t>(tile.column + lane, gemm.n - 1));
    if (gemm.extras.gatheredIndices != nullptr) source = gemm.extras.gather().sourceOf(source);
    present_ = __ballot_sync(~0U, source >= 0);
    const int64_t start = source * gemm.b.ld * kElementBytes;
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
      startChunkCopy(Shared{first.address ^ i % 8 * kChunkBytes} + i * kRowBytes,
                     lineAt(sources_[i], step, kTileK * kElementBytes), inside && (present_ >> i & 1) != 0);
    }
    (permuted_ ? shared.unpermuted(ring.stage) : shared.full(ring.stage)).arriveAfterCopies();
  }

  GEMMLT_DEVICE static void prefetch(const Assignment& /*tile*/, uint32_t /*steps*/) {}

 private:
  uint32_t rowBytes_;
  int32_t tokens_;
  bool permuted_;
  uint32_t present_;  // A bit for each token that is not zeros.
  const std::byte* sources_[kShape.tileN];
};

// It reorders each 32 of K: chunk i gets every fourth element from the ith on. So a word has the two that go
// with the weights that one mask takes out of a word of nibbles. A transposing store does that, and leaves
// the integer unit to the weights.
template <int kTokens>
GEMMLT_DEVICE void permuteTokens(Shared first, uint32_t lane) {
  constexpr int kPanels = kShape.panels();
  constexpr int kUnits = kTokens / 4 * kPanels;
  // A matrix has four runs of 32, from tokens that are two apart, which the swizzle spreads over the banks.
  const auto placeOf = [](uint32_t run, uint32_t chunk, uint32_t odd) {
    return swizzled(run / 2 * 2 + odd, run % 2 * 4 + chunk);
  };
  const auto inUnit = [&](uint32_t place, int unit, int odd) {
    const int token = unit / kPanels * 4 + odd;
    return first + (place ^ token % 8 * kChunkBytes) + (unit % kPanels * kShape.tileN + token) * kRowBytes;
  };
  const uint32_t from = placeOf(lane % 4, lane / 8, 0) + lane / 4 % 2 * 8;
  const uint32_t to = placeOf(lane / 2 % 4, lane / 8 % 2 * 2 + lane % 2, lane / 16);
  // All loads come first, as trips to shared memory in a row would take longer than a step.
  uint32_t words[kUnits][4];
  each<2 * kUnits>([&](int i) {
    const auto four = bitCast<uint2>(loadPair(inUnit(from, i / 2, i % 2)));
    words[i / 2][i % 2 * 2] = four.x;
    words[i / 2][i % 2 * 2 + 1] = four.y;
  });
  each<kUnits>([&](int i) { storeTransposed(inUnit(to, i, 0), words[i]); });
}

// Warp 3 does that between the copy and the consumers, unless the weights are shuffled. A second warpgroup of
// producers takes half of the tokens.
class TokenPermuter {
 public:
  GEMMLT_DEVICE TokenPermuter(const GemmArguments& gemm, const Transfers& /*tma*/, const Cluster& /*cluster*/,
                              const Assignment& tile)
      : first_(kShape.producers() > 1 && uniform(threadIdx.x) >= kWarpgroupThreads ? kTokens : 0),
        tokens_(static_cast<int32_t>(lesser<int64_t>(gemm.n - tile.column - first_, kTokens))) {}

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t /*step*/) const {
    const uint32_t lane = threadIdx.x % 32;
    const Shared tokens = shared.b(ring.stage) + first_ * kRowBytes;
    shared.unpermuted(ring.stage).wait(ring.phase);
    if (tokens_ > kTokens / 2) {
      permuteTokens<kTokens>(tokens, lane);
    } else {
      permuteTokens<kTokens / 2>(tokens, lane);
    }
    fenceForAsyncReaders();
    __syncwarp();
    shared.full(ring.stage).arriveIf(electLane());
  }

  GEMMLT_DEVICE static void prefetch(const Assignment& /*tile*/, uint32_t /*steps*/) {}

 private:
  static constexpr int kTokens = kShape.tileN / kShape.producers();

  uint32_t first_;
  int32_t tokens_;
};

}  // namespace gemmlt::nvidia::wgmma
