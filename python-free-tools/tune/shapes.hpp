#pragma once

#include <string>
#include <vector>

#include "library/problem/problem.hpp"

namespace gemmlt::clients {

struct TypeShare {
  TypeSet types;
  double weight = 1;
};

// From words such as "BBS" or "F8BS:2".
std::vector<TypeShare> parseTypeShares(std::span<const std::string> words);

struct Sizes {
  double maxFlops;  // At least 10^7. Full f32 and f64 get an eighth of both bounds.
  double minFlops = 0;
  bool round = false;  // Each has three significant bits at most, as 14336 has.
  bool layers =
      false;  // TN, with any count of tokens from 130 to 4,200, and other sides in multiples of 256.
};

// Seeded random problems of the kinds that models run. With 16-bit inputs, a tenth have f32 output. A longer
// sample begins with the shorter one.
std::vector<Problem> sampleShapes(size_t count, uint64_t seed, std::span<const TypeShare> shares,
                                  Sizes sizes);

inline std::vector<Problem> sampleShapes(size_t count, uint64_t seed, TypeSet types, double maxFlops) {
  return sampleShapes(count, seed, std::array{TypeShare{types}}, {maxFlops});
}

}  // namespace gemmlt::clients
