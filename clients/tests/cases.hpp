// The parts that trials are made of.
#pragma once

#include "clients/tests/trial.hpp"

namespace gemmlt::test {

enum class Alignment : uint8_t {
  full,  // Everything is on 16 bytes, which opens the wide loads and stores.
  least  // Every pointer and leading dimension is an odd multiple of the least that is allowed.
};

struct Epilogue {
  Activation activation = Activation::none;
  Bias bias = Bias::none;
  DataType biasType = DataType::f32;
};

std::vector<Epilogue> epiloguesOf(const TypeSet& types);

// Packed, on small integers, with alpha not 1 and beta not 0.
Trial packedTrial(TypeSet types, Layout layout, int64_t m, int64_t n, int64_t k, int64_t batch = 1);

// Pads every leading dimension and batch stride, and moves the pointers.
Trial padded(Trial trial, Alignment alignment, const KernelLimits& limits = {});

Trial withEpilogue(Trial trial, const Epilogue& epilogue);

// Padded, and at least this large: the sizes grow to what the solution's kernel can take.
Trial trialFor(const Solution& solution, int64_t m, int64_t n, int64_t k, int64_t batch, Alignment alignment);

// Four trials in which the columns of A, B, C or D reach past 4 GiB, as far as the limits allow, and four in
// which the batch does.
std::vector<Trial> spreadPast4GiB(const Trial& trial, const KernelLimits& limits = {});

template <class Items>
auto pick(const Items& items, clients::Random& random) {
  return std::data(items)[random.below(std::ssize(items))];
}

}  // namespace gemmlt::test
