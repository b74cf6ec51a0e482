#include "library/torch/multiply.hpp"

#include "library/torch/device.hpp"
#include "library/torch/formats.hpp"

namespace gemmlt::pytorch {
namespace {

constexpr float kAlpha = 1;
constexpr float kBeta = 0;

// A call allocates only what its plan needs.
gemmltMatmulPreference_t workspaceLimit() {
  static const MatmulPreference preference(128 << 20);
  return preference;
}

// Checks what formatOf does not.
Sizes sizesOfOutput(const Layer& layer) {
  Sizes rows = sizesOf(layer.weight);
  rows.pop_back();
  if (layer.gated() && rows.back() % 2 != 0)
    refuse("weight has ", rows.back(), " rows, but a gate needs an even number");
  if (layer.bias) {
    requireType("bias", *layer.bias, {ScalarType::Half, ScalarType::BFloat16, ScalarType::Float});
    requireSizes("bias", *layer.bias, rows, "a value for each row of weight");
  }
  if (layer.order) {
    requireType("order", *layer.order, {ScalarType::Int});
    requireSizes("order", *layer.order, {layer.input.size(-1)}, "an index for each feature");
    requireType("input", layer.input, {ScalarType::Half, ScalarType::BFloat16}, "with an order");
  }
  if (layer.offsets) {
    requireType("offsets", *layer.offsets, {ScalarType::Int});
    requireSizes("offsets", *layer.offsets, {rows.front()}, "where each expert's tokens end");
  }
  if (layer.indices) requireType("indices", *layer.indices, {ScalarType::Int});

  Sizes sizes = sizesOf(layer.input);
  if (layer.indices) sizes.front() = layer.indices->size(0);
  sizes.back() = layer.gated() ? rows.back() / 2 : rows.back();
  return sizes;
}

int64_t tokensOf(const Tensor& tensor) {
  int64_t tokens = 1;
  for (const int64_t size : tensor.sizes().slice(0, tensor.dim() - 1)) tokens *= size;
  return tokens;
}

MatrixLayout packed(gemmltDataType_t type, int64_t rows, int64_t columns) {
  return {type, static_cast<uint64_t>(rows), static_cast<uint64_t>(columns), rows};
}

// PyTorch checks them too, but its reason cannot pass the stable ABI. On a GPU it asserts.
Tensor reordered(const Tensor& input, const Tensor& given) {
  const Tensor order = dense(given);
  if (order.is_cpu()) {
    const int64_t count = order.numel();
    const auto* features = order.const_data_ptr<int32_t>();
    for (int64_t i = 0; i < count; ++i) {
      if (features[i] < 0 || features[i] >= count)
        refuse("order[", i, "] is ", features[i], ", but must be from 0 to ", count - 1);
    }
  }
  return callAten("aten::index_select", "", input, int64_t{-1}, order);
}

Tensor tokensToRead(const Layer& layer) {
  // Every index is outside an empty input, which has no address to give the library.
  if (layer.indices && layer.input.size(0) == 0)
    return callAten("aten::zero_", "", allocate(layer.input, typeOf(layer.input), {1, layer.input.size(1)}));
  return dense(layer.order ? reordered(layer.input, *layer.order) : layer.input);
}

// The weights are A, and the tokens are the columns of B and D. It holds any copies until they are enqueued.
struct Matmul {
  Matmul(const Layer& layer, const Format& format, const Tensor& result)
      : weight(dense(layer.weight)),
        input(tokensToRead(layer)),
        output(result),
        a(packed(format.weightType, input.size(-1), weight.size(-2))),
        b(packed(dataTypeOf(typeOf(input)), input.size(-1), tokensOf(input))),
        d(packed(dataTypeOf(typeOf(output)), output.size(-1), tokensOf(output))) {
    if (format.weightOrder != GEMMLT_ORDER_COL) a.set(GEMMLT_MATRIX_LAYOUT_ORDER, format.weightOrder);
    desc.set(GEMMLT_MATMUL_DESC_TRANSA, GEMMLT_OP_T);
    if (format.weightType == GEMMLT_R_4I)
      desc.set(GEMMLT_MATMUL_DESC_A_INT4_ENCODING_EXT, GEMMLT_INT4_ENCODING_UNSIGNED_BIAS8_EXT);
    setScales(format.ofWeight, GEMMLT_MATMUL_DESC_A_SCALE_POINTER, GEMMLT_MATMUL_DESC_A_SCALE_MODE,
              GEMMLT_MATMUL_DESC_A_SCALE_LINE_STRIDE);
    setScales(format.ofInput, GEMMLT_MATMUL_DESC_B_SCALE_POINTER, GEMMLT_MATMUL_DESC_B_SCALE_MODE,
              GEMMLT_MATMUL_DESC_B_SCALE_LINE_STRIDE);
    setEpilogue(layer);
  }

  void setScales(const Format::Scales& scales, gemmltMatmulDescAttributes_t pointer,
                 gemmltMatmulDescAttributes_t mode, gemmltMatmulDescAttributes_t lineStride) {
    if (!scales.values) return;
    desc.set(pointer, scales.values->const_data_ptr());
    desc.set(mode, scales.mode);
    if (scales.lineStride != 0) desc.set(lineStride, scales.lineStride);
  }

  void setEpilogue(const Layer& layer) {
    const int epilogue = static_cast<int>(layer.activation) | (layer.bias ? GEMMLT_EPILOGUE_BIAS : 0);
    if (epilogue != 0) desc.set(GEMMLT_MATMUL_DESC_EPILOGUE, static_cast<gemmltEpilogue_t>(epilogue));
    if (layer.bias) {
      bias = dense(*layer.bias);
      desc.set(GEMMLT_MATMUL_DESC_BIAS_POINTER, bias->const_data_ptr());
      desc.set(GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE, dataTypeOf(typeOf(*bias)));
    }
    if (layer.interleaved) desc.set(GEMMLT_MATMUL_DESC_GATE_LAYOUT, GEMMLT_GATE_INTERLEAVED);
    if (layer.limit) desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT, *layer.limit);
  }

  // The plain and the stacked functions differ only in what follows the handle.
  template <class... Groups>
  void enqueue(const CurrentDevice& device, auto choose, auto launch, const Groups&... groups) const {
    gemmltMatmulHeuristicResult_t best{};
    int found = 0;
    check(choose(device.handle(), groups..., desc, a, b, d, d, workspaceLimit(), 1, &best, &found));
    // PyTorch's allocator reuses memory in stream order, and keeps a graph's for its replays.
    OptionalTensor workspace;
    if (best.workspaceSize != 0)
      workspace = allocate(output, ScalarType::Byte, {static_cast<int64_t>(best.workspaceSize)});
    check(launch(device.handle(), groups..., desc, &kAlpha, weight.const_data_ptr(), a,
                 input.const_data_ptr(), b, &kBeta, nullptr, d, output.mutable_data_ptr(), d, &best.algo,
                 workspace ? workspace->mutable_data_ptr() : nullptr, best.workspaceSize, device.stream()));
  }

  Tensor weight, input, output;
  OptionalTensor bias;
  MatrixLayout a, b, d;
  MatmulDesc desc{GEMMLT_COMPUTE_32F, GEMMLT_R_32F};
};

// A GPU asserts in stream order, as it does for PyTorch's own indices, so a graph's replays are checked too.
// The assertion has no message, as PyTorch 2.10 and 2.11 leak each string that they are passed.
void requireAccepted(const Tensor& status) {
  if (!status.is_cpu())
    return callAten<void>("aten::_assert_async", "", callAten("aten::logical_not", "", status));
  const char* rule = "offsets must not decrease, and must lie between 0 and the number of tokens";
  const int32_t code = *status.const_data_ptr<int32_t>();
  if (code > 0) refuse(rule, ", but those of expert ", code - 1, " do not");
  if (code < 0) refuse(rule, ", but two experts share a token");
}

void enqueueExperts(const Layer& layer, const Matmul& matmul, const CurrentDevice& device) {
  const Tensor offsets = dense(*layer.offsets);
  const OptionalTensor indices = layer.indices ? OptionalTensor(dense(*layer.indices)) : std::nullopt;
  GroupedDesc groups(0);
  groups.set(GEMMLT_GROUPED_DESC_COUNT, offsets.size(0));
  groups.set(GEMMLT_GROUPED_DESC_ARRAY_LOCATION, GEMMLT_ARRAYS_ON_DEVICE);
  groups.set(GEMMLT_GROUPED_DESC_TOKEN_OFFSETS, offsets.const_data_ptr());
  if (indices) groups.set(GEMMLT_GROUPED_DESC_TOKEN_INDICES, indices->const_data_ptr());
  OptionalTensor status;
  if (layer.checked) {
    // No expert writes the tokens behind the last offset.
    callAten("aten::zero_", "", matmul.output);
    status = allocate(offsets, ScalarType::Int, {});
    groups.set(GEMMLT_GROUPED_DESC_STATUS_POINTER, status->mutable_data_ptr());
  }
  matmul.enqueue(device, gemmltGroupedMatmulAlgoGetHeuristic, gemmltGroupedMatmulStacked, groups);
  if (status) requireAccepted(*status);
}

}  // namespace

Tensor multiply(const Layer& layer) {
  const CurrentDevice device(layer.input);
  const Format format = formatOf(layer);
  Tensor output = allocate(layer.input, layer.outputType(), sizesOfOutput(layer));
  if (output.numel() == 0) return output;
  if (layer.offsets && layer.offsets->numel() == 0) return torch::stable::zero_(output);

  const Matmul matmul(layer, format, output);
  if (layer.offsets) {
    enqueueExperts(layer, matmul, device);
  } else {
    matmul.enqueue(device, gemmltMatmulAlgoGetHeuristic, gemmltMatmul);
  }
  return output;
}

}  // namespace gemmlt::pytorch
