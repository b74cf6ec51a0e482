#include "library/torch/tensors.hpp"

#include <algorithm>

namespace gemmlt::pytorch {
namespace {

struct KnownType {
  ScalarType type;
  const char* name;
  gemmltDataType_t dataType = GEMMLT_DATATYPE_INVALID;
};

constexpr KnownType kTypes[] = {{ScalarType::Float, "float32", GEMMLT_R_32F},
                                {ScalarType::Half, "float16", GEMMLT_R_16F},
                                {ScalarType::BFloat16, "bfloat16", GEMMLT_R_16BF},
                                {ScalarType::Char, "int8", GEMMLT_R_8I},
                                {ScalarType::Float8_e4m3fn, "float8_e4m3fn", GEMMLT_R_8F_E4M3},
                                {ScalarType::Float8_e4m3fnuz, "float8_e4m3fnuz", GEMMLT_R_8F_E4M3_FNUZ},
                                {ScalarType::Float8_e5m2, "float8_e5m2"},
                                {ScalarType::Float8_e8m0fnu, "float8_e8m0fnu"},
                                {ScalarType::Float4_e2m1fn_x2, "float4_e2m1fn_x2"},
                                {ScalarType::Double, "float64"},
                                {ScalarType::Byte, "uint8"},
                                {ScalarType::Short, "int16"},
                                {ScalarType::Int, "int32"},
                                {ScalarType::Long, "int64"}};

std::string deviceOf(const Tensor& tensor) {
  if (tensor.is_cuda()) return "cuda:" + std::to_string(tensor.get_device_index());
  return tensor.is_cpu() ? "cpu" : "meta";
}

std::pair<int32_t, int32_t> deviceTypeAndIndexOf(const Tensor& tensor) {
  int32_t type = 0;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_device_type(tensor.get(), &type));
  return {type, tensor.get_device_index()};
}

}  // namespace

std::ostream& operator<<(std::ostream& text, const Sizes& sizes) {
  text << '[';
  for (size_t i = 0; i < sizes.size(); ++i) text << (i == 0 ? "" : ", ") << sizes[i];
  return text << ']';
}

std::string nameOf(ScalarType type) {
  const auto* known = std::ranges::find(kTypes, type, &KnownType::type);
  return known != std::end(kTypes) ? known->name : torch::headeronly::toString(type);
}

// In PyTorch 2.10, Tensor::scalar_type throws for the types of MXFP4. Their numbers are those of saved
// models.
ScalarType typeOf(const Tensor& tensor) {
  int32_t type = 0;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_dtype(tensor.get(), &type));
  return static_cast<ScalarType>(type);
}

void requireType(const char* name, const Tensor& tensor, std::initializer_list<ScalarType> allowed,
                 std::string_view when) {
  const ScalarType type = typeOf(tensor);
  if (std::ranges::count(allowed, type) != 0) return;
  std::string list;
  for (const ScalarType& each : allowed)
    list += (list.empty() ? "" : &each == allowed.end() - 1 ? " or " : ", ") + nameOf(each);
  refuse(name, " is ", nameOf(type), ", but must be ", list, when.empty() ? "" : " ", when);
}

gemmltDataType_t dataTypeOf(ScalarType type) {
  const auto* known = std::ranges::find(kTypes, type, &KnownType::type);
  return known != std::end(kTypes) ? known->dataType : GEMMLT_DATATYPE_INVALID;
}

Sizes sizesOf(const Tensor& tensor) { return tensor.sizes().vec(); }

Sizes followedBy(Sizes sizes, std::initializer_list<int64_t> more) {
  sizes.insert(sizes.end(), more);
  return sizes;
}

void requireSizes(const char* name, const Tensor& tensor, const Sizes& sizes, std::string_view meaning) {
  if (!tensor.sizes().equals(sizes))
    refuse(name, " has shape ", sizesOf(tensor), ", but must have ", sizes, ", ", meaning);
}

void requireStrided(const char* name, const OptionalTensor& tensor) {
  if (!tensor) return;
  int32_t layout = 0;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_layout(tensor->get(), &layout));
  if (layout != aoti_torch_layout_strided())
    refuse(name, " is sparse or jagged, but must be a strided tensor");
}

void requireSameDevice(const char* name, const OptionalTensor& tensor, const char* otherName,
                       const Tensor& other) {
  if (tensor && deviceTypeAndIndexOf(*tensor) != deviceTypeAndIndexOf(other))
    refuse(name, " is on ", deviceOf(*tensor), ", but ", otherName, " is on ", deviceOf(other));
}

Tensor allocate(const Tensor& beside, ScalarType type, const Sizes& sizes, Sizes strides) {
  if (strides.empty()) {
    strides.assign(sizes.size(), 1);
    for (size_t i = sizes.size(); i > 1; --i)
      strides[i - 2] = strides[i - 1] * std::max<int64_t>(sizes[i - 1], 1);
  }
  const auto [deviceType, index] = deviceTypeAndIndexOf(beside);
  AtenTensorHandle tensor = nullptr;
  if (aoti_torch_empty_strided(std::ssize(sizes), sizes.data(), strides.data(), static_cast<int32_t>(type),
                               deviceType, index, &tensor) != AOTI_TORCH_SUCCESS)
    refuse("out of memory on ", deviceOf(beside), " for a tensor of ", nameOf(type), " and shape ", sizes);
  return Tensor(tensor);
}

Tensor dense(const Tensor& tensor) {
  return tensor.is_contiguous() ? tensor : torch::stable::contiguous(tensor);
}

}  // namespace gemmlt::pytorch
