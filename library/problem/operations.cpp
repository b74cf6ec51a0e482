#include "library/problem/operations.hpp"

#include "kernels/common/transform3d/shape.hpp"
#include "library/support/error.hpp"

namespace gemmlt {
namespace {

constexpr int64_t kMaxCount = INT32_MAX;
constexpr int64_t kMaxElements = INT64_MAX / sizeof(double);

void checkRange(std::string_view name, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    fail(kInvalid, "{} is {}, but must be from {} to {}", name, value, least, most);
}

int64_t productOf(std::string_view what, std::initializer_list<int64_t> factors, int64_t most) {
  int64_t product = 1;
  for (const int64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product) || product > most) {
      fail(kInvalid, "{} are {}, but must be at most {}", what, fmt::to_string(fmt::join(factors, " x ")),
           most);
    }
  }
  return product;
}

int64_t paddedSize(const ConvolutionAxis& axis) {
  return int64_t{axis.input} + axis.padBefore + axis.padAfter;
}

ConvolutionAxis axisOf(std::string_view name, int64_t input, int64_t filter, int64_t stride, int64_t dilation,
                       int64_t padBefore, int64_t padAfter) {
  const int64_t padded = input + padBefore + padAfter;
  const int64_t reach = (filter - 1) * dilation + 1;
  if (padded > kMaxCount)
    fail(kInvalid, "the padded {} is {}, but must be at most {}", name, padded, kMaxCount);
  if (reach > padded) {
    fail(kInvalid, "the output is empty: the dilated filter's {0} is {1}, but the padded input's is only {2}",
         name, reach, padded);
  }
  const auto narrow = [](int64_t value) { return static_cast<int32_t>(value); };
  return {narrow(input),   narrow(filter),   narrow((padded - reach) / stride + 1),
          narrow(stride),  narrow(dilation), narrow(padBefore),
          narrow(padAfter)};
}

bool readsEachOnce(const ConvolutionAxis& axis) {
  return axis.filter == 1 && axis.stride == 1 && paddedSize(axis) == axis.input;
}

}  // namespace

ConvolutionGeometry ConvolutionGeometry::of(const Problem& problem) {
  const auto& [images, channels, y, x] = problem.convolution;
  return {images,   y.input,    x.input,    channels,    problem.m,  y.filter,    x.filter,  y.stride,
          x.stride, y.dilation, x.dilation, y.padBefore, y.padAfter, x.padBefore, x.padAfter};
}

void ConvolutionGeometry::applyTo(Problem& problem) const {
  for (const GeometryField& field : kGeometryFields)
    checkRange(field.attribute, this->*field.value, ConvolutionGeometry{}.*field.value, kMaxCount);
  const ConvolutionAxis y = axisOf("height", height, filterHeight, strideY, dilationY, padTop, padBottom);
  const ConvolutionAxis x = axisOf("width", width, filterWidth, strideX, dilationX, padLeft, padRight);
  problem.m = filters;
  problem.n = productOf("the output's pixels", {images, y.output, x.output}, kMaxCount);
  problem.k = productOf("a filter's elements", {filterHeight, filterWidth, channels}, kMaxCount);
  productOf("the padded input's elements", {images, paddedSize(y), paddedSize(x), channels}, kMaxElements);
  productOf("the filters' elements", {problem.m, problem.k}, kMaxElements);
  productOf("the output's elements", {problem.n, problem.m}, kMaxElements);

  problem.operation = readsEachOnce(y) && readsEachOnce(x) ? Operation::matmul : Operation::convolution;
  problem.convolution = {static_cast<int32_t>(images), static_cast<int32_t>(channels), y, x};
  problem.layout = {Transpose::yes, Transpose::no};
  problem.batch = 1;
  problem.a = {.ld = problem.k};
  problem.b = {.ld = channels};
  problem.c = problem.d = {.ld = filters};
}

Problem TransformGeometry::problem() const {
  checkRange("SIDE", side, 1, transform3d::kMaxSide);
  checkRange("COUNT", count, 1, kMaxCount);
  const int64_t volume = side * side * side;
  const auto stridesOf = [&](std::string_view name, int64_t stride) {
    if (stride == 0) stride = volume;
    checkRange(name, stride, volume, kMaxElements / count);
    return Strides{side, count == 1 ? 0 : stride};
  };
  return {.m = side,
          .n = side,
          .k = side,
          .batch = count,
          .a = stridesOf("INPUT_STRIDE", inputStride),
          .b = {.ld = side},
          .c = stridesOf("OUTPUT_STRIDE", outputStride),
          .d = stridesOf("OUTPUT_STRIDE", outputStride),
          .types = {DataType::f64, DataType::f64, DataType::f64, Math::f64},
          .biasType = DataType::f64,
          .operation = Operation::transform3d};
}

}  // namespace gemmlt
