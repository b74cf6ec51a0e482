// What both of the MX K loops start from.
#pragma once

#include "kernels/amd/mx/general_reader.hpp"
#include "kernels/amd/mx/patch_scales.hpp"
#include "kernels/amd/mx/scales.hpp"

namespace gemmlt::amd::mx {

// A or B: its values and its scales, and their places in a stage.
template <Shape kShape, DataType kType, int kRows, int kWaves, int kStart>
struct Operand {
  using Values = Panel<kShape, kType, kRows>;
  using Reader =
      std::conditional_t<kShape.general, GeneralReader<kShape, Values>, ChunkReader<kShape, Values>>;
  using Scales =
      std::conditional_t<kShape.pingPong(), PatchScales<kShape>,
                         std::conditional_t<kShape.swizzleScale, SwizzledScales<kShape, kRows / kWaves>,
                                            StagedScales<kShape, kRows, kRows / kWaves>>>;
  static constexpr int kScalesStart = kStart + Values::kBytes;
  static constexpr int kEnd = kScalesStart + kShape.scaleBytes(kRows);

  GEMMLT_DEVICE Operand(const Source& source, uint32_t thread, uint32_t waveRow)
      : reader(source, thread),
        scales(source, thread, waveRow),
        format(formatOf(source.type)),
        mine(Values::offsetOf(waveRow + thread % kShape.side, thread % kLanes / kShape.side)) {}

  GEMMLT_DEVICE auto read(const std::byte* stage, int block, int slice) const {
    return Values::read(stage + kStart, mine, block, slice);
  }

  Reader reader;
  Scales scales;
  int format;
  uint32_t mine;
};

template <Shape kShape>
using OperandA = Operand<kShape, kShape.a, kShape.tileM, kShape.wavesM, 0>;
template <Shape kShape>
using OperandB = Operand<kShape, kShape.b, kShape.tileN, kShape.wavesN, OperandA<kShape>::kEnd>;

template <Shape kShape>
using AccLayoutOf = AccLayout<float, kShape.tileM, kShape.tileN, kShape.wavesM, kShape.wavesN, kShape.side>;

// The zeros are opaque, or each way into a loop would set them again.
template <class Layout>
GEMMLT_DEVICE void clear(typename Layout::Accumulators& acc) {
  GEMMLT_UNROLL
  for (auto& block : acc) block = opaque(typename Layout::AccFragment{});
}

// Gives a Worker the K loop of a Block, which is made from the two sources and then run.
template <Shape kShape, class Block>
struct Sourced {
  using Layout = AccLayoutOf<kShape>;
  static constexpr int kSharedBytes = kShape.stages() * kShape.stageBytes();

  GEMMLT_DEVICE static void multiply(const GemmArguments& gemm, const Span& span, std::byte* shared,
                                     uint32_t thread, typename Layout::Accumulators& acc) {
    // There are no scales to read.
    if ((kShape.general || kShape.grouped) && span.lastDepth == 0) return clear<Layout>(acc);
    const int64_t row = int64_t{span.tile.row} * kShape.tileM;
    const int64_t column = int64_t{span.tile.column} * kShape.tileN;
    const auto rows = static_cast<uint32_t>(lesser<int64_t>(gemm.m - row, kShape.tileM));
    const auto columns = static_cast<uint32_t>(lesser<int64_t>(gemm.n - column, kShape.tileN));
    const Source a{gemm,           span, gemm.a, gemm.blockScalesA, gemm.typeA, gemm.transposeA,
                   gemm.swizzledA, row,  rows};
    const Source b{gemm,           span,   gemm.b, gemm.blockScalesB, gemm.typeB, !gemm.transposeB,
                   gemm.swizzledB, column, columns};
    Block(a, b, shared, thread, acc).run();
  }
};

}  // namespace gemmlt::amd::mx
