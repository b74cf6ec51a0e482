// Bias gradients. Each line is cut into the same slices every time, and they are added in order, so the bits
// repeat.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/common/support/arguments.hpp"
#include "kernels/common/weights.hpp"
#include "kernels/common/workgroup.hpp"

namespace gemmlt::support {

// The elements at `depth` and every 2^stepShift after it, with zeros past the end. They are evenly spaced
// even if pre-swizzled, as they lie either within one run or whole runs apart.
template <int kCount>
GEMMLT_DEVICE void loadAlong(const Lines& lines, int64_t line, int64_t depth, uint32_t stepShift,
                             float (&values)[kCount]) {
  const auto inside = static_cast<int>(lesser<int64_t>(((lines.depth - 1 - depth) >> stepShift) + 1, kCount));
  Spacing spacing{line * lines.lineStride + depth * lines.depthStride, lines.depthStride << stepShift,
                  inside};
  if (lines.swizzled) {
    const int bytes = bytesOf(lines.type);
    const int64_t offset = swizzledIndex(line, depth * bytes, lines.depth * bytes, kChunkBytes);
    spacing = {offset >> bytes / 2, stepShift == 0 ? 1 : 16 << stepShift, inside};
  }
  const int bits = bitsOf(lines.type);
  if (kCount == 4 && hasBits<1, 7>(lines.type)) {
    // k is whole blocks, so all four are inside. A code of FP6 may end in the next byte.
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int64_t bit = (spacing.first + i * spacing.step) * bits;
      const uint32_t word = static_cast<uint32_t>(lines.data[bit >> 3]) |
                            static_cast<uint32_t>(lines.data[(bit + bits - 1) >> 3]) << 8;
      values[i] = NarrowFormat::of(lines.type).decode(word >> (bit & 7) & ((1U << bits) - 1));
    }
  } else if (lines.type == DataType::i8) {
    loadAs<int8_t>(lines.data, spacing, values);
  } else {
    loadElements(lines.data, lines.type, spacing, values);
  }
  GEMMLT_UNROLL
  for (int i = 0; i < kCount; ++i) values[i] = i < inside ? values[i] : 0;
}

GEMMLT_DEVICE float sumOfTerms(const Lines& lines, int64_t line, uint32_t slice, uint32_t sliceShift) {
  constexpr int kCount = 16;
  float sum = 0;
  GEMMLT_ROLLED
  for (int64_t depth = slice; depth < lines.depth; depth += kCount << sliceShift) {
    float values[kCount];
    loadAlong(lines, line, depth, sliceShift, values);
    GEMMLT_UNROLL
    for (const float value : values) sum += value;
  }
  return sum;
}

// Adds the sum of one block of K, in the order of the GEMM kernels. Two MX scales may cancel though each
// alone overflows, so their exponents are added first.
GEMMLT_DEVICE float addBlock(const GradientArguments& arguments, int64_t row, int64_t column, int64_t depth,
                             float block, float product) {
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
GEMMLT_DEVICE float productOfWeightsAt(const GradientArguments& launch, int64_t row, int64_t column) {
  float product = 0;
  GEMMLT_ROLLED
  for (int64_t depth = 0; depth < launch.terms.depth; ++depth) {
    float b[1];
    loadAlong(readAnew(launch).b, column, depth, 0, b);
    product = multiplyAdd(Weights<Activation>(readAnew(launch).gemm, 0).at(row, depth), b[0], product);
  }
  return product;
}

GEMMLT_DEVICE float productAt(const GradientArguments& launch, int64_t row, int64_t column) {
  if (hasBits<4>(launch.terms.type) && hasBits<16>(launch.b.type)) {
    return launch.b.type == DataType::f16 ? productOfWeightsAt<Half>(launch, row, column)
                                          : productOfWeightsAt<BFloat16>(launch, row, column);
  }
  constexpr int kCount = 4;
  float product = 0;
  float block = 0;
  GEMMLT_ROLLED
  for (int64_t depth = 0; depth < launch.terms.depth; depth += kCount) {
    float a[kCount];
    float b[kCount];
    loadAlong(readAnew(launch).terms, row, depth, 0, a);
    loadAlong(readAnew(launch).b, column, depth, 0, b);
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) block = multiplyAdd(a[i], b[i], block);
    const GradientArguments& arguments = readAnew(launch);
    const int64_t next = depth + kCount;
    if ((next & (isMx(arguments.scaleKind) ? 31 : 127)) != 0 && next < arguments.terms.depth) continue;
    product = arguments.scaleKind == Scale::none ? product + block
                                                 : addBlock(arguments, row, column, depth, block, product);
    block = 0;
  }
  return product;
}

// Slow, but it needs no workspace.
GEMMLT_DEVICE float sumOfD(const GradientArguments& arguments, int64_t row, uint32_t slice,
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

GEMMLT_DEVICE void run(const GradientArguments& arguments) {
  GEMMLT_WORKGROUP_MEMORY float parts[GradientArguments::kThreads];
  const Lines& terms = arguments.terms;
  const uint32_t thread = threadIndex();
  const uint32_t lineShift = arguments.lineShift;
  const uint32_t sliceShift = GradientArguments::kThreadShift - lineShift;
  const uint32_t lines = 1U << lineShift;
  const bool acrossLines = terms.lineStride == 1 || arguments.recomputes;
  const uint32_t line = acrossLines ? thread & (lines - 1) : thread >> sliceShift;
  const uint32_t slice = acrossLines ? thread >> lineShift : thread - (line << sliceShift);

  GEMMLT_ROLLED
  for (int64_t first = int64_t{workgroupIndex()} << lineShift; first < terms.count;
       first += int64_t{arguments.workgroups} << lineShift) {
    if (first + line < terms.count) {
      parts[(slice << lineShift) + line] = arguments.recomputes
                                               ? sumOfD(arguments, first + line, slice, sliceShift)
                                               : sumOfTerms(readAnew(terms), first + line, slice, sliceShift);
    }
    barrier();
    if (thread < lines && first + thread < terms.count) {
      constexpr uint32_t kAtOnce = 16;
      float sum[1] = {0};
      GEMMLT_ROLLED
      for (uint32_t part = thread; part < GradientArguments::kThreads; part += kAtOnce * lines) {
        GEMMLT_UNROLL
        for (uint32_t i = 0; i < kAtOnce; ++i) sum[0] += parts[part + i * lines];
      }
      storeElements(readAnew(arguments).sums, readAnew(arguments).sumType, {first + thread, 0, 1}, sum);
    }
    barrier();
  }
}

}  // namespace gemmlt::support
