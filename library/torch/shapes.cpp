#include "library/torch/shapes.hpp"

namespace gemmlt::pytorch {
namespace {

Tensor emptyLike(const Tensor& tensor, ScalarType type) {
  return callAten("aten::empty_like", "", tensor, std::optional(type), std::nullopt, std::nullopt,
                  std::nullopt, std::optional(torch::headeronly::MemoryFormat::Contiguous));
}

Tensor reduced(const Tensor& tensor, const Sizes& dimensions, bool keepsThem) {
  return callAten("aten::sum", "dim_IntList", emptyLike(tensor, ScalarType::Float), std::optional(dimensions),
                  keepsThem, std::nullopt);
}

}  // namespace

// The stable ABI cannot read a symbolic size. So PyTorch's own operators, which can, make a column of the
// tokens and a row of the outputs, and broadcast one against the other.
Tensor shapeOfOutput(const Layer& layer) {
  const Tensor column = layer.indices
                            ? emptyLike(torch::stable::unsqueeze(*layer.indices, 1), ScalarType::Float)
                            : reduced(layer.input, {-1}, true);
  Tensor row = reduced(layer.weight, layer.offsets ? Sizes{0, 2} : Sizes{1}, false);
  if (layer.gated()) row = callAten("aten::glu", "", row, int64_t{0});
  return emptyLike(callAten("aten::mul", "Tensor", column, row), layer.outputType());
}

}  // namespace gemmlt::pytorch
