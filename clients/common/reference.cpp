#include "clients/common/reference.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "clients/common/data.hpp"
#include "clients/common/parallel.hpp"

namespace gemmlt::clients {
namespace {

using Product = Reference::Product;
using Indices = std::span<const int64_t>;

constexpr int64_t kRun = 512;  // Columns. A wrong element must stand out from the rounding of this many.
constexpr int64_t kBlock = 64;
constexpr int64_t kDepthBlock = 128;

// op(A) by rows or op(B) by columns: a set of vectors along k.
struct Vectors {
  std::span<const std::byte> bytes;
  Storage storage;
  bool contiguous;
  int64_t period = static_cast<int64_t>(bytes.size()) / bytesOf(storage.type);

  double at(int64_t vector, int64_t l, int64_t matrix) const {
    const int64_t index = contiguous ? storage.offset(l, vector, matrix) : storage.offset(vector, l, matrix);
    return loadElement(bytes.data(), storage.type, index < period ? index : index % period);
  }
};

Vectors rowsOfA(const MatmulCase& matmul, const Inputs& inputs) {
  return {inputs.a, matmul.a(), matmul.problem.layout.a == Transpose::yes};
}

Vectors columnsOfB(const MatmulCase& matmul, const Inputs& inputs) {
  return {inputs.b, matmul.b(), matmul.problem.layout.b == Transpose::no};
}

int64_t depthOf(const MatmulCase& matmul) { return matmul.alpha == 0 ? 0 : matmul.problem.k; }

// A stretch of some vectors, with the vectors fastest, and the squared lengths of all stretches so far.
struct Panel {
  std::vector<double> values;
  std::array<double, kBlock> squares{};

  void gather(const Vectors& vectors, Indices which, int64_t matrix, int64_t first, int64_t depth) {
    values.resize(which.size() * depth);
    for (size_t i = 0; i < which.size(); ++i) {
      double sum = 0;
      for (int64_t l = 0; l < depth; ++l) {
        const double value = vectors.at(which[i], first + l, matrix);
        values[l * which.size() + i] = value;
        sum += value * value;
      }
      squares[i] += sum;
    }
  }
};

void multiplyBlock(const Vectors& left, Indices rows, const Vectors& right, Indices columns, int64_t matrix,
                   int64_t k, Product* out, size_t outLd) {
  Panel a;
  Panel b;
  std::vector<double> sums(rows.size() * columns.size());
  for (int64_t first = 0; first < k; first += kDepthBlock) {
    const int64_t depth = std::min(kDepthBlock, k - first);
    a.gather(left, rows, matrix, first, depth);
    b.gather(right, columns, matrix, first, depth);
    for (size_t j = 0; j < columns.size(); ++j) {
      for (int64_t l = 0; l < depth; ++l) {
        const double factor = b.values[l * columns.size() + j];
        for (size_t i = 0; i < rows.size(); ++i) {
          sums[j * rows.size() + i] += a.values[l * rows.size() + i] * factor;
        }
      }
    }
  }
  for (size_t j = 0; j < columns.size(); ++j) {
    for (size_t i = 0; i < rows.size(); ++i) {
      out[j * outLd + i] = {sums[j * rows.size() + i], std::sqrt(a.squares[i] * b.squares[j])};
    }
  }
}

std::vector<Product> multiply(const Vectors& left, Indices rows, const Vectors& right, Indices columns,
                              int64_t firstMatrix, int64_t matrices, int64_t k) {
  std::vector<Product> products(rows.size() * columns.size() * matrices);
  const int64_t down = ceilDiv(std::ssize(rows), kBlock);
  const int64_t across = ceilDiv(std::ssize(columns), kBlock);
  const auto block = [](Indices all, int64_t first) {
    return all.subspan(first, std::min(kBlock, std::ssize(all) - first));
  };
  parallelFor(down * across * matrices, [&](int64_t task) {
    const int64_t i = task % down * kBlock;
    const int64_t j = task / down % across * kBlock;
    const int64_t matrix = task / down / across;
    multiplyBlock(left, block(rows, i), right, block(columns, j), firstMatrix + matrix, k,
                  &products[(matrix * columns.size() + j) * rows.size() + i], rows.size());
  });
  return products;
}

std::vector<int64_t> range(int64_t first, int64_t end) {
  std::vector<int64_t> indices(end - first);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

// The first, the last, and one at random from each of the equal parts between.
std::vector<int64_t> spread(int64_t size, double wanted, Random& random) {
  const int64_t parts = std::max<int64_t>(2, std::llround(wanted) - 2);
  if (parts + 2 >= size) return range(0, size);
  std::vector<int64_t> indices{0, size - 1};
  for (int64_t part = 0; part < parts; ++part) {
    indices.push_back(1 + (part * (size - 2) + random.below(size - 2)) / parts);
  }
  return indices;
}

// How far a computed dot product may be from the true one: ofValue * |value| + ofScale * scale.
struct Allowance {
  double ofValue = 0;
  double ofScale = 0;
  double ofAddends = 0;

  Allowance(const Problem& problem, Accuracy accuracy) {
    if (accuracy == Accuracy::exact) return;
    // Each addition loses up to a unit in the last place of the running sum, and matrix units truncate, so
    // the losses can all have one sign. The running sum is the part of the value reached so far plus a random
    // walk of about scale / sqrt(k). The worst case, k * scale, would let whole terms go missing.
    const double epsilon = epsilonOf(accumulatorOf(problem.types.math));
    const auto k = static_cast<double>(std::max<int64_t>(problem.k, 1));
    ofValue = epsilon * k / 4;
    ofScale = epsilon * (8 + std::sqrt(k));
    ofAddends = 4 * epsilon;
    // Relative errors in single terms walk likewise; eight deviations are allowed.
    const auto allowPerTerm = [&](double relative) {
      ofValue += relative;
      ofScale += relative * std::min(1.0, 8 / std::sqrt(k));
    };
    if (problem.types.math == Math::tf32) allowPerTerm(0x1p-9);  // Two factors, each cut to 10 bits.
    if (accuracy == Accuracy::narrowSums) {
      allowPerTerm(2 * epsilonOf(problem.types.output));
      ofAddends += epsilonOf(problem.types.output);
    }
  }
};

struct Expected {
  double value;
  double bound;
};

Expected activated(Expected t, Activation activation, Accuracy accuracy) {
  if (activation == Activation::relu) return {t.value < 0 ? 0 : t.value, t.bound};
  if (activation != Activation::gelu) return t;
  constexpr double kSteepestSlope = 1.13;
  const double ownError = accuracy == Accuracy::narrowSums ? 0x1p-10 : 0x1p-20;
  const double u = 0.7978845608028654 * (t.value + 0.044715 * t.value * t.value * t.value);
  return {0.5 * t.value * (1 + std::tanh(u)), kSteepestSlope * t.bound + ownError * std::abs(t.value)};
}

// Rounding keeps order, so a right result lies between the rounded ends of the allowed interval.
bool admits(Expected expected, DataType type, double actual) {
  if (std::isnan(expected.value)) return std::isnan(actual);
  return actual == expected.value || (actual >= roundTo(type, expected.value - expected.bound) &&
                                      actual <= roundTo(type, expected.value + expected.bound));
}

}  // namespace

Reference::Reference(const MatmulCase& matmul, const Inputs& inputs, double wholeLimit)
    : matmul_(matmul), inputs_(inputs) {
  const Problem& problem = matmul.problem;
  for (double* scalar : {&matmul_.alpha, &matmul_.beta}) {
    *scalar = roundTo(accumulatorOf(problem.types.math), *scalar);
  }
  constexpr double kEpilogueCost = 32;
  const double costOfElement = (static_cast<double>(problem.k) + kEpilogueCost) * problem.batch;
  const auto m = static_cast<double>(problem.m);
  const auto n = static_cast<double>(problem.n);
  whole_ = m * n * costOfElement <= wholeLimit;
  const double elements = wholeLimit * (problem.activation == Activation::none ? 0.125 : 1) / costOfElement;
  const double rows = whole_ ? m : std::clamp(std::sqrt(elements * m / n), std::min(m, 4.0), m);
  Random random(1);
  lattice_.matrices = problem.batch;
  lattice_.rows = spread(problem.m, rows, random);
  lattice_.columns = spread(problem.n, whole_ ? n : elements / rows, random);
  compute(lattice_);
  if (whole_) return;
  signs_.resize(problem.n);
  for (double& sign : signs_) sign = random.below(2) == 0 ? 1 : -1;
  if (problem.activation == Activation::none) predictRuns();
}

void Reference::compute(Lattice& lattice) const {
  lattice.products = multiply(rowsOfA(matmul_, inputs_), lattice.rows, columnsOfB(matmul_, inputs_),
                              lattice.columns, lattice.firstMatrix, lattice.matrices, depthOf(matmul_));
}

void Reference::predictRuns() {
  const Problem& problem = matmul_.problem;
  const int64_t k = depthOf(matmul_);
  const int64_t runs = ceilDiv(problem.n, kRun);
  const int64_t blocks = ceilDiv(k, kDepthBlock);
  const Storage storage{DataType::f64, k, runs, problem.batch, {k, k * runs}};
  const Vectors b = columnsOfB(matmul_, inputs_);
  std::vector<double> folded(storage.elements());
  parallelFor(blocks * runs * problem.batch, [&](int64_t task) {
    const int64_t first = task % blocks * kDepthBlock;
    const int64_t run = task / blocks % runs;
    const int64_t matrix = task / blocks / runs;
    for (int64_t j = run * kRun; j < std::min(problem.n, (run + 1) * kRun); ++j) {
      for (int64_t l = first; l < std::min(k, first + kDepthBlock); ++l) {
        folded[storage.offset(l, run, matrix)] += signs_[j] * b.at(j, l, matrix);
      }
    }
  });
  runs_ = multiply(rowsOfA(matmul_, inputs_), range(0, problem.m),
                   {std::as_bytes(std::span(folded)), storage, true}, range(0, runs), 0, problem.batch, k);
}

std::pair<double, double> Reference::addends(int64_t row, int64_t column, int64_t matrix) const {
  const bool hasBias = matmul_.problem.bias != Bias::none;
  return {
      matmul_.beta == 0 ? 0 : matmul_.beta * Vectors{inputs_.c, matmul_.c(), false}.at(row, column, matrix),
      hasBias ? Vectors{inputs_.bias, matmul_.bias(), false}.at(row, 0, 0) : 0};
}

Verdict Reference::compare(const Lattice& lattice, const std::byte* d, Accuracy accuracy) const {
  const Storage storage = matmul_.d();
  const Allowance allowance(matmul_.problem, accuracy);
  Verdict verdict;
  double errorSquares = 0;
  double squares = 0;
  const Product* product = lattice.products.data();
  for (int64_t matrix = lattice.firstMatrix; matrix < lattice.firstMatrix + lattice.matrices; ++matrix) {
    for (const int64_t column : lattice.columns) {
      for (const int64_t row : lattice.rows) {
        const auto [value, scale] = *product++;
        const auto [c, bias] = addends(row, column, matrix);
        const double bound =
            std::abs(matmul_.alpha) * (allowance.ofValue * std::abs(value) + allowance.ofScale * scale) +
            allowance.ofAddends * (std::abs(c) + std::abs(bias));
        double sum = matmul_.alpha * value + c + bias;
        if (storage.type == DataType::i32) sum = roundTo(storage.type, sum);  // It wraps before ReLU.
        const Expected expected = activated({sum, bound}, matmul_.problem.activation, accuracy);
        const double actual = loadElement(d, storage.type, storage.offset(row, column, matrix));
        errorSquares += (actual - expected.value) * (actual - expected.value);
        squares += expected.value * expected.value;
        verdict.absoluteBound = std::max(verdict.absoluteBound, expected.bound);
        if (!verdict.mismatch && !admits(expected, storage.type, actual)) {
          verdict.mismatch = fmt::format("D({}, {}) of batch {} is {}, but should be {} within {:.3g}", row,
                                         column, matrix, actual, expected.value, expected.bound);
        }
      }
    }
  }
  verdict.normError = std::sqrt(squares > 0 ? errorSquares / squares : errorSquares);
  return verdict;
}

// Positions in runs_. Errors with random signs add in squares, so the threshold is that of one element scaled
// by the run's length as a vector: about five deviations. A false alarm costs only time.
std::vector<int64_t> Reference::suspectRuns(const std::byte* d, Accuracy accuracy) const {
  constexpr int64_t kRows = 256;
  const Problem& problem = matmul_.problem;
  const Storage storage = matmul_.d();
  const Allowance allowance(problem, accuracy);
  const double relative = allowance.ofValue + allowance.ofAddends + epsilonOf(storage.type);
  const bool hasAddends = !runs_.empty() && (matmul_.beta != 0 || problem.bias != Bias::none);
  const int64_t runs = ceilDiv(problem.n, kRun);
  const int64_t blocks = ceilDiv(problem.m, kRows);
  std::vector<std::vector<int64_t>> found(blocks * runs * problem.batch);
  parallelFor(std::ssize(found), [&](int64_t task) {
    const int64_t first = task % blocks * kRows;
    const int64_t rows = std::min(kRows, problem.m - first);
    const int64_t run = task / blocks % runs;
    const int64_t matrix = task / blocks / runs;
    std::array<double, kRows> sums{};
    std::array<double, kRows> squares{};
    for (int64_t j = run * kRun; j < std::min(problem.n, (run + 1) * kRun); ++j) {
      for (int64_t i = 0; i < rows; ++i) {
        const double actual = loadElement(d, storage.type, storage.offset(first + i, j, matrix));
        const auto [c, bias] = hasAddends ? addends(first + i, j, matrix) : std::pair(0.0, 0.0);
        sums[i] += signs_[j] * (actual - c - bias);
        squares[i] += actual * actual;
      }
    }
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t position = (matrix * runs + run) * problem.m + first + i;
      bool suspect = !std::isfinite(squares[i]);
      if (!suspect && !runs_.empty()) {
        const auto [value, scale] = runs_[position];
        suspect = std::abs(sums[i] - matmul_.alpha * value) >
                  relative * std::sqrt(squares[i]) + std::abs(matmul_.alpha) * allowance.ofScale * scale;
      }
      if (suspect) found[task].push_back(position);
    }
  });
  std::vector<int64_t> suspects;
  for (const std::vector<int64_t>& some : found) suspects.insert(suspects.end(), some.begin(), some.end());
  return suspects;
}

Verdict Reference::check(const std::byte* d, Accuracy accuracy) const {
  Verdict verdict = compare(lattice_, d, accuracy);
  if (whole_ || verdict.mismatch) return verdict;
  const Problem& problem = matmul_.problem;
  const int64_t runs = ceilDiv(problem.n, kRun);
  const std::vector<int64_t> suspects = suspectRuns(d, accuracy);
  for (auto next = suspects.begin(); next != suspects.end() && !verdict.mismatch;) {
    const int64_t strip = *next / problem.m;
    const int64_t column = strip % runs * kRun;
    Lattice lattice{strip / runs, 1, {}, range(column, std::min(problem.n, column + kRun)), {}};
    for (; next != suspects.end() && *next / problem.m == strip && lattice.rows.size() < kBlock; ++next) {
      lattice.rows.push_back(*next % problem.m);
    }
    compute(lattice);
    verdict.mismatch = compare(lattice, d, accuracy).mismatch;
  }
  return verdict;
}

}  // namespace gemmlt::clients
