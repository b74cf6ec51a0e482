// D' = op(B)' * op(A)', which is how a row-order D is computed.
#pragma once

#include <utility>

#include "library/problem/problem.hpp"

namespace gemmlt {

constexpr Transpose flipped(Transpose transpose) {
  return transpose == Transpose::yes ? Transpose::no : Transpose::yes;
}

// Turns the caller's problem into the one that runs, and back. The strides of C, D and aux are as stored.
inline void transpose(Problem& p) {
  std::swap(p.m, p.n);
  std::swap(p.a, p.b);
  std::swap(p.types.a, p.types.b);
  std::swap(p.scaleA, p.scaleB);
  std::swap(p.scaleStridesA, p.scaleStridesB);
  std::swap(p.swizzledA, p.swizzledB);
  p.layout = {flipped(p.layout.b), flipped(p.layout.a)};
  if (p.bias == Bias::gradientOfA || p.bias == Bias::gradientOfB)
    p.bias = p.bias == Bias::gradientOfA ? Bias::gradientOfB : Bias::gradientOfA;
  p.transposed = !p.transposed;
}

inline void transpose(GroupArrays& groups) {
  const auto swapSides = [](auto& members) {
    std::swap(members.m, members.n);
    std::swap(members.lda, members.ldb);
    std::swap(members.a, members.b);
    std::swap(members.scaleA, members.scaleB);
  };
  swapSides(groups);
  swapSides(groups.shared);
}

}  // namespace gemmlt
