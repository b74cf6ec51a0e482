#include "clients/bench/modes.hpp"
#include "clients/workloads/matmul_request.hpp"
#include "library/select/kinds.hpp"
#include "library/support/error.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::clients {
namespace {

void explainOne(const Selector& selector, const Request& request) {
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
    if (solution.types != problem.types || otherKind(problem, solution)) {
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
  if (!settings().tuningOverrideFile.empty() || settings().solutionIndex) {
    noteOnce("a tuning file's row or TENSILE_SOLUTION_INDEX goes before this ranking");
  }
}

}  // namespace

ExitCode explain(const Selector& selector, std::span<Request> requests) {
  adaptToTarget(requests, selector.catalog().target);
  return forEachRequest(requests, [&](const Request& request) { explainOne(selector, request); });
}

ExitCode explainForGpu(std::string_view name, std::span<Request> requests) {
  for (const std::string& warning : settings().warnings) noteOnce(warning);
  const std::filesystem::path root = catalogRoot();
  std::vector<std::string> names;
  for (const std::string& target : installedTargets(root)) {
    const Catalog catalog = loadCatalog(root, target);
    for (const DeviceLogic& logic : catalog.devices) {
      names.push_back(logic.name);
      if (!equalIgnoringCase(logic.name, name)) continue;
      return explain(
          Selector(catalog, Device::of(logic.name, logic.computeUnits, logic), settings().selection),
          requests);
    }
  }
  fail(kInvalid, "--gpu is '{}', but the catalogs in {} are for: {}", name, root.string(),
       fmt::to_string(fmt::join(names, ", ")));
}

}  // namespace gemmlt::clients
