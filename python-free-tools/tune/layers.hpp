// The problems to tune, by layer: a server runs each of its layers at thousands of token counts, which are n.
#pragma once

#include <map>
#include <set>

#include "clients/workloads/request.hpp"
#include "library/select/select.hpp"

namespace gemmlt::clients {

inline constexpr int64_t kLongestSweep = 1 << 20;

// Counts that are tuned together, from the most down.
struct Span {
  int64_t least;
  int64_t most;
};

struct Layer {
  struct Use {
    const Request* request;
    double calls = 0;
  };

  std::map<int64_t, Use> uses;  // By n.
  int64_t sweptTo = 0;          // Every n from 1 to this is to be tuned, or with 0 only the one in use.
  std::set<int64_t> hot;        // A sweep measures at these too.

  // The one in use, if there is one.
  Request requestAt(int64_t n) const;
  // The most called first. In a sweep, each ends with a hot or a round n.
  std::vector<Span> spans() const;
  double callsWithin(int64_t least, int64_t most) const;
};

// The most called first. `sweep` is the end of every sweep, or 0 for none. Without it, a layer that is used
// at several n is swept to the largest.
std::vector<Layer> layersOf(std::span<const Request> requests, std::optional<int64_t> sweep);

// What a range's row keeps of a partition, as the grid for a fixed split depends on n.
Partition forAnyN(Partition partition);

// Down to which n, `floor` at the least, the winner at the problem's n is still predicted to match the
// model's choice. The predictions are scaled to `gain`, the measured time of that choice over the winner's.
int64_t leastServed(const Selector& selector, Problem problem, const Plan& winner, double gain, int64_t floor,
                    size_t workspaceLimit);

}  // namespace gemmlt::clients
