// Bias gradients. Each line is cut into the same slices every time, and they are added in order, so the bits
// repeat.
#pragma once

#include "kernels/common/elements.hpp"
#include "kernels/common/read_anew.hpp"
#include "kernels/common/support/arguments.hpp"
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

// Each thread has sumOfSlice add up one slice of a line. With acrossLines, neighbours take neighbouring
// lines.
template <uint32_t kThreadShift, class SumOfSlice>
GEMMLT_DEVICE void sumLines(const GradientArguments& arguments, bool acrossLines,
                            const SumOfSlice& sumOfSlice) {
  constexpr uint32_t kParts = 1 << kThreadShift;
  GEMMLT_WORKGROUP_MEMORY float parts[kParts];
  const Lines& terms = arguments.terms;
  const uint32_t thread = threadIndex();
  const uint32_t lineShift = arguments.lineShift;
  const uint32_t sliceShift = kThreadShift - lineShift;
  const uint32_t lines = 1U << lineShift;
  const uint32_t line = acrossLines ? thread & (lines - 1) : thread >> sliceShift;
  const uint32_t slice = acrossLines ? thread >> lineShift : thread - (line << sliceShift);

  GEMMLT_ROLLED
  for (int64_t first = int64_t{workgroupIndex()} << lineShift; first < terms.count;
       first += int64_t{arguments.workgroups} << lineShift) {
    if (first + line < terms.count)
      parts[(slice << lineShift) + line] = sumOfSlice(first + line, slice, sliceShift);
    barrier();
    if (thread < lines && first + thread < terms.count) {
      constexpr uint32_t kAtOnce = 16;
      float sum[1] = {0};
      GEMMLT_ROLLED
      for (uint32_t part = thread; part < kParts; part += kAtOnce * lines) {
        GEMMLT_UNROLL
        for (uint32_t i = 0; i < kAtOnce; ++i) sum[0] += parts[part + i * lines];
      }
      storeElements(readAnew(arguments).sums, readAnew(arguments).sumType, {first + thread, 0, 1}, sum);
    }
    barrier();
  }
}

GEMMLT_DEVICE void run(const GradientArguments& arguments) {
  sumLines<GradientArguments::kThreadShift>(
      arguments, arguments.terms.lineStride == 1, [&](int64_t line, uint32_t slice, uint32_t sliceShift) {
        return sumOfTerms(readAnew(arguments.terms), line, slice, sliceShift);
      });
}

}  // namespace gemmlt::support
