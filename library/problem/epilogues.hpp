// The epilogues of the C API, and the names of their activations.
#pragma once

#include <gemmlt/gemmlt.h>

#include <vector>

#include "library/problem/names.hpp"

namespace gemmlt {

// Tuning files use these names. Logs and the bench spell GELU's gradient as GELU with `gradient` set.
inline constexpr auto kActivationNames = std::to_array<Named<Activation>>({
    {"none", Activation::none},
    {"relu", Activation::relu},
    {"gelu", Activation::gelu},
    {"swish", Activation::swish},
    {"clamp", Activation::clamp},
    {"dgelu", Activation::geluGradient},
    {"swiglu", Activation::swiglu},
    {"geglu", Activation::geglu},
    {"clamped_swiglu", Activation::clampedSwiglu},
});

// Whether Problem::interleavedGate is set.
inline constexpr auto kGateLayoutNames =
    std::to_array<Named<bool>>({{"halves", false}, {"interleaved", true}});

inline std::string_view benchName(Activation activation) {
  return nameIn(kActivationNames, activation == Activation::geluGradient ? Activation::gelu : activation);
}

inline std::vector<Named<Activation>> forwardActivations() {
  std::vector names(kActivationNames.begin(), kActivationNames.end());
  std::erase_if(names, [](const auto& named) { return named.value == Activation::geluGradient; });
  return names;
}

struct ApiEpilogue {
  gemmltEpilogue_t value;
  std::string_view name;
  Activation activation;
  Bias bias;
  bool aux;
};

#define GEMMLT_ROW(value, activation, bias, aux) \
  {GEMMLT_EPILOGUE_##value, "EPILOGUE_" #value, Activation::activation, Bias::bias, aux}
inline constexpr ApiEpilogue kApiEpilogues[]{
    GEMMLT_ROW(DEFAULT, none, none, false),
    GEMMLT_ROW(RELU, relu, none, false),
    GEMMLT_ROW(BIAS, none, perRow, false),
    GEMMLT_ROW(RELU_BIAS, relu, perRow, false),
    GEMMLT_ROW(GELU, gelu, none, false),
    GEMMLT_ROW(GELU_BIAS, gelu, perRow, false),
    GEMMLT_ROW(RELU_AUX, relu, none, true),
    GEMMLT_ROW(RELU_AUX_BIAS, relu, perRow, true),
    GEMMLT_ROW(GELU_AUX, gelu, none, true),
    GEMMLT_ROW(GELU_AUX_BIAS, gelu, perRow, true),
    GEMMLT_ROW(DGELU, geluGradient, none, true),
    GEMMLT_ROW(DGELU_BGRAD, geluGradient, gradientOfD, true),
    GEMMLT_ROW(BGRADA, none, gradientOfA, false),
    GEMMLT_ROW(BGRADB, none, gradientOfB, false),
    GEMMLT_ROW(SWISH_EXT, swish, none, false),
    GEMMLT_ROW(SWISH_BIAS_EXT, swish, perRow, false),
    GEMMLT_ROW(SWISH_AUX_EXT, swish, none, true),
    GEMMLT_ROW(SWISH_AUX_BIAS_EXT, swish, perRow, true),
    GEMMLT_ROW(CLAMP_EXT, clamp, none, false),
    GEMMLT_ROW(CLAMP_BIAS_EXT, clamp, perRow, false),
    GEMMLT_ROW(CLAMP_AUX_EXT, clamp, none, true),
    GEMMLT_ROW(CLAMP_AUX_BIAS_EXT, clamp, perRow, true),
    GEMMLT_ROW(SWIGLU, swiglu, none, false),
    GEMMLT_ROW(SWIGLU_BIAS, swiglu, perRow, false),
    GEMMLT_ROW(GEGLU, geglu, none, false),
    GEMMLT_ROW(GEGLU_BIAS, geglu, perRow, false),
    GEMMLT_ROW(CLAMPED_SWIGLU, clampedSwiglu, none, false),
    GEMMLT_ROW(CLAMPED_SWIGLU_BIAS, clampedSwiglu, perRow, false),
};
#undef GEMMLT_ROW

// Both are null where the API has no such epilogue.
constexpr const ApiEpilogue* findEpilogue(gemmltEpilogue_t value) {
  for (const ApiEpilogue& row : kApiEpilogues) {
    if (row.value == value) return &row;
  }
  return nullptr;
}

constexpr const ApiEpilogue* findEpilogue(Activation activation, Bias bias, bool aux) {
  for (const ApiEpilogue& row : kApiEpilogues) {
    if (row.activation == activation && row.bias == bias && row.aux == aux) return &row;
  }
  return nullptr;
}

}  // namespace gemmlt
