// Block layer: warp 3 reorders K within each 32 of a stage's B. Word q of chunk i becomes elements i and i +
// 4 of chunk q, which are the two weights that one mask takes out of a word of nibbles.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

class TokenPermuter {
 public:
  GEMMLT_DEVICE TokenPermuter(const GemmArguments& gemm, const Transfers& /*tma*/, const Cluster& /*cluster*/,
                              const Assignment& tile)
      : tokens_(lesser(kShape.tileN, static_cast<int32_t>(gemm.n - tile.column))) {}

  // Neighbouring lanes take eight tokens, which the swizzle spreads over the banks.
  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t /*step*/) const {
    constexpr int kPanelBytes = kShape.tileN * kRowBytes;
    const uint32_t lane = threadIdx.x % 32;
    const Shared first =
        shared.b(ring.stage) + (lane / 16 * kPanelBytes + swizzled(lane % 8, lane / 8 % 2 * 4));
    shared.loadedB(ring.stage).wait(ring.phase);
    GEMMLT_ROLLED
    for (int token = 0; token < tokens_; token += 8) {
      GEMMLT_ROLLED
      for (int panel = 0; panel < kShape.panels(); panel += 2)
        permute(first + (panel * kPanelBytes + token * kRowBytes));
    }
    fenceForAsyncReaders();
    __syncwarp();
    shared.full(ring.stage).arriveIf(electLane());
  }

 private:
  struct Chunk {
    uint32_t words[4];
  };

  GEMMLT_DEVICE static void permute(Shared first) {
    const auto placeOf = [&](int chunk) { return Shared{first.address ^ chunk * kChunkBytes}; };
    Chunk from[4];
    each<4>([&](int q) { from[q] = loadVector<Chunk>(placeOf(q)); });
    each<4>([&](int i) {
      Chunk to;
      each<4>([&](int q) {
        to.words[q] =
            __byte_perm(from[q].words[i / 2], from[q].words[i / 2 + 2], i % 2 == 0 ? 0x5410 : 0x7632);
      });
      storeVector(placeOf(i), to);
    });
  }

  int32_t tokens_;
};

}  // namespace gemmlt::nvidia::wgmma
