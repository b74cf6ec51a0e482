#include "library/torch/zero_points.hpp"

namespace gemmlt::pytorch {
namespace {

int64_t padded(int64_t bytes) { return ceilDiv(bytes, 256) * 256; }

// One of the two tensors within the allocation, in bytes.
struct Place {
  int64_t start;
  int64_t toNextExpert;

  Sizes stridesOf(const Tensor& tensor) const {
    if (tensor.dim() == 2) return {tensor.size(-1), 1};
    return {toNextExpert / static_cast<int64_t>(tensor.element_size()), tensor.size(-1), 1};
  }

  bool holds(const Tensor& tensor, const std::byte* memory) const {
    const Sizes strides = stridesOf(tensor);
    for (int64_t i = 0; i < tensor.dim(); ++i) {
      if (tensor.size(i) > 1 && tensor.stride(i) != strides[i]) return false;
    }
    return tensor.const_data_ptr() == memory + start;
  }

  Tensor copyOf(const Tensor& tensor, const Tensor& memory) const {
    const Tensor typed = callAten("aten::view", "dtype", memory, typeOf(tensor));
    Tensor copy = callAten("aten::as_strided", "", typed, sizesOf(tensor), stridesOf(tensor),
                           std::optional<int64_t>(start / tensor.element_size()));
    return torch::stable::copy_(copy, tensor);
  }
};

const std::byte* storageOf(const Tensor& tensor) {
  return static_cast<const std::byte*>(tensor.const_data_ptr()) -
         tensor.storage_offset() * tensor.element_size();
}

int64_t bytesOfMatrix(const Tensor& tensor) {
  return tensor.size(-2) * tensor.size(-1) * tensor.element_size();
}

}  // namespace

GroupScales joined(const GroupScales& given) {
  const auto& [scale, zeros] = given;
  requireSameDevice("zeros", zeros, "scale", scale);
  requireType("scale", scale, {ScalarType::Half, ScalarType::BFloat16});
  requireType("zeros", zeros, {ScalarType::Int});
  if (scale.dim() != 2 && scale.dim() != 3)
    refuse("scale has shape ", sizesOf(scale),
           ", but must be [outputs, groups] or [experts, outputs, groups]");
  Sizes sizes = sizesOf(scale);
  sizes.rbegin()[1] = ceilDiv(scale.size(-2), 8);
  requireSizes("zeros", zeros, sizes, "a word for 8 outputs of each group");
  if (scale.numel() == 0) return given;

  const int64_t zerosAt = padded(bytesOfMatrix(scale));
  const int64_t setBytes = padded(zerosAt + bytesOfMatrix(zeros));
  const Place ofScale{0, setBytes};
  const Place ofZeros{zerosAt, setBytes};
  const auto* first = static_cast<const std::byte*>(scale.const_data_ptr());
  if (storageOf(scale) == storageOf(zeros) && ofScale.holds(scale, first) && ofZeros.holds(zeros, first))
    return given;

  const Tensor memory =
      allocate(scale, ScalarType::Byte, {(scale.dim() == 3 ? scale.size(0) : 1) * setBytes});
  return {ofScale.copyOf(scale, memory), ofZeros.copyOf(zeros, memory)};
}

}  // namespace gemmlt::pytorch
