#pragma once

#include <vector>

#include "library/problem/problem.hpp"

namespace gemmlt::clients {

// Seeded random problems of the kinds that models run, none above maxFlops, which is at least 10^7. With
// 16-bit inputs, a tenth have f32 output. A longer sample begins with the shorter one.
std::vector<Problem> sampleShapes(size_t count, uint64_t seed, TypeSet types, double maxFlops);

}  // namespace gemmlt::clients
