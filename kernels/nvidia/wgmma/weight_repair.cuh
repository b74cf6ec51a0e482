// Block layer: where a scale was outside the range in which bf16 weights widen exactly, a warp works out its
// sums again, from the definition of a weight and the inputs as they are in memory.
#pragma once

#include "kernels/common/weights.hpp"
#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// Over the consumer's steps of the tile, from `firstStep` on. mma.sync keeps its sums as wgmma does.
GEMMLT_DEVICE void multiplyByDefinition(const GemmArguments& gemm, const Assignment& tile,
                                        const Consumer& consumer, uint32_t firstStep, Accumulators& acc) {
  constexpr uint32_t kSliceDepth = 16;
  // A TMA kernel reads copies of operands that were behind arrays.
  const Weights<BFloat16> weights(gemm, tile.batch, false);
  const auto* tokens = reinterpret_cast<const uint32_t*>(gemm.b.data);
  const uint32_t end = lesser<uint32_t>(gemm.k, (tile.firstStep + tile.steps) * kTileK);
  each<kFragments>([&](int i) { acc[i] = {}; });
  GEMMLT_ROLLED
  for (uint32_t depth = (tile.firstStep + firstStep) * kTileK; depth < end;) {
    const uint32_t own = depth + consumer.lane % 4 * 2;
    // Registers cannot be indexed, so the weights are shifted in.
    uint32_t a[4]{};
    GEMMLT_ROLLED
    for (int i = 0; i < 8; ++i) {
      const Index row = rowOfA(gemm, lesser<Index>(tile.row + consumer.row(i / 2 % 2), gemm.m - 1));
      const auto weight = bitCast<uint16_t>(weights.valueOf(weights.load(row, own + i / 4 * 8 + i % 2)));
      each<4>([&](int word) { a[word] = __funnelshift_r(a[word], word < 3 ? a[word + 1] : weight, 16); });
    }
    each<kFragments>([&](int i) {
      const auto column =
          columnOfB(gemm, lesser<Index>(tile.column + i * kFragmentColumns + consumer.lane / 4, gemm.n - 1));
      const uint32_t* pairs = tokens + gemm.b.indexOf(own, column, tile.batch) / 2;
      const bool present = !kShape.grouped || column >= 0;
      float (&sums)[4] = acc[i].v;
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
          "{%0, %1, %2, %3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(present ? pairs[0] : 0),
            "r"(present ? pairs[4] : 0));
    });
    depth += kSliceDepth;
    if (depth % kTileK == 0) depth += (kShape.slices() - 1) * kTileK;
  }
}

}  // namespace gemmlt::nvidia::wgmma
