#include "library/torch/layer.hpp"

#include <cmath>

namespace gemmlt::pytorch {
namespace {

constexpr std::pair<std::string_view, Activation> kActivations[] = {
    {"relu", Activation::relu},        {"gelu_tanh", Activation::gelu},
    {"silu", Activation::swish},       {"swiglu", Activation::swiglu},
    {"geglu_tanh", Activation::geglu}, {"clamped_swiglu", Activation::clampedSwiglu}};

void requireRank(const char* name, const OptionalTensor& tensor, int64_t rank, const char* meaning) {
  if (tensor && tensor->dim() != rank)
    refuse(name, " has ", tensor->dim(), " dimensions, but must have ", rank, ", ", meaning);
}

}  // namespace

Activation activationOf(const std::optional<std::string>& name) {
  if (!name) return Activation::none;
  for (const auto& [known, activation] : kActivations) {
    if (*name == known) return activation;
  }
  std::ostringstream names;
  for (const auto& [known, activation] : kActivations) names << ", '" << known << "'";
  refuse("activation is '", *name, "', but must be one of None", names.str());
}

Activation activationOf(int64_t number) {
  if (number == 0) return Activation::none;
  for (const auto& [name, activation] : kActivations) {
    if (number == static_cast<int64_t>(activation)) return activation;
  }
  refuse("activation is ", number, ", which stands for none that is known");
}

bool Layer::gated() const {
  return activation == Activation::swiglu || activation == Activation::geglu ||
         activation == Activation::clampedSwiglu;
}

ScalarType Layer::outputType() const {
  const bool narrow = input.element_size() == 1;
  const ScalarType usual = narrow ? ScalarType::BFloat16 : typeOf(input);
  const ScalarType type = outDtype.value_or(usual);
  if (type != usual && type != ScalarType::Float && (!narrow || type != ScalarType::Half)) {
    refuse("out_dtype is ", nameOf(type), ", but must be ", narrow ? "bfloat16, float16" : "input's type",
           " or float32");
  }
  return type;
}

std::array<std::pair<const char*, OptionalTensor>, 9> Layer::tensors() const {
  return {{{"input", input},
           {"weight", weight},
           {"offsets", offsets},
           {"scale", scale},
           {"zeros", zeros},
           {"order", order},
           {"indices", indices},
           {"bias", bias},
           {"input_scale", inputScale}}};
}

void Layer::checkForm() const {
  for (const auto& [name, tensor] : tensors()) requireSameDevice(name, tensor, "input", input);
  if (input.dim() == 0) refuse("input has no dimensions, but its last must be the features");
  if (offsets) requireRank("input", input, 2, "[tokens, inputs]");
  requireRank("weight", weight, offsets ? 3 : 2,
              offsets ? "[experts, outputs, inputs]" : "[outputs, inputs]");
  requireRank("indices", indices, 1, "[tokens]");
  if (interleaved && !gated()) refuse("interleaved is set, but the activation is not a gate");
  if (limit && activation != Activation::clampedSwiglu)
    refuse("limit is set, but the activation is not clamped_swiglu");
  // The library reads a limit of 0 as 7.
  if (limit && (std::isnan(*limit) || static_cast<float>(*limit) <= 0))
    refuse("limit is ", *limit, ", but must be positive");
}

}  // namespace gemmlt::pytorch
