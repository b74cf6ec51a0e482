// The arguments of `linear` and `experts`, and what follows from them without their sizes.
#pragma once

#include "library/torch/tensors.hpp"

namespace gemmlt::pytorch {

struct Layer {
  Tensor input;
  Tensor weight;
  OptionalTensor offsets;  // Only experts have them.
  OptionalTensor scale;
  OptionalTensor zeros;
  OptionalTensor order;
  OptionalTensor indices;
  OptionalTensor bias;
  OptionalTensor inputScale;
  Activation activation = Activation::none;
  bool interleaved = false;
  std::optional<double> limit;
  std::optional<ScalarType> outDtype;
  bool checked = true;

  bool gated() const;
  ScalarType outputType() const;
  // With the names of the schemas.
  std::array<std::pair<const char*, OptionalTensor>, 9> tensors() const;
  // Refuses wrong devices, ranks and options. It reads no size, so torch.compile's may be symbols.
  void checkForm() const;
};

// Both refuse an unknown one.
Activation activationOf(const std::optional<std::string>& name);
Activation activationOf(int64_t number);

}  // namespace gemmlt::pytorch
