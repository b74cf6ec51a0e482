#include "clients/tests/torch/support.hpp"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>
#include <dlfcn.h>

namespace gemmlt::test {

Arguments with(Arguments arguments, const Arguments& changes) {
  for (const auto& [name, value] : changes) arguments[name] = value;
  return arguments;
}

std::vector<c10::IValue> results(const std::string& name, const Arguments& arguments) {
  const auto handle = c10::Dispatcher::singleton().findSchemaOrThrow(("gemmlt::" + name).c_str(), "");
  std::vector<c10::IValue> stack;
  handle.schema().checkAndNormalizeInputs(stack, {arguments.begin(), arguments.end()});
  handle.callBoxed(stack);
  return stack;
}

Tensor call(const std::string& name, const Arguments& arguments) {
  return results(name, arguments)[0].toTensor();
}

testing::AssertionResult refuses(const std::string& name, const Arguments& arguments,
                                 const std::string& cause) {
  try {
    results(name, arguments);
  } catch (const std::runtime_error& error) {
    const std::string sentence = error.what();
    if (sentence.starts_with("gemmlt::" + name + ": ") && sentence.find(cause) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it said \"" << sentence << "\", without \"" << cause << '"';
  }
  return testing::AssertionFailure() << "it ran, although " << cause;
}

testing::AssertionResult same(const Tensor& actual, const Tensor& expected, at::ScalarType type) {
  if (actual.scalar_type() != type || actual.sizes() != expected.sizes()) {
    return testing::AssertionFailure()
           << c10::str("it is ", actual.scalar_type(), actual.sizes(), ", and not ", type, expected.sizes());
  }
  const auto wrong = actual.ne(expected.to(type)).sum().item<int64_t>();
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong << " of " << actual.numel() << " values differ";
}

Tensor integers(at::IntArrayRef sizes, int64_t low, int64_t high, at::ScalarType type) {
  return at::randint(low, high + 1, sizes, at::kLong).to(type);
}

Tensor powersOfTwo(at::IntArrayRef sizes, at::ScalarType type) {
  return integers(sizes, -2, 1).exp2().to(type);
}

Tensor int32s(const std::vector<int32_t>& values) { return at::tensor(values, at::kInt); }

Tensor strided(const Tensor& tensor) {
  std::vector<int64_t> sizes = tensor.sizes().vec();
  sizes.push_back(2);
  return at::zeros(sizes, tensor.options()).select(-1, 1).copy_(tensor);
}

Tensor packedInWords(const Tensor& codes, int64_t dimension) {
  const Tensor last = codes.to(at::kLong).transpose(dimension, -1);
  std::vector<int64_t> sizes = last.sizes().vec();
  sizes.back() = (sizes.back() + 7) / 8;
  const Tensor words = at::zeros(sizes, at::kLong);
  for (int64_t i = 0; i < last.size(-1); ++i)
    words.select(-1, i / 8).add_(last.select(-1, i), 1L << i % 8 * 4);
  return words.to(at::kInt).transpose(dimension, -1).contiguous();
}

Tensor spread(const Tensor& values, int64_t count, int64_t size, int64_t dimension) {
  return values.to(at::kDouble).repeat_interleave(count, dimension).narrow(dimension, 0, size);
}

}  // namespace gemmlt::test

int main(int count, char** arguments) {
  testing::InitGoogleTest(&count, arguments);
  // This is all that torch.ops.load_library does.
  if (dlopen(GEMMLT_OPERATORS, RTLD_NOW) == nullptr) {
    std::cerr << dlerror() << '\n';
    return EXIT_FAILURE;
  }
  return RUN_ALL_TESTS();
}
