#include "library/select/select.hpp"

#include <algorithm>

#include "library/support/error.hpp"

namespace gemmlt {
namespace {

constexpr int64_t kMaxCount = std::numeric_limits<int32_t>::max();  // Of anything in a Schedule.
constexpr int64_t kMaxStreamingGrid = 1 << 15;                      // Its square must be a count too.
constexpr int64_t kMaxGrid = 1 << 21;                               // Keeps a launch under 2^32 threads.
constexpr size_t kAnyWorkspace = std::numeric_limits<size_t>::max();

size_t kindOf(const TypeSet& types, Layout layout) {
  const auto typeSet =
      static_cast<size_t>(std::ranges::find(kTypeSets, types, &NamedTypeSet::types) - kTypeSets.begin());
  return typeSet * 4 + static_cast<size_t>(layout.a) * 2 + static_cast<size_t>(layout.b);
}

// Full f32 is always good enough for a caller who permits tf32.
bool serves(const TypeSet& offered, TypeSet wanted) {
  if (wanted.math == Math::tf32 && offered.math == Math::f32) wanted.math = Math::f32;
  return offered == wanted;
}

// A rule that is broken, as a pattern for the limit it names. Ranking never formats it.
struct Breach {
  const char* rule = nullptr;
  int64_t limit = 0;

  explicit operator bool() const { return rule != nullptr; }
  std::string sentence() const { return fmt::format(fmt::runtime(rule), limit); }
};

Breach checkLimits(const Problem& problem, const KernelLimits& limits) {
  if (problem.k < limits.minK) return {"it needs k to be at least {}, and alpha not to be 0", limits.minK};
  if (std::max({problem.m, problem.n, problem.k}) > limits.maxSize)
    return {"it needs m, n and k to be at most {}", limits.maxSize};
  const int64_t bytes = bytesOf(problem.types.input);
  const int64_t batched = problem.batch > 1 ? 1 : 0;
  const auto misaligned = [&](int64_t a, int64_t b) {
    return (static_cast<uint64_t>(a | b) * bytes & (limits.alignment - 1)) != 0;
  };
  if (misaligned(problem.a.ld, problem.b.ld))
    return {"it needs lda and ldb to be multiples of {} bytes", limits.alignment};
  if (misaligned(problem.a.batch * batched, problem.b.batch * batched))
    return {"it needs the batch strides of A and B to be multiples of {} bytes", limits.alignment};
  if (static_cast<int32_t>(problem.pointerAlignment) < limits.alignment)
    return {"it needs A and B to be aligned to {} bytes", limits.alignment};
  if (limits.rowMultiple > 1 &&
      (problem.rowsOfA() % limits.rowMultiple != 0 || problem.rowsOfB() % limits.rowMultiple != 0)) {
    return {"it needs the rows of A and B, as stored, to be a multiple of {}", limits.rowMultiple};
  }
  const auto exceeds = [&](int64_t a, int64_t b, int64_t limit) {
    return static_cast<double>(std::max(a, b)) * static_cast<double>(bytes) > static_cast<double>(limit) &&
           limit != std::numeric_limits<int64_t>::max();
  };
  if (exceeds(problem.a.ld, problem.b.ld, limits.maxLdBytes))
    return {"it needs lda and ldb to be at most {} bytes", limits.maxLdBytes};
  if (exceeds(problem.a.batch * batched, problem.b.batch * batched, limits.maxStrideBytes))
    return {"it needs the batch strides of A and B to be at most {} bytes", limits.maxStrideBytes};
  return {};
}

Breach checkTiling(const Tiling& tiling) {
  if (tiling.tiles > kMaxCount - kMaxGrid) return {"it takes at most {} tiles", kMaxCount - kMaxGrid};
  if (tiling.steps > kMaxCount) return {"it takes at most {} steps along K", kMaxCount};
  return {};
}

Breach checkPartition(const Solution& solution, const Tiling& tiling, Partition partition) {
  const int64_t clusterSize = solution.cluster.volume();
  if (partition.splitK < 0) return {"the split must not be negative"};
  if (partition.splitK != 1 && !solution.streamK) return {"only a stream-K solution splits K"};
  if (partition.grid <= 0 || partition.grid % clusterSize != 0)
    return {"the grid must be a positive multiple of {}", clusterSize};
  const int64_t maxGrid = partition.splitK == 1 ? kMaxGrid : kMaxStreamingGrid;
  if (partition.grid > maxGrid) return {"the grid must be at most {}", maxGrid};
  if (partition.splitK == 1) return {};

  const int64_t workers = partition.grid / clusterSize;
  if (partition.splitK > 1 && workers != tiling.tiles * partition.splitK) {
    return {"that split takes a grid of {}", tiling.tiles * partition.splitK * clusterSize};
  }
  const int64_t steps = tiling.streamedTiles(workers, partition.splitK) * tiling.steps;
  if (steps > kMaxCount) return {"it streams at most {} steps along K", kMaxCount};
  if (steps != 0 && steps < workers) return {"there are K steps for a grid of only {}", steps * clusterSize};
  return {};
}

Partition partitionOf(const CostModel& model, int64_t workers, int32_t splitK) {
  return {static_cast<int32_t>(std::min(workers * model.solution().cluster.volume(), kMaxCount)), splitK};
}

Partition wholeTiles(const CostModel& model, bool withinCapacity) {
  const int64_t most = withinCapacity || model.kernel().persistent
                           ? model.capacity()
                           : kMaxGrid / model.solution().cluster.volume();
  return partitionOf(model, std::min(model.tiling().tiles, most), 1);
}

Partition streamedOver(const CostModel& model, int64_t workers) {
  const Tiling& tiling = model.tiling();
  const int64_t most =
      std::min(kMaxStreamingGrid / model.solution().cluster.volume(), tiling.tiles * tiling.steps);
  return partitionOf(model, std::clamp<int64_t>(workers, 1, most), 0);
}

// The grid that the TENSILE_STREAMK variables dictate, or nothing if they leave it to the model.
std::optional<Partition> dictatedPartition(const CostModel& model, const SelectionSettings& settings) {
  const int64_t tiles = model.tiling().tiles;
  const int64_t clusterSize = model.solution().cluster.volume();
  if (settings.fixedGrid > 0) return streamedOver(model, settings.fixedGrid / clusterSize);
  if (settings.gridRule == GridRule::model && settings.gridMultiplier == 0) return std::nullopt;

  const int64_t units = model.units() / clusterSize;
  switch (settings.gridRule) {
    case GridRule::dataParallel: return wholeTiles(model, settings.maxComputeUnits > 0);
    case GridRule::shrinkToTiles: return streamedOver(model, std::min(tiles, units));
    case GridRule::evenShares: return streamedOver(model, ceilDiv(tiles, ceilDiv(tiles, units)));
    default: return streamedOver(model, units * std::max(settings.gridMultiplier, 1));
  }
}

std::string describe(const Problem& problem) {
  return fmt::format("{} {} with m = {}, n = {}, k = {} and batch count {}", nameOf(problem.types),
                     nameOf(problem.layout), problem.m, problem.n, problem.k, problem.batch);
}

bool splitsK(const Solution& solution) { return solution.streamK || solution.cluster.k > 1; }

}  // namespace

Selector::Selector(const Catalog& catalog, Device device, SelectionSettings settings)
    : catalog_(&catalog), device_(std::move(device)), settings_(settings) {
  for (const Solution& solution : catalog.solutions) {
    for (const NamedTypeSet& wanted : kTypeSets) {
      if (serves(solution.types, wanted.types))
        solutionsByKind_[kindOf(wanted.types, solution.layout)].push_back(&solution);
    }
  }
}

std::optional<Candidate> Selector::evaluate(const CostModel& model, Partition partition,
                                            size_t workspaceLimit) const {
  const Solution& solution = model.solution();
  const Tiling& tiling = model.tiling();
  if (checkPartition(solution, tiling, partition)) return std::nullopt;
  const int64_t workers = partition.grid / solution.cluster.volume();
  const size_t workspaceBytes =
      WorkspaceLayout::of(solution, model.kernel(), workers, tiling.streamedTiles(workers, partition.splitK))
          .bytes();
  if (workspaceBytes > workspaceLimit) return std::nullopt;
  const float waves = static_cast<float>(tiling.tiles) / static_cast<float>(model.capacity());
  return Candidate{{&solution, partition, workspaceBytes, waves}, model.estimate(partition)};
}

std::optional<Candidate> Selector::bestPlan(const Problem& problem, const Solution& solution,
                                            size_t workspaceLimit) const {
  Problem budgeted = problem;
  if (solution.streamK && settings_.maxComputeUnits > 0) {
    budgeted.computeUnitTarget =
        std::min(settings_.maxComputeUnits,
                 problem.computeUnitTarget > 0 ? problem.computeUnitTarget : settings_.maxComputeUnits);
  }
  const CostModel model(budgeted, solution, catalog_->kernelOf(solution), device_);
  const Tiling& tiling = model.tiling();
  if (checkTiling(tiling)) return std::nullopt;

  std::optional<Candidate> best;
  const auto consider = [&](Partition partition) {
    const auto candidate = evaluate(model, partition, workspaceLimit);
    if (!candidate || (best && best->estimate.microseconds <= candidate->estimate.microseconds)) return false;
    best = candidate;
    return true;
  };
  if (solution.streamK) {
    if (const auto dictated = dictatedPartition(model, settings_)) {
      consider(*dictated);
    } else {
      // Halving, for as long as a cheaper fix-up outweighs the idle units or nothing has fitted.
      for (int64_t split = std::min(model.capacity() / tiling.tiles, tiling.steps); split > 1;
           split = split * 2 / 3) {
        if (!consider(partitionOf(model, tiling.tiles * split, static_cast<int32_t>(split))) && best) break;
      }
      if (tiling.tiles * 4 > model.capacity()) consider(streamedOver(model, model.capacity()));
    }
  }
  // A stream-K solution that cannot split, for want of workspace or of K, still runs.
  if (!best) consider(wholeTiles(model, budgeted.computeUnitTarget > 0));
  return best;
}

std::vector<Candidate> Selector::rank(const Problem& problem, size_t workspaceLimit, size_t count) const {
  const auto& solutions = solutionsByKind_.at(kindOf(problem.types, problem.layout));
  if (solutions.empty()) {
    fail(GEMMLT_STATUS_NOT_SUPPORTED, "the {} catalog has no solution for the types {}", catalog_->target,
         nameOf(problem.types));
  }
  std::vector<Candidate> candidates;
  candidates.reserve(solutions.size());
  const auto gather = [&](const auto& wanted) {
    for (const Solution* solution : solutions) {
      if (!wanted(*solution) || checkLimits(problem, catalog_->kernelOf(*solution).limits)) continue;
      if (const auto candidate = bestPlan(problem, *solution, workspaceLimit))
        candidates.push_back(*candidate);
    }
  };
  if (settings_.method == SelectionMethod::streamK)
    gather([](const Solution& solution) { return solution.streamK; });
  if (candidates.empty()) {
    gather([&](const Solution& solution) {
      return settings_.method != SelectionMethod::dataParallel || !splitsK(solution);
    });
  }
  if (candidates.empty())
    fail(GEMMLT_STATUS_NOT_SUPPORTED, "{} has too many tiles for any {} solution", describe(problem),
         catalog_->target);

  // Of twins that run alike, the plain one goes first.
  const auto order = [](const Candidate& candidate) {
    return std::tuple(candidate.estimate.microseconds, candidate.plan.solution->streamK,
                      candidate.plan.solution->index);
  };
  count = std::min(count, candidates.size());
  std::ranges::partial_sort(candidates, candidates.begin() + static_cast<ptrdiff_t>(count), {}, order);
  return {candidates.begin(), candidates.begin() + static_cast<ptrdiff_t>(count)};
}

Candidate Selector::planFor(const Problem& problem, const Solution& solution, Partition request,
                            size_t workspaceLimit) const {
  if (const auto reason = obstacle(problem, solution)) {
    fail(GEMMLT_STATUS_NOT_SUPPORTED, "{} cannot run {}: {}", solution.name, describe(problem), *reason);
  }
  if (request == Partition{}) return bestPlan(problem, solution, workspaceLimit).value();

  const CostModel model(problem, solution, catalog_->kernelOf(solution), device_);
  Partition partition = request;
  if (!solution.streamK && partition.splitK == 0) partition.splitK = 1;
  if (partition.grid == 0) {
    partition = partition.splitK == 1
                    ? wholeTiles(model, problem.computeUnitTarget > 0)
                    : partitionOf(model, std::min(model.tiling().tiles * partition.splitK, kMaxCount),
                                  partition.splitK);
  }
  if (const Breach breach = checkPartition(solution, model.tiling(), partition)) {
    fail(GEMMLT_STATUS_NOT_SUPPORTED, "{} cannot run {} with grid {} and split {}: {}", solution.name,
         describe(problem), request.grid, request.splitK, breach.sentence());
  }
  return evaluate(model, partition, kAnyWorkspace).value();
}

std::optional<std::string> Selector::obstacle(const Problem& problem, const Solution& solution) const {
  if (!serves(solution.types, problem.types))
    return fmt::format("it is for the types {}", nameOf(solution.types));
  if (solution.layout != problem.layout)
    return fmt::format("it is for the layout {}", nameOf(solution.layout));
  const Kernel& kernel = catalog_->kernelOf(solution);
  if (const Breach breach = checkLimits(problem, kernel.limits)) return breach.sentence();
  if (const Breach breach = checkTiling(Tiling::of(problem, solution, kernel))) return breach.sentence();
  return std::nullopt;
}

std::optional<std::string> Selector::whyNotRanked(const Problem& problem, const Solution& solution,
                                                  size_t workspaceLimit) const {
  if (auto reason = obstacle(problem, solution)) return reason;
  if (settings_.method == SelectionMethod::dataParallel && splitsK(solution))
    return "selection method 0 does not split K";
  if (settings_.method == SelectionMethod::streamK && !solution.streamK &&
      rank(problem, workspaceLimit, 1).front().plan.solution->streamK) {
    return "selection method 2 takes stream-K solutions";
  }
  return std::nullopt;
}

}  // namespace gemmlt
