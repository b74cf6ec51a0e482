// The sums of D's rows, where no workspace keeps parts of them. It works D out again, which is slow.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/common/support/bias_gradient.hpp"
#include "kernels/common/weights.hpp"

namespace gemmlt::support {

// Adds the sum of one block of K, in the order of the GEMM kernels. Two MX scales may cancel though each
// alone overflows, so their exponents are added first.
GEMMLT_DEVICE float addBlock(const RecomputingArguments& arguments, int64_t row, int64_t column,
                             int64_t depth, float block, float product) {
  const BlockScales& ofA = arguments.gemm.blockScalesA;
  const BlockScales& ofB = arguments.gemm.blockScalesB;
  if (isMx(arguments.scaleKind)) {
    const auto codeOf = [&](const BlockScales& scales, int64_t line) {
      return static_cast<int>(scales.data[scales.indexOf(line, depth >> 5, 0)]);
    };
    const int a = codeOf(ofA, row);
    const int b = codeOf(ofB, column);
    return greater(a, b) == 0xFF ? __builtin_nanf("") : product + __builtin_ldexpf(block, a + b - 2 * 127);
  }
  const auto scaleOf = [&](const BlockScales& scales, int64_t line) {
    return reinterpret_cast<const float*>(scales.data)[scales.indexOf(line, depth >> 7, 0)];
  };
  return multiplyAdd(block, scaleOf(ofA, row) * scaleOf(ofB, column), product);
}

template <class Activation>
GEMMLT_DEVICE float productOfWeightsAt(const RecomputingArguments& launch, int64_t row, int64_t column) {
  float product = 0;
  GEMMLT_ROLLED
  for (int64_t depth = 0; depth < launch.sums.terms.depth; ++depth) {
    float b[1];
    loadAlong(readAnew(launch).b, column, depth, 0, b);
    product = multiplyAdd(Weights<Activation>(readAnew(launch).gemm, 0).at(row, depth), b[0], product);
  }
  return product;
}

GEMMLT_DEVICE float productAt(const RecomputingArguments& launch, int64_t row, int64_t column) {
  if (hasBits<4>(launch.sums.terms.type) && hasBits<16>(launch.b.type)) {
    return launch.b.type == DataType::f16 ? productOfWeightsAt<Half>(launch, row, column)
                                          : productOfWeightsAt<BFloat16>(launch, row, column);
  }
  constexpr int kCount = 4;
  float product = 0;
  float block = 0;
  GEMMLT_ROLLED
  for (int64_t depth = 0; depth < launch.sums.terms.depth; depth += kCount) {
    float a[kCount];
    float b[kCount];
    loadAlong(readAnew(launch).sums.terms, row, depth, 0, a);
    loadAlong(readAnew(launch).b, column, depth, 0, b);
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) block = multiplyAdd(a[i], b[i], block);
    const RecomputingArguments& arguments = readAnew(launch);
    const int64_t next = depth + kCount;
    if ((next & (isMx(arguments.scaleKind) ? 31 : 127)) != 0 && next < arguments.sums.terms.depth) continue;
    product = arguments.scaleKind == Scale::none ? product + block
                                                 : addBlock(arguments, row, column, depth, block, product);
    block = 0;
  }
  return product;
}

GEMMLT_DEVICE float sumOfD(const RecomputingArguments& arguments, int64_t row, uint32_t slice,
                           uint32_t sliceShift) {
  float sum = 0;
  GEMMLT_ROLLED
  for (int64_t column = slice; column < arguments.b.count; column += 1 << sliceShift) {
    float value[1] = {productAt(arguments, row, column)};
    Epilogue<float>(readAnew(arguments).gemm, 0).apply({row, column, 0, 0, 1}, value);
    sum += value[0];
  }
  return sum;
}

GEMMLT_DEVICE void run(const RecomputingArguments& arguments) {
  sumLines<RecomputingArguments::kThreadShift>(arguments.sums, true,
                                               [&](int64_t row, uint32_t slice, uint32_t sliceShift) {
                                                 return sumOfD(arguments, row, slice, sliceShift);
                                               });
}

}  // namespace gemmlt::support
