// The reference of one matmul or batch. A grouped matmul has one for each group.
#pragma once

#include "clients/common/expected.hpp"

namespace gemmlt::clients {

// What comparing some elements showed.
struct Findings {
  std::string mismatch;
  double errorSquares = 0;
  double squares = 0;
  double largestBound = 0;
  double leastAmax = 0;
  double mostAmax = 0;
  std::vector<Product> rowSums;  // With the sums of magnitudes as their scales.
  std::vector<double> rowBounds;
};

class Reference::Plain {
 public:
  Plain(const MatmulCase& matmul, const Inputs& inputs, double wholeLimit);

  Findings check(const Outputs& outputs, Accuracy accuracy) const;
  double flops() const { return 2.0 * problem_.k * (products_.size() + runs_.size()); }

 private:
  Source written(const Outputs& outputs, Part part) const {
    const Storage storage = matmul_.storage(part);
    return {{outputs[part], storage.bytes()}, storage};
  }
  // The lattice is of D. Each of its elements gets the products of Epilogue::rowsBehind.
  std::vector<Product> productsOf(Lattice lattice) const;
  void predictRuns();
  Findings compare(const Lattice& lattice, const std::vector<Product>& products, const Outputs& outputs,
                   Accuracy accuracy) const;
  std::vector<int64_t> suspectRuns(const Source& d, Accuracy accuracy) const;
  std::string screen(const Outputs& outputs, Accuracy accuracy) const;
  std::string checkAmax(const Findings& findings, const Outputs& outputs) const;
  std::string checkGradient(const Findings& findings, const Outputs& outputs, Accuracy accuracy) const;

  MatmulCase matmul_;
  const Problem& problem_ = matmul_.problem;
  int64_t rows_ = problem_.rowsOfD();
  Lines a_, b_;
  Epilogue epilogue_;
  int64_t depth_;  // 0 if the products do not count.
  bool whole_;
  Lattice lattice_;
  std::vector<Product> products_;
  std::vector<double> signs_;  // By column.
  std::vector<Product> runs_;  // Rows fastest, then runs, then matrices.
};

}  // namespace gemmlt::clients
