#include "library/torch/layer_operator.hpp"

namespace gemmlt::pytorch {
namespace {

using torch::stable::detail::from;
using torch::stable::detail::to;

// In the order of the schema.
void forEachArgument(auto& layer, auto& activation, const auto& visit) {
  const auto each = [&](auto&... arguments) { (visit(arguments), ...); };
  each(layer.input);
  if (layer.offsets) each(*layer.offsets);
  each(layer.weight, layer.scale, layer.zeros, layer.order, layer.bias, layer.inputScale);
  if (layer.offsets) each(layer.indices);
  each(activation, layer.interleaved, layer.limit, layer.outDtype);
  if (layer.offsets) each(layer.checked);
}

// The headers' own conversion leaks a string.
std::optional<std::string> takeText(std::optional<StringHandle> handle) {
  if (!handle) return std::nullopt;
  const char* characters = nullptr;
  TORCH_ERROR_CODE_CHECK(torch_string_c_str(*handle, &characters));
  std::string text = characters;
  TORCH_ERROR_CODE_CHECK(torch_delete_string(*handle));
  return text;
}

}  // namespace

std::string LayerOperator::schema() const {
  return std::string(name()) + "(Tensor input, " + (experts ? "Tensor offsets, " : "") +
         "Tensor weight, Tensor? scale=None, Tensor? zeros=None, Tensor? order=None, Tensor? bias=None, "
         "Tensor? input_scale=None, " +
         (experts ? "Tensor? indices=None, *, " : "*, ") +
         (twin ? "int activation=0" : "str? activation=None") +
         ", bool interleaved=False, float? limit=None, ScalarType? out_dtype=None" +
         (experts ? ", bool checked=True" : "") + ") -> Tensor";
}

Layer LayerOperator::takeFrom(const StableIValue* stack) const {
  Layer layer;
  if (experts) layer.offsets.emplace();
  StableIValue activation = 0;
  forEachArgument(layer, activation, [&]<class T>(T& argument) { argument = to<T>(*stack++); });
  layer.activation = twin ? activationOf(to<int64_t>(activation))
                          : activationOf(takeText(to<std::optional<StringHandle>>(activation)));
  return layer;
}

void LayerOperator::putOn(StableIValue* stack, const Layer& layer) const {
  const auto activation = static_cast<int64_t>(layer.activation);
  forEachArgument(layer, activation, [&](const auto& argument) { *stack++ = from(argument); });
}

}  // namespace gemmlt::pytorch
