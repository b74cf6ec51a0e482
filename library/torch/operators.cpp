// Registers torch.ops.gemmlt.
#include <torch/csrc/stable/library.h>

#include <exception>

#include "library/torch/checkpoints.hpp"
#include "library/torch/layer_operator.hpp"
#include "library/torch/multiply.hpp"
#include "library/torch/shapes.hpp"
#include "library/torch/weight_orders.hpp"
#include "library/torch/zero_points.hpp"

namespace gemmlt::pytorch {
namespace {

using torch::stable::detail::from;
using torch::stable::detail::StableLibrary;
using torch::stable::detail::to;

constexpr LayerOperator kLinear{.experts = false, .twin = false};
constexpr LayerOperator kLinearTwin{.experts = false, .twin = true};
constexpr LayerOperator kExperts{.experts = true, .twin = false};
constexpr LayerOperator kExpertsTwin{.experts = true, .twin = true};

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

template <LayerOperator kOperator, Tensor (*kWork)(const Layer&)>
void layerKernel(StableIValue* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  underName(kOperator.publicName(), [&] {
    const Layer layer = kOperator.takeFrom(stack);
    layer.checkForm();
    stack[0] = from(kWork(layer));
  });
}

void refuseGradients(const Layer& layer) {
  for (const auto& [name, tensor] : layer.tensors()) {
    // The stable ABI cannot read requires_grad, but only the views of such a tensor join the graph.
    if (tensor && !callAten<bool>("aten::is_leaf", "", callAten("aten::alias", "", *tensor)))
      refuse(name, " requires a gradient, but the operator has none; call it under torch.no_grad()");
  }
}

// Forward mode would take the output's tangent for zero. It works under no_grad too.
void refuseTangents(const Layer& layer) {
  for (const auto& [name, tensor] : layer.tensors()) {
    if (!tensor) continue;
    std::array stack{from(*tensor), from(int64_t{0})};
    dispatch("aten::_unpack_dual", "", stack.data());
    to<Tensor>(stack[0]);  // Takes the primal off the stack, which frees it.
    if (to<Tensor>(stack[1]).defined()) refuse(name, " has a tangent, but the operator has no derivative");
  }
}

// PyTorch's default drops the gradient with a warning, which torch.compile's cache would not repeat. The
// stable ABI cannot dispatch again below autograd, so this calls the twin.
template <LayerOperator kOperator, LayerOperator kTwin>
void autogradKernel(StableIValue* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  underName(kOperator.publicName(), [&] {
    const Layer layer = kOperator.takeFrom(stack);
    for (const auto& [name, tensor] : layer.tensors()) requireStrided(name, tensor);
    if (aoti_torch_grad_mode_is_enabled()) refuseGradients(layer);
    refuseTangents(layer);
    kTwin.putOn(stack, layer);
  });
  lastFailure = nullptr;
  if (torch_call_dispatcher(kTwin.name(), "", stack, TORCH_ABI_VERSION) == AOTI_TORCH_SUCCESS) return;
  if (lastFailure) std::rethrow_exception(lastFailure);
  refuse(kOperator.name(), " failed inside PyTorch");
}

template <Tensor (*kWork)(const Layer&)>
void implementLayers(StableLibrary& library) {
  library.impl(kLinear.name(), layerKernel<kLinear, kWork>);
  library.impl(kLinearTwin.name(), layerKernel<kLinearTwin, kWork>);
  library.impl(kExperts.name(), layerKernel<kExperts, kWork>);
  library.impl(kExpertsTwin.name(), layerKernel<kExpertsTwin, kWork>);
}

std::tuple<Tensor, Tensor> joinScales(const Tensor& scale, const Tensor& zeros) {
  const GroupScales both = joined({scale, zeros});
  // An operator may not return its arguments themselves.
  return {callAten("aten::alias", "", both.scale), callAten("aten::alias", "", both.zeros)};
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
  implement<preparedWeight>(library, "gemmlt::prepare_weight");
  implement<plainWeight>(library, "gemmlt::plain_weight");
}

}  // namespace

STABLE_TORCH_LIBRARY(gemmlt, library) {
  for (const LayerOperator& each : {kLinear, kLinearTwin, kExperts, kExpertsTwin})
    library.def(each.schema().c_str());
  library.def(
      "from_compressed_tensors(Tensor weight_packed, Tensor weight_scale, Tensor? weight_zero_point, "
      "Tensor? weight_g_idx, int group_size) -> (Tensor, Tensor(a), Tensor(a)?, Tensor?)");
  library.def(
      "from_gptq(Tensor qweight, Tensor scales, Tensor qzeros, Tensor? g_idx, int group_size, "
      "bool v2) -> (Tensor, Tensor(a), Tensor(a)?, Tensor?)");
  library.def(
      "from_awq(Tensor qweight, Tensor scales, Tensor qzeros, int group_size) -> "
      "(Tensor, Tensor(a), Tensor(a)?, Tensor?)");
  library.def("join_scales(Tensor(a) scale, Tensor(a) zeros) -> (Tensor(a), Tensor(a))");
  library.def("prepare_weight(Tensor weight) -> Tensor");
  library.def("plain_weight(Tensor weight) -> Tensor");
}

STABLE_TORCH_LIBRARY_IMPL(gemmlt, CPU, library) { implementAll(library); }
// ROCm's builds use this key too.
STABLE_TORCH_LIBRARY_IMPL(gemmlt, CUDA, library) { implementAll(library); }
STABLE_TORCH_LIBRARY_IMPL(gemmlt, Meta, library) { implementLayers<shapeOfOutput>(library); }

STABLE_TORCH_LIBRARY_IMPL(gemmlt, Autograd, library) {
  library.impl(kLinear.name(), autogradKernel<kLinear, kLinearTwin>);
  library.impl(kExperts.name(), autogradKernel<kExperts, kExpertsTwin>);
}

}  // namespace gemmlt::pytorch
