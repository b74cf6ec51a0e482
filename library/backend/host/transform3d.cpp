// The 3D transform as three GEMMs, a tensor at a time so that they meet in the cache.
#include <vector>

#include "library/backend/host/operations.hpp"

namespace gemmlt::host {

void transformTensors(const Blas& blas, const Problem& problem, const Operands& operands) {
  const auto side = static_cast<int>(problem.k);
  const int area = side * side;
  const auto* matrix = reinterpret_cast<const double*>(operands.b);
  // It sums over the first index and makes the new one the last, so three restore the order.
  const auto pass = [&](const double* from, double* to) {
    blas.dgemm(kCblasColumnMajor, cblasOperation(false), cblasOperation(true), side, area, side, 1, matrix,
               side, from, area, 0, to, side);
  };
  std::vector<double> between(problem.k * area);
  for (int64_t tensor = 0; tensor < problem.batch; ++tensor) {
    double* output = reinterpret_cast<double*>(operands.d) + tensor * problem.d.batch;
    pass(reinterpret_cast<const double*>(operands.a) + tensor * problem.a.batch, output);
    pass(output, between.data());
    pass(between.data(), output);
  }
}

}  // namespace gemmlt::host
