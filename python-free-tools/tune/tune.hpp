// Times every way of running a problem that has a chance of being the fastest.
#pragma once

#include <filesystem>

#include "clients/workloads/console.hpp"
#include "clients/workloads/function.hpp"
#include "clients/workloads/selection.hpp"
#include "clients/workloads/timing.hpp"

namespace gemmlt::clients {

struct Effort {
  Timing timing = Timing::backToBack;
  std::optional<int> rounds;
  double within = 3;  // Plans predicted to take more than this many times the best are left out; 0 keeps all.
  std::optional<int64_t> sweep;  // See layersOf.
};

// Each solution's own plan, the first choice first, then other grids and splits of the stream-K solutions.
std::vector<Candidate> plansToTry(const Selector& selector, const Problem& problem, size_t workspaceLimit,
                                  double within);

// Saves each winner as soon as it is known, the most called layer first.
ExitCode tune(Rig& rig, std::span<const Request> requests, const Effort& effort,
              const std::filesystem::path& tuningFile);

// Appends every plan's time, a problem at a time. The first choice and the fastest are checked; all, if the
// request says so.
ExitCode measure(Rig& rig, std::span<const Request> requests, const Effort& effort,
                 const std::filesystem::path& measurementsFile);

// Prints each problem's `shown` fastest plans and its first choice, beside the peer's times if there are
// peers. Those plans are checked.
ExitCode survey(Rig& rig, std::span<const Request> requests, const Effort& effort, const Peers& peers,
                size_t shown);

}  // namespace gemmlt::clients
