#include "library/select/cost_model.hpp"

#include <algorithm>
#include <bit>

#include "library/select/placement.hpp"
#include "library/select/tiny_tiling.hpp"

namespace gemmlt {
namespace {

constexpr double kMergeReaders = 6;  // The other readers at which half of the gain is had.
// With more readers than this, scattered clusters find each other as often as placed ones.
constexpr double kPlacedReaders = 12;
// The smooth maximum finds a small gain in placement wherever L2 is busy, which the card does not show.
constexpr double kClearGain = 1.015;
constexpr double kGatheredBytes = 128;  // What gather_cycles is for.

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

// The cycles of a compute unit to store one element of D. Only a fast epilogue is bound by memory.
double epilogueCycles(const ProblemCosts& costs, const Kernel& kernel, const ModelConstants& model) {
  const bool aligned = costs.columnsStartAligned && (costs.columnsEndAligned || !kernel.storesWholeChunks);
  const double common = model.teamStoreCycles / kernel.teams;
  if (aligned && kernel.fastEpilogues.serve(costs.needs)) return common + costs.storeCycles;
  if (kernel.unalignedEpilogues.serve(costs.needs)) return common + model.directStoreCycles / kernel.teams;
  // An exchanged tile's full epilogue stores only 16 bytes of a column at a time.
  return common + (kernel.exchanged ? 2 : 1) * model.fullEpilogueCycles / kernel.teams;
}

// Beyond the 9 of int4 by bf16; docs/weights.md has the table. Only FP4's differ much between the orders.
double furtherWideningInstructions(const Problem& problem) {
  const bool f16 = problem.types.b == DataType::f16;
  if (problem.types.a == DataType::e2m1) return f16 ? 15 : problem.shuffledA ? 4 : 10;
  return problem.types.a != DataType::i4 || f16 || hasZeroPoints(problem.scaleA) ? 4 : 0;
}

}  // namespace

CostModel::CostModel(const Problem& problem, const Solution& solution, const Kernel& kernel,
                     const Device& device)
    : CostModel(problem,
                ProblemCosts::of(problem, kernel.limits, Repacking::of(problem, kernel.limits), device.logic),
                solution, kernel, device) {}

CostModel::CostModel(const Problem& problem, const ProblemCosts& problemCosts, const Solution& solution,
                     const Kernel& kernel, const Device& device)
    : CostModel(problem, problemCosts, solution,
                SolutionCosts::of(solution, kernel,
                                  fittedWidth(problem, solution, kernel,
                                              Capacity::of(problem, solution, kernel, device).workers),
                                  device.logic),
                kernel, device) {}

CostModel::CostModel(const Problem& problem, const ProblemCosts& problemCosts, const Solution& solution,
                     const SolutionCosts& solutionCosts, const Kernel& kernel, const Device& device)
    : solution_(solution),
      kernel_(kernel),
      logic_(device.logic),
      model_(device.logic.model),
      costs_(solutionCosts),
      operation_(problem.operation),
      tiling_(Tiling::of(problem, solution, costs_.tile)),
      clusterSize_(solution.cluster.volume()),
      clusterUnits_(device.unitsInClusters[clusterSize_]),
      byteReadTime_(problemCosts.readTime),
      writeTime_(problemCosts.writeTime) {
  const Capacity capacity = Capacity::of(problem, solution, kernel, device);
  units_ = capacity.units;
  capacity_ = capacity.workers;
  if (kernel.tilesWholeProducts()) [[unlikely]] {
    tiling_ = tinyTiling(problem, kernel);
    tiny_.emplace(problem, problemCosts, kernel, logic_);
  }
  if (kernel.promotion == Promotion::always ||
      (kernel.promotion == Promotion::unlessFastAccumulate && !problem.fastAccumulate))
    costs_.multiplyTime *= 1 + model_.promotionCost;
  if (costs_.wideningTime > 0) {
    const double slowdown = 1 + model_.wideningInstructionCost * furtherWideningInstructions(problem);
    costs_.multiplyTime *= std::hypot(costs_.matrixTime, costs_.wideningTime * slowdown) /
                           std::hypot(costs_.matrixTime, costs_.wideningTime);
    costs_.leastStepTime *= slowdown;
  }
  costs_.launchTime += problemCosts.supportTime;
  const double width = grouped() ? meanWidthOfGroups(problem, solution, kernel) / kernel.width() : 1;
  if (grouped()) {
    // However narrow it is, an instruction takes as long as a square one to read its rows.
    costs_.multiplyTime *= std::max(width, std::min(1.0, ratio(kernel.instruction.m, kernel.width())));
    costs_.stepPowerTime *= width;
  }

  const Extent3& tile = tiling_.tile;
  // One warp copies gathered tokens, so tiles with more weights to a token do better.
  if (problem.gathers && kernel.loadPath == LoadPath::tma) {
    const double lines =
        std::min(tile.n * width, static_cast<double>(problem.n)) * tile.k * costs_.bytesOfB / kGatheredBytes;
    costs_.leastStepTime = std::max(costs_.leastStepTime, costs_.cycle * model_.gatherCycles * lines);
  }
  const Extent3& cluster = solution.cluster;
  const OperandCosts& a = problemCosts.a;
  const OperandCosts& b = problemCosts.b;
  const auto loaded = [&](const OperandCosts& operand, double side) {
    return costs_.loadsElements ? side : std::min(side, operand.loadedSize) * operand.loadFactor;
  };
  tileSteps_ = static_cast<double>(cluster.k == 1 ? tiling_.steps : ceilDiv(tiling_.steps, cluster.k));
  loadTime_ = costs_.rowLoadTime * (loaded(a, tile.m) * costs_.bytesOfA * costs_.loadFactorOfA +
                                    loaded(b, tile.n) * costs_.bytesOfB * costs_.loadFactorOfB);
  tileEndTime_ = costs_.tileEndTime +
                 costs_.cycle * epilogueCycles(problemCosts, kernel, model_) * tile.m * tile.n * width;
  // An activation runs on all the accumulators, even those that a narrowed tile does not store.
  tileEndTime_ += costs_.cycle * problemCosts.activationCycles * kernel.tile.m * kernel.tile.n;

  if (kernel.exchanged && tile.m * bytesOf(problem.types.output) % kSectorBytes != 0) {
    writeTime_ *= 1 + model_.tileSectorCost;
    tileEndTime_ *= 1 + model_.tileSectorCost;
  }

  const auto read = [&](const OperandCosts& operand, double readers, double narrowCost) {
    return operand.bytes * (1 + operand.memoryLineCost + model_.sharedReadCost * ((readers - 1) / readers) +
                            costs_.shallowCost + (operand.alongK ? 0 : narrowCost));
  };
  const auto steps = static_cast<double>(tiling_.steps);
  // Groups differ in their tokens, so the tiles that read their weights are not those of the typical one.
  const double tilesOfMatrix = ratio(tiling_.tiles, std::max<int64_t>(problem.batch, 1));
  const auto rows = static_cast<double>(tiling_.rows);
  const auto columns = static_cast<double>(tiling_.columns);
  const double readersOfA = grouped() && !problem.transposed ? std::max(1.0, tilesOfMatrix / rows) : columns;
  const double readersOfB = grouped() && problem.transposed ? std::max(1.0, tilesOfMatrix / columns) : rows;
  aBytes_ = read(a, readersOfA, costs_.narrowCostOfA);
  bBytes_ = read(b, readersOfB, costs_.narrowCostOfB);
  acrossShare_ = ((a.alongK ? 0 : aBytes_) + (b.alongK ? 0 : bBytes_)) / std::max(aBytes_ + bBytes_, 1.0);
  if (kernel.loadPath == LoadPath::directToRegisters) priceDirectLoads(problem, problemCosts);
  // Larger clusters do as well scattered as placed.
  const bool placed =
      !grouped() && !logic_.unitGroups.empty() && isPlaced(solution, kernel) && clusterSize_ == 2;
  // Each of an operand's `readers` is a cluster, in which `sharers` take one multicast.
  const auto fetch = [&](const OperandCosts& operand, double bytes, double readers, int32_t sharers) {
    const double time = costs_.rowCacheTime * steps * static_cast<double>(problem.batch) * bytes *
                        operand.fetchedSize * readers *
                        (sharers == 1 ? operand.unicastFactor : 1 + model_.multicastCost * (sharers - 1)) *
                        (cluster.k > 1 ? 1 + model_.splitCacheCost : 1);
    const double merged =
        sharers == 1 ? time / (1 + operand.mergeGain * ((readers - 1) / (readers - 1 + kMergeReaders)))
                     : time;
    cacheTime_ += merged;
    unmergedTime_ += time - merged;
    if (!placed || sharers > 1 || readers < 2) return;
    const double gain = model_.placementGain * operand.mergeGain / (1 + fourth(readers / kPlacedReaders));
    scatteredTime_ += merged * gain / (1 + gain);
  };
  fetch(a, costs_.bytesOfA, readersOfA, cluster.n);
  fetch(b, costs_.bytesOfB, readersOfB, cluster.m);
  // Memory serves a few long runs faster than many short ones.
  const auto openLines = [&](const OperandCosts& operand, int64_t parts, int64_t readers, int32_t lines) {
    return operand.alongK && (parts > 1 || problem.batch > 1) && readers == 1 ? lines : 0;
  };
  openLinesCost_ = 1e-3 * model_.openLinesCost * cluster.k *
                   (openLines(a, tiling_.rows, tiling_.columns, tile.m * cluster.m) +
                    openLines(b, tiling_.columns, tiling_.rows, tile.n * cluster.n));
  powerTime_ = costs_.stepPowerTime * steps * static_cast<double>(tiling_.tiles) * cluster.m * cluster.n +
               cacheTime_ * model_.powerCache;
}

// Loads are issued for whole rounds of the stages, and for lines that the tile lacks. No cache keeps A for
// the next column of tiles.
void CostModel::priceDirectLoads(const Problem& problem, const ProblemCosts& costs) {
  const int32_t columns = problem.n <= kernel_.waveTile.n ? kernel_.waveTile.n : kernel_.tile.n;
  costs_.multiplyTime *= ratio(columns, kernel_.tile.n);
  loadTime_ = costs_.rowLoadTime * ratio(roundUp(tiling_.steps, kernel_.stages), tiling_.steps) *
              (kernel_.tile.m * costs.a.loadFactor * costs_.bytesOfA +
               columns * costs.b.loadFactor * costs_.bytesOfB);
  aBytes_ *= static_cast<double>(tiling_.columns);
}

// Tiles in flight on a chiplet form a block, which reads its rows of A and its columns of B once. The next
// block of the band finds the band's operand in L2 if it fits there, and the next band finds the other.
double CostModel::readTime(int64_t resident, double outOfStep) const {
  const int64_t inFlight = ceilDiv(resident, logic_.chiplets);
  const bool ofColumns = bandsOfColumns(solution_);
  const double banded = ofColumns ? bBytes_ : aBytes_;
  const double swept = ofColumns ? aBytes_ : bBytes_;
  const auto rows = static_cast<double>(tiling_.rows);
  const auto columns = static_cast<double>(tiling_.columns);
  const double bands =
      (ofColumns ? columns : rows) / static_cast<double>(tiling_.bandWidth(inFlight, solution_));
  const double blocks =
      std::clamp(rows * columns / static_cast<double>(inFlight) / bands, 1.0, ofColumns ? rows : columns);
  const double room = model_.halfMissSize * static_cast<double>(logic_.l2Bytes);
  const auto missRate = [&](double bytes) { return bytes * bytes / (bytes * bytes + room * room); };
  // What is loaded past the caches displaces nothing.
  const double band = kernel_.loadPath == LoadPath::directToRegisters ? 0 : banded / bands;
  const double blockMissRate = missRate(band + swept / blocks);
  const double inStep =
      banded * (1 + (blocks - 1) * blockMissRate) + swept * (1 + (bands - 1) * missRate(band + swept));
  const double unshared = aBytes_ * columns + bBytes_ * rows;
  const double bytes = inStep + outOfStep * model_.streamCacheLoss * blockMissRate * (unshared - inStep);
  return bytes * byteReadTime_;
}

// Workgroups that are `together` on one compute unit share its rates, but overlap their waits.
double CostModel::stepTime(double together) const {
  const double loaders = costs_.loadsElements ? 1 + model_.generalContention * (together - 1) : together;
  return capped(costs_.multiplyTime * together, loadTime_ * loaders, costs_.leastStepTime,
                costs_.latencyPerStep);
}

// Memory reaches its rate only if enough compute units keep loads in flight. This is the factor on its time
// when that many have even shares.
double CostModel::starvation(double units) const {
  if (model_.unitReadTime == 0) return 1;
  const double enough = model_.unitReadTime / 0x1p20 * 1e3 * logic_.memoryGBps * model_.memoryEfficiency;
  return queued(1.0, enough / units);
}

// The next launch takes the units that this one leaves idle. If those are more than half, it is ready there
// when this one ends. If they are fewer, it ends up unevenly spread over the groups of units, which a deep
// ring makes worse.
double CostModel::readFactor(int64_t resident, bool leavesRoom) const {
  const int64_t workgroups = resident * clusterSize_;
  const double busy = ratio(workgroups, roundUp(workgroups, logic_.computeUnits));
  const double unevenness = std::max(0.0, (busy - 0.5) * (1 - busy)) * kernel_.stages;
  const bool crowded = leavesRoom && solution_.cluster.m * solution_.cluster.n > 2;
  return (1 + model_.unevenReadCost * unevenness + (crowded ? model_.crowdedReadCost : 0)) /
         (busy <= 0.5 ? 1 + model_.sparseReadGain : 1);
}

// Tiles that go down an operand across K together read it as one run. Each part of K is another.
double CostModel::sweepFactor(int64_t workers, int64_t streamedTiles) const {
  if (acrossShare_ == 0 || model_.splitSweepCost == 0) return 1;
  double halvings = std::countr_zero(static_cast<uint32_t>(solution_.cluster.k));
  if (streamedTiles > 0)
    halvings += std::log2(std::max(2.0, ratio(workers, streamedTiles))) * ratio(streamedTiles, tiling_.tiles);
  return 1 + model_.splitSweepCost * acrossShare_ * halvings;
}

// `workers` run `steps` each at the same time, which is `share` of the problem.
CostModel::Demand CostModel::roundOf(int64_t workers, double steps, double share, double cache,
                                     double memory) const {
  const double busy = std::min(1.0, ratio(workers * clusterSize_, logic_.computeUnits));
  const int64_t together = ceilDiv(workers * clusterSize_, units_);
  const double step = stepTime(static_cast<double>(together));
  const double cacheLoss = model_.idleCacheLoss + (clusterSize_ > 1 ? model_.clusterCacheLoss : 0);
  return {
      steps * step * (1 + model_.busySlowdown * std::min(1.0, ratio(workers * clusterSize_, clusterUnits_))),
      share * cache * (1 + cacheLoss * (1 - busy)),
      share * memory * (1 + openLinesCost_ * static_cast<double>(workers)) *
          starvation(ratio(workers * clusterSize_, together))};
}

double CostModel::fixupTime(int64_t workers, int64_t streamedTiles, int32_t splitK) const {
  if (streamedTiles == 0) return 0;
  const double contributors = splitK > 1 ? splitK : std::max(2.0, ratio(workers, streamedTiles) + 1);
  const double alone =
      model_.fixupTime + (splitK == 0 ? model_.streamTime : 0) + (contributors - 1) * model_.fixupRoundTime +
      contributors * costs_.partialReadTime * (kernel_.pingPong ? 1 + model_.loneFixupCost : 1) +
      static_cast<double>(workers) * costs_.partialWriteTime;
  return tiling_.tiles > workers ? alone / (1 + model_.fixupOverlapGain) : alone;
}

// A kernel works on every tensor as if it filled its tile: three products for each of its slabs.
Estimate CostModel::estimateTransform() const {
  constexpr double kSlowdownWithoutMatrixUnit = 4;
  const double side = kernel_.tile.m;
  const double slowdown = kernel_.instruction == Extent3{} ? kSlowdownWithoutMatrixUnit : 1;
  const double compute = slowdown * ratio(tiling_.tiles, units_) * 3 * side * costs_.matrixTime * side *
                         side / (kernel_.tile.n * kernel_.tile.k);
  const double memory = writeTime_ * 2 * side;
  return {costs_.launchTime + compute + memory, compute > memory ? "compute" : "memory"};
}

Estimate CostModel::estimate(Partition partition) const {
  if (operation_ == Operation::transform3d) return estimateTransform();
  if (tiny_) return tiny_->estimate(std::min<int64_t>(partition.grid, capacity_), units_);
  const int64_t workers = partition.grid / clusterSize_;
  const int64_t resident = std::min(workers, capacity_);
  const int64_t streamedTiles = tiling_.streamedTiles(workers, partition.splitK);
  const int64_t earlierTiles = (tiling_.tiles - 1) / resident;  // Of the busiest worker, before its last.
  const double lastShare = std::min(1.0, ratio(resident, tiling_.tiles));
  const bool leavesRoom = 2 * resident * clusterSize_ <= int64_t{logic_.computeUnits} * kernel_.occupancy;
  const double outOfStep = partition.splitK == 0 ? ratio(streamedTiles, tiling_.tiles) : 0;
  const double cache = cacheTime_ + (outOfStep > 0 ? unmergedTime_ : 0);
  const double memory =
      readFactor(resident, leavesRoom) * readTime(resident, outOfStep) * sweepFactor(workers, streamedTiles) +
      writeTime_ * (1 - lastShare);

  // Whole tiles run as full rounds and then a partial one; streaming evens that out.
  Demand full{};
  Demand last{};
  if (streamedTiles > 0) {
    const double steps = std::ceil(ratio(tiling_.tiles, workers) * tileSteps_) *
                         static_cast<double>(ceilDiv(workers, resident));
    full = roundOf(resident, steps, 1, cache, memory);
  } else if (grouped() && earlierTiles > 0) {
    // The count of tiles is a guess, so the last round is as likely to be full as empty.
    full = roundOf(resident, (ratio(tiling_.tiles, resident) + 0.5) * tileSteps_, 1, cache, memory);
  } else {
    const int64_t left = tiling_.tiles - earlierTiles * resident;
    const double leftShare = ratio(left, tiling_.tiles);
    if (earlierTiles > 0)
      full = roundOf(resident, static_cast<double>(earlierTiles) * tileSteps_, 1 - leftShare, cache, memory);
    last = roundOf(left, tileSteps_, leftShare, cache, memory);
  }
  const double tileEnds = static_cast<double>(earlierTiles) * timeBetweenTiles();
  // The other consumer works meanwhile, or the loads, where they are the slow part, run ahead.
  full.unit = kernel_.pingPong || costs_.loadsElements ? queued(full.unit, tileEnds) : full.unit + tileEnds;

  const auto loopAt = [&](double share) {
    return capped(queued(full.unit, share * full.cache, full.memory) +
                      queued(last.unit, share * last.cache, last.memory),
                  powerTime_);
  };
  const double scattered = loopAt(1);
  const double placed = streamedTiles == 0 && scatteredTime_ > 0
                            ? loopAt(1 - scatteredTime_ / cacheTime_) + model_.lateStartTime
                            : scattered;
  const double loop = std::min(scattered, placed);
  const double end =
      queued(tileEndTime_ * (kernel_.pingPong ? 1 + model_.loneStoreCost : 1), writeTime_ * lastShare);
  const double fixup = fixupTime(workers, streamedTiles, partition.splitK);
  const int64_t together = ceilDiv(resident * clusterSize_, units_);
  const double lighterUnits = together > 1 ? ratio(together * units_ - resident * clusterSize_, units_) : 0;
  const double launch = costs_.launchTime + (leavesRoom ? 0 : model_.loneLaunchTime) +
                        model_.neighbourLaunchTime * static_cast<double>(together - 1) +
                        model_.unevenLaunchTime * lighterUnits;

  const std::array<Estimate, 7> terms{
      {{full.unit + last.unit, costs_.multiplyTime > loadTime_ ? "compute" : "loads"},
       {full.cache + last.cache, "cache"},
       {memory, "memory"},
       {powerTime_, "power"},
       {end, "epilogue"},
       {fixup, "fix-up"},
       {launch, "launch"}}};
  return {loop + end + fixup + launch, std::ranges::max_element(terms, {}, &Estimate::microseconds)->limit,
          placed * kClearGain < scattered};
}

double CostModel::roofline(bool splits) const {
  if (tiny_ || operation_ == Operation::grouped || operation_ == Operation::transform3d) return 0;
  const double rounds =
      splits ? ratio(tiling_.tiles, capacity_) : static_cast<double>(ceilDiv(tiling_.tiles, capacity_));
  const bool maybeSparse =
      splits || 2 * std::min(tiling_.tiles, capacity_) * clusterSize_ <= logic_.computeUnits;
  const double memory = (aBytes_ + bBytes_) * byteReadTime_ / (maybeSparse ? 1 + model_.sparseReadGain : 1);
  const double loop =
      capped(queued(rounds * tileSteps_ * stepTime(1), cacheTime_ - scatteredTime_, memory), powerTime_);
  return costs_.launchTime + loop + tileEndTime_ + (splits ? fixupTime(2, 1, 2) : 0);
}

}  // namespace gemmlt
