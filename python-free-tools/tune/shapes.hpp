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

// What a measured problem may be besides a plain matmul.
struct Form {
  bool experts = false;      // Its batch counts groups in device memory, and its n is their mean.
  bool blockScales = false;  // FP8 weights have 128x128 scales, and the tokens 1x128.
  bool shuffled = false;     // Any 4-bit weights are in that order.
};

// What a row of measurements stands for: packed, with no epilogue. Four-bit weights have the commonest scales
// of their type.
Problem measuredProblem(TypeSet types, Layout layout, int64_t m, int64_t n, int64_t k, int64_t batch,
                        Form form = {});

struct Sizes {
  double maxFlops;  // At least 10^7. Full f32 and f64 get an eighth of both bounds.
  double minFlops = 0;
  bool round = false;    // Each has three significant bits at most, as 14336 has.
  bool layers = false;   // They are TN, with 130 to 4,200 tokens and other sides in multiples of 256.
  bool decode = false;   // The same, with 1 to 128 tokens.
  Form form{};           // Either makes them TN. Experts are 8 to 128, of 4 to 512 tokens.
  bool acrossK = false;  // Layers are NN instead, as JAX has its weights.
};

// Seeded random problems of the kinds that models run. With 16-bit inputs, a tenth have f32 output. A longer
// sample begins with the shorter one.
std::vector<Problem> sampleShapes(size_t count, uint64_t seed, const std::vector<TypeShare>& shares,
                                  Sizes sizes);

}  // namespace gemmlt::clients
