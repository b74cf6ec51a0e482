// Checks a result against f64 arithmetic that shares no code with any back end.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clients/common/matmul.hpp"

namespace gemmlt::clients {

// Host copies of the operands, laid out as the case says. A span shorter than its operand stands for its own
// repetition. Those that the case does not read may be empty.
struct Inputs {
  std::span<const std::byte> a;
  std::span<const std::byte> b;
  std::span<const std::byte> c;
  std::span<const std::byte> bias;
};

enum class Accuracy : uint8_t {
  // Each element is the true value, rounded once. For small integers, with scalars such as 2 or -0.5.
  // GELU alone keeps an allowance.
  exact,
  // Sums are formed in the accumulator's type, in any order.
  accumulated,
  // Partial sums may pass through the output's type and tanh may be approximate, as in vendor libraries.
  narrowSums
};

struct Verdict {
  std::optional<std::string> mismatch;  // Describes a wrong element.
  double normError = 0;                 // |D - reference| / |reference| over the elements computed.
  double absoluteBound = 0;             // The largest allowance, before rounding to the output's type.
};

// Small products are computed whole. Of a large one, a lattice of elements is computed, edges and corners
// included, and all of D is screened: each run of a row is summed with random signs, which takes one thin
// product to predict, and a run that is off or not finite is computed whole. Behind an activation, the screen
// finds only values that are not finite, so the lattice is denser.
class Reference {
 public:
  static constexpr double kWholeLimit = 0x1p28;  // Multiply-adds.

  // The inputs must outlive it.
  Reference(const MatmulCase& matmul, const Inputs& inputs, double wholeLimit = kWholeLimit);

  // `d` is a host copy of the result, laid out as the case says.
  Verdict check(const std::byte* d, Accuracy accuracy) const;

  // What it computed, which for a large product is far less than the whole.
  double flops() const { return 2.0 * matmul_.problem.k * (lattice_.products.size() + runs_.size()); }

  // A dot product, and the product of its two vectors' lengths, which bounds the sum of its terms'
  // magnitudes.
  struct Product {
    double value = 0;
    double scale = 0;
  };

 private:
  // Some elements of every matrix in a range of the batch.
  struct Lattice {
    int64_t firstMatrix = 0;
    int64_t matrices = 0;
    std::vector<int64_t> rows;
    std::vector<int64_t> columns;
    std::vector<Product> products;  // Rows fastest, then columns.
  };

  void compute(Lattice& lattice) const;
  void predictRuns();
  Verdict compare(const Lattice& lattice, const std::byte* d, Accuracy accuracy) const;
  std::vector<int64_t> suspectRuns(const std::byte* d, Accuracy accuracy) const;
  // beta * C, and the bias.
  std::pair<double, double> addends(int64_t row, int64_t column, int64_t matrix) const;

  MatmulCase matmul_;
  Inputs inputs_;
  Lattice lattice_;
  bool whole_;
  std::vector<double> signs_;  // By column.
  std::vector<Product> runs_;  // Rows fastest, then runs, then matrices.
};

}  // namespace gemmlt::clients
