#include "library/torch/checkpoints.hpp"

#include <algorithm>
#include <numeric>

#include "library/torch/device.hpp"
#include "library/torch/zero_points.hpp"

namespace gemmlt::pytorch {
namespace {

// Each tensor is one matrix, or a stack with one for each expert.
struct Dimensions {
  Sizes experts;
  int64_t outputs;
  int64_t inputs;
  int64_t groupSize;

  int64_t groups() const { return ceilDiv(inputs, groupSize); }
  int64_t wordsOfOutputs() const { return ceilDiv(outputs, 8); }
  Sizes of(int64_t rows, int64_t columns) const { return followedBy(experts, {rows, columns}); }
};

// Gives the words of one matrix, as rows and columns.
std::pair<int64_t, int64_t> checkedWords(const char* name, const Tensor& weight) {
  requireType(name, weight, {ScalarType::Int});
  if ((weight.dim() != 2 && weight.dim() != 3) || weight.numel() == 0)
    refuse(name, " has shape ", sizesOf(weight), ", but must be a matrix, or a stack of them, and not empty");
  return {weight.size(-2), weight.size(-1)};
}

Dimensions dimensionsOf(const Tensor& weight, int64_t outputs, int64_t inputs, int64_t groupSize) {
  if (groupSize != -1 && (groupSize <= 0 || groupSize % 32 != 0))
    refuse("group_size is ", groupSize, ", but must be a multiple of 32, or -1 for whole rows");
  if (inputs % 32 != 0) refuse("the weight has ", inputs, " inputs, but must have a multiple of 32");
  return {weight.dim() == 3 ? Sizes{weight.size(0)} : Sizes{}, outputs, inputs,
          groupSize == -1 ? inputs : std::min(groupSize, inputs)};
}

void requirePart(const char* name, const Tensor& part, const Tensor& weight,
                 std::initializer_list<ScalarType> types, const Sizes& sizes) {
  requireSameDevice(name, part, "the weight", weight);
  requireType(name, part, types);
  requireSizes(name, part, sizes, "for this weight and group_size");
}

Tensor upload(const std::vector<int32_t>& values, const Tensor& beside) {
  const Tensor onHost = torch::stable::empty({std::ssize(values)}, ScalarType::Int, std::nullopt,
                                             torch::stable::Device(torch::stable::DeviceType::CPU));
  std::ranges::copy(values, onHost.mutable_data_ptr<int32_t>());
  return torch::stable::to(onHost, beside.device());
}

// The inputs group by group, or nothing if they lie so already.
OptionalTensor orderOf(const char* name, const OptionalTensor& groupOfInput, const Tensor& weight,
                       const Dimensions& size) {
  if (!groupOfInput) return std::nullopt;
  requireType(name, *groupOfInput, {ScalarType::Int});
  requireSizes(name, *groupOfInput, {size.inputs}, "the group of each input");
  const Tensor onHost =
      dense(torch::stable::to(*groupOfInput, torch::stable::Device(torch::stable::DeviceType::CPU)));
  const auto* groupOf = onHost.const_data_ptr<int32_t>();
  std::vector<int32_t> order(size.inputs);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t input) { return std::pair(groupOf[input], input); });
  for (int64_t i = 0; i < size.inputs; ++i) {
    if (groupOf[order[i]] != i / size.groupSize) {
      refuse(name, " must give ", size.groupSize, " inputs to each group but the last, and has group ",
             groupOf[order[i]], " where it needs ", i / size.groupSize);
    }
  }
  if (std::ranges::is_sorted(order)) return std::nullopt;
  return upload(order, weight);
}

// A matrix of 4-bit codes in a tensor of words.
struct Codes {
  gemmltOrder_t order;
  int64_t rows;
  int64_t columns;

  MatrixLayout layoutIn(const Tensor& words) const {
    MatrixLayout layout(GEMMLT_R_4I, rows, columns,
                        words.size(-1) * (order == GEMMLT_ORDER_ROW_PACK8 ? 1 : 8));
    layout.set(GEMMLT_MATRIX_LAYOUT_ORDER, order);
    layout.set(GEMMLT_MATRIX_LAYOUT_BATCH_COUNT, words.dim() == 3 ? words.size(0) : 1);
    layout.set(GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, words.size(-2) * words.size(-1) * 8);
    return layout;
  }
};

struct Change {
  gemmltOperation_t operation = GEMMLT_OP_N;
  int32_t codeOffset = 0;
  OptionalTensor rowIndices{};
};

Tensor transformed(const Tensor& words, const Codes& from, const Sizes& sizes, const Codes& to,
                   const Change& change) {
  const CurrentDevice device(words);
  const Tensor source = dense(words);
  Tensor result = allocate(words, ScalarType::Int, sizes);
  MatrixTransformDesc desc(GEMMLT_R_32F);
  desc.set(GEMMLT_MATRIX_TRANSFORM_DESC_TRANSA, change.operation);
  desc.set(GEMMLT_MATRIX_TRANSFORM_DESC_CODE_OFFSET, change.codeOffset);
  if (change.rowIndices)
    desc.set(GEMMLT_MATRIX_TRANSFORM_DESC_ROW_INDICES, change.rowIndices->const_data_ptr());
  const float one = 1;
  check(gemmltMatrixTransform(device.handle(), desc, &one, source.const_data_ptr(), from.layoutIn(source),
                              nullptr, nullptr, nullptr, result.mutable_data_ptr(), to.layoutIn(result),
                              device.stream()));
  return result;
}

Tensor convertedWeight(const Tensor& words, const Codes& from, const Dimensions& size, const Change& change) {
  return transformed(words, from, size.of(size.outputs, size.inputs / 8),
                     {GEMMLT_ORDER_COL, size.inputs, size.outputs}, change);
}

// The operators take equal groups of 32, 64 or 128, so any others are cut into several with the same values.
Int4Weights finished(const Tensor& weight, const Tensor& scale, const OptionalTensor& zeros,
                     const OptionalTensor& order, const Dimensions& size) {
  const int64_t cut = std::gcd(std::gcd(size.groupSize, size.inputs), 128);
  std::vector<int32_t> sources(size.inputs / cut);
  for (size_t i = 0; i < sources.size(); ++i) sources[i] = i * cut / size.groupSize;
  const Tensor indices = upload(sources, scale);
  const auto cutUp = [&](const Tensor& values) {
    return callAten("aten::index_select", "", values, int64_t{-1}, indices);
  };
  if (!zeros) return {weight, cutUp(scale), std::nullopt, order};
  const GroupScales both = joined({cutUp(scale), cutUp(*zeros)});
  return {weight, both.scale, both.zeros, order};
}

// GPTQ and AWQ both keep their scales and zero points group by group.
void requireByGroup(const Tensor& scales, const Tensor& qzeros, const Tensor& qweight,
                    const Dimensions& size) {
  requirePart("scales", scales, qweight, {ScalarType::Half, ScalarType::BFloat16},
              size.of(size.groups(), size.outputs));
  requirePart("qzeros", qzeros, qweight, {ScalarType::Int}, size.of(size.groups(), size.wordsOfOutputs()));
}

Tensor convertedZeros(const Tensor& qzeros, gemmltOrder_t order, const Dimensions& size, int32_t codeOffset) {
  return transformed(qzeros, {order, size.outputs, size.groups()},
                     size.of(size.wordsOfOutputs(), size.groups()),
                     {GEMMLT_ORDER_ROW_PACK8, size.outputs, size.groups()}, {.codeOffset = codeOffset});
}

}  // namespace

Int4Weights fromCompressedTensors(const Tensor& packed, const Tensor& scale, const OptionalTensor& zeroPoint,
                                  const OptionalTensor& groupOfInput, int64_t groupSize) {
  const auto [outputs, words] = checkedWords("weight_packed", packed);
  const Dimensions size = dimensionsOf(packed, outputs, words * 8, groupSize);
  requirePart("weight_scale", scale, packed, {ScalarType::Half, ScalarType::BFloat16},
              size.of(outputs, size.groups()));
  if (zeroPoint) {
    requirePart("weight_zero_point", *zeroPoint, packed, {ScalarType::Int},
                size.of(size.wordsOfOutputs(), size.groups()));
  }
  const OptionalTensor order = orderOf("weight_g_idx", groupOfInput, packed, size);
  const Tensor weight =
      convertedWeight(packed, {GEMMLT_ORDER_COL, size.inputs, outputs}, size, {.rowIndices = order});
  return finished(weight, scale, zeroPoint, order, size);
}

Int4Weights fromGptq(const Tensor& qweight, const Tensor& scales, const Tensor& qzeros,
                     const OptionalTensor& groupOfInput, int64_t groupSize, bool v2) {
  const auto [words, outputs] = checkedWords("qweight", qweight);
  const Dimensions size = dimensionsOf(qweight, outputs, words * 8, groupSize);
  requireByGroup(scales, qzeros, qweight, size);
  const OptionalTensor order = orderOf("g_idx", groupOfInput, qweight, size);
  // The first version stores its zero points less one.
  return finished(
      convertedWeight(qweight, {GEMMLT_ORDER_ROW_PACK8, size.inputs, outputs}, size, {.rowIndices = order}),
      torch::stable::transpose(scales, -1, -2), convertedZeros(qzeros, GEMMLT_ORDER_COL, size, v2 ? 0 : 1),
      order, size);
}

Int4Weights fromAwq(const Tensor& qweight, const Tensor& scales, const Tensor& qzeros, int64_t groupSize) {
  const auto [inputs, words] = checkedWords("qweight", qweight);
  const Dimensions size = dimensionsOf(qweight, words * 8, inputs, groupSize);
  requireByGroup(scales, qzeros, qweight, size);
  return finished(convertedWeight(qweight, {GEMMLT_ORDER_COL_INTERLEAVE8, size.outputs, inputs}, size,
                                  {.operation = GEMMLT_OP_T}),
                  torch::stable::transpose(scales, -1, -2),
                  convertedZeros(qzeros, GEMMLT_ORDER_COL_INTERLEAVE8, size, 0), std::nullopt, size);
}

}  // namespace gemmlt::pytorch
