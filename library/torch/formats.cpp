#include "library/torch/formats.hpp"

#include "library/torch/weight_orders.hpp"
#include "library/torch/zero_points.hpp"

namespace gemmlt::pytorch {
namespace {

using enum ScalarType;
using Scales = Format::Scales;

constexpr int64_t kBlock = 128;

Sizes linesOf(const Tensor& tensor) {
  Sizes sizes = sizesOf(tensor);
  sizes.pop_back();
  return sizes;
}

bool hasOneForEach(const Tensor& scale, const Sizes& lines) {
  return scale.sizes().equals(lines) || scale.sizes().equals(followedBy(lines, {1}));
}

void requireInputs(const Layer& layer, int64_t perElement) {
  const int64_t inputs = layer.weight.size(-1) * perElement;
  if (layer.input.size(-1) == inputs) return;
  refuse("input has ", layer.input.size(-1), " features, but weight, of ", nameOf(typeOf(layer.weight)),
         " and shape ", sizesOf(layer.weight), ", takes ", inputs);
}

const Tensor& requiredScale(const Layer& layer) {
  if (!layer.scale) refuse("scale is None, but a weight of ", nameOf(typeOf(layer.weight)), " needs one");
  return *layer.scale;
}

// One for each row, or for each matrix; or for FP8 tokens, one for each block.
Scales floatScalesOfWeight(const Layer& layer) {
  const Tensor& scale = requiredScale(layer);
  requireType("scale", scale, {Float}, "for this weight");
  const Sizes rows = linesOf(layer.weight);
  const Sizes experts(rows.begin(), rows.end() - 1);
  if (hasOneForEach(scale, experts) || scale.sizes().equals(followedBy(experts, {1, 1})))
    return {dense(scale)};
  if (hasOneForEach(scale, rows)) return {dense(scale), GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F};

  const Sizes blocks =
      followedBy(experts, {ceilDiv(rows.back(), kBlock), ceilDiv(layer.input.size(-1), kBlock)});
  if (!scale.sizes().equals(blocks)) {
    refuse("scale has shape ", sizesOf(scale), ", but must have ", experts, " for whole matrices, ", rows,
           " for rows, or with FP8 ", blocks, " for blocks of 128 x 128");
  }
  requireType("input", layer.input, {Float8_e4m3fn, Float8_e4m3fnuz},
              "beside scales for blocks of 128 x 128");
  return {dense(scale), GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F, blocks.back()};
}

int64_t groupSizeOf(int64_t inputs, int64_t groups) {
  for (const int64_t size : {32, 64, 128}) {
    if (groups * size == inputs) return size;
  }
  refuse("scale has ", groups, " groups for ", inputs,
         " inputs, but each must have 32, 64 or 128; from_compressed_tensors converts other sizes");
}

gemmltMatmulMatrixScale_t groupModeOf(int64_t groupSize, ScalarType type, bool zeroPoints) {
  const int ofHalf =
      zeroPoints ? GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16F_ZP_EXT : GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16F_EXT;
  const int ofBFloat =
      zeroPoints ? GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16BF_ZP_EXT : GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16BF_EXT;
  // The modes of 64 and 128 follow that of 32.
  return static_cast<gemmltMatmulMatrixScale_t>((type == Half ? ofHalf : ofBFloat) + groupSize / 64);
}

Scales int4Scales(const Layer& layer) {
  const Tensor& scale = requiredScale(layer);
  const Sizes rows = linesOf(layer.weight);
  if (typeOf(scale) == Float && !layer.zeros) {
    if (hasOneForEach(scale, rows)) return floatScalesOfWeight(layer);
    refuse("scale has shape ", sizesOf(scale), ", but in float32 must have ", rows,
           "; those of groups have input's type");
  }

  requireType("scale", scale, {typeOf(layer.input)}, "as input is, for groups of int4 weights");
  if (scale.dim() == 0 || linesOf(scale) != rows)
    refuse("scale has shape ", sizesOf(scale), ", but must have ", rows, " and then the groups");
  const int64_t groupSize = groupSizeOf(layer.input.size(-1), scale.size(-1));
  const auto mode = groupModeOf(groupSize, typeOf(scale), layer.zeros.has_value());
  return {layer.zeros ? joined({scale, *layer.zeros}).scale : dense(scale), mode};
}

Scales fp4Scales(const Layer& layer) {
  const Tensor& scale = requiredScale(layer);
  requireType("scale", scale, {Byte, Float8_e8m0fnu, Float8_e4m3fn}, "for FP4 weights");
  const bool mx = typeOf(scale) != Float8_e4m3fn;
  const int64_t inputs = layer.input.size(-1);
  if (mx && inputs % 32 != 0) refuse("input has ", inputs, " features, but MXFP4 needs a multiple of 32");
  requireSizes("scale", scale, followedBy(linesOf(layer.weight), {ceilDiv(inputs, mx ? 32 : 16)}),
               mx ? "as MXFP4 has a value for 32 inputs" : "as NVFP4 has a value for 16 inputs");
  return {dense(scale), mx ? GEMMLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0 : GEMMLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3};
}

Scales scalesOfInput(const Layer& layer, const Scales& ofWeight) {
  if (!layer.inputScale) {
    if (layer.input.element_size() == 1)
      refuse("input_scale is None, but an input of ", nameOf(typeOf(layer.input)), " needs one");
    return {};
  }
  const Tensor& scale = *layer.inputScale;
  requireType("input_scale", scale, {Float});
  const Sizes tokens = linesOf(layer.input);
  // A token of zeros stands in for an empty input that is gathered from, and needs scales too.
  const auto readable = [&] {
    if (!layer.indices || layer.input.size(0) != 0) return dense(scale);
    return callAten("aten::zero_", "", allocate(scale, Float, {ceilDiv(layer.input.size(1), kBlock) + 1}));
  };
  if (ofWeight.mode == GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F) {
    requireSizes("input_scale", scale, followedBy(tokens, {ofWeight.lineStride}),
                 "a value for 128 features of each token, as scale has blocks");
    return {readable(), GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F, ofWeight.lineStride};
  }
  if (scale.numel() == 1) return {scale};
  if (!hasOneForEach(scale, tokens))
    refuse("input_scale has shape ", sizesOf(scale), ", but must be one value, or have ", tokens,
           " for tokens");
  return {readable(), GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F};
}

std::pair<gemmltDataType_t, Scales> formatOfWeight(const Layer& layer, const FourBits* fourBits) {
  const ScalarType type = typeOf(layer.weight);
  const bool int4 = fourBits != nullptr && fourBits->type == GEMMLT_R_4I;
  if (!int4 && layer.zeros)
    refuse("zeros is set, but weight is ", nameOf(type), ", and not int4 packed in int32 or int64");
  if (fourBits != nullptr) {
    requireType("input", layer.input, {Half, BFloat16}, int4 ? "for int4 weights" : "for FP4 weights");
    requireInputs(layer, fourBits->perElement);
    return {fourBits->type, int4 ? int4Scales(layer) : fp4Scales(layer)};
  }
  switch (type) {
    case Char:
    case Float8_e4m3fn:
    case Float8_e4m3fnuz:
      requireType("input", layer.input, {Half, BFloat16, type}, "for this weight");
      requireInputs(layer, 1);
      return {dataTypeOf(type), floatScalesOfWeight(layer)};
    default:
      if (layer.offsets)
        requireType("weight", layer.weight, {Half, BFloat16}, "for experts, unless it is quantised");
      requireType("weight", layer.weight, {Half, BFloat16, Float}, "unless it is quantised");
      requireType("input", layer.input, {type}, "as weight is");
      requireInputs(layer, 1);
      return {dataTypeOf(type), layer.scale ? floatScalesOfWeight(layer) : Scales{}};
  }
}

}  // namespace

Format formatOf(const Layer& layer) {
  const FourBits* fourBits = FourBits::of(layer.weight);
  const auto [type, ofWeight] = formatOfWeight(layer, fourBits);
  return {type, fourBits != nullptr ? fourBits->order : GEMMLT_ORDER_COL, ofWeight,
          scalesOfInput(layer, ofWeight)};
}

}  // namespace gemmlt::pytorch
