// Bias gradients. Each line is cut into the same slices every time, and they are added in order, so the bits
// repeat.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/common/support/workgroup.hpp"

namespace gemmlt::support {

inline constexpr int kSlices = GradientArguments::kThreads / GradientArguments::kLines;

// The elements at `depth` and every kStep after it, with zeros past the end. They are evenly spaced even if
// pre-swizzled, as they lie either within one run or whole runs apart.
template <int kStep, int kCount>
GEMMLT_DEVICE void loadAlong(const Lines& lines, int64_t line, int64_t depth, float (&values)[kCount]) {
  const auto inside = static_cast<int>(lesser<int64_t>(ceilDiv(lines.depth - depth, kStep), kCount));
  Spacing spacing{line * lines.lineStride + depth * lines.depthStride, kStep * lines.depthStride, inside};
  if (lines.swizzled) {
    const int bytes = bytesOf(lines.type);
    const int64_t offset = swizzledIndex(line, depth * bytes, lines.depth * bytes, kChunkBytes);
    spacing = {offset >> bytes / 2, kStep == 1 ? 1 : kStep * 16, inside};
  }
  const int bits = bitsOf(lines.type);
  if (kStep == 1 && bits < 8) {
    // Four elements are two or three whole bytes.
    const std::byte* bytes = lines.data + spacing.first * bits / 8;
    const uint32_t codes = static_cast<uint32_t>(bytes[0]) | static_cast<uint32_t>(bytes[1]) << 8 |
                           static_cast<uint32_t>(bytes[bits / 2 - 1]) << 16;
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i)
      values[i] = NarrowFormat::of(lines.type).decode(codes >> i * bits & ((1U << bits) - 1));
  } else {
    loadElements(lines.data, lines.type, spacing, values);
  }
  GEMMLT_UNROLL
  for (int i = 0; i < kCount; ++i) values[i] = i < inside ? values[i] : 0;
}

GEMMLT_DEVICE float sumOfTerms(const Lines& lines, int64_t line, uint32_t slice) {
  constexpr int kCount = 8;
  float sum = 0;
  GEMMLT_ROLLED
  for (int64_t depth = slice; depth < lines.depth; depth += kSlices * kCount) {
    float values[kCount];
    loadAlong<kSlices>(lines, line, depth, values);
    GEMMLT_UNROLL
    for (const float value : values) sum += value;
  }
  return sum;
}

GEMMLT_DEVICE float blockScale(const BlockScales& scales, Scale kind, int64_t line, int64_t depth) {
  if (kind >= Scale::mx)
    return decodeUe8m0(static_cast<uint8_t>(scales.data[scales.indexOf(line, depth >> 5, 0)]));
  return reinterpret_cast<const float*>(scales.data)[scales.indexOf(line, depth >> 7, 0)];
}

GEMMLT_DEVICE float productAt(const GradientArguments& launch, int64_t row, int64_t column) {
  constexpr int kCount = 4;
  float product = 0;
  GEMMLT_ROLLED
  for (int64_t depth = 0; depth < launch.terms.depth; depth += kCount) {
    float a[kCount];
    float b[kCount];
    loadAlong<1>(readAnew(launch).terms, row, depth, a);
    loadAlong<1>(readAnew(launch).b, column, depth, b);
    float part = 0;
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) part = multiplyAdd(a[i], b[i], part);
    const GradientArguments& arguments = readAnew(launch);
    if (arguments.scaleKind != Scale::none) {
      part *= blockScale(arguments.gemm.blockScalesA, arguments.scaleKind, row, depth);
      part *= blockScale(arguments.gemm.blockScalesB, arguments.scaleKind, column, depth);
    }
    product += part;
  }
  return product;
}

// Slow, but it needs no workspace.
GEMMLT_DEVICE float sumOfD(const GradientArguments& arguments, int64_t row, uint32_t slice) {
  float sum = 0;
  GEMMLT_ROLLED
  for (int64_t column = slice; column < arguments.b.count; column += kSlices) {
    float value[1] = {productAt(arguments, row, column)};
    FullEpilogue<float>(readAnew(arguments).gemm, 0).apply({row, column, 0, 0, 1}, value);
    sum += value[0];
  }
  return sum;
}

GEMMLT_DEVICE void run(const GradientArguments& arguments) {
  constexpr int kLines = GradientArguments::kLines;
  GEMMLT_WORKGROUP_MEMORY float slices[kLines][kSlices + 1];
  const Lines& terms = arguments.terms;
  const uint32_t thread = threadIndex();
  const bool acrossLines = terms.lineStride == 1 || arguments.recomputes;
  const uint32_t line = acrossLines ? thread % kLines : thread / kSlices;
  const uint32_t slice = acrossLines ? thread / kLines : thread % kSlices;

  GEMMLT_ROLLED
  for (int64_t first = int64_t{workgroupIndex()} * kLines; first < terms.count;
       first += int64_t{arguments.workgroups} * kLines) {
    if (first + line < terms.count) {
      slices[line][slice] = arguments.recomputes ? sumOfD(arguments, first + line, slice)
                                                 : sumOfTerms(readAnew(terms), first + line, slice);
    }
    barrier();
    if (thread < kLines && first + thread < terms.count) {
      float sum[1] = {0};
      GEMMLT_UNROLL
      for (int i = 0; i < kSlices; ++i) sum[0] += slices[thread][i];
      storeElements(readAnew(arguments).sums, readAnew(arguments).sumType, {first + thread, 0, 1}, sum);
    }
    barrier();
  }
}

}  // namespace gemmlt::support
