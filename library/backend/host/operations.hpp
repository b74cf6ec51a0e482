// What the host back end can run, each in a file of its own.
#pragma once

#include "kernels/common/matrix_transform.hpp"
#include "library/problem/problem.hpp"

namespace gemmlt::host {

inline constexpr int kCblasColumnMajor = 102;
constexpr int cblasOperation(bool transposed) { return transposed ? 112 : 111; }

template <class Real>
using CblasGemm = void(int order, int transA, int transB, int m, int n, int k, Real alpha, const Real* a,
                       int lda, const Real* b, int ldb, Real beta, Real* c, int ldc);

struct Blas {
  CblasGemm<float>* sgemm;
  CblasGemm<double>* dgemm;
};

// With an empty D, it only writes the bias gradient of A or B.
void multiply(const Blas& blas, const Problem& problem, const Operands& operands);
void multiplyGroups(const Blas& blas, const Problem& problem, const Operands& operands);
void transformTensors(const Blas& blas, const Problem& problem, const Operands& operands);
void transformMatrix(const MatrixTransform& transform);

}  // namespace gemmlt::host
