// A handle's plans: what the user's settings prescribe, then what the selector ranks, all cached.
#pragma once

#include <chrono>

#include "library/api/tuning_table.hpp"
#include "library/log/log.hpp"
#include "library/select/plan_cache.hpp"
#include "library/select/select.hpp"

namespace gemmlt {

// SIZE_MAX is a common limit, but selection gives a copy that it cannot make a size beyond any real one.
inline size_t usableWorkspace(size_t limit) { return lesser(limit, size_t{1} << 48); }

// A plan that the user's settings ask for.
struct Prescription {
  Plan plan;
  const TuningRow* row;  // Null for TENSILE_SOLUTION_INDEX.
};

class Planner {
 public:
  Planner(const Catalog& catalog, const Device& device);

  // Passes `use` at least one plan, each within the request's workspace, or fails with the reason.
  template <class Use>
  void withPlans(const char* function, const PlanRequest& request, const Use& use) {
    const auto make = [&] { return makePlans(function, request); };
    if (!log::enabled(log::kSelectionTime | log::kWinningIndex)) return cache_.withPlans(request, make, use);
    const auto start = std::chrono::steady_clock::now();
    cache_.withPlans(request, make, [&](std::span<const Plan> plans) {
      const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
      use(plans);
      if (request.solution != nullptr) return;
      log::write(log::kSelectionTime, function, "Solution selection time: {:.3f} us", time.count());
      log::write(log::kWinningIndex, function, "Library logic solution index of winning solution: {}",
                 plans.front().solution->index);
    });
  }

  const Selector& selector() const { return selector_; }
  const Catalog& catalog() const { return selector_.catalog(); }
  // INVALID_VALUE if the catalog has no such solution.
  const Solution& solutionAt(SolutionIndex index) const;
  std::optional<Prescription> prescribed(const Problem& problem, size_t workspaceLimit) const;

 private:
  std::vector<Plan> makePlans(const char* function, const PlanRequest& request) const;
  std::vector<Plan> choose(const char* function, const Problem& problem, size_t workspaceLimit,
                           size_t count) const;
  Plan planWithin(const Problem& problem, const Solution& solution, Partition partition,
                  size_t workspaceLimit) const;

  Selector selector_;
  TuningTable tuning_;
  PlanCache cache_;
};

}  // namespace gemmlt
