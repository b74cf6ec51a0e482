#include "clients/tests/cases.hpp"

#include <algorithm>

namespace gemmlt::test {
namespace {

int64_t roundedUp(int64_t value, int64_t unit) { return ceilDiv(value, unit) * unit; }

int64_t oddMultipleAbove(int64_t value, int64_t unit) { return ((value / unit + 1) | 1) * unit; }

}  // namespace

std::vector<Epilogue> epiloguesOf(const TypeSet& types) {
  const DataType accumulator = accumulatorOf(types.math);
  std::vector<Epilogue> epilogues;
  for (const Activation activation : {Activation::none, Activation::relu, Activation::gelu}) {
    if (activation == Activation::gelu && accumulator != DataType::f32) continue;
    epilogues.push_back({activation, Bias::none, types.output});
    epilogues.push_back({activation, Bias::perRow, types.output});
  }
  if (types.output != accumulator) epilogues.push_back({Activation::none, Bias::perRow, accumulator});
  return epilogues;
}

Trial packedTrial(TypeSet types, Layout layout, int64_t m, int64_t n, int64_t k, int64_t batch) {
  Trial trial;
  trial.problem = clients::packedProblem(types, layout, m, n, k, batch);
  trial.alpha = 2;
  trial.beta = -3;
  return trial;
}

Trial padded(Trial trial, Alignment alignment, const KernelLimits& limits) {
  const bool full = alignment == Alignment::full;
  const auto pad = [&](const clients::Storage& storage, int64_t leastBytes, int64_t extra, Strides& strides,
                       int64_t& offset) {
    const int64_t unit = std::max<int64_t>(1, (full ? kFullAlignment : leastBytes) / bytesOf(storage.type));
    strides.ld = oddMultipleAbove(storage.rows + extra * unit, unit);
    strides.batch = oddMultipleAbove(strides.ld * storage.columns, unit);
    offset = unit;
  };
  Problem& problem = trial.problem;
  pad(trial.a(), limits.alignment, 0, problem.a, trial.offsets.a);
  pad(trial.b(), limits.alignment, 0, problem.b, trial.offsets.b);
  pad(trial.c(), 1, 2, problem.c, trial.offsets.c);  // Unlike D's, so that confusing the two shows.
  pad(trial.d(), 1, 0, problem.d, trial.offsets.d);
  trial.offsets.bias = trial.offsets.workspace = full ? 0 : 1;
  return trial;
}

Trial withEpilogue(Trial trial, const Epilogue& epilogue) {
  trial.problem.activation = epilogue.activation;
  trial.problem.bias = epilogue.bias;
  trial.problem.biasType = epilogue.biasType;
  // Brings the sums to where GELU differs from ReLU.
  if (epilogue.activation == Activation::gelu && trial.alpha != 0) trial.alpha = 1.0 / 32;
  return trial;
}

Trial trialFor(const Solution& solution, int64_t m, int64_t n, int64_t k, int64_t batch,
               Alignment alignment) {
  const KernelLimits& limits = catalog().kernelOf(solution).limits;
  k = std::max(k, limits.minK);
  for (int64_t* rows :
       {solution.layout.a == Transpose::yes ? &k : &m, solution.layout.b == Transpose::yes ? &n : &k}) {
    *rows = roundedUp(*rows, limits.rowMultiple);
  }
  Trial trial = padded(packedTrial(solution.types, solution.layout, m, n, k, batch), alignment, limits);
  trial.solution = &solution;
  return trial;
}

std::vector<Trial> spreadPast4GiB(const Trial& trial, const KernelLimits& limits) {
  constexpr int64_t kReach = (int64_t{4} << 30) + (int64_t{1} << 28);
  std::vector<Trial> trials;
  const auto spread = [&](Strides Problem::* operand, const clients::Storage& storage,
                          const KernelLimits& allowed) {
    const auto elements = [&](int64_t bytes) {
      return bytes / kFullAlignment * kFullAlignment / bytesOf(storage.type);
    };
    Problem& wide = trials.emplace_back(trial).problem;
    wide.batch = 1;
    const int64_t ld =
        elements(std::min(kReach / std::max<int64_t>(storage.columns - 1, 1), allowed.maxLdBytes));
    wide.*operand = {ld, 0};
    Problem& deep = trials.emplace_back(trial).problem;
    deep.batch = 2;
    (deep.*operand).batch = elements(std::min(kReach, allowed.maxStrideBytes));
  };
  spread(&Problem::a, trial.a(), limits);
  spread(&Problem::b, trial.b(), limits);
  spread(&Problem::c, trial.c(), {});
  spread(&Problem::d, trial.d(), {});
  return trials;
}

}  // namespace gemmlt::test
