#pragma once

#include "library/torch/layer.hpp"

namespace gemmlt::pytorch {

// An operator whose arguments are a Layer.
struct LayerOperator {
  bool experts;
  // A twin lies below autograd. It takes the activation as a number, as PyTorch 2.10 and 2.11 leak each
  // string that they are passed.
  bool twin;

  const char* publicName() const { return experts ? "gemmlt::experts" : "gemmlt::linear"; }
  const char* name() const { return !twin ? publicName() : experts ? "gemmlt::_experts" : "gemmlt::_linear"; }
  std::string schema() const;

  // Takes over the arguments of a call.
  Layer takeFrom(const StableIValue* stack) const;
  // Only for a twin.
  void putOn(StableIValue* stack, const Layer& layer) const;
};

}  // namespace gemmlt::pytorch
