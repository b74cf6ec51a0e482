// One matmul through the public API, with all that can be checked about it.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "clients/common/reference.hpp"
#include "clients/tests/testbed.hpp"
#include "library/select/plan.hpp"

namespace gemmlt::test {

using clients::Part;

enum class Alignment : uint8_t {
  packed,  // No padding, and pointers as allocated.
  full,    // Everything is on 16 bytes, which opens the wide loads and stores.
  least,   // Every pointer and leading dimension is an odd multiple of the least that the solution reads in
           // place.
  element  // The same with single elements, for which the operands may have to be repacked.
};

inline constexpr int kAllOffers = 1000;
using Offers = std::vector<gemmltMatmulHeuristicResult_t>;

// With alpha 0, A and B are null, or full of NaN if alpha is on the device. With beta 0, C is full of NaN.
struct Trial : clients::MatmulCase {
  clients::Initialization data = clients::Initialization::integers;  // Integers must give exact results.
  uint64_t seed = 0;
  // May change an input after it is drawn. Weights are shuffled only after that.
  std::function<void(Part, const clients::Storage&, std::byte*)> edit;
  bool printsCases = false;  // As bench lines, before each runs.
  std::string features;      // Their names, for the report.

  // `padded` makes the strides and offsets from these.
  Alignment alignment = Alignment::packed;
  clients::Parts<bool> broadcast;                    // The batch shares one matrix.
  clients::Parts<std::optional<bool>> scalesAlongK;  // Of scaleA and scaleB, if they are to have strides.
  bool oneColumnOfC = false;
  bool inPlace = false;  // D is also C.
  // Each buffer is an allocation that ends where it does, so that a memory checker sees a read past the end.
  bool tight = false;

  const Solution* solution = nullptr;  // Null asks the heuristic.
  Partition partition;
  int offers = 1;  // How many of the heuristic's answers to run; with 0, the matmul is given no algo.
  // May change the answers before they run.
  std::function<void(Offers&, const clients::Descriptors&)> revise;
  size_t workspaceLimit = size_t{128} << 20;
  bool wholeWorkspace = false;  // The matmul gets all of the limit, and not just what its algo needs.
  int runs = 1;                 // Of each algo; all must give the same bits.
  std::vector<Trial> twins;     // They get its seed, and must give the same bits in D.

  // The bytes that its matrices span.
  size_t footprint() const {
    return a().bytes() + b().bytes() + c().bytes() + d().bytes() + storage(Part::aux).bytes();
  }
  bool isHuge() const { return footprint() > size_t{1} << 29; }
};

// A stream, and device memory that is kept from one trial to the next.
struct Lane {
  clients::Queue queue{runtime()};
  std::map<std::string_view, std::pair<clients::Buffer, size_t>> buffers;
};

class GuardedBuffer;
class GuardedWorkspace;

// A trial's buffers on the device, with guard values round each and in its padding.
class TrialMemory {
 public:
  TrialMemory(const Trial& trial, Lane& lane);
  ~TrialMemory();

  const clients::MatmulMemory& addresses() const { return addresses_; }
  // Restores the outputs, and fills a workspace of this size with poison.
  clients::MatmulMemory prepare(size_t workspaceBytes);
  // Waits for the lane. Throws an Error if an output is wrong, or if anything else was written. With
  // `sameBits`, the outputs must also be what they were at the last check.
  void check(bool sameBits);
  // The elements of D at the last check, without the padding.
  std::vector<std::byte> takeResult() { return std::move(results_.d); }

 private:
  const Trial& trial_;
  Lane& lane_;
  clients::Parts<std::unique_ptr<GuardedBuffer>> buffers_;
  std::unique_ptr<GuardedWorkspace> workspace_;
  clients::MatmulMemory addresses_;
  std::optional<clients::Reference> reference_;
  clients::Parts<std::vector<std::byte>> results_;
};

// What has been run. A case is one trial on one algo.
struct Tally {
  size_t cases = 0;
  size_t failures = 0;  // A trial ends at its first.
  std::set<SolutionIndex> solutions;
};

// Runs them all as they are, on a GPU several at once.
void expectAllCorrect(std::span<const Trial> trials, Tally& tally);
// Seeds them first. The simulator is too slow for all, and gets a random few.
void expectCorrect(std::vector<Trial> trials, size_t fewInSimulator);

// What went into a trial, and the D that came out.
struct Outcome {
  clients::Parts<std::vector<double>> values;
  std::vector<std::byte> result;
};

// Runs and checks it once, with no algo and no workspace, for a test that has a reference of its own.
Outcome runAndKeep(Trial trial);

}  // namespace gemmlt::test
