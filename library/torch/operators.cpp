// Registers torch.ops.gemmlt.
#include <torch/csrc/stable/library.h>

#include <exception>

#include "library/torch/checkpoints.hpp"
#include "library/torch/multiply.hpp"
#include "library/torch/shapes.hpp"
#include "library/torch/zero_points.hpp"

namespace gemmlt::pytorch {
namespace {

using torch::stable::detail::from;
using torch::stable::detail::StableLibrary;
using torch::stable::detail::to;

// An operator whose arguments are a Layer. Its twin is the same without the autograd kernel.
struct LayerOperator {
  const char* name;
  const char* twin;
  bool experts;

  std::string signature() const {
    return std::string("(Tensor input, ") + (experts ? "Tensor offsets, " : "") +
           "Tensor weight, Tensor? scale=None, Tensor? zeros=None, Tensor? order=None, Tensor? bias=None, "
           "Tensor? input_scale=None, " +
           (experts ? "Tensor? indices=None, " : "") +
           "*, str? activation=None, bool interleaved=False, float? limit=None, "
           "ScalarType? out_dtype=None" +
           (experts ? ", bool checked=True" : "") + ") -> Tensor";
  }

  // In the order of the signature.
  void forEachArgument(auto& layer, const auto& visit) const {
    const auto each = [&](auto&... arguments) { (visit(arguments), ...); };
    each(layer.input);
    if (experts) each(*layer.offsets);
    each(layer.weight, layer.scale, layer.zeros, layer.order, layer.bias, layer.inputScale);
    if (experts) each(layer.indices);
    each(layer.activationName, layer.interleaved, layer.limit, layer.outDtype);
    if (experts) each(layer.checked);
  }

  Layer takeFrom(const StableIValue* stack) const {
    Layer layer;
    if (experts) layer.offsets.emplace();
    forEachArgument(layer, [&]<class T>(T& argument) { argument = to<T>(*stack++); });
    return layer;
  }

  void putOn(StableIValue* stack, const Layer& layer) const {
    forEachArgument(layer, [&](const auto& argument) { *stack++ = from(argument); });
  }
};

constexpr LayerOperator kLinear{"gemmlt::linear", "gemmlt::_linear", false};
constexpr LayerOperator kExperts{"gemmlt::experts", "gemmlt::_experts", true};

// The stable ABI turns a twin's exception into a status, so it is kept here for the caller.
thread_local std::exception_ptr lastFailure;

void underName(const char* name, const auto& work) {
  try {
    work();
  } catch (const std::exception& error) {
    lastFailure = std::make_exception_ptr(std::runtime_error(name + std::string(": ") + error.what()));
    std::rethrow_exception(lastFailure);
  }
}

template <const LayerOperator& kOperator, Tensor (*kWork)(const Layer&)>
void layerKernel(StableIValue* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  underName(kOperator.name, [&] {
    const Layer layer = kOperator.takeFrom(stack);
    layer.checkForm();
    stack[0] = from(kWork(layer));
  });
}

// The stable ABI cannot read requires_grad, but only the views of such a tensor join the graph.
bool requiresGradient(const Tensor& tensor) {
  return !callAten<bool>("aten::is_leaf", "", callAten("aten::alias", "", tensor));
}

// PyTorch's default drops the gradient with a warning, which torch.compile's cache would not repeat. The
// stable ABI cannot dispatch again below autograd, so this calls the twin.
template <const LayerOperator& kOperator>
void autogradKernel(StableIValue* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  if (aoti_torch_grad_mode_is_enabled()) {
    const Layer layer = kOperator.takeFrom(stack);
    for (const auto& [name, tensor] : layer.tensors()) {
      if (tensor && requiresGradient(*tensor)) {
        refuse(kOperator.name, ": ", name,
               " requires a gradient, but the operator has none; call it under torch.no_grad()");
      }
    }
    kOperator.putOn(stack, layer);
  }
  lastFailure = nullptr;
  if (torch_call_dispatcher(kOperator.twin, "", stack, TORCH_ABI_VERSION) == AOTI_TORCH_SUCCESS) return;
  if (lastFailure) std::rethrow_exception(lastFailure);
  refuse(kOperator.name, " failed; PyTorch has printed why");
}

template <Tensor (*kWork)(const Layer&)>
void implementLayers(StableLibrary& library) {
  for (const char* name : {kLinear.name, kLinear.twin}) library.impl(name, layerKernel<kLinear, kWork>);
  for (const char* name : {kExperts.name, kExperts.twin}) library.impl(name, layerKernel<kExperts, kWork>);
}

std::tuple<Tensor, Tensor> joinScales(const Tensor& scale, const Tensor& zeros) {
  const GroupScales both = joined({scale, zeros});
  return {both.scale, both.zeros};
}

template <auto kFunction>
void implement(StableLibrary& library, const char* name) {
  static const char* const kName = name;
  library.impl(name, [](StableIValue* stack, uint64_t arguments, uint64_t results) {
    underName(kName, [&] { TORCH_BOX(kFunction)(stack, arguments, results); });
  });
}

void implementAll(StableLibrary& library) {
  implementLayers<multiply>(library);
  implement<fromCompressedTensors>(library, "gemmlt::from_compressed_tensors");
  implement<fromGptq>(library, "gemmlt::from_gptq");
  implement<fromAwq>(library, "gemmlt::from_awq");
  implement<joinScales>(library, "gemmlt::join_scales");
}

}  // namespace

STABLE_TORCH_LIBRARY(gemmlt, library) {
  for (const LayerOperator& each : {kLinear, kExperts}) {
    for (const char* name : {each.name, each.twin}) library.def((name + each.signature()).c_str());
  }
  library.def(
      "from_compressed_tensors(Tensor(a) weight_packed, Tensor(b) weight_scale, Tensor(b)? "
      "weight_zero_point, "
      "Tensor? weight_g_idx, int group_size) -> (Tensor(a), Tensor(b), Tensor(b)?, Tensor?)");
  library.def(
      "from_gptq(Tensor qweight, Tensor scales, Tensor qzeros, Tensor? g_idx, int group_size, "
      "str checkpoint_format) -> (Tensor, Tensor(a), Tensor(a)?, Tensor?)");
  library.def(
      "from_awq(Tensor qweight, Tensor scales, Tensor qzeros, int group_size) -> "
      "(Tensor, Tensor(a), Tensor(a)?, Tensor?)");
  library.def("join_scales(Tensor(a) scale, Tensor(a) zeros) -> (Tensor(a), Tensor(a))");
}

STABLE_TORCH_LIBRARY_IMPL(gemmlt, CPU, library) { implementAll(library); }
// ROCm's builds use this key too.
STABLE_TORCH_LIBRARY_IMPL(gemmlt, CUDA, library) { implementAll(library); }
STABLE_TORCH_LIBRARY_IMPL(gemmlt, Meta, library) { implementLayers<shapeOfOutput>(library); }

STABLE_TORCH_LIBRARY_IMPL(gemmlt, Autograd, library) {
  library.impl(kLinear.name, autogradKernel<kLinear>);
  library.impl(kExperts.name, autogradKernel<kExperts>);
}

}  // namespace gemmlt::pytorch
