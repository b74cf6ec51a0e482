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

// Seeded random problems of the kinds that models run, none above maxFlops, which is at least 10^7. Full f32
// and f64 get an eighth of that. With 16-bit inputs, a tenth have f32 output. A longer sample begins with the
// shorter one.
std::vector<Problem> sampleShapes(size_t count, uint64_t seed, std::span<const TypeShare> shares,
                                  double maxFlops);

inline std::vector<Problem> sampleShapes(size_t count, uint64_t seed, TypeSet types, double maxFlops) {
  return sampleShapes(count, seed, std::array{TypeShare{types}}, maxFlops);
}

}  // namespace gemmlt::clients
