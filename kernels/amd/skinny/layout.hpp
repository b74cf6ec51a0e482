// A finished tile as the grid layer sees it: the first waves hold 16 rows each, and the others nothing.
#pragma once

#include "kernels/amd/common/acc_layout.hpp"
#include "kernels/amd/skinny/shape.hpp"

namespace gemmlt::amd::skinny {

// A tile may start on any row, so its runs of C and D are aligned only to their elements.
template <int kWaves>
struct UnalignedWave : Wave<kWaves> {
  template <class Run>
  GEMMLT_DEVICE static Run loadVector(const void* from) {
    Run run;
    using Element = std::remove_extent_t<decltype(run.at)>;
    each<sizeof(Run) / sizeof(Element)>([&](int i) { run.at[i] = static_cast<const Element*>(from)[i]; });
    return run;
  }
  template <class Run>
  GEMMLT_DEVICE static void storeVector(void* to, const Run& run) {
    using Element = std::remove_extent_t<decltype(run.at)>;
    each<sizeof(Run) / sizeof(Element)>([&](int i) { static_cast<Element*>(to)[i] = run.at[i]; });
  }
};

template <class Acc, Shape kShape>
struct Layout : AccLayout<Acc, kShape.waves * kBlock, kTileN, kShape.waves, 1> {
  using Wave = UnalignedWave<kShape.waves>;

  // The fewest rows with which the schedule's tiles cover m. This is ceilDiv, by bisection, as the hardware
  // has no division. Under a gate it is even, which may leave the last tiles with no rows.
  GEMMLT_DEVICE static uint32_t heightOf(const GemmArguments& gemm) {
    uint32_t tooFew = 0;
    GEMMLT_UNROLL
    for (uint32_t more = kShape.tileM / 2; more > 0; more /= 2)
      tooFew += int64_t{tooFew + more} * gemm.schedule.order.rows < gemm.m ? more : 0;
    return kShape.gated ? (tooFew | 1) + 1 : tooFew + 1;
  }

  // The part of D that the whole workgroup computes.
  GEMMLT_DEVICE static grid::WavePart wholeOf(const GemmArguments& gemm, TilePosition tile) {
    const uint32_t height = heightOf(gemm);
    const int64_t row = int64_t{tile.row} * height;
    const int64_t column = int64_t{tile.column} * kTileN;
    return {row, column, static_cast<int>(lesser<int64_t>(gemm.m - row, height)),
            static_cast<int>(lesser<int64_t>(gemm.n - column, kTileN))};
  }

  GEMMLT_DEVICE static grid::WavePart partOf(const GemmArguments& gemm, TilePosition tile, uint32_t wave) {
    const grid::WavePart whole = wholeOf(gemm, tile);
    const int above = wave * kBlock;
    return {whole.firstRow + above, whole.firstColumn, lesser(whole.rows - above, kBlock), whole.columns};
  }
};

}  // namespace gemmlt::amd::skinny
