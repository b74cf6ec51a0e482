#include "clients/common/plain_reference.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "clients/common/mistakes.hpp"
#include "clients/common/out_scale_check.hpp"
#include "clients/common/parallel.hpp"
#include "clients/common/weight_scales.hpp"

namespace gemmlt::clients {
namespace {

constexpr int64_t kRun = 512;  // Columns. A wrong element must stand out from the rounding of this many.

std::vector<int64_t> range(int64_t first, int64_t end) {
  std::vector<int64_t> indices(end - first);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

// The first, the last, and one at random from each of the equal parts between.
std::vector<int64_t> spread(int64_t size, double wanted, Random& random) {
  const int64_t parts = std::max<int64_t>(2, std::llround(wanted) - 2);
  if (parts + 2 >= size) return range(0, size);
  std::vector<int64_t> indices{0};
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t index = 1 + (part * (size - 2) + random.below(size - 2)) / parts;
    if (index != indices.back()) indices.push_back(index);  // Neighbouring parts can share one.
  }
  indices.push_back(size - 1);
  return indices;
}

// A scale can be checked only with all the rows of its block.
std::vector<int64_t> spreadInBlocks(int64_t size, double wanted, Random& random) {
  constexpr int64_t kRows = OutScaleCheck::kRows;
  std::vector<int64_t> indices;
  for (const int64_t block : spread(size / kRows, wanted / kRows, random))
    std::ranges::copy(range(block * kRows, (block + 1) * kRows), std::back_inserter(indices));
  return indices;
}

// Lines of `k` values that lie one after another.
Lines linesIn(const std::vector<double>& values, int64_t k, int64_t lines, int64_t batch) {
  return {{std::as_bytes(std::span(values)), {DataType::f64, k, lines, batch, {k, k * lines}}}, true};
}

}  // namespace

Reference::Plain::Plain(const MatmulCase& matmul, const Inputs& inputs, double wholeLimit)
    : matmul_(matmul),
      a_{{inputs.a, matmul.a()},
         problem_.layout.a == Transpose::yes,
         problem_.scaleA,
         {inputs.scaleA, matmul.storage(Part::scaleA)},
         problem_.scaleStridesA},
      b_{{inputs.b, matmul.b()}, problem_.layout.b == Transpose::no,
         problem_.scaleB,        {inputs.scaleB, matmul.storage(Part::scaleB)},
         problem_.scaleStridesB, problem_.convolution},
      epilogue_(matmul, inputs),
      depth_(matmul.alpha == 0 ? 0 : problem_.k) {
  if (problem_.gathers) b_.picks = matmul.picks;
  if (bitsOf(problem_.types.a) == 4 && bitsOf(problem_.types.b) == 16) {
    a_.widenedTo = problem_.types.b;
    a_.isUnsigned = problem_.unsignedA;
    a_.zeroPoints = {inputs.scaleA, zeroPointsBehind(a_.scales.storage())};
  }
  constexpr double kEpilogueCost = 32;
  const double costOfElement = (static_cast<double>(problem_.k) + kEpilogueCost) * problem_.batch;
  const auto m = static_cast<double>(rows_);
  const auto n = static_cast<double>(problem_.n);
  whole_ = m * n * costOfElement <= wholeLimit;
  const bool linear = problem_.activation == Activation::none && bytesOf(problem_.types.output) > 1;
  const double elements = wholeLimit * (linear ? 0.125 : 1) / costOfElement;
  double rows = whole_ ? m : std::clamp(std::sqrt(elements * m / n), std::min(m, 4.0), m);
  double columns = whole_ ? n : elements / rows;
  // A gradient of D needs whole rows of it.
  if (problem_.bias == Bias::gradientOfD && !whole_) std::tie(rows, columns) = std::pair(elements / n, n);
  Random random(1);
  const auto spreadRows = problem_.outScale == Scale::none ? spread : spreadInBlocks;
  lattice_ = {0, problem_.batch, spreadRows(rows_, rows, random), spread(problem_.n, columns, random)};
  products_ = productsOf(lattice_);
  if (whole_) return;
  signs_.resize(problem_.n);
  for (double& sign : signs_) sign = random.below(2) == 0 ? 1 : -1;
  if (linear) predictRuns();
}

std::vector<Product> Reference::Plain::productsOf(Lattice lattice) const {
  for (const int64_t row : std::exchange(lattice.rows, {}))
    std::ranges::copy(epilogue_.rowsBehind(row), std::back_inserter(lattice.rows));
  return multiply(a_, b_, lattice, depth_);
}

void Reference::Plain::predictRuns() {
  const int64_t k = depth_;
  const int64_t runs = ceilDiv(problem_.n, kRun);
  const int64_t blocks = ceilDiv(k, Lines::kStretch);
  std::vector<double> folded(k * runs * problem_.batch);
  parallelFor(blocks * runs * problem_.batch, [&](int64_t task) {
    const int64_t first = task % blocks * Lines::kStretch;
    const int64_t run = task / blocks % runs;
    const int64_t matrix = task / blocks / runs;
    std::vector<double> stretch(std::min(Lines::kStretch, k - first));
    double* sums = &folded[(matrix * runs + run) * k + first];
    for (int64_t j = run * kRun; j < std::min(problem_.n, (run + 1) * kRun); ++j) {
      b_.read(j, first, matrix, stretch);
      const double factor = signs_[j] * epilogue_.factorOfColumn(j);
      for (size_t l = 0; l < stretch.size(); ++l) sums[l] += factor * stretch[l];
    }
  });
  runs_ = multiply(a_, linesIn(folded, k, runs, problem_.batch),
                   {0, problem_.batch, range(0, rows_), range(0, runs)}, k);
}

Findings Reference::Plain::compare(const Lattice& lattice, const std::vector<Product>& products,
                                   const Outputs& outputs, Accuracy accuracy) const {
  const Allowance allowance(problem_, accuracy);
  const Source d = written(outputs, Part::d);
  const Source aux = written(outputs, Part::aux);
  const bool writesAux = aux && matmul_.writes(Part::aux);
  Mistakes ofD(Part::d);
  Mistakes ofAux(Part::aux);
  OutScaleCheck ofScales(written(outputs, Part::outScale), problem_.types.output);
  Findings found;
  if (problem_.bias == Bias::gradientOfD) {
    found.rowSums.resize(matmul_.bias().rows);
    found.rowBounds.resize(found.rowSums.size());
  }
  const size_t each = problem_.gated() ? 2 : 1;
  const Product* product = products.data();
  for (int64_t matrix = lattice.firstMatrix; matrix < lattice.firstMatrix + lattice.matrices; ++matrix) {
    for (const int64_t column : lattice.columns) {
      for (const int64_t row : lattice.rows) {
        const auto element = epilogue_.apply({product, each}, row, column, matrix, allowance, accuracy);
        product += each;
        const Expected stored = ofScales.codeOf(element.d, row, column, matrix);
        const auto [value, bound] = stored;
        const double actual = d.at(row, column, matrix);
        ofD.check(stored, actual, problem_.types.output, row, column, matrix);
        if (writesAux)
          ofAux.check(element.aux, aux.at(row, column, matrix), problem_.auxType, row, column, matrix);
        found.errorSquares += (actual - value) * (actual - value);
        found.squares += value * value;
        found.largestBound = std::max(found.largestBound, bound);
        const double magnitude = std::abs(element.activated.value);
        found.leastAmax = std::max(found.leastAmax, magnitude - element.activated.bound);
        found.mostAmax =
            std::isnan(magnitude) ? NAN : std::max(found.mostAmax, magnitude + element.activated.bound);
        if (found.rowSums.empty()) continue;
        found.rowSums[row].value += value;
        found.rowSums[row].scale += std::abs(value);
        found.rowBounds[row] += bound;
      }
    }
  }
  found.mismatch = ofD.report() + ofAux.report() + ofScales.report();
  return found;
}

// Positions in runs_. Errors with random signs add in squares, so the threshold is that of one element scaled
// by the run's length as a vector: about five deviations. A false alarm costs only time.
std::vector<int64_t> Reference::Plain::suspectRuns(const Source& d, Accuracy accuracy) const {
  constexpr int64_t kRows = 256;
  const Allowance allowance(problem_, accuracy);
  const double relative = allowance.ofValue + allowance.ofAddends + epsilonOf(problem_.types.output);
  const bool hasAddends = !runs_.empty() && epilogue_.hasAddends();
  const double unscale = 1 / epilogue_.scaleD();
  const int64_t runs = ceilDiv(problem_.n, kRun);
  const int64_t blocks = ceilDiv(rows_, kRows);
  std::vector<std::vector<int64_t>> found(blocks * runs * problem_.batch);
  parallelFor(std::ssize(found), [&](int64_t task) {
    const int64_t first = task % blocks * kRows;
    const int64_t rows = std::min(kRows, rows_ - first);
    const int64_t run = task / blocks % runs;
    const int64_t matrix = task / blocks / runs;
    std::array<double, kRows> sums{};
    std::array<double, kRows> squares{};
    for (int64_t j = run * kRun; j < std::min(problem_.n, (run + 1) * kRun); ++j) {
      for (int64_t i = 0; i < rows; ++i) {
        const double actual = d.at(first + i, j, matrix) * unscale;
        const auto [c, bias] = hasAddends ? epilogue_.addends(first + i, j, matrix) : std::pair(0.0, 0.0);
        sums[i] += signs_[j] * (actual - c - bias);
        squares[i] += actual * actual;
      }
    }
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t position = (matrix * runs + run) * rows_ + first + i;
      bool suspect = !std::isfinite(squares[i]);
      if (!suspect && !runs_.empty()) {
        const auto [value, scale] = runs_[position];
        const double factor = epilogue_.factorOfRow(first + i, matrix);
        suspect = std::abs(sums[i] - factor * value) >
                  relative * std::sqrt(squares[i]) + std::abs(factor) * allowance.ofScale * scale;
      }
      if (suspect) found[task].push_back(position);
    }
  });
  std::vector<int64_t> suspects;
  for (const std::vector<int64_t>& some : found) suspects.insert(suspects.end(), some.begin(), some.end());
  return suspects;
}

std::string Reference::Plain::screen(const Outputs& outputs, Accuracy accuracy) const {
  constexpr size_t kRowsAtOnce = 64;
  const int64_t runs = ceilDiv(problem_.n, kRun);
  const std::vector<int64_t> suspects = suspectRuns(written(outputs, Part::d), accuracy);
  std::string mismatch;
  for (auto next = suspects.begin(); next != suspects.end() && mismatch.empty();) {
    const int64_t strip = *next / rows_;
    const int64_t column = strip % runs * kRun;
    Lattice lattice{strip / runs, 1, {}, range(column, std::min(problem_.n, column + kRun))};
    for (; next != suspects.end() && *next / rows_ == strip && lattice.rows.size() < kRowsAtOnce; ++next) {
      lattice.rows.push_back(*next % rows_);
    }
    mismatch = compare(lattice, productsOf(lattice), outputs, accuracy).mismatch;
  }
  return mismatch;
}

// Of a large product it is held against D itself, which has been checked: rounding keeps order, so amax must
// round to D's largest magnitude.
std::string Reference::Plain::checkAmax(const Findings& findings, const Outputs& outputs) const {
  const double amax = written(outputs, Part::amax).at(0);
  Mistakes mistakes(Part::amax);
  if (whole_ || std::isnan(findings.mostAmax) || amax < roundTo(DataType::f32, findings.leastAmax)) {
    const double middle = (findings.leastAmax + findings.mostAmax) / 2;
    mistakes.check({middle, findings.mostAmax - middle}, amax, DataType::f32, 0);
    return mistakes.report();
  }
  const Source d = written(outputs, Part::d);
  double largest = 0;
  for (int64_t column = 0; column < problem_.n * problem_.batch; ++column) {
    const int64_t first = d.storage().offset(0, column % problem_.n, column / problem_.n);
    for (int64_t row = 0; row < rows_; ++row) largest = std::max(largest, std::abs(d[first + row]));
  }
  const double scaled = amax * std::abs(epilogue_.scaleD());
  if (Expected{scaled, scaled * epsilonOf(DataType::f32)}.admits(largest, problem_.types.output)) return {};
  return fmt::format("amax is {}, but D reaches {}\n", amax, largest);
}

std::string Reference::Plain::checkGradient(const Findings& findings, const Outputs& outputs,
                                            Accuracy accuracy) const {
  const Source gradient = written(outputs, Part::bias);
  Mistakes mistakes(Part::bias);
  if (problem_.bias == Bias::gradientOfD) {
    // Its terms are no integers, so the additions round on any data.
    const Allowance allowance(Math::f32, problem_.n, Accuracy::accumulated);
    for (const int64_t line : lattice_.rows) {
      Expected sum = allowance.of(findings.rowSums[line]);
      sum.bound += findings.rowBounds[line];
      mistakes.check(sum, gradient.at(line), problem_.biasType, line);
    }
    return mistakes.report();
  }
  Lines summed = problem_.bias == Bias::gradientOfA ? a_ : b_;
  summed.scale = Scale::none;
  const std::vector<double> ones(problem_.k, 1);
  const Allowance allowance(Math::f32, problem_.k, accuracy);
  const Lattice all{0, 1, range(0, gradient.storage().rows), {0}};
  const std::vector<Product> sums = multiply(summed, linesIn(ones, problem_.k, 1, 1), all, problem_.k);
  for (const int64_t line : all.rows)
    mistakes.check(allowance.of(sums[line]), gradient.at(line), problem_.biasType, line);
  return mistakes.report();
}

Findings Reference::Plain::check(const Outputs& outputs, Accuracy accuracy) const {
  Findings findings = compare(lattice_, products_, outputs, accuracy);
  if (!whole_ && findings.mismatch.empty()) findings.mismatch = screen(outputs, accuracy);
  if (problem_.amax) findings.mismatch += checkAmax(findings, outputs);
  if (matmul_.writes(Part::bias)) findings.mismatch += checkGradient(findings, outputs, accuracy);
  return findings;
}

}  // namespace gemmlt::clients
