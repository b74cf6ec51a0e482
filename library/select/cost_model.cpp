#include "library/select/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace gemmlt {
namespace {

constexpr int64_t kCacheLineBytes = 128;

struct Term {
  std::string_view name;
  double microseconds;
};

// Resources work side by side, but two that are both near their limit get in each other's way.
template <size_t kCount>
double overlapped(const std::array<Term, kCount>& terms) {
  double sum = 0;
  for (const Term& term : terms) {
    const double square = term.microseconds * term.microseconds;
    sum += (square * square) * (square * square);
  }
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

}  // namespace

CostModel::CostModel(const Problem& problem, const Solution& solution, const Kernel& kernel,
                     const Device& device)
    : problem_(problem),
      solution_(solution),
      kernel_(kernel),
      logic_(device.logic),
      tiling_(Tiling::of(problem, solution, kernel)),
      units_(device.unitsInClusters[solution.cluster.volume()]),
      cycle_(1e-3 / logic_.clockGhz) {
  if (problem.computeUnitTarget > 0) units_ = std::min<int64_t>(units_, problem.computeUnitTarget);
  units_ = std::max<int64_t>(units_, solution.cluster.volume());
  // Hardware spreads workgroups over all its units first, so only a smaller grid leaves units free.
  const bool leavesRoom = problem.computeUnitTarget > 0 && problem.computeUnitTarget < device.computeUnits;
  capacity_ = units_ * (leavesRoom ? 1 : kernel.occupancy) / solution.cluster.volume();

  const ModelConstants& model = logic_.model;
  const Extent3& tile = kernel.tile;
  const int inputBytes = bytesOf(solution.types.input);
  const double depthBytes = tile.k * inputBytes;
  const auto rate = logic_.flopsPerCycle.find(nameOf(solution.types));
  matrixCycles_ = 2.0 * tile.m * tile.n * tile.k / (rate == logic_.flopsPerCycle.end() ? 1 : rate->second);
  operandReadBytes_ = depthBytes * tile.m * tile.n * (1.0 / kernel.fragment.m + 1.0 / kernel.fragment.n);

  // Edge tiles load only what exists.
  const auto lineCost = [&](const Strides& strides) {
    return strides.ld * inputBytes % kCacheLineBytes == 0 ? 1 : 1 + model.splitLineCost;
  };
  const double rows = ratio(problem.m, tiling_.rows * solution.cluster.m);
  const double columns = ratio(problem.n, tiling_.columns * solution.cluster.n);
  loadBytes_ = depthBytes * (tile.m + tile.n);
  cacheBytes_ = depthBytes * (rows * lineCost(problem.a) / solution.cluster.n +
                              columns * lineCost(problem.b) / solution.cluster.m);

  const int outputBytes = bytesOf(solution.types.output);
  const bool direct =
      solution.cluster.k > 1 || (problem.d.ld | problem.m) * outputBytes % kFullAlignment != 0;
  const double elementCycles = (direct ? model.directStoreCycles : outputBytes / model.storeBytes) +
                               (problem.activation == Activation::gelu ? model.geluCycles : 0);
  epilogueCycles_ = elementCycles * tile.m * tile.n / solution.cluster.k;
}

// Tiles in flight on a chiplet form a block, which reads its rows of A and its columns of B once. The next
// block of the band finds A in L2 if it fits there, and the next band finds B.
double CostModel::memoryBytes(int64_t resident, int64_t streamedTiles, bool inStep) const {
  const double depthBytes = static_cast<double>(problem_.k) * bytesOf(solution_.types.input);
  const double aBytes = depthBytes * static_cast<double>(problem_.m);
  const double bBytes = depthBytes * static_cast<double>(problem_.n);
  const double dBytes =
      static_cast<double>(problem_.m) * static_cast<double>(problem_.n) * bytesOf(solution_.types.output);

  const int64_t inFlight = ceilDiv(resident, logic_.chiplets);
  const double bands = ratio(tiling_.rows, tiling_.bandRows(inFlight, solution_, kernel_));
  const double blocks = std::clamp(ratio(tiling_.rows * tiling_.columns, inFlight) / bands, 1.0,
                                   static_cast<double>(tiling_.columns));
  const double cacheBytes = logic_.model.cacheShare * static_cast<double>(logic_.l2Bytes);
  const auto missRate = [&](double bytes) {
    return bytes * bytes / (bytes * bytes + cacheBytes * cacheBytes);
  };
  const double blockBytes = aBytes / bands + bBytes / blocks;
  double bytes = aBytes * (1 + (blocks - 1) * missRate(blockBytes)) +
                 bBytes * (1 + (bands - 1) * missRate(aBytes / bands + bBytes));
  if (!inStep) {
    const double unshared =
        aBytes * static_cast<double>(tiling_.columns) + bBytes * static_cast<double>(tiling_.rows);
    bytes += logic_.model.streamCacheLoss * missRate(blockBytes) * ratio(streamedTiles, tiling_.tiles) *
             std::max(0.0, unshared - bytes);
  }
  return (bytes + dBytes) * static_cast<double>(problem_.batch);
}

Estimate CostModel::estimate(Partition partition) const {
  const ModelConstants& model = logic_.model;
  const int64_t clusterSize = solution_.cluster.volume();
  const int64_t workers = partition.grid / clusterSize;
  const int64_t resident = std::min(workers, capacity_);
  const int64_t streamedTiles = tiling_.streamedTiles(workers, partition.splitK);

  // The busiest compute unit sets the time. Its workgroups share its rates, but overlap their waits.
  const auto unitWorkers = static_cast<double>(ceilDiv(workers * clusterSize, units_));
  const auto together = static_cast<double>(ceilDiv(resident * clusterSize, units_));
  const double tileSteps = static_cast<double>(ceilDiv(tiling_.steps, solution_.cluster.k));
  double unitTiles = 0;
  double unitSteps = 0;
  if (streamedTiles == 0) {
    unitTiles = static_cast<double>(
        workers < tiling_.tiles && kernel_.occupancy == 1
            ? ceilDiv(tiling_.tiles, resident)
            : ceilDiv(tiling_.tiles * clusterSize, std::min(units_, workers * clusterSize)));
    unitSteps = unitTiles * tileSteps;
  } else {
    unitTiles = unitWorkers * static_cast<double>(ceilDiv(tiling_.tiles, workers));
    unitSteps = unitWorkers * std::ceil(ratio(tiling_.tiles, workers) * tileSteps);
  }
  const double allSteps = static_cast<double>(tiling_.tiles) * static_cast<double>(tiling_.steps) *
                          solution_.cluster.m * solution_.cluster.n;

  const bool general = kernel_.limits.alignment == 1;
  const double epilogue = unitTiles * (epilogueCycles_ * cycle_ + model.tileTime +
                                       (solution_.cluster.k > 1 ? model.clusterSumTime : 0));
  const double exposedEpilogue = kernel_.pingPong ? epilogue / unitTiles : epilogue / together;
  const double perUnit = cycle_ / logic_.computeUnits;
  const double memory =
      memoryBytes(resident, streamedTiles, partition.splitK != 0) * 1e-3 / logic_.memoryGBps;
  const double cache = allSteps * cacheBytes_ * perUnit / model.cacheBytes;
  const std::array onUnit{
      Term{"compute",
           unitSteps * cycle_ * (matrixCycles_ / model.matrixEfficiency + model.stepCycles / together)},
      Term{"shared memory", unitSteps * cycle_ * operandReadBytes_ * model.operandReadCycles},
      Term{"loads",
           unitSteps * cycle_ * loadBytes_ / (general ? model.generalLoadBytes : model.unitLoadBytes)},
      Term{"latency", unitSteps * model.loadLatency / (kernel_.stages * together)},
      Term{"cache", cache},
      Term{"epilogue", epilogue - exposedEpilogue}};
  const std::array overall{
      Term{std::ranges::max(onUnit, {}, &Term::microseconds).name, overlapped(onUnit) + exposedEpilogue},
      Term{"memory", memory / model.memoryEfficiency},
      Term{"power", allSteps * perUnit *
                            (matrixCycles_ * model.powerMatrix +
                             operandReadBytes_ * model.operandReadCycles * model.powerOperandRead) +
                        cache * model.powerCache + memory * model.powerMemory}};

  double fixup = 0;
  if (streamedTiles > 0) {
    const double contributors =
        partition.splitK > 1 ? partition.splitK : std::max(2.0, ratio(workers, streamedTiles) + 1);
    const double partialBytes =
        static_cast<double>(kernel_.tile.m) * kernel_.tile.n * bytesOf(accumulatorOf(solution_.types.math));
    fixup = model.fixupTime + (contributors - 1) * model.fixupRoundTime +
            together * contributors * partialBytes * cycle_ / model.fixupBytes;
  }
  const double launch = model.launchTime + (clusterSize > 1 ? model.clusterLaunchTime : 0);
  const std::array parts{Term{std::ranges::max(overall, {}, &Term::microseconds).name, overlapped(overall)},
                         Term{"fix-up", fixup}, Term{"launch", launch}};
  return {parts[0].microseconds + fixup + launch, std::ranges::max(parts, {}, &Term::microseconds).name};
}

}  // namespace gemmlt
