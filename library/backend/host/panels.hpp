// Blocks of A and B, copied into the types of OpenBLAS. That also keeps every size that it sees within 32
// bits.
#pragma once

#include <algorithm>
#include <functional>

#include "library/problem/problem.hpp"

namespace gemmlt::host {

struct Range {
  int64_t first;
  int count;

  int64_t end() const { return first + count; }
};

template <class Visit>
void forEachBlock(int64_t size, int block, const Visit& visit) {
  for (int64_t first = 0; first < size; first += block) {
    visit(Range{first, static_cast<int>(std::min<int64_t>(block, size - first))});
  }
}

// A way to read an operand. Real is float or double.
template <class Real>
struct Panels {
  bool alongK;  // Whether `load` packs a block with its depths contiguous, rather than its lines.
  std::function<void(Range lines, Range depths, int64_t batch, Real* to)> load;
};

// These apply MX scales, and no others. `gemm` must outlive the result.
template <class Real>
Panels<Real> panelsOfA(const Problem& problem, const GemmArguments& gemm);
template <class Real>
Panels<Real> panelsOfB(const Problem& problem, const GemmArguments& gemm);

}  // namespace gemmlt::host
