#include "clients/bench/selection.hpp"

#include "clients/bench/console.hpp"
#include "clients/bench/matmul_workload.hpp"
#include "library/api/handle.hpp"
#include "library/api/validate.hpp"
#include "library/select/tuning_file.hpp"
#include "library/support/settings.hpp"
#include "library/support/text.hpp"

namespace gemmlt::clients {

const Selector& selectorOf(const Rig& rig) {
  // The inside of a handle may change with any release.
  constexpr int kBuiltFor = GEMMLT_VERSION_MAJOR * 100000 + GEMMLT_VERSION_MINOR * 100 + GEMMLT_VERSION_PATCH;
  int version = 0;
  check(gemmltGetVersion(rig.handle.get(), &version));
  if (version != kBuiltFor) {
    fail(GEMMLT_STATUS_NOT_INITIALIZED, "this needs version {} of libgemmlt, but {} is loaded", kBuiltFor,
         version);
  }
  return rig.handle->planner.selector();
}

std::string currentTarget() {
  char* name = nullptr;
  check(gemmltGetArchName(&name));
  const std::unique_ptr<char, decltype(&std::free)> owned(name, std::free);
  return name;
}

std::filesystem::path catalogRoot() {
  return settings().catalogRoot.empty() ? catalogRootOfProgram()
                                        : std::filesystem::path(settings().catalogRoot);
}

NamedGpu::NamedGpu(std::string_view name) {
  for (const std::string& warning : settings().warnings) noteOnce(warning);
  const std::filesystem::path root = catalogRoot();
  std::vector<std::string> names;
  for (const std::string& target : installedTargets(root)) {
    catalog = loadCatalog(root, target);
    for (const DeviceLogic& logic : catalog.devices) {
      names.push_back(logic.name);
      if (!equalIgnoringCase(logic.name, name)) continue;
      selector.emplace(catalog, Device::of(logic.name, logic.computeUnits, logic), settings().selection);
      return;
    }
  }
  fail(GEMMLT_STATUS_INVALID_VALUE, "--gpu is '{}', but the catalogs in {} are for: {}", name, root.string(),
       fmt::to_string(fmt::join(names, ", ")));
}

Problem selectionProblem(const Selector& selector, const Request& request) {
  const Problem problem = request.isMatmul() ? apiProblemOf(request) : request.matmul.problem;
  checkTarget(selector.catalog(), problem);
  if (isEmpty(problem)) fail(GEMMLT_STATUS_NOT_SUPPORTED, "D is empty, so nothing is chosen");
  return problem;
}

Contender contenderOf(Workload& workload, const Candidate& candidate) {
  const Plan& plan = candidate.plan;
  Contender contender = workload.contender(static_cast<int32_t>(plan.solution->index), plan.partition.grid,
                                           plan.partition.splitK);
  contender.microseconds = candidate.estimate.microseconds;
  return contender;
}

std::string repackingNote(const Plan& plan) {
  const Repacking repacking = plan.repacking;
  if (!repacking) return {};
  return fmt::format(" (repacks {}{})",
                     !repacking.b  ? "A"
                     : repacking.a ? "A and B"
                                   : "B",
                     plan.slicing ? fmt::format(" in slices of {}", plan.slicing.size) : "");
}

void explain(const Selector& selector, const Request& request) {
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
    if (solution.types != problem.types || solution.layout != problem.layout ||
        solution.operation != problem.operation || !solution.takesScales(problem)) {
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

TuningRow saveWinner(const std::filesystem::path& path, const Workload& workload, const Contender& winner) {
  const Selector& selector = selectorOf(workload.rig());
  TuningRow row{.target = selector.catalog().target,
                .computeUnits = selector.device().computeUnits,
                .problem = tuningKeyOf(selectionProblem(selector, workload.request())),
                .solution = winner.name,
                .partition = {winner.grid, winner.splitK},
                .microseconds = winner.microseconds};
  saveTuningRow(path, row);
  return row;
}

}  // namespace gemmlt::clients
