// Grid layer: the gate. A thread has both rows of each of its elements of D, so it is applied in registers.
#pragma once

#include "kernels/nvidia/wgmma/tile_factors.cuh"

namespace gemmlt::nvidia::wgmma {

// A thread's part of D is pieces of two neighbouring elements. There is one for each fragment, whose two
// rows are a gate and an up row. If the operands are exchanged, there are two for a fragment of gates and
// the next, of their up values.
inline constexpr int kPieces = kFragments;
inline constexpr int kGatedRows =
    kInstructionRows / 2;  // Of D in a block, unless the operands are exchanged.

GEMMLT_DEVICE Value& gateOf(Values& acc, int piece, int i) {
  return kExchanged ? acc[piece / 2 * 2].v[piece % 2 * 2 + i] : acc[piece].v[i];
}
GEMMLT_DEVICE Value& upOf(Values& acc, int piece, int i) {
  return kExchanged ? acc[piece / 2 * 2 + 1].v[piece % 2 * 2 + i] : acc[piece].v[2 + i];
}

// Of a warp's 16 rows, each quad of lanes has r and r + 8, and wants 2 r and 2 r + 1. In each of two
// shuffles, the even quads give from one half of the rows and the odd quads from the other.
GEMMLT_DEVICE void separatePairs(const Consumer& consumer, Values& acc) {
  const uint32_t quad = consumer.lane / 4;
  const bool odd = quad % 2 != 0;
  const bool wantsLower = quad >= kGateRun / 2;
  const int source = static_cast<int>((quad * 2 % kGateRun + (wantsLower ? 1 : 0)) * 4 + consumer.lane % 4);
  each<2 * kFragments>([&](int i) {
    Value& upper = acc[i / 2].v[i % 2];
    Value& lower = acc[i / 2].v[2 + i % 2];
    const float first = __shfl_sync(~0U, odd ? lower : upper, source);
    const float second = __shfl_sync(~0U, odd ? upper : lower, source ^ 4);
    upper = wantsLower ? second : first;
    lower = wantsLower ? first : second;
  });
}

// The values of D replace the gates.
template <bool kCompact>
GEMMLT_DEVICE void gate(const GemmArguments& gemm, const Consumer& consumer, const Assignment& tile,
                        const TileVectors& vectors, Values& acc) {
  TileFactors<kCompact ? kShape.scalesSums() : !kShape.blockScaled()>(gemm, consumer, vectors)
      .scaleAndAddBias(tile, acc);
  if (!kExchanged && pairsNeighbours(gemm)) separatePairs(consumer, acc);
  applyGate(gemm.activation, gemm.extras.clampHigh, [&](const auto& update) {
    each<2 * kPieces>([&](int i) { update(gateOf(acc, i / 2, i % 2), upOf(acc, i / 2, i % 2)); });
  });
}

}  // namespace gemmlt::nvidia::wgmma
