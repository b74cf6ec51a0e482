// Checks a result against f64 arithmetic that shares no code with any back end.
#pragma once

#include <gemmlt/gemmlt.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clients/common/case.hpp"

namespace gemmlt::clients {

// Host copies of the buffers as they were before the matmul. A span shorter than its buffer stands for its
// own repetition. Those that the case does not read may be empty.
using Inputs = Parts<std::span<const std::byte>>;
// Host copies of the buffers that the case writes, whole.
using Outputs = Parts<const std::byte*>;

enum class Accuracy : uint8_t {
  // Each element is the true value, rounded once. For small integers, with scalars such as 2 or -0.5.
  // GELU, its slope, swish and the gates alone keep an allowance.
  exact,
  // Sums are formed in the accumulator's type, in any order.
  accumulated,
  // And FP8 products are summed in 14 bits, within each 128 of K, or over all of it with fast accumulation.
  shortSums,
  // And partial sums may pass through the output's type and tanh may be approximate, as in vendor libraries.
  narrowSums
};

// The most that gemmlt owes on this data.
Accuracy accuracyOf(const MatmulCase& matmul, Initialization kind, gemmltBackend_t backend);

struct Verdict {
  std::optional<std::string> mismatch;  // Describes the first wrong elements, and where the others are.
  double normError = 0;                 // |D - reference| / |reference| over the elements computed.
  double absoluteBound = 0;             // The largest allowance, before rounding to the output's type.
};

// Small products are computed whole. Of a large one, a lattice of elements is computed, edges and corners
// included, and all of D is screened: each run of a row is summed with random signs, which takes one thin
// product to predict, and a run that is off or not finite is computed whole. Behind an activation or an 8-bit
// D, the screen finds only values that are not finite, so the lattice is denser.
class Reference {
 public:
  static constexpr double kWholeLimit = 0x1p28;  // Multiply-adds.

  // The inputs must outlive it.
  Reference(const MatmulCase& matmul, const Inputs& inputs, double wholeLimit = kWholeLimit);

  Verdict check(const Outputs& outputs, Accuracy accuracy) const;

  // What it computed, which for a large product is far less than the whole.
  double flops() const;

 private:
  class Plain;

  MatmulCase matmul_;
  std::vector<std::shared_ptr<const Plain>> matmuls_;
  std::shared_ptr<const class TransformReference> transform_;  // Instead of them.
};

}  // namespace gemmlt::clients
