#include "clients/bench/modes.hpp"
#include "library/api/planner.hpp"
#include "library/select/kinds.hpp"
#include "library/support/error.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::clients {
namespace {

void explainSettings(const Planner& planner, const Problem& problem, size_t workspaceLimit) {
  if (const auto first = planner.prescribed(problem, workspaceLimit)) {
    const Plan& plan = first->plan;
    printLine(fmt::format(
        "{} applies, and goes before this ranking: {}, grid {}, split {}",
        first->row != nullptr ? "The tuning row " + placeOf(*first->row) : "TENSILE_SOLUTION_INDEX",
        plan.solution->name, plan.partition.grid, plan.partition.splitK));
  } else if (!settings().tuningOverrideFile.empty()) {
    printLine(fmt::format("No row of {} applies", settings().tuningOverrideFile));
  }
}

void explainOne(const Planner& planner, const Request& request) {
  const Selector& selector = planner.selector();
  const Problem problem = selectionProblem(selector, request);
  const Device& device = selector.device();
  const auto fits = [&](const Candidate& candidate) {
    return candidate.plan.workspaceBytes <= request.workspaceLimit;
  };
  if (problem.operation == Operation::grouped && !problem.groupsOnDevice &&
      std::ranges::none_of(selector.rank(problem, SIZE_MAX, kAllSolutions), fits)) {
    return printLine(fmt::format("\n{}: {}", request.label, kOneByOne));
  }
  const auto ranked =
      selector.rank(problem, request.workspaceLimit, request.solutions.value_or(kAllSolutions));
  printLine(fmt::format("\n{} on {} ({}, {} compute units)\nModel constants: {}", request.label, device.name,
                        selector.catalog().target, device.computeUnits, device.logic.modelSource));
  if (device.name != device.logic.name) printLine("Logic file: " + device.logic.name);
  explainSettings(planner, problem, request.workspaceLimit);
  constexpr std::string_view kRow = "{:>4} {:>12}  {:<13} {:>6} {:>5} {:>7} {:>10} {:>10}  {}";
  printLine(fmt::format(kRow, "rank", "predicted us", "limit", "grid", "split", "waves", "workspace", "index",
                        "solution"));
  int rank = 0;
  for (const auto& [plan, estimate] : ranked) {
    printLine(fmt::format(kRow, ++rank, fmt::format("{:.2f}", estimate.microseconds), estimate.limit,
                          plan.partition.grid, plan.partition.splitK, fmt::format("{:.2f}", plan.waves),
                          plan.workspaceBytes, static_cast<int32_t>(plan.solution->index),
                          plan.solution->name + repackingNote(plan)));
  }
  size_t otherKinds = 0;
  std::map<std::string, std::vector<std::string_view>> byReason;
  for (const Solution& solution : selector.catalog().solutions) {
    const auto reason = selector.whyNotRanked(problem, solution, request.workspaceLimit);
    if (!reason) continue;
    if (otherKind(problem, solution)) {
      ++otherKinds;
    } else {
      byReason[*reason].push_back(solution.name);
    }
  }
  printLine(fmt::format("Not ranked:\n{:>6} for other operations, scales, types or transposes", otherKinds));
  for (const auto& [reason, names] : byReason) {
    printLine(fmt::format("{:>6} like {}: {}", names.size(), *std::min_element(names.begin(), names.end()),
                          reason));
  }
}

}  // namespace

ExitCode explain(const Selector& selector, std::span<const Request> requests) {
  const Planner planner(selector.catalog(), selector.device());
  return forEachRequest(requests, [&](const Request& request) { explainOne(planner, request); });
}

ExitCode predict(const Selector& selector, std::span<const Request> requests, Results& results) {
  const Planner planner(selector.catalog(), selector.device());
  const Selector ofCard(selector.catalog(), withOwnRates(selector.device()), settings().selection);
  results.title =
      fmt::format("gemmlt on {} (predicted by the cost model, not measured)", selector.device().name);
  results.series = {"gemmlt"};
  static constexpr std::string_view kRow = "{:<34} {:>12} {:>16}  {}";
  printLine(fmt::format(kRow, "problem", "predicted us", "speed", "solution"));
  return forEachRequest(requests, [&](const Request& request) {
    const Problem problem = selectionProblem(selector, request);
    const size_t limit = request.workspaceLimit;
    const auto first = planner.prescribed(problem, limit);
    const Plan plan = first ? first->plan : selector.rank(problem, limit, 1).front().plan;
    const double time = ofCard.planFor(problem, *plan.solution, plan.partition, limit).estimate.microseconds;
    results.rows.push_back({&request, {time}, Roofline::of(selector, request)});
    printLine(fmt::format(kRow, request.label, fmt::format("{:.2f}", time), results.rows.back().speed(),
                          plan.solution->name));
  });
}

}  // namespace gemmlt::clients
