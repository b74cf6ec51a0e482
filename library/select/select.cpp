#include "library/select/select.hpp"

#include <algorithm>
#include <utility>

#include "library/select/kinds.hpp"
#include "library/select/partitions.hpp"
#include "library/select/rules.hpp"
#include "library/select/slices.hpp"
#include "library/select/uniform_orders.hpp"
#include "library/support/error.hpp"

namespace gemmlt {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr size_t kAnyWorkspace = std::numeric_limits<size_t>::max();
constexpr size_t kTypicalWorkspace = size_t{32} << 20;

std::string describe(const Problem& problem) {
  return fmt::format("{} {} with m = {}, n = {}, k = {} and {} count {}", nameOf(problem.types),
                     nameOf(problem.layout), problem.m, problem.n, problem.k,
                     problem.operation == Operation::grouped ? "group" : "batch", problem.batch);
}

bool admits(SelectionMethod method, const Solution& solution) {
  if (method == SelectionMethod::dataParallel) return !solution.streamK && solution.cluster.k == 1;
  return method == SelectionMethod::any || solution.streamK;
}

// Adds the price of an empty step, as that of a full one.
std::optional<Candidate> withEmptyStep(const Problem& problem, const Kernel& kernel, const Device& device,
                                       std::optional<Candidate> candidate) {
  if (!candidate || !startsWithEmptyStep(problem, kernel)) return candidate;
  const auto timeAt = [&](int64_t k) {
    Problem deep = problem;
    deep.k = k;
    return CostModel(deep, *candidate->plan.solution, kernel, device)
        .estimate(candidate->plan.partition)
        .microseconds;
  };
  candidate->estimate.microseconds += std::max(timeAt(problem.k + kernel.tile.k) - timeAt(problem.k), 0.0);
  return candidate;
}

}  // namespace

Selector::Selector(const Catalog& catalog, Device device, SelectionSettings settings)
    : catalog_(&catalog),
      device_(std::move(device)),
      settings_(settings),
      canRepack_(catalog.find(ArgumentLayout::repack).has_value()),
      kinds_(std::make_shared<Kinds>()),
      orders_(std::make_shared<UniformOrders>(catalog, device_.logic,
                                              settings.method != SelectionMethod::dataParallel)) {}

std::optional<SummationOrder> Selector::orderFor(const Problem& problem) const {
  if (!needsOneOrder(problem)) return std::nullopt;
  if (const auto order = orders_->orderFor(problem)) return order;
  const std::vector<Twins>& list = kinds_->solutionsFor(problem, *catalog_, device_);
  if (list.empty()) return std::nullopt;  // That has a refusal of its own.
  const Twins& first = list.front();
  const Breach breach = checkWalk(*first.kernel);
  fail(kUnsupported, "{} has no uniform summation order for the types {}; of {}, {}", catalog_->target,
       nameOf(problem.types), first.any().name,
       breach ? breach.sentence() : "no order is shared with the layout TN");
}

double Selector::timeIn(const Problem& problem, const SummationOrder& order) const {
  double least = kNever;
  for (const Candidate& candidate : gather(problem, kTypicalWorkspace, SelectionMethod::any, true, order))
    least = std::min(least, candidate.estimate.microseconds);
  return least;
}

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

bool Selector::exceedsBudget(const Problem& problem, const Solution& solution,
                             const std::optional<SummationOrder>& order) const {
  // The least cluster that can keep the order runs whatever the budget.
  if (order && order->parts > 1 && !solution.streamK && solution.cluster == Extent3{.k = order->parts})
    return false;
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

// Nothing if the parts go through the workspace, and it or the device cannot hold them all.
std::optional<Candidate> Selector::planInOrder(const Problem& problem, const CostModel& model,
                                               const Solution& solution, Repacking repacking,
                                               size_t workspaceLimit, int32_t parts) const {
  const Kernel& kernel = model.kernel();
  const Kept kept = keptWithin(problem, kernel, repacking, workspaceLimit);
  if (solution.cluster.k != parts) {
    const int64_t workers = model.tiling().tiles * parts;
    if (workers > model.capacity()) return std::nullopt;
    return evaluate(model, solution, kept, partitionOf(model, workers, parts), workspaceLimit);
  }
  const Partition whole = wholeTiles(model, problem.computeUnitTarget > 0);
  if (repacking && kept.layout.bytes() > workspaceLimit)
    return Slicer{problem, solution, kernel, device_, repacking}.best(whole, false, workspaceLimit);
  return withEmptyStep(problem, kernel, device_, evaluate(model, solution, kept, whole, kAnyWorkspace));
}

std::vector<Candidate> Selector::gather(const Problem& problem, size_t workspaceLimit, SelectionMethod method,
                                        bool onlyTheBest, const std::optional<SummationOrder>& order) const {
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
      if (solution == nullptr || !admits(method, *solution) || exceedsBudget(problem, *solution, order))
        continue;
      if (order && checkOrder(problem, *solution, kernel, *order)) continue;
      const SolutionCosts* width = &twins.at(fittedWidth(problem, *solution, kernel, workers));
      const bool likeTwin = std::exchange(modelled, width) == width;
      if (!likeTwin) models.emplace_back(problem, costs, *solution, *width, kernel, device_);
      const CostModel& model = models.back();
      if (checkTiling(model.tiling())) continue;
      // A stream-K solution that cannot split runs whole, which at best ties with a twin of its width.
      double floor = 0;
      if (onlyTheBest && !sliced && (modelChooses || !solution->streamK)) {
        floor = model.roofline(solution->streamK);
        if (solution->streamK && (!likeTwin || order)) floor = std::min(floor, model.roofline(false));
      }
      entries.push_back({floor, solution, &model, repacking});
    }
  }

  std::vector<Candidate> candidates;
  double best = kNever;  // It falls only if the best alone is wanted.
  std::ranges::sort(entries, {}, &Entry::floor);
  for (const Entry& entry : entries) {
    if (entry.floor > best) break;
    const std::optional<Candidate> candidate =
        order ? planInOrder(problem, *entry.model, *entry.solution, entry.repacking, workspaceLimit,
                            order->parts)
              : bestPlan(problem, *entry.model, *entry.solution, entry.repacking, workspaceLimit);
    if (!candidate || candidate->estimate.microseconds > best) continue;
    candidates.push_back(*candidate);
    if (onlyTheBest) best = candidate->estimate.microseconds;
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
  const std::optional<SummationOrder> order = orderFor(problem);
  const Solution& solution =
      std::ranges::min_element(list, {}, [&](const Twins& twins) {
        const bool breaksOrder = order && checkOrder(problem, twins.any(), *twins.kernel, *order);
        const bool lacksGate = problem.gated() && twins.kernel->limits.gateMultiple == 0;
        return std::tuple(lacksGate, breaksOrder, twins.kernel->limits.alignment,
                          -twins.kernel->limits.maxSize, -twins.kernel->tile.volume());
      })->any();
  fail(kUnsupported, "no {} solution can run {}{}; of {}, {}", catalog_->target, describe(problem),
       order ? " in the uniform summation order" : "", solution.name,
       obstacle(problem, solution, workspaceLimit).value_or("the settings rule it out"));
}

std::vector<Candidate> Selector::rank(const Problem& problem, size_t workspaceLimit, size_t count) const {
  const std::optional<SummationOrder> uniform = orderFor(problem);
  std::vector<Candidate> candidates = gather(problem, workspaceLimit, settings_.method, count == 1, uniform);
  if (candidates.empty() && settings_.method == SelectionMethod::streamK) {
    candidates = gather(problem, workspaceLimit, SelectionMethod::any, count == 1, uniform);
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
  const std::optional<SummationOrder> order = orderFor(problem);
  if (request == Partition{} && !order) return bestPlan(problem, model, solution, repacking, workspaceLimit);

  Partition partition = request;
  if (order) {
    const int32_t splitK = splitFor(solution, order->parts).value();
    if (request == Partition{}) partition.splitK = splitK;
    if (solution.streamK && partition.splitK != splitK) {
      fail(kUnsupported,
           "{} cannot run {} with grid {} and split {}: the uniform summation order takes split {}",
           solution.name, describe(problem), request.grid, request.splitK, splitK);
    }
  }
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
    const Kept kept = keptWithin(problem, model.kernel(), repacking, keptLimit);
    return withEmptyStep(problem, model.kernel(), device_, evaluate(model, solution, kept, partition, limit));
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
  if (const auto order = orderFor(problem)) {
    if (const Breach breach = checkOrder(problem, solution, kernel, *order)) return breach.sentence();
  }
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
  const std::optional<SummationOrder> order = orderFor(problem);
  if (exceedsBudget(problem, solution, order))
    return "its cluster is larger than the compute units or the grid allowed";
  if (order) {
    const CostModel model(problem, solution, catalog_->kernelOf(solution), device_);
    if (!planInOrder(problem, model, solution, repackingFor(problem, model.kernel().limits), workspaceLimit,
                     order->parts))
      return fmt::format("the {} parts of its tiles do not fit the device or the workspace", order->parts);
  }
  if (settings_.method == SelectionMethod::dataParallel && !admits(settings_.method, solution))
    return "selection method 0 does not split K";
  if (settings_.method == SelectionMethod::streamK && !solution.streamK &&
      rank(problem, workspaceLimit, 1).front().plan.solution->streamK) {
    return "selection method 2 takes stream-K solutions";
  }
  return std::nullopt;
}

}  // namespace gemmlt
