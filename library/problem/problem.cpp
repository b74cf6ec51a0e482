#include "library/problem/problem.hpp"

namespace gemmlt {
namespace {

uint32_t outputAlignment(const Problem& problem, const Operands& operands) {
  if (problem.pointerArrays) return bytesOf(problem.types.output);
  const auto addressBits = [&](const std::byte* data, const Strides& strides) {
    const int64_t steps = strides.ld | (problem.batch > 1 ? strides.batch : 0);
    return reinterpret_cast<uintptr_t>(data) | static_cast<uint64_t>(steps) * bytesOf(problem.types.output);
  };
  uint64_t bits = kFullAlignment | addressBits(operands.d, problem.d);
  if (operands.c != nullptr) bits |= addressBits(operands.c, problem.c);
  return static_cast<uint32_t>(bits & -bits);
}

BlockScales blockScalesOf(const Problem& problem, const StoredOperand& operand, Scale scale,
                          ScaleStrides given, const std::byte* data) {
  if (blockDepthOf(scale) == 0) return {};
  const int64_t lines = operand.alongK ? operand.columns : operand.rows;
  const bool shared = operand.strides.batch == 0 && !problem.pointerArrays;
  BlockScales scales = BlockScales::of(data, scale, lines, problem.k, shared, operand.alongK);
  if (given) {
    scales.lineStride = given.line;
    scales.blockStride = given.block;
    scales.batchStride = shared ? 0 : ScaleMatrix::of(scale, given, lines, problem.k).strides.batch;
  }
  return scales;
}

}  // namespace

ScaleMatrix ScaleMatrix::of(Scale scale, ScaleStrides given, int64_t lines, int64_t k) {
  const int64_t blocks = ceilDiv(k, blockDepthOf(scale));
  if (scale == Scale::block128) lines = ceilDiv(lines, blockDepthOf(scale));
  // With at most one block of K, strides of 1 fit any count of lines only this way round.
  if (given.line > 1 || (given.block == 1 && blocks <= 1))
    return {true, blocks, lines, {given.line, given.line * lines}};
  return {false, lines, blocks, {given.block, given.block * blocks}};
}

ScaleBytes ScaleBytes::of(Scale scale, ScaleStrides given, int64_t lines, int64_t k) {
  int64_t count = scale == Scale::vector ? lines : scale == Scale::scalar;
  if (blockDepthOf(scale) != 0) {
    count = given ? ScaleMatrix::of(scale, given, lines, k).strides.batch
                  : BlockScales::of(nullptr, scale, lines, k, false).batchStride;
  }
  const int64_t stride = count * bytesOf(formatOf(scale).type);
  return {hasZeroPoints(scale) ? ZeroPoints{lines, ceilDiv(k, blockDepthOf(scale))}.end() : stride, stride};
}

Features Problem::features() const {
  const bool plainAux = auxType == types.output && bytesOf(auxType) == 2 && !scaleAux;
  const bool needsFull = !(isFast(activation) || gated()) || scalars != Scalars::host || scaleD || amax ||
                         pointerArrays || (aux && !plainAux) || (transposed && bias == Bias::perRow) ||
                         bytesOf(types.output) == 1;
  return Features{}
      .add(Feature::bias, bias == Bias::perRow)
      .add(Feature::activation, activation != Activation::none)
      .add(Feature::scalarScales, scaleA == Scale::scalar || scaleB == Scale::scalar)
      .add(Feature::vectorScales, scaleA == Scale::vector || scaleB == Scale::vector)
      .add(Feature::aux, aux)
      .add(Feature::other, needsFull);
}

GemmArguments argumentsOf(const Problem& problem, const Operands& operands) {
  GemmArguments gemm{.schedule = {},
                     .m = problem.m,
                     .n = problem.n,
                     .k = problem.k,
                     .a = {operands.a, problem.a.ld, problem.a.batch},
                     .b = {operands.b, problem.b.ld, problem.b.batch},
                     .c = {operands.c, problem.c.ld, problem.c.batch},
                     .d = {operands.d, problem.d.ld, problem.d.batch},
                     .bias = operands.bias,
                     .alpha = operands.alpha,
                     .beta = operands.beta,
                     .outputType = problem.types.output,
                     .biasType = problem.biasType,
                     .activation = problem.activation,
                     .outputAlignment = outputAlignment(problem, operands),
                     .fixup = {},
                     .typeA = problem.types.a,
                     .typeB = problem.types.b,
                     .transposeA = problem.layout.a == Transpose::yes,
                     .transposeB = problem.layout.b == Transpose::yes,
                     .swizzledA = problem.swizzledA,
                     .swizzledB = problem.swizzledB,
                     .pointerArrays = problem.pointerArrays,
                     .fastAccumulate = problem.fastAccumulate,
                     .features = problem.features(),
                     .unsignedA = problem.unsignedA,
                     .shuffledA = problem.shuffledA,
                     .extras = operands.extras,
                     .rowSums = nullptr,
                     .blockScalesA = {},
                     .blockScalesB = {},
                     .convolution = {},
                     .table = {}};
  gemm.extras.typeOfC = problem.typeOfC();
  gemm.extras.interleavedGate = problem.interleavedGate;
  // With k = 0 the arrays of A and B may be null. A kernel looks up a matrix before it finds nothing to read.
  if (problem.pointerArrays && problem.k == 0) gemm.a.data = gemm.b.data = operands.d;
  if (problem.scaling() != Scaling::none) {
    gemm.blockScalesA = blockScalesOf(problem, problem.storedA(), problem.scaleA, problem.scaleStridesA,
                                      operands.blockScalesA);
    gemm.blockScalesB = blockScalesOf(problem, problem.storedB(), problem.scaleB, problem.scaleStridesB,
                                      operands.blockScalesB);
  }
  if (problem.operation == Operation::convolution)
    gemm.convolution = ConvolutionView::of(problem.convolution);
  return gemm;
}

}  // namespace gemmlt
