// Checks a 3D transform against the three-GEMM form, in plain loops.
#pragma once

#include "clients/common/products.hpp"
#include "clients/common/reference.hpp"

namespace gemmlt::clients {

// Every element of every tensor is checked. Unless it must be exact, it may be off by 3 * side * 2^-52 times
// the sum of its terms' magnitudes.
class TransformReference {
 public:
  // It keeps the tensors that `keptLimit` multiply-adds give, and computes the others at each check.
  TransformReference(const MatmulCase& transform, const Inputs& inputs, double keptLimit);

  Verdict check(const std::byte* output, Accuracy accuracy) const;
  double flops() const;

 private:
  struct Tensor {
    std::vector<double> values;
    std::vector<double> magnitudes;
  };

  Tensor compute(int64_t tensor) const;

  int64_t side_;
  Source input_;
  Storage output_;
  Tensor matrix_;
  std::vector<Tensor> kept_;
};

}  // namespace gemmlt::clients
