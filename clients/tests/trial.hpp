// One matmul through the public API, with all that can be checked about it.
#pragma once

#include <map>

#include "clients/common/reference.hpp"
#include "clients/tests/testbed.hpp"
#include "library/select/plan.hpp"

namespace gemmlt::test {

// Of each pointer from an address aligned to 256 bytes: in elements, and for the workspace in bytes.
struct Offsets {
  int64_t a = 0;
  int64_t b = 0;
  int64_t c = 0;
  int64_t d = 0;
  int64_t bias = 0;
  int64_t workspace = 0;
};

// With alpha 0, A and B are null. With beta 0, C is full of NaN.
struct Trial : clients::MatmulCase {
  clients::Initialization data = clients::Initialization::integers;  // Integers must give exact results.
  uint64_t seed = 0;
  Offsets offsets;
  bool inPlace = false;  // D is also C.
  // Each buffer is an allocation that ends where it does, so that a memory checker sees a read past the end.
  bool tight = false;

  const Solution* solution = nullptr;  // Null asks the heuristic.
  Partition partition;
  int offers = 1;  // How many of the heuristic's answers to run; with 0, the matmul is given no algo.
  size_t workspaceLimit = size_t{128} << 20;
  int runs = 1;  // Of each algo; all must give the same bits.
};

// A stream, and device memory that is kept from one trial to the next.
struct Lane {
  clients::Queue queue{runtime()};
  std::map<std::string_view, std::pair<clients::Buffer, size_t>> buffers;
};

// A trial's operands on the device, with guard values round each and in its padding.
class TrialMemory {
 public:
  TrialMemory(const Trial& trial, Lane& lane);
  ~TrialMemory();

  const std::byte* bias() const;
  // Restores D, and fills a workspace of this size with poison.
  clients::MatmulMemory prepare(size_t workspaceBytes);
  // Waits for the lane. Throws an Error if D is wrong, or if anything else was written. With `sameBits`, D
  // must also be what it was at the last check.
  void check(bool sameBits);

 private:
  class Operand;

  const Trial& trial_;
  Lane& lane_;
  std::unique_ptr<Operand> a_, b_, c_, d_, bias_, workspace_;
  std::optional<clients::Reference> reference_;
  std::vector<std::byte> lastResult_;
};

// Runs them all, on a GPU several at once. The simulator is too slow for that, and gets a random few.
void expectCorrect(std::vector<Trial> trials, size_t fewInSimulator);

}  // namespace gemmlt::test
