// What the operators need of PyTorch's stable ABI.
#pragma once

#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <array>
#include <gemmlt/gemmlt.hpp>
#include <optional>
#include <sstream>
#include <vector>

namespace gemmlt::pytorch {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;
using OptionalTensor = std::optional<Tensor>;
using Sizes = std::vector<int64_t>;

// These print as Python prints them.
std::ostream& operator<<(std::ostream& text, const Sizes& sizes);
std::string nameOf(ScalarType type);

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream sentence;
  (sentence << ... << parts);
  throw std::runtime_error(sentence.str());
}

ScalarType typeOf(const Tensor& tensor);
void requireType(const char* name, const Tensor& tensor, std::initializer_list<ScalarType> allowed,
                 std::string_view when = "");
// The library's name for a type of whole bytes.
gemmltDataType_t dataTypeOf(ScalarType type);

Sizes sizesOf(const Tensor& tensor);
Sizes followedBy(Sizes sizes, std::initializer_list<int64_t> more);
void requireSizes(const char* name, const Tensor& tensor, const Sizes& sizes, std::string_view meaning);
void requireStrided(const char* name, const OptionalTensor& tensor);
void requireSameDevice(const char* name, const OptionalTensor& tensor, const char* otherName,
                       const Tensor& other);

// Uninitialised, on the device of `beside`, and contiguous unless there are strides.
Tensor allocate(const Tensor& beside, ScalarType type, const Sizes& sizes, Sizes strides = {});
// The tensor itself if it is contiguous, or else a copy that is.
Tensor dense(const Tensor& tensor);

inline int64_t ceilDiv(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

// Calls one of PyTorch's own operators, whose results replace its arguments on the stack.
inline void dispatch(const char* name, const char* overload, StableIValue* stack) {
  if (torch_call_dispatcher(name, overload, stack, TORCH_ABI_VERSION) != AOTI_TORCH_SUCCESS)
    refuse(name, " failed inside PyTorch");
}

// The same for at most one result. It takes every argument of the schema, and integers as int64_t.
template <class Result = Tensor, class... Args>
Result callAten(const char* name, const char* overload, const Args&... arguments) {
  std::array stack{torch::stable::detail::from(arguments)...};
  dispatch(name, overload, stack.data());
  if constexpr (!std::is_void_v<Result>) return torch::stable::detail::to<Result>(stack[0]);
}

}  // namespace gemmlt::pytorch
