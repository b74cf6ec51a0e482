// Block layer: undoes the shrinking of 4-bit weights in their sums. Where the shrinking lost bits, a warp
// works out its sums again, from the definition of a weight and the inputs as they are in memory.
#pragma once

#include "kernels/common/weights.hpp"
#include "kernels/nvidia/wgmma/weight_reader.cuh"

namespace gemmlt::nvidia::wgmma {

class WeightRepair {
  using Sums = FragmentOf<float>[kFragments];

 public:
  GEMMLT_DEVICE WeightRepair(const GemmArguments& gemm, const Assignment& tile, const Consumer& consumer)
      : gemm_(gemm), tile_(tile), consumer_(consumer) {}

  // The sums are over the consumer's steps of the tile, from `firstStep` on. Products of f16 stay far inside
  // f32's range.
  template <DataType kType>
  GEMMLT_DEVICE void run(const Widened& widened, uint32_t firstStep, Sums& acc) const {
    // NOLINTNEXTLINE(bugprone-integer-division): the quotients are indices.
    each<4 * kFragments>([&](int i) { acc[i / 4].v[i % 4] *= widened.shrinking; });
    if constexpr (kType == DataType::bf16) {
      // Rows and columns outside D come from stale shared memory.
      const auto lost = [&](int row) {
        return tile_.row + consumer_.row(row) < gemm_.m && (!widened.exact[row] || hasTinySum(acc, row));
      };
      if (__any_sync(~0U, lost(0) || lost(1))) [[unlikely]]
        multiplyByDefinition(firstStep, acc);
    }
  }

 private:
  // Beside a larger sum, what a shrunk product loses among the subnormals is below the rounding.
  static constexpr float kTiny = 0x1p-80F;

  // A sum of 0 is usual, as in padding, and must be quick.
  GEMMLT_DEVICE bool hasTinySum(const Sums& acc, int row) const {
    // A wide tile first takes a look that needs one instruction a sum.
    float least = kWidth > 16 ? kTiny : 0;
    each<2 * kFragments>([&](int i) { least = fminf(least, fabsf(acc[i / 2].v[row * 2 + i % 2])); });
    if (kWidth > 16 && least >= kTiny) [[likely]]
      return false;
    const auto columns = static_cast<int32_t>(gemm_.n - tile_.column - consumer_.lane % 4 * 2);
    bool tiny = false;
    each<2 * kFragments>([&](int i) {
      const float sum = acc[i / 2].v[row * 2 + i % 2];
      tiny |= i / 2 * kFragmentColumns + i % 2 < columns && sum != 0 && fabsf(sum) < kTiny;
    });
    return tiny;
  }

  // mma.sync lays out and rounds its sums as wgmma does, so the warp's other rows keep their bits.
  GEMMLT_DEVICE void multiplyByDefinition(uint32_t firstStep, Sums& acc) const {
    constexpr uint32_t kSliceDepth = 16;
    // A TMA kernel reads copies of operands that were behind arrays.
    const Weights<BFloat16> weights(gemm_, tile_.batch, false);
    const auto* tokens = reinterpret_cast<const uint32_t*>(gemm_.b.data);
    const uint32_t end = lesser<uint32_t>(gemm_.k, (tile_.firstStep + tile_.steps) * kTileK);
    each<kFragments>([&](int i) { acc[i] = {}; });
    GEMMLT_ROLLED
    for (uint32_t depth = (tile_.firstStep + firstStep) * kTileK; depth < end;) {
      const uint32_t own = depth + consumer_.lane % 4 * 2;
      // Registers cannot be indexed, so the weights are shifted in.
      uint32_t a[4]{};
      GEMMLT_ROLLED
      for (int i = 0; i < 8; ++i) {
        const Index row = rowOfA(gemm_, lesser<Index>(tile_.row + consumer_.row(i / 2 % 2), gemm_.m - 1));
        const auto weight = bitCast<uint16_t>(weights.valueOf(weights.load(row, own + i / 4 * 8 + i % 2)));
        each<4>([&](int word) { a[word] = __funnelshift_r(a[word], word < 3 ? a[word + 1] : weight, 16); });
      }
      each<kFragments>([&](int i) {
        const auto column = columnOfB(
            gemm_, lesser<Index>(tile_.column + i * kFragmentColumns + consumer_.lane / 4, gemm_.n - 1));
        const uint32_t* pairs = tokens + gemm_.b.indexOf(own, column, tile_.batch) / 2;
        const bool present = !kShape.grouped || column >= 0;
        auto& sums = acc[i].v;
        asm volatile(
            "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(present ? pairs[0] : 0),
              "r"(present ? pairs[4] : 0));
      });
      depth += kSliceDepth;
      if (depth % kTileK == 0) depth += (kShape.slices() - 1) * kTileK;
    }
  }

  const GemmArguments& gemm_;
  const Assignment& tile_;
  Consumer consumer_;
};

}  // namespace gemmlt::nvidia::wgmma
