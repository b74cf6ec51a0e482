#include "library/select/select.hpp"

#include <algorithm>
#include <utility>

#include "library/select/kinds.hpp"
#include "library/select/partitions.hpp"
#include "library/select/rules.hpp"
#include "library/select/slices.hpp"
#include "library/support/error.hpp"

namespace gemmlt {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr size_t kAnyWorkspace = std::numeric_limits<size_t>::max();

std::string describe(const Problem& problem) {
  return fmt::format("{} {} with m = {}, n = {}, k = {} and {} count {}", nameOf(problem.types),
                     nameOf(problem.layout), problem.m, problem.n, problem.k,
                     problem.operation == Operation::grouped ? "group" : "batch", problem.batch);
}

bool admits(SelectionMethod method, const Solution& solution) {
  if (method == SelectionMethod::dataParallel) return !solution.streamK && solution.cluster.k == 1;
  return method == SelectionMethod::any || solution.streamK;
}

}  // namespace

Selector::Selector(const Catalog& catalog, Device device, SelectionSettings settings)
    : catalog_(&catalog),
      device_(std::move(device)),
      settings_(settings),
      canRepack_(catalog.find(ArgumentLayout::repack).has_value()),
      kinds_(std::make_shared<Kinds>()) {}

Repacking Selector::repackingFor(const Problem& problem, const KernelLimits& limits) const {
  return canRepack_ ? Repacking::of(problem, limits) : Repacking{};
}

Problem Selector::withinStreamKBudget(Problem problem) const {
  if (settings_.maxComputeUnits > 0 && settings_.fixedGrid == 0 &&
      (problem.computeUnitTarget == 0 || problem.computeUnitTarget > settings_.maxComputeUnits)) {
    problem.computeUnitTarget = settings_.maxComputeUnits;
  }
  return problem;
}

bool Selector::exceedsBudget(const Problem& problem, const Solution& solution) const {
  const auto exceeds = [&](int32_t budget) { return budget > 0 && solution.cluster.volume() > budget; };
  return exceeds(problem.computeUnitTarget) ||
         (solution.streamK &&
          exceeds(settings_.fixedGrid > 0 ? settings_.fixedGrid : settings_.maxComputeUnits));
}

Candidate Selector::bestPlan(const Problem& problem, const CostModel& model, const Solution& solution,
                             Repacking repacking, size_t workspaceLimit) const {
  if (solution.streamK && settings_.maxComputeUnits > 0) {
    const Problem budgeted = withinStreamKBudget(problem);
    if (budgeted.computeUnitTarget != problem.computeUnitTarget) {
      return bestPlan(budgeted, CostModel(budgeted, solution, model.kernel(), device_), solution, repacking,
                      workspaceLimit);
    }
  }
  const Kept kept = keptWithin(problem, model.kernel(), repacking, workspaceLimit);
  Partition whole = wholeTiles(model, problem.computeUnitTarget > 0);
  if (repacking && kept.layout.bytes() > workspaceLimit) {
    const auto dictated = solution.streamK ? dictatedPartition(model, settings_) : std::nullopt;
    if (dictated) whole.grid = dictated->grid;
    const Slicer slicer{problem, solution, model.kernel(), device_, repacking};
    return slicer.best(whole, solution.streamK && !dictated, workspaceLimit).value();
  }
  if (solution.streamK) {
    const auto dictated = dictatedPartition(model, settings_);
    const auto split = dictated ? evaluate(model, solution, kept, *dictated, workspaceLimit)
                                : bestSplit(model, solution, kept, workspaceLimit);
    if (split) return *split;
    // For want of workspace or of K it cannot split, but it still runs.
    if (dictated) whole = {dictated->grid, 1};
  }
  return evaluate(model, solution, kept, whole, kAnyWorkspace).value();
}

std::vector<Candidate> Selector::gather(const Problem& problem, size_t workspaceLimit, SelectionMethod method,
                                        bool onlyTheBest) const {
  const std::vector<Twins>& list = kinds_->solutionsFor(problem, *catalog_, device_);
  // With the model free to choose, a stream-K solution that does not split only ties with its twin, which
  // wins.
  const bool modelChooses = method == SelectionMethod::any && settings_.fixedGrid == 0 &&
                            settings_.gridRule == GridRule::model && settings_.gridMultiplier == 0 &&
                            settings_.maxComputeUnits == 0;

  struct Entry {
    double floor;
    const Solution* solution;
    const CostModel* model;
    Repacking repacking;
  };
  std::vector<CostModel> models;
  std::vector<Entry> entries;
  models.reserve(2 * list.size());
  entries.reserve(2 * list.size());

  const ProblemCosts costsAsStored = ProblemCosts::of(problem, {}, {}, device_.logic);
  ProblemCosts costs = costsAsStored;
  Repacking repacking;
  bool fits = false;
  for (const Twins& twins : list) {
    const Kernel& kernel = *twins.kernel;
    if (twins.newLimits) {
      const bool fitsAsStored = !checkLimits(problem, kernel.limits);
      repacking = fitsAsStored ? Repacking{} : repackingFor(problem, kernel.limits);
      fits = fitsAsStored || (repacking && !checkLimits(problem, kernel.limits, repacking));
      costs = repacking ? ProblemCosts::of(problem, kernel.limits, repacking, device_.logic) : costsAsStored;
    }
    if (!fits) continue;
    const bool sliced = (repacking || problem.operation == Operation::grouped) &&
                        WorkspaceLayout::of(problem, kernel, repacking, false).bytes() > workspaceLimit;
    if (sliced && Slicer{problem, twins.any(), kernel, device_, repacking}.leastWorkspace() > workspaceLimit)
      continue;

    const int64_t workers = Capacity::of(problem, twins.any(), kernel, device_).workers;
    const SolutionCosts* modelled = nullptr;
    for (const Solution* solution : {twins.whole, twins.streamed}) {
      if (solution == nullptr || !admits(method, *solution) || exceedsBudget(problem, *solution)) continue;
      const SolutionCosts* width = &twins.at(fittedWidth(problem, *solution, kernel, workers));
      const bool likeTwin = std::exchange(modelled, width) == width;
      if (!likeTwin) models.emplace_back(problem, costs, *solution, *width, kernel, device_);
      const CostModel& model = models.back();
      if (checkTiling(model.tiling())) continue;
      // A stream-K solution that cannot split runs whole, which at best ties with a twin of its width.
      double floor = 0;
      if (onlyTheBest && !sliced && (modelChooses || !solution->streamK)) {
        floor = model.roofline(solution->streamK);
        if (solution->streamK && !likeTwin) floor = std::min(floor, model.roofline(false));
      }
      entries.push_back({floor, solution, &model, repacking});
    }
  }

  std::vector<Candidate> candidates;
  double best = kNever;  // It falls only if the best alone is wanted.
  std::ranges::sort(entries, {}, &Entry::floor);
  for (const Entry& entry : entries) {
    if (entry.floor > best) break;
    const Candidate candidate =
        bestPlan(problem, *entry.model, *entry.solution, entry.repacking, workspaceLimit);
    if (candidate.estimate.microseconds > best) continue;
    candidates.push_back(candidate);
    if (onlyTheBest) best = candidate.estimate.microseconds;
  }
  return candidates;
}

// The solution that demands least of A and B gives the most telling reason.
void Selector::refuse(const Problem& problem, size_t workspaceLimit) const {
  const std::vector<Twins>& list = kinds_->solutionsFor(problem, *catalog_, device_);
  if (list.empty()) {
    fail(kUnsupported, "the {} catalog has no solution for {}", catalog_->target,
         whatIsMissing(problem, *catalog_));
  }
  const Solution& solution = std::ranges::min_element(list, {}, [](const Twins& twins) {
                               return std::tuple(twins.kernel->limits.alignment,
                                                 -twins.kernel->limits.maxSize, -twins.kernel->tile.volume());
                             })->any();
  fail(kUnsupported, "no {} solution can run {}; of {}, {}", catalog_->target, describe(problem),
       solution.name, obstacle(problem, solution, workspaceLimit).value_or("the settings rule it out"));
}

std::vector<Candidate> Selector::rank(const Problem& problem, size_t workspaceLimit, size_t count) const {
  std::vector<Candidate> candidates = gather(problem, workspaceLimit, settings_.method, count == 1);
  if (candidates.empty() && settings_.method == SelectionMethod::streamK) {
    candidates = gather(problem, workspaceLimit, SelectionMethod::any, count == 1);
  }
  if (candidates.empty()) refuse(problem, workspaceLimit);

  // Of twins that run alike, the plain one goes first.
  const auto order = [](const Candidate& candidate) {
    return std::tuple(candidate.estimate.microseconds, candidate.plan.solution->streamK,
                      candidate.plan.solution->index);
  };
  std::ranges::sort(candidates, {}, order);
  candidates.resize(std::min(count, candidates.size()));
  return candidates;
}

Candidate Selector::planFor(const Problem& problem, const Solution& solution, Partition request,
                            size_t workspaceLimit) const {
  if (const auto reason = obstacle(problem, solution, workspaceLimit)) {
    fail(kUnsupported, "{} cannot run {}: {}", solution.name, describe(problem), *reason);
  }
  const CostModel model(problem, solution, catalog_->kernelOf(solution), device_);
  const Repacking repacking = repackingFor(problem, model.kernel().limits);
  if (request == Partition{}) return bestPlan(problem, model, solution, repacking, workspaceLimit);

  Partition partition = request;
  if (!solution.streamK && partition.splitK == 0) partition.splitK = 1;
  if (partition.grid == 0) {
    partition = partition.splitK == 1
                    ? wholeTiles(model, problem.computeUnitTarget > 0)
                    : partitionOf(model, std::min(model.tiling().tiles * partition.splitK, kMaxCount),
                                  partition.splitK);
  }
  if (const Breach breach = checkPartition(solution, model.tiling(), partition)) {
    fail(kUnsupported, "{} cannot run {} with grid {} and split {}: {}", solution.name, describe(problem),
         request.grid, request.splitK, breach.sentence());
  }
  const auto within = [&](size_t keptLimit, size_t limit) {
    return evaluate(model, solution, keptWithin(problem, model.kernel(), repacking, keptLimit), partition,
                    limit);
  };
  if (const auto candidate = within(workspaceLimit, workspaceLimit)) return *candidate;
  const Slicer slicer{problem, solution, model.kernel(), device_, repacking};
  if (const auto candidate = slicer.best(partition, false, workspaceLimit)) return *candidate;
  return within(0, kAnyWorkspace).value();
}

std::optional<std::string> Selector::obstacle(const Problem& problem, const Solution& solution,
                                              size_t workspaceLimit) const {
  if (auto reason = otherKind(problem, solution)) return reason;
  const Kernel& kernel = catalog_->kernelOf(solution);
  const Repacking repacking = repackingFor(problem, kernel.limits);
  if (const Breach breach = checkLimits(problem, kernel.limits, repacking)) return breach.sentence();
  if (const Breach breach = checkTiling(Tiling::of(problem, solution, kernel))) return breach.sentence();
  const size_t needed = Slicer{problem, solution, kernel, device_, repacking}.leastWorkspace();
  if (needed <= workspaceLimit) return std::nullopt;
  if (!repacking) return fmt::format("it needs {} bytes of workspace for its table of groups", needed);
  return fmt::format("{}, or else {} bytes of workspace to repack",
                     checkLimits(problem, kernel.limits).sentence(), needed);
}

std::optional<std::string> Selector::setback(const Problem& foreseen, const Problem& launched,
                                             const Solution& solution, size_t workspaceLimit) const {
  if (foreseen == launched || obstacle(foreseen, solution, workspaceLimit)) return std::nullopt;
  if (auto reason = obstacle(launched, solution, workspaceLimit)) return reason;
  const KernelLimits& limits = catalog_->kernelOf(solution).limits;
  const Repacking planned = repackingFor(foreseen, limits);
  if (repackingFor(launched, limits) == planned) return std::nullopt;
  if (const Breach breach = checkLimits(launched, limits, planned)) return breach.sentence();
  return std::nullopt;
}

std::optional<std::string> Selector::whyNotRanked(const Problem& problem, const Solution& solution,
                                                  size_t workspaceLimit) const {
  if (auto reason = obstacle(problem, solution, workspaceLimit)) return reason;
  if (exceedsBudget(problem, solution))
    return "its cluster is larger than the compute units or the grid allowed";
  if (settings_.method == SelectionMethod::dataParallel && !admits(settings_.method, solution))
    return "selection method 0 does not split K";
  if (settings_.method == SelectionMethod::streamK && !solution.streamK &&
      rank(problem, workspaceLimit, 1).front().plan.solution->streamK) {
    return "selection method 2 takes stream-K solutions";
  }
  return std::nullopt;
}

}  // namespace gemmlt
