// A product in which every element is summed in the order of K. OpenBLAS's order depends on the sizes, on an
// element's place and on its threads.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

namespace gemmlt::host {

// A packed block of A or B.
template <class Real>
struct Block {
  const Real* data;
  int lines;
  int depths;
  bool alongK;

  Real at(int line, int depth) const { return data[alongK ? line * depths + depth : depth * lines + line]; }
};

// Sets a column-major block to a * b, or adds that to it.
template <class Real>
void multiplyInOrder(const Block<Real>& a, const Block<Real>& b, bool adds, Real* products) {
  // A short strip is padded, so that the same instructions sum every element.
  constexpr int kRows = 128 / sizeof(Real);
  using Strip = std::array<Real, kRows>;
  std::vector<Strip> strips(a.depths);
  for (int top = 0; top < a.lines; top += kRows) {
    const int rows = std::min(kRows, a.lines - top);
    for (int depth = 0; depth < a.depths; ++depth) {
      for (int row = 0; row < kRows; ++row) strips[depth][row] = row < rows ? a.at(top + row, depth) : 0;
    }
    for (int column = 0; column < b.lines; ++column) {
      Strip sums{};
      for (int depth = 0; depth < a.depths; ++depth) {
        const Real factor = b.at(column, depth);
        for (int row = 0; row < kRows; ++row) sums[row] += strips[depth][row] * factor;
      }
      Real* to = products + column * a.lines + top;
      for (int row = 0; row < rows; ++row) to[row] = adds ? to[row] + sums[row] : sums[row];
    }
  }
}

}  // namespace gemmlt::host
