// What the epilogue must make of a dot product, and how far a right result may be from that.
#pragma once

#include "clients/common/products.hpp"
#include "clients/common/reference.hpp"

namespace gemmlt::clients {

// The true value, and the error allowed before rounding to the type it is stored in.
struct Expected {
  double value = 0;
  double bound = 0;

  bool admits(double actual, DataType type) const;
};

// How far a computed dot product may be from the true one: ofValue * |value| + ofScale * scale.
struct Allowance {
  double ofValue = 0;
  double ofScale = 0;
  double ofAddends = 0;

  // For a sum of this many terms in the accumulator's type.
  Allowance(Math math, int64_t terms, Accuracy accuracy);
  Allowance(const Problem& problem, Accuracy accuracy);

  Expected of(const Product& product) const;
};

// The steps after the product, in the documented order.
class Epilogue {
 public:
  struct Element {
    Expected aux;
    Expected activated;  // What amax sees.
    Expected d;
  };

  Epilogue(const MatmulCase& matmul, const Inputs& inputs);

  // The product's factor is alpha and the scales that do not change along K, split by what each depends on.
  double factorOfRow(int64_t row, int64_t matrix) const;
  double factorOfColumn(int64_t column) const;
  // beta * scaleC * C, and the bias.
  std::pair<double, double> addends(int64_t row, int64_t column, int64_t matrix) const;
  bool hasAddends() const { return beta_ != 0 || problem_.bias == Bias::perRow; }
  double scaleD() const { return scaleD_; }

  // The rows of op(A) that a row of D is made from: its own, or a gate row and an up row.
  std::vector<int64_t> rowsBehind(int64_t row) const;
  // There is a product for each of those rows.
  Element apply(std::span<const Product> products, int64_t row, int64_t column, int64_t matrix,
                const Allowance& allowance, Accuracy accuracy) const;

 private:
  int64_t gateRowOf(int64_t row) const { return problem_.interleavedGate ? 2 * row : row; }
  int64_t upRowOf(int64_t row) const { return problem_.interleavedGate ? 2 * row + 1 : row + problem_.m / 2; }
  Expected combined(const Product& product, int64_t row, int64_t column, int64_t matrix,
                    const Allowance& allowance) const;
  double alphaOf(int64_t matrix) const;

  Problem problem_;
  TokenPicks picks_;
  Source c_, bias_, aux_, alphas_, betas_, scaleA_, scaleB_;
  double alpha_, beta_, scaleD_, scaleAux_, clampLow_, clampHigh_;
  double scaleC_ = 1;
};

}  // namespace gemmlt::clients
