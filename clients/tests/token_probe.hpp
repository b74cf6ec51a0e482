// Puts one token at several places of a batch, and compares the bits that it gets there.
#pragma once

#include <gtest/gtest.h>

#include "clients/tests/trial.hpp"

namespace gemmlt::test {

// One column of D, or all of it, and what made it.
struct Bits {
  std::string origin;
  std::vector<std::byte> bytes;
  int elementBytes = 1;
};

// Over the shorter one's length. A failure names both origins.
testing::AssertionResult agree(const Bits& first, const Bits& second);

// Under UNIFORM_COLUMNS, on real values and with a bias.
Trial tokenTrial(const Kind& kind, int64_t m, int64_t n, int64_t k);

// A trial on the device, of which only one may exist at a time. Every matrix of A has the same rows, whatever
// its m and its layout, and every `period`th column of B is the same token, as is the last.
class TokenProbe {
 public:
  explicit TokenProbe(Trial trial, int64_t period = 37);

  // These two throw an Error if the library refuses.
  Offers offers(int count = kAllOffers) const { return descriptors_.heuristic(handle(), count); }
  // Without an offer, the matmul gets no algo and all of the workspace.
  void run(const gemmltMatmulHeuristicResult_t* offer = nullptr);

  // The rest is about the latest run. This throws an Error if it was wrong.
  void check() { memory_.check(false); }
  const Bits& result() const { return result_; }
  int32_t statusOfGroups() const;
  // At each of the token's places, in the matrices whose k is that.
  std::vector<Bits> tokens(int64_t k) const;

 private:
  Trial trial_;
  int64_t period_;
  Lane& lane_;
  TrialMemory memory_;
  clients::Descriptors descriptors_;
  std::vector<std::byte> blank_;  // D before any run.
  Bits result_;
};

}  // namespace gemmlt::test
