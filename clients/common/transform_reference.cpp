#include "clients/common/transform_reference.hpp"

#include <fmt/format.h>

#include <cmath>
#include <mutex>

#include "clients/common/parallel.hpp"

namespace gemmlt::clients {
namespace {

// Each pass sums over the first index and makes the new one the last, so three restore the order.
std::vector<double> threeGemms(std::vector<double> tensor, const std::vector<double>& matrix, int64_t side) {
  const int64_t area = side * side;
  for (int pass = 0; pass < 3; ++pass) {
    std::vector<double> next(tensor.size());
    for (int64_t rest = 0; rest < area; ++rest) {
      for (int64_t i = 0; i < side; ++i) {
        const double value = tensor[i * area + rest];
        for (int64_t a = 0; a < side; ++a) next[rest * side + a] += value * matrix[i * side + a];
      }
    }
    tensor = std::move(next);
  }
  return tensor;
}

template <class Tensor>
Tensor read(const Source& source, int64_t matrix) {
  const Storage& storage = source.storage();
  Tensor tensor{std::vector<double>(storage.rows * storage.columns), {}};
  tensor.magnitudes.resize(tensor.values.size());
  const int64_t first = storage.offset(0, 0, matrix);
  for (int64_t at = 0; at < std::ssize(tensor.values); ++at) {
    tensor.values[at] = source[first + at];
    tensor.magnitudes[at] = std::abs(tensor.values[at]);
  }
  return tensor;
}

}  // namespace

TransformReference::TransformReference(const MatmulCase& transform, const Inputs& inputs, double keptLimit)
    : side_(transform.problem.k),
      input_(inputs.a, transform.a()),
      output_(transform.d()),
      matrix_(read<Tensor>({inputs.b, transform.b()}, 0)),
      kept_(static_cast<size_t>(std::min(1.0, 2 * keptLimit / transform.flops()) * output_.batch)) {
  parallelFor(std::ssize(kept_), [&](int64_t tensor) { kept_[tensor] = compute(tensor); });
}

double TransformReference::flops() const { return 6 * std::pow(side_, 4) * kept_.size(); }

TransformReference::Tensor TransformReference::compute(int64_t tensor) const {
  auto [values, magnitudes] = read<Tensor>(input_, tensor);
  return {threeGemms(std::move(values), matrix_.values, side_),
          threeGemms(std::move(magnitudes), matrix_.magnitudes, side_)};
}

Verdict TransformReference::check(const std::byte* output, Accuracy accuracy) const {
  const double relative = accuracy == Accuracy::exact ? 0 : 3 * side_ * epsilonOf(DataType::f64);
  const Elements actual(output, DataType::f64);
  std::mutex mutex;
  Verdict verdict;
  double errorSquares = 0;
  double squares = 0;
  parallelFor(output_.batch, [&](int64_t tensor) {
    const auto [values, magnitudes] = tensor < std::ssize(kept_) ? kept_[tensor] : compute(tensor);
    const int64_t first = output_.offset(0, 0, tensor);
    double ownErrors = 0;
    double ownSquares = 0;
    double largestBound = 0;
    std::optional<int64_t> wrong;
    for (int64_t at = 0; at < std::ssize(values); ++at) {
      const double error = actual[first + at] - values[at];
      const double bound = relative * magnitudes[at];
      ownErrors += error * error;
      ownSquares += values[at] * values[at];
      largestBound = std::max(largestBound, bound);
      if (!wrong && (std::isnan(values[at]) ? !std::isnan(actual[first + at]) : !(std::abs(error) <= bound)))
        wrong = at;
    }
    const std::scoped_lock lock(mutex);
    errorSquares += ownErrors;
    squares += ownSquares;
    verdict.absoluteBound = std::max(verdict.absoluteBound, largestBound);
    if (!wrong || verdict.mismatch) return;
    verdict.mismatch = fmt::format("element [{}][{}][{}] of tensor {} is {}, but should be {} within {:.3g}",
                                   *wrong / side_ / side_, *wrong / side_ % side_, *wrong % side_, tensor,
                                   actual[first + *wrong], values[*wrong], relative * magnitudes[*wrong]);
  });
  verdict.normError = std::sqrt(errorSquares / (squares > 0 ? squares : 1));
  return verdict;
}

}  // namespace gemmlt::clients
