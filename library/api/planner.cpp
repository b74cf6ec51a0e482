#include "library/api/planner.hpp"

#include "library/api/validate.hpp"
#include "library/support/error.hpp"
#include "library/support/settings.hpp"
#include "library/tuning/stored_solutions.hpp"

namespace gemmlt {

Planner::Planner(const Catalog& catalog, const Device& device)
    : selector_(catalog, device, settings().selection), tuning_(catalog, device) {}

const Solution& Planner::solutionAt(SolutionIndex index) const {
  const Solution* solution = findStored(catalog(), index);
  if (solution == nullptr) {
    fail(kInvalid, "the solution index is {}, but the {} catalog has no such solution",
         static_cast<int32_t>(index), catalog().target);
  }
  return *solution;
}

Plan Planner::planWithin(const Problem& problem, const Solution& solution, Partition partition,
                         size_t workspaceLimit) const {
  const Plan plan = selector_.planFor(problem, solution, partition, workspaceLimit).plan;
  if (plan.workspaceBytes > workspaceLimit) {
    fail(kInvalid, "the workspace is {} bytes, but {} with grid {} and split {} needs {}", workspaceLimit,
         solution.name, plan.partition.grid, plan.partition.splitK, plan.workspaceBytes);
  }
  return plan;
}

std::optional<Prescription> Planner::prescribed(const Problem& problem, size_t workspaceLimit) const {
  if (const std::optional<int32_t> index = settings().solutionIndex) {
    try {
      return Prescription{planWithin(problem, solutionAt(SolutionIndex{*index}), {}, workspaceLimit),
                          nullptr};
    } catch (const Error& error) {
      log::warnOnce(
          "solution index",
          fmt::format("TENSILE_SOLUTION_INDEX={} is ignored where it cannot run: {}", *index, error.what()));
    }
  }
  const TuningRow* row = tuning_.find(problem);
  if (row == nullptr && problem.uniformity != Uniformity::off) {
    // A row that was tuned without the promise may keep it, and is reported if it does not.
    Problem free = problem;
    free.uniformity = Uniformity::off;
    row = tuning_.find(free);
  }
  if (row != nullptr) {
    try {
      return Prescription{
          planWithin(problem, solutionAt(indexOfName(row->solution)), row->partition, workspaceLimit), row};
    } catch (const Error& error) {
      reportSkipped(*row, error.what());
    }
  }
  return std::nullopt;
}

std::vector<Plan> Planner::choose(const char* function, const Problem& problem, size_t workspaceLimit,
                                  size_t count) const {
  std::vector<Plan> plans;
  const std::optional<Prescription> first = prescribed(problem, workspaceLimit);
  if (first) plans.push_back(first->plan);
  if (first && first->row != nullptr && log::enabled(log::kInfo)) {
    log::write(log::kInfo, function, "the tuning row {} applies to m={} n={} k={} batch={}: {}",
               placeOf(*first->row), problem.m, problem.n, problem.k, problem.batch,
               first->plan.solution->name);
  }
  if (plans.size() == count) return plans;
  for (const Candidate& candidate : selector_.rank(problem, workspaceLimit, count)) {
    const bool listed = first && first->plan.solution == candidate.plan.solution;
    if (!listed && plans.size() < count) plans.push_back(candidate.plan);
  }
  return plans;
}

std::vector<Plan> Planner::makePlans(const char* function, const PlanRequest& request) const {
  checkTarget(catalog(), request.problem);
  const size_t workspaceLimit = usableWorkspace(request.workspaceLimit);
  Problem launched = request.problem;
  Partition partition = request.partition;
  if (request.skipsProduct != 0) {
    launched.k = 0;
    if (partition.splitK != 1) partition = {};  // There is no K left to split.
  }
  if (request.solution == nullptr) return choose(function, launched, workspaceLimit, request.count);

  // An algo is replaced only for what the heuristic could not have known: the pointers, and alpha.
  const Solution& solution = *request.solution;
  Problem foreseen = request.problem;
  foreseen.pointerAlignment = kFullAlignment;
  const auto obstacle = selector_.setback(foreseen, launched, solution, workspaceLimit);
  if (!obstacle) return {planWithin(launched, solution, partition, workspaceLimit)};
  std::vector<Plan> plans = choose(function, launched, workspaceLimit, 1);
  log::write(log::kHints, function, "planned again: {} runs instead of {}, as {}",
             plans.front().solution->name, solution.name, *obstacle);
  return plans;
}

}  // namespace gemmlt
