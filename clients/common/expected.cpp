#include "clients/common/expected.hpp"

#include <algorithm>
#include <cmath>

namespace gemmlt::clients {
namespace {

constexpr double kSteepestSlope = 1.13;  // It is GELU's, and no activation has a steeper one.

double scalarIn(const MatmulCase& matmul, const Inputs& inputs, Part part) {
  const Source source(inputs[part], matmul.storage(part));
  return source ? source.at(0) : 1;
}

double outerScale(const Source& scales, Scale scale, int64_t line) {
  if (scale == Scale::scalar) return scales.at(0);
  return scale == Scale::vector ? scales.at(line) : 1;
}

// t times a gate that goes from 0 to 1.
Expected gated(Expected t, double gate, double ownError) {
  if (std::isinf(t.value)) return {std::max(t.value, 0.0)};
  return {t.value * gate, kSteepestSlope * t.bound + ownError * std::abs(t.value)};
}

// It allows for the rounding of the product, and of one addition in a factor.
Expected productOf(Expected x, Expected y) {
  const double value = x.value * y.value;
  return {value, x.bound * (std::abs(y.value) + y.bound) + y.bound * std::abs(x.value) +
                     2 * epsilonOf(DataType::f32) * std::abs(value)};
}

double geluTanh(double x) { return std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)); }

// GELU's derivative. An error in tanh reaches it directly, and through 1 - tanh^2 by twice the cubic.
Expected geluSlope(double x, double ownError) {
  constexpr double kFlatFrom = 32;  // Even in f64.
  if (std::abs(x) > kFlatFrom) return {x > 0 ? 1.0 : 0.0};
  const double tanh = geluTanh(x);
  const double cubic = 0.5 * 0.7978845608028654 * (x + 3 * 0.044715 * x * x * x);
  return {0.5 + 0.5 * tanh + cubic * (1 - tanh * tanh), ownError * (1 + 2 * std::abs(cubic))};
}

}  // namespace

// Rounding keeps order, so a right result lies between the rounded ends of the allowed interval.
bool Expected::admits(double actual, DataType type) const {
  if (std::isnan(value)) return std::isnan(actual);
  if (bound == 0 || std::isinf(value)) return actual == value || actual == roundTo(type, value);
  return actual == value ||
         (actual >= roundTo(type, value - bound) && actual <= roundTo(type, value + bound));
}

// Each addition loses up to a unit in the last place of the running sum, and matrix units truncate, so the
// losses can all have one sign. The running sum is the part of the value reached so far plus a random walk of
// about scale / sqrt(k). The worst case, k * scale, would let whole terms go missing. The 8 also covers the
// few roundings of alpha and the scales.
Allowance::Allowance(Math math, int64_t terms, Accuracy accuracy) {
  if (accuracy == Accuracy::exact) return;
  const double epsilon = epsilonOf(accumulatorOf(math));
  ofValue = epsilon * static_cast<double>(terms) / 4;
  ofScale = epsilon * (8 + std::sqrt(terms));
  ofAddends = 4 * epsilon;
}

Allowance::Allowance(const Problem& problem, Accuracy accuracy)
    : Allowance(problem.types.math, problem.k, accuracy) {
  if (accuracy == Accuracy::exact) return;
  const TypeSet& types = problem.types;
  const auto k = static_cast<double>(std::max<int64_t>(problem.k, 1));
  // Relative errors in single terms walk at random; eight deviations are allowed.
  const auto allowPerTerm = [&](double relative) {
    ofValue += relative;
    ofScale += relative * std::min(1.0, 8 / std::sqrt(k));
  };
  // The sum is exact, so only its conversion and the roundings of alpha and the scales are left.
  if (scalesIntegerSums(types)) {
    ofValue = 8 * epsilonOf(DataType::f32);
    ofScale = 0;
  }
  // Two factors, each cut to 10 bits. Three bf16 products keep 16, and so stay within this.
  if (types.math == Math::tf32) allowPerTerm(0x1p-9);
  if (accuracy >= Accuracy::shortSums && isNarrowFloat(types.a) && isNarrowFloat(types.b)) {
    // Each term is cut to the 14th bit of a running sum over `span` terms, which is about scale * sqrt(span)
    // / k. Those cuts have the terms' signs, and walk. The sum's own cuts, one in 32 terms, may all have one
    // sign; four deviations of that sum are allowed.
    constexpr double kLastPlace = 0x1p-13;
    const double span = problem.fastAccumulate ? k : std::min(k, 128.0);
    ofValue += kLastPlace * span / 4;
    ofScale += kLastPlace * (8 * std::sqrt(span / k) + 4 * std::sqrt(span) / 32);
  }
  if (accuracy == Accuracy::narrowSums && bytesOf(types.output) > 1) {
    allowPerTerm(2 * epsilonOf(types.output));
    ofAddends += epsilonOf(types.output);
  }
}

Expected Allowance::of(const Product& product) const {
  return {product.value, ofValue * std::abs(product.value) + ofScale * product.scale};
}

Epilogue::Epilogue(const MatmulCase& matmul, const Inputs& inputs)
    : problem_(matmul.problem),
      picks_(matmul.picks),
      c_(inputs.c, matmul.c()),
      bias_(inputs.bias, matmul.bias()),
      aux_(inputs.aux, matmul.storage(Part::aux)),
      alphas_(inputs.alpha, matmul.storage(Part::alpha)),
      betas_(inputs.beta, matmul.storage(Part::beta)),
      scaleA_(inputs.scaleA, matmul.storage(Part::scaleA)),
      scaleB_(inputs.scaleB, matmul.storage(Part::scaleB)),
      alpha_(roundTo(accumulatorOf(problem_.types.math), matmul.alpha)),
      beta_(roundTo(accumulatorOf(problem_.types.math), matmul.beta)),
      scaleD_(scalarIn(matmul, inputs, Part::scaleD)),
      scaleAux_(scalarIn(matmul, inputs, Part::scaleAux)),
      clampLow_(matmul.clampLow),
      clampHigh_(matmul.clampHigh) {
  if (problem_.scalars == Scalars::alphaVector) alpha_ = 1;
  if (beta_ != 0) scaleC_ = scalarIn(matmul, inputs, Part::scaleC);
}

double Epilogue::alphaOf(int64_t matrix) const {
  return problem_.alphaPerBatch ? alphas_.at(matrix) : alpha_;
}

double Epilogue::factorOfRow(int64_t row, int64_t matrix) const {
  const bool varies = problem_.scalars == Scalars::alphaVector && !problem_.transposed;
  return (varies ? alphas_.at(row) : alphaOf(matrix)) * outerScale(scaleA_, problem_.scaleA, row);
}

double Epilogue::factorOfColumn(int64_t column) const {
  const bool varies = problem_.scalars == Scalars::alphaVector && problem_.transposed;
  const bool gathered = problem_.gathers && problem_.scaleB == Scale::vector;
  const std::optional<int64_t> token = gathered ? picks_.tokenAt(column) : column;
  return (varies ? alphas_.at(column) : 1) * (token ? outerScale(scaleB_, problem_.scaleB, *token) : 1);
}

std::pair<double, double> Epilogue::addends(int64_t row, int64_t column, int64_t matrix) const {
  const double beta = problem_.betaPerBatch && beta_ != 0 ? betas_.at(matrix) : beta_;
  return {beta == 0 ? 0 : beta * scaleC_ * c_.at(row, column, matrix),
          problem_.bias == Bias::perRow ? bias_.at(problem_.transposed ? column : row) : 0};
}

std::vector<int64_t> Epilogue::rowsBehind(int64_t row) const {
  if (!problem_.gated()) return {row};
  return {gateRowOf(row), upRowOf(row)};
}

Expected Epilogue::combined(const Product& product, int64_t row, int64_t column, int64_t matrix,
                            const Allowance& allowance) const {
  const bool vector = problem_.scalars == Scalars::alphaVector;
  const bool counts =
      problem_.k != 0 && (vector ? alphas_.at(problem_.transposed ? column : row) : alphaOf(matrix)) != 0;
  const double factor = counts ? factorOfRow(row, matrix) * factorOfColumn(column) : 0;
  const Expected sum = counts ? allowance.of(product) : Expected{};
  const auto [c, bias] = addends(row, column, matrix);
  Expected t{factor * sum.value + c + bias,
             std::abs(factor) * sum.bound + allowance.ofAddends * (std::abs(c) + std::abs(bias))};
  if (problem_.types.math == Math::i32) t.value = roundTo(DataType::i32, t.value);  // It wraps before ReLU.
  return t;
}

Epilogue::Element Epilogue::apply(std::span<const Product> products, int64_t row, int64_t column,
                                  int64_t matrix, const Allowance& allowance, Accuracy accuracy) const {
  const Expected t = combined(products[0], gateRowOf(row), column, matrix, allowance);
  // Of an exponential and a reciprocal within a few units of f32's last place, or of an approximate tanh.
  const double ownError = accuracy == Accuracy::narrowSums ? 0x1p-10 : 0x1p-20;
  const double limit = clampHigh_ == 0 ? 7 : clampHigh_;
  Expected y = t;
  switch (problem_.activation) {
    case Activation::none: break;
    case Activation::relu: y.value = t.value < 0 ? 0 : t.value; break;
    case Activation::clamp: y.value = std::max(std::min(t.value, clampHigh_), clampLow_); break;
    case Activation::geglu:
    case Activation::gelu: y = gated(t, 0.5 + 0.5 * geluTanh(t.value), ownError); break;
    case Activation::swiglu:
    case Activation::swish: y = gated(t, 1 / (1 + std::exp(-t.value)), ownError); break;
    case Activation::clampedSwiglu:
      y = {std::min(t.value, limit), std::isinf(t.value) ? 0 : t.bound};
      y = gated(y, 1 / (1 + std::exp(-1.702 * y.value)), ownError);
      break;
    case Activation::geluGradient: {
      const Expected slope = geluSlope(aux_.at(row, column, matrix), ownError);
      y = {t.value * slope.value, kSteepestSlope * t.bound + std::abs(t.value) * slope.bound};
    }
  }
  if (problem_.gated()) {
    Expected up = combined(products[1], upRowOf(row), column, matrix, allowance);
    if (problem_.activation == Activation::clampedSwiglu) {
      // What overflows is clamped, and so is its error.
      up.bound = std::isinf(up.value) ? 0 : up.bound;
      up.value = std::clamp(up.value, -limit, limit) + 1;
    }
    y = productOf(y, up);
  }
  const auto scaled = [&](Expected x, double scale) {
    const double rounding = scale == 1 ? 0 : allowance.ofAddends * std::abs(x.value);
    return Expected{x.value * scale, (x.bound + rounding) * std::abs(scale)};
  };
  return {scaled(t, scaleAux_), y, scaled(y, scaleD_)};
}

}  // namespace gemmlt::clients
