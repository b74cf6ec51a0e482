#include "library/select/partitions.hpp"

#include <algorithm>

#include "library/select/rules.hpp"

namespace gemmlt {
namespace {

Partition streamedOver(const CostModel& model, int64_t workers) {
  const Tiling& tiling = model.tiling();
  const int64_t most = std::min(kMaxStreamingGrid / model.clusterSize(), tiling.tiles * tiling.steps);
  return partitionOf(model, std::clamp<int64_t>(workers, 1, most), 0);
}

}  // namespace

Partition partitionOf(const CostModel& model, int64_t workers, int32_t splitK) {
  return {static_cast<int32_t>(std::min(workers * model.clusterSize(), kMaxCount)), splitK};
}

Partition wholeTiles(const CostModel& model, bool withinCapacity) {
  if (model.grouped()) return partitionOf(model, model.capacity(), 1);
  const int64_t most =
      withinCapacity || model.kernel().persistent ? model.capacity() : kMaxGrid / model.clusterSize();
  return partitionOf(model, std::min(model.tiling().tiles, most), 1);
}

std::optional<Partition> dictatedPartition(const CostModel& model, const SelectionSettings& settings) {
  const int64_t tiles = model.tiling().tiles;
  const int64_t clusterSize = model.clusterSize();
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

// Row sums go before any split of K, as working D out again is far slower than either way of multiplying.
Kept keptWithin(const Problem& problem, const Kernel& kernel, Repacking repacking, size_t workspaceLimit) {
  constexpr double kRecomputeTimePerProduct = 1e-6;
  const bool wanted = problem.bias == Bias::gradientOfD && !kernel.runsOnHost();
  if (wanted && kernel.rowSumParts > 0) {
    const auto layout = WorkspaceLayout::of(problem, kernel, repacking, true);
    if (layout.bytes() <= workspaceLimit) return {repacking, true, layout, 0};
  }
  const double products =
      static_cast<double>(problem.m) * static_cast<double>(problem.n) * static_cast<double>(problem.k + 1);
  return {repacking, false, WorkspaceLayout::of(problem, kernel, repacking, false),
          wanted ? products * kRecomputeTimePerProduct : 0};
}

std::optional<Candidate> evaluate(const CostModel& model, const Solution& solution, const Kept& kept,
                                  Partition partition, size_t workspaceLimit) {
  const Tiling& tiling = model.tiling();
  if (checkPartition(solution, tiling, partition)) return std::nullopt;
  const int64_t workers = partition.grid / model.clusterSize();
  const size_t workspaceBytes =
      WorkspaceLayout(kept.layout)
          .stream(solution, model.kernel(), workers, tiling.streamedTiles(workers, partition.splitK))
          .bytes();
  if (workspaceBytes > workspaceLimit) return std::nullopt;
  const float waves = static_cast<float>(tiling.tiles) / static_cast<float>(model.capacity());
  Estimate estimate = model.estimate(partition);
  estimate.microseconds += kept.extraTime;
  Plan plan{&solution, partition, workspaceBytes, waves, kept.repacking, kept.rowSums};
  plan.startsLate = estimate.startsLate;
  return Candidate{plan, estimate};
}

std::optional<Candidate> bestEqualSplit(const CostModel& model, const Solution& solution, const Kept& kept,
                                        size_t workspaceLimit) {
  const Tiling& tiling = model.tiling();
  std::optional<Candidate> best;
  // Ever fewer parts, for as long as the cheaper fix-up outweighs the idle units or nothing has fitted.
  for (int64_t split = std::min(model.capacity() / tiling.tiles, tiling.steps); split > 1;
       split = split * 2 / 3) {
    const Partition partition = partitionOf(model, tiling.tiles * split, static_cast<int32_t>(split));
    if (!improves(best, evaluate(model, solution, kept, partition, workspaceLimit)) && best) break;
  }
  return best;
}

std::optional<Candidate> bestSplit(const CostModel& model, const Solution& solution, const Kept& kept,
                                   size_t workspaceLimit) {
  std::optional<Candidate> best = bestEqualSplit(model, solution, kept, workspaceLimit);
  // With fewer tiles than this, equal parts already fill the device.
  if (model.tiling().tiles * 4 > model.capacity())
    improves(best, evaluate(model, solution, kept, streamedOver(model, model.capacity()), workspaceLimit));
  return best;
}

bool improves(std::optional<Candidate>& best, const std::optional<Candidate>& candidate) {
  if (!candidate || (best && best->estimate.microseconds <= candidate->estimate.microseconds)) return false;
  best = candidate;
  return true;
}

}  // namespace gemmlt
