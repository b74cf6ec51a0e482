// A block layer that is right over the whole range of its inputs, where the fast instructions are not.
//
// gfx90a's 16-bit instructions flush subnormals, and a split into bf16 has neither f32's subnormals nor its
// largest values. Boosting the inputs cures the low end. All that goes wrong at the high end leaves an
// accumulator that is not finite, and such a tile is multiplied again by the f32 instruction.
#pragma once

#include "kernels/amd/gemm/boost.hpp"
#include "kernels/amd/gemm/f32_block.hpp"
#include "kernels/amd/gemm/shape.hpp"

namespace gemmlt::amd {

template <Shape kShape, class Fast, template <Shape> class Operands>
class FullRangeBlock {
  static constexpr Shape kPlainShape = [] {
    Shape shape = kShape;
    shape.products = Products::plain;
    return shape;
  }();
  using Exact = F32Block<typename Fast::Layout, Operands<kPlainShape>>;

 public:
  using Layout = typename Fast::Layout;
  static constexpr int kSharedBytes = Fast::kSharedBytes;

  GEMMLT_DEVICE static void multiply(const GemmArguments& arguments, const Span& span, std::byte* shared,
                                     uint32_t thread, typename Layout::Accumulators& acc) {
    Fast::multiply(arguments, span, shared, thread, acc);
    using Element = typename Instruction<kShape.input>::Element;
    constexpr float kInverse = 1 / kBoost<Element>;
    const float inverse = boostOfA<kShape, Element>(arguments) == 1 ? kInverse : kInverse * kInverse;
    GEMMLT_UNROLL
    for (auto& block : acc) block = opaque(block * inverse);
    if (anyInWorkgroup(!areFinite(*afresh(&arguments), span.tile, acc), shared))
      Exact::multiply(*afresh(&arguments), span, shared, threadIndex(Layout::kThreads), acc);
  }

 private:
  // Only those inside D count, or the padding of A and B would have a say in D's bits.
  GEMMLT_DEVICE static bool areFinite(const GemmArguments& arguments, TilePosition tile,
                                      const typename Layout::Accumulators& acc) {
    const uint32_t thread = threadIndex(Layout::kThreads);
    const uint32_t lane = thread % kWaveSize;
    const grid::WavePart part = Layout::partOf(arguments, tile, uniform(thread / kWaveSize));
    const auto inside = [](int64_t count, uint32_t first) { return opaque(static_cast<int>(count - first)); };
    const int rows = inside(part.rows, Layout::rowOfValue(lane, 0));
    const int columns = inside(part.columns, lane % kBlock);
    f32_split::RepairProbe probe;
    GEMMLT_UNROLL
    for (int row = 0; row < Layout::kBlocksM * Layout::kLaneValues; ++row) {
      const int i = row / Layout::kLaneValues;
      const int value = row % Layout::kLaneValues;
      f32_split::RepairProbe withRow = probe;
      GEMMLT_UNROLL
      for (int j = 0; j < Layout::kBlocksN; ++j)
        withRow = withRow.with(j * kBlock < columns ? acc[j * Layout::kBlocksM + i][value] : 0);
      const bool counts = static_cast<int>(i * kBlock + Layout::rowOfValue(0, value)) < rows;
      probe = {opaque(counts ? withRow.zeroOrNan : probe.zeroOrNan)};
    }
    return !probe.needsRepair();
  }

  GEMMLT_DEVICE static bool anyInWave(bool holds) {
#ifdef GEMMLT_RDNA
    return __builtin_amdgcn_ballot_w32(holds) != 0;
#else
    return __builtin_amdgcn_ballot_w64(holds) != 0;
#endif
  }

  GEMMLT_DEVICE static bool anyInWorkgroup(bool holds, std::byte* shared) {
    auto* ofWaves = reinterpret_cast<uint32_t*>(shared);
    const uint32_t thread = threadIndex(Layout::kThreads);
    const bool inWave = anyInWave(holds);
    if (thread % kWaveSize == 0) ofWaves[thread / kWaveSize] = inWave;
    barrier();
    const bool any = anyInWave(ofWaves[thread % Layout::kWaves] != 0);
    barrier();
    return any;
  }
};

}  // namespace gemmlt::amd
