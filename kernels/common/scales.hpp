// The kinds of scale that A and B can have, and where those that change along K lie. Of an operand, a line is
// a row of op(A) or a column of op(B), and a depth is a place along K.
#pragma once

#include "kernels/common/formats.hpp"

namespace gemmlt {

enum class Scale : uint32_t {
  none,
  scalar,
  vector,      // An f32 per line.
  vector128,   // An f32 per line and 128 of K; lines are contiguous.
  block128,    // An f32 per 128 lines and 128 of K; K is contiguous, and padded to 4 scales.
  mx,          // A UE8M0 per line and 32 of K, in the order of the matrix.
  mxSwizzled,  // The same, in patches of 32 lines by 8 scales.
  // The rest are for weights alone. Each line has a scale for every so many of K, and K is contiguous.
  ue4m3Per16,
  bf16Per32,
  bf16Per64,
  bf16Per128,
  bf16Per32Zp,  // Zero points follow the scales.
  bf16Per64Zp,
  bf16Per128Zp,
  f16Per32,
  f16Per64,
  f16Per128,
  f16Per32Zp,
  f16Per64Zp,
  f16Per128Zp
};
using Scales = EnumSet<Scale, uint32_t>;

struct ScaleFormat {
  Scale scale;
  int mode;            // Its gemmltMatmulMatrixScale_t.
  const char* number;  // Logs and the bench use hipblaslt-bench's numbers, and ours from 2000.
  const char* word;    // Tuning files use it.
  DataType type = DataType::f32;
  int depth = 0;  // The values of K that share a scale, or 0 if all do.
  bool zeroPoints = false;
};

inline constexpr ScaleFormat kScaleFormats[]{
    {Scale::none, 0, "0", "none"},
    {Scale::scalar, 0, "1", "scalar"},
    {Scale::vector, 3, "2", "vector"},
    {Scale::mx, 2, "3", "mx", DataType::ue8m0, 32},
    {Scale::ue4m3Per16, 1, "6", "ue4m3_16", DataType::e4m3, 16},
    {Scale::mxSwizzled, 1001, "1001", "mx_swizzled", DataType::ue8m0, 32},
    {Scale::bf16Per32, 1006, "1006", "bf16_32", DataType::bf16, 32},
    {Scale::bf16Per64, 1007, "1007", "bf16_64", DataType::bf16, 64},
    {Scale::bf16Per128, 1008, "1008", "bf16_128", DataType::bf16, 128},
    {Scale::bf16Per32Zp, 1009, "1009", "bf16_32_zp", DataType::bf16, 32, true},
    {Scale::bf16Per64Zp, 1010, "1010", "bf16_64_zp", DataType::bf16, 64, true},
    {Scale::bf16Per128Zp, 1011, "1011", "bf16_128_zp", DataType::bf16, 128, true},
    {Scale::f16Per32, 1012, "1012", "f16_32", DataType::f16, 32},
    {Scale::f16Per64, 1013, "1013", "f16_64", DataType::f16, 64},
    {Scale::f16Per128, 1014, "1014", "f16_128", DataType::f16, 128},
    {Scale::f16Per32Zp, 1015, "1015", "f16_32_zp", DataType::f16, 32, true},
    {Scale::f16Per64Zp, 1016, "1016", "f16_64_zp", DataType::f16, 64, true},
    {Scale::f16Per128Zp, 1017, "1017", "f16_128_zp", DataType::f16, 128, true},
    {Scale::vector128, 4, "2004", "vector128", DataType::f32, 128},
    {Scale::block128, 5, "2005", "block128", DataType::f32, 128}};

constexpr const ScaleFormat& formatOf(Scale scale) {
  const ScaleFormat* row = kScaleFormats;
  while (row->scale != scale) ++row;
  return *row;
}

// A kernel cannot afford to search the table, so each question about a scale becomes a mask at compile time.
template <class Value>
constexpr Scales scalesWith(Value ScaleFormat::* member, Value value) {
  Scales scales;
  for (const ScaleFormat& row : kScaleFormats) scales.add(row.scale, row.*member == value);
  return scales;
}

template <auto kMember, auto kValue>
inline constexpr uint32_t kScalesWith = scalesWith(kMember, kValue).bits;

template <auto kMember, auto kValue>
GEMMLT_SHARED_CODE constexpr bool formatHas(Scale scale) {
  return (kScalesWith<kMember, kValue> >> static_cast<uint32_t>(scale) & 1) != 0;
}

GEMMLT_SHARED_CODE constexpr bool isMx(Scale scale) {
  return formatHas<&ScaleFormat::type, DataType::ue8m0>(scale);
}
GEMMLT_SHARED_CODE constexpr bool hasZeroPoints(Scale scale) {
  return formatHas<&ScaleFormat::zeroPoints, true>(scale);
}

// The logarithm of the depth, or 0.
GEMMLT_SHARED_CODE constexpr uint32_t depthShiftOf(Scale scale) {
  if (formatHas<&ScaleFormat::depth, 128>(scale)) return 7;
  if (formatHas<&ScaleFormat::depth, 64>(scale)) return 6;
  if (formatHas<&ScaleFormat::depth, 32>(scale)) return 5;
  return formatHas<&ScaleFormat::depth, 16>(scale) ? 4 : 0;
}

GEMMLT_SHARED_CODE constexpr int blockDepthOf(Scale scale) {
  return formatHas<&ScaleFormat::depth, 0>(scale) ? 0 : 1 << depthShiftOf(scale);
}

// Four-bit zero points, behind the 16-bit scales of that many lines and blocks. A word has one block's of
// eight lines.
struct ZeroPoints {
  static constexpr int kAlignment = 256;

  int64_t lines;
  int64_t blocks;

  // These three count bytes from the first scale.
  GEMMLT_SHARED_CODE constexpr int64_t start() const {
    return (2 * lines * blocks + kAlignment - 1) & -kAlignment;
  }
  GEMMLT_SHARED_CODE constexpr int64_t end() const { return start() + ((lines + 7) >> 3) * blocks * 4; }
  GEMMLT_SHARED_CODE constexpr int64_t byteOf(int64_t line, int64_t block) const {
    return start() + ((line >> 3) * blocks + block) * 4 + (line >> 1 & 3);
  }
};

// Scales that change along K, which the main loop must apply. Indices count scales.
struct BlockScales {
  const std::byte* data;
  int64_t lineStride;
  int64_t blockStride;
  int64_t batchStride;
  uint32_t lineShift;
  bool swizzled;
  uint8_t depthShift = 0;
  bool zeroPoints = false;

  // Each matrix of a batch has scales of its own, one after another, unless the batch shares the matrix.
  GEMMLT_SHARED_CODE static constexpr BlockScales of(const std::byte* data, Scale scale, int64_t lines,
                                                     int64_t k, bool shared) {
    const auto shift = static_cast<uint8_t>(depthShiftOf(scale));
    const int64_t blocks = ((k - 1) >> shift) + 1;
    BlockScales scales{data, blocks, 1, lines * blocks, 0, false, shift, hasZeroPoints(scale)};
    if (scale == Scale::vector128) {
      scales.lineStride = 1;
      scales.blockStride = lines;
    } else if (scale == Scale::block128) {
      scales.lineStride = roundUp(blocks, 4);
      scales.batchStride = ceilDiv(lines, 128) * scales.lineStride;
      scales.lineShift = 7;
    } else if (scale == Scale::mxSwizzled) {
      scales = {data, 32 * roundUp(blocks, 8), 256, roundUp(lines, 32) * roundUp(blocks, 8), 5, true, shift};
    } else if (scales.zeroPoints) {
      scales.batchStride = roundUp(ZeroPoints{lines, blocks}.end(), ZeroPoints::kAlignment) / 2;
    }
    if (shared) scales.batchStride = 0;
    return scales;
  }

  // The same for a matrix of either layout. Plain MX scales lie as their matrix does.
  GEMMLT_SHARED_CODE static constexpr BlockScales of(const std::byte* data, Scale scale, int64_t lines,
                                                     int64_t k, bool shared, bool alongK) {
    BlockScales scales = of(data, scale, lines, k, shared);
    if (scale == Scale::mx && !alongK) {
      scales.lineStride = 1;
      scales.blockStride = lines;
    }
    return scales;
  }

  GEMMLT_SHARED_CODE constexpr int64_t indexOf(int64_t line, int64_t block, int64_t batch) const {
    const int64_t first = (line >> lineShift) * lineStride + batch * batchStride;
    if (!swizzled) return first + block * blockStride;
    return first + (block >> 3) * blockStride + (block & 3) * 64 + (line & 15) * 4 + (block >> 2 & 1) * 2 +
           (line >> 4 & 1);
  }
};

}  // namespace gemmlt
