// Turns a call's arguments into plain values, or fails with the argument, its value and the rule.
#pragma once

#include "library/api/descriptors.hpp"
#include "library/problem/problem.hpp"

namespace gemmlt {

// Equal problems come out equal: strides are 0 without a batch, and without a bias its type is the scale's.
Problem problemOf(const MatmulDesc* desc, const MatrixLayout* a, const MatrixLayout* b, const MatrixLayout* c,
                  const MatrixLayout* d);

int32_t checkedComputeUnitTarget(int32_t target);

struct MatmulPointers {
  const void* alpha;
  const void* a;
  const void* b;
  const void* beta;
  const void* c;
  void* d;
  void* workspace;
  size_t workspaceBytes;
  void* stream;
};

// Whatever will not be read comes out null: A and B when alpha or k is 0, and C when beta is 0.
Operands operandsOf(const Problem& problem, const MatmulDesc& desc, const MatmulPointers& pointers);

}  // namespace gemmlt
