#include "clients/common/weight_scales.hpp"

#include <algorithm>

namespace gemmlt::clients {
namespace {

constexpr auto kWeightScales = std::to_array<WeightScales>({
    {Scale::ue4m3Per16, GEMMLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3, DataType::e4m3, 16, false},
    {Scale::bf16Per32, GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16BF_EXT, DataType::bf16, 32, false},
    {Scale::bf16Per64, GEMMLT_MATMUL_MATRIX_SCALE_VEC64_16BF_EXT, DataType::bf16, 64, false},
    {Scale::bf16Per128, GEMMLT_MATMUL_MATRIX_SCALE_VEC128_16BF_EXT, DataType::bf16, 128, false},
    {Scale::bf16Per32Zp, GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16BF_ZP_EXT, DataType::bf16, 32, true},
    {Scale::bf16Per64Zp, GEMMLT_MATMUL_MATRIX_SCALE_VEC64_16BF_ZP_EXT, DataType::bf16, 64, true},
    {Scale::bf16Per128Zp, GEMMLT_MATMUL_MATRIX_SCALE_VEC128_16BF_ZP_EXT, DataType::bf16, 128, true},
    {Scale::f16Per32, GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16F_EXT, DataType::f16, 32, false},
    {Scale::f16Per64, GEMMLT_MATMUL_MATRIX_SCALE_VEC64_16F_EXT, DataType::f16, 64, false},
    {Scale::f16Per128, GEMMLT_MATMUL_MATRIX_SCALE_VEC128_16F_EXT, DataType::f16, 128, false},
    {Scale::f16Per32Zp, GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16F_ZP_EXT, DataType::f16, 32, true},
    {Scale::f16Per64Zp, GEMMLT_MATMUL_MATRIX_SCALE_VEC64_16F_ZP_EXT, DataType::f16, 64, true},
    {Scale::f16Per128Zp, GEMMLT_MATMUL_MATRIX_SCALE_VEC128_16F_ZP_EXT, DataType::f16, 128, true},
});

constexpr int64_t kAlignment = 128;  // 256 bytes, in scales of 16 bits.
constexpr int64_t kPointsPerScale = 4;

}  // namespace

const WeightScales* WeightScales::of(Scale scale) {
  const auto* found = std::ranges::find(kWeightScales, scale, &WeightScales::scale);
  return found != kWeightScales.end() ? found : nullptr;
}

Storage WeightScales::storage(int64_t lines, int64_t k, int64_t batch) const {
  const int64_t groups = ceilDiv(k, group);
  const int64_t count = groups * lines;
  Storage scales{type, groups, lines, batch, {groups, count}};
  if (!zeroPoints) return scales;
  const int64_t end = roundUp(count, kAlignment) + groups * roundUp(lines, 8) / kPointsPerScale;
  scales.tail = end - count;
  scales.strides.batch = roundUp(end, kAlignment);
  return scales;
}

Storage zeroPointsBehind(const Storage& scales) {
  if (scales.tail == 0) return {DataType::i4};
  return {DataType::i4,
          8 * scales.rows,
          ceilDiv(scales.columns, 8),
          scales.batch,
          {8 * scales.rows, scales.strides.batch * kPointsPerScale},
          (scales.first + roundUp(scales.rows * scales.columns, kAlignment)) * kPointsPerScale};
}

void drawZeroPoints(const MatmulCase& matmul, uint64_t seed, std::byte* scalesOfA) {
  Random random(seed);
  for (const MatmulCase& plain : matmul.matmuls()) {
    const Storage points = zeroPointsBehind(plain.storage(Part::scaleA));
    for (int64_t matrix = 0; matrix < points.batch; ++matrix) {
      std::generate_n(scalesOfA + points.offset(0, 0, matrix) / 2, points.rows * points.columns / 2,
                      [&] { return static_cast<std::byte>(random.next()); });
    }
  }
}

}  // namespace gemmlt::clients
