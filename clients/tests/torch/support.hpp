// Calls the operators as Python does, and makes layers whose products are exact in f32.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <gtest/gtest.h>

#include <map>

namespace gemmlt::test {

using at::Tensor;
using Arguments = std::map<std::string, c10::IValue>;

// Those of `changes` win.
Arguments with(Arguments arguments, const Arguments& changes);
std::vector<c10::IValue> results(const std::string& name, const Arguments& arguments);
Tensor call(const std::string& name, const Arguments& arguments);
testing::AssertionResult refuses(const std::string& name, const Arguments& arguments,
                                 const std::string& cause);

// The type, the shape and every value agree, once `expected` is rounded to `type`.
testing::AssertionResult same(const Tensor& actual, const Tensor& expected, at::ScalarType type = at::kFloat);

// From `low` up to and including `high`.
Tensor integers(at::IntArrayRef sizes, int64_t low, int64_t high, at::ScalarType type = at::kDouble);
Tensor powersOfTwo(at::IntArrayRef sizes, at::ScalarType type);
Tensor int32s(const std::vector<int32_t>& values);
// The same values, with a gap behind each.
Tensor strided(const Tensor& tensor);
// Eight codes along `dimension` make a word, with the first in the lowest bits.
Tensor packedInWords(const Tensor& codes, int64_t dimension);
// Each value stands for `count` along the dimension, of which `size` are kept.
Tensor spread(const Tensor& values, int64_t count, int64_t size, int64_t dimension = -1);

}  // namespace gemmlt::test
