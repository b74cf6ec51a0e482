#include "library/select/base_costs.hpp"

#include <algorithm>
#include <numbers>

namespace gemmlt {
namespace {

constexpr int64_t kLineBytes = 128;

int64_t pitchWithinLine(const Strides& strides, DataType type) {
  return strides.ld % (8 * kLineBytes) * bitsOf(type) / 8 % kLineBytes;
}

// The share of rows that start inside a cache line.
double straddlingLines(int64_t pitch) {
  return pitch == 0 ? 0 : 1 - static_cast<double>(pitch & -pitch) / kLineBytes;
}

double straddlingSectors(int64_t pitch) { return pitch % kSectorBytes == 0 ? 0 : 1; }

double elementBytesOf(DataType type) { return bitsOf(type) / 8.0; }

OperandCosts operandCosts(const Problem& problem, DataType type, int64_t size, const Strides& strides,
                          bool alongK, const ModelConstants& model) {
  const double lines = straddlingLines(pitchWithinLine(strides, type));
  const double sectors = straddlingSectors(pitchWithinLine(strides, type));
  // Across K, the edge cuts a row short instead of sparing whole rows.
  const auto clipped = static_cast<double>(alongK ? 0 : -size & (kLineBytes / bytesOf(type) - 1));
  const double hotSize = static_cast<double>(size) + model.hotRows / static_cast<double>(problem.batch);
  return {.alongK = alongK,
          .loadedSize = static_cast<double>(size) + clipped,
          .loadFactor = 1 + model.loadLineCost * lines + model.loadSectorCost * sectors,
          .fetchedSize = hotSize * (1 + model.cacheLineCost * lines + model.cacheSectorCost * sectors) +
                         model.clippedRowCost * clipped,
          .unicastFactor = 1 + model.unicastLineCost * lines,
          .mergeGain = model.mergeGain * (1 - lines),
          .memoryLineCost = model.memoryLineCost * lines,
          .bytes = static_cast<double>(size) * static_cast<double>(problem.k) * elementBytesOf(type)};
}

OperandCosts costsOfB(const Problem& problem, const ModelConstants& model) {
  if (problem.operation != Operation::convolution)
    return operandCosts(problem, problem.types.b, problem.n, problem.b, problem.layout.b == Transpose::no,
                        model);
  // Every tap loads the input, but all except the first find it in L2.
  const Convolution& shape = problem.convolution;
  OperandCosts costs = operandCosts(problem, problem.types.b, problem.n, {.ld = shape.channels}, true, model);
  costs.bytes = std::min(costs.bytes, elementBytesOf(problem.types.b) * shape.images * shape.y.input *
                                          shape.x.input * shape.channels);
  return costs;
}

ProblemCosts costsAsStored(const Problem& problem, const DeviceLogic& logic) {
  const ModelConstants& model = logic.model;
  const int outputBytes = bytesOf(problem.types.output);
  const int storedBytes = outputBytes + (problem.aux ? bytesOf(problem.auxType) : 0);
  const double share = problem.gated() ? 0.5 : 1;  // Of the accumulators, that become elements of D.
  const int64_t pitch = pitchWithinLine(problem.d, problem.types.output);
  const double byteTime = static_cast<double>(problem.batch) * 1e-3 / logic.memoryGBps;
  return {.a = operandCosts(problem, problem.types.a, problem.m, problem.a,
                            problem.layout.a == Transpose::yes, model),
          .b = costsOfB(problem, model),
          .readTime = byteTime / model.memoryEfficiency,
          .writeTime = byteTime * static_cast<double>(problem.rowsOfD()) * static_cast<double>(problem.n) *
                       storedBytes * model.writeCost * (1 + model.writeSectorCost * straddlingSectors(pitch)),
          .needs = problem.features(),
          .columnsStartAligned = pitch % kFullAlignment == 0,
          .columnsEndAligned = problem.rowsOfD() % kFullAlignment * outputBytes % kFullAlignment == 0,
          .storeCycles = share * storedBytes / model.storeBytes,
          .activationCycles =
              problem.activation == Activation::gelu || problem.gated() ? share * model.geluCycles : 0,
          .supportTime = problem.operation == Operation::grouped ? model.supportTime : 0};
}

}  // namespace

ProblemCosts ProblemCosts::of(const Problem& problem, const KernelLimits& limits, Repacking repacking,
                              const DeviceLogic& logic) {
  if (!repacking) return costsAsStored(problem, logic);
  const Repacked repacked = Repacked::of(problem, limits, repacking);
  ProblemCosts costs = costsAsStored(repacked.problem, logic);
  const double moved = 2 * static_cast<double>(repacked.bytesOfA + repacked.bytesOfB);
  costs.supportTime += logic.model.supportTime + logic.model.repackCost * moved * 1e-3 / logic.memoryGBps;
  return costs;
}

SolutionCosts SolutionCosts::of(const Solution& solution, const Kernel& kernel, int32_t width,
                                const DeviceLogic& logic) {
  const ModelConstants& model = logic.model;
  const Extent3 tile = kernel.tileOfWidth(width);
  const Extent3& cluster = solution.cluster;
  const double cycle = 1e-3 / logic.clockGhz;
  const double elements = tile.m * tile.n;
  const double least = kernel.limits.oneType
                           ? std::max(elementBytesOf(solution.types.a), elementBytesOf(solution.types.b))
                           : 0;
  const double bytesOfA = std::max(least, elementBytesOf(solution.types.a));
  const double bytesOfB = std::max(least, elementBytesOf(solution.types.b));
  const double rowBytes = tile.k;
  const bool copies = kernel.loadPath == LoadPath::asyncCopy;
  const bool loadsElements = kernel.loadPath == LoadPath::elements;
  const double generalLoadBytes = model.generalLoadBytes / (bytesOfA <= 1 ? 1 + model.generalByteCost : 1);
  // Partial sums are moved as if the tile had its full width.
  const double sumBytes = 1.0 * kernel.tile.m * kernel.tile.n * bytesOf(accumulatorOf(solution.types.math));
  // A TF32 problem on plain f32 instructions, which are at most 4 deep, runs at their rate.
  const bool plainF32 =
      solution.types.math == Math::tf32 && kernel.instruction.k <= 4 && logic.flopsPerCycle.contains("S");
  const auto rate = logic.flopsPerCycle.find(plainF32 ? "S" : nameOf(solution.types));
  // Fed from registers, the matrix unit drops most of its results, and works on rows that narrowing left out.
  const bool direct = kernel.loadPath == LoadPath::directToRegisters;
  const double multiplied =
      direct ? 1.0 * kernel.tile.m * kernel.tile.n * kernel.instruction.volume() / kernel.waveTile.volume()
             : elements;
  const double matrixTime =
      cycle * 2 * multiplied * tile.k / (rate == logic.flopsPerCycle.end() ? 1 : rate->second);
  const bool transposes = kernel.limits.transposesA && solution.layout.a == Transpose::no;
  // Widening and multiplying overlap only in part, as they share the registers.
  const bool widens = widensWeights(solution.types) && !kernel.limits.oneType && !loadsElements;
  const double weights = widens ? tile.m * tile.k : 0;
  const double wideningTime = cycle * model.wideningCycles * weights;
  const double arithmeticTime = std::hypot(matrixTime, wideningTime) / logic.efficiencyOf(kernel.name) +
                                (transposes ? cycle * model.transposingCycles : 0) +
                                (copies ? cycle * model.asyncCopyCycles * (tile.m + tile.n) * tile.k : 0);
  const double stagedBytesOfA = widensWeights(solution.types) ? bytesOfB : bytesOfA;
  const double operandReadTime =
      cycle * (direct ? 0 : model.operandReadCycles) * rowBytes * elements *
      (bytesOfB / std::min(kernel.waveTile.m, tile.m) + stagedBytesOfA / std::min(kernel.waveTile.n, tile.n));
  const double clusterSum =
      model.clusterSumTime + cycle * model.clusterSumCycles * sumBytes * (cluster.k - 1) / kernel.teams;
  const double furtherTeams = copies ? 0 : kernel.teams - 1;
  const auto loadFactor = [&](bool acrossK, double bytes) {
    return !copies && !kernel.limits.alongK && acrossK && std::fmod(bytes, kLineBytes) != 0
               ? 1 + model.narrowLoadCost
               : 1;
  };
  // A pair of neighbours keeps step, and so reads as a somewhat wider tile would. More gain nothing.
  const auto narrowCost = [&](double bytes, int32_t neighbours) {
    return model.narrowReadCost * kLineBytes / (bytes * (neighbours > 1 ? std::numbers::sqrt2 : 1)) +
           (std::fmod(bytes, kLineBytes) != 0 ? model.partLineCost : 0);
  };
  // A narrow weight takes a load as long as a token's, and one of 4 bits more for its scale and zero point.
  const double loadsOfWeight =
      loadsElements && isWeightOnly(solution.types) ? bytesOfB / bytesOfA * (bytesOfA < 1 ? 3 : 1) : 1;
  // A wider tile's one consumer is hardly faster than a single loader.
  const bool gainsByTurns = kernel.loadsInTurns && 2 * width <= kernel.instruction.m;
  return {
      .tile = tile,
      .loadsElements = loadsElements,
      .bytesOfA = bytesOfA,
      .bytesOfB = bytesOfB,
      .cycle = cycle,
      .matrixTime = matrixTime,
      .multiplyTime =
          std::max(arithmeticTime, operandReadTime) * (1 + model.teamCost * furtherTeams * furtherTeams +
                                                       (cluster.m * cluster.n > 2 ? model.lockstepCost : 0)),
      .wideningTime = wideningTime,
      .rowLoadTime = cycle * rowBytes / (loadsElements ? generalLoadBytes : model.unitLoadBytes),
      .rowCacheTime = cycle * rowBytes / (model.cacheBytes * logic.computeUnits),
      .stepPowerTime =
          (matrixTime * model.powerMatrix + operandReadTime * model.powerOperandRead) / logic.computeUnits,
      .leastStepTime = cycle * std::max(model.stepCycles / (gainsByTurns ? 1 + model.turnsGain : 1),
                                        model.loneWideningCycles * weights / kernel.teams / kernel.slices),
      .latencyPerStep = model.loadLatency *
                        (1 + (cluster.m * cluster.n > 1 ? model.multicastLatencyCost : 0)) / kernel.stages,
      .shallowCost = model.shallowReadCost / (kernel.stages * kernel.occupancy),
      .loadFactorOfA = loadsOfWeight *
                       loadFactor(kernel.exchanged && solution.layout.a == Transpose::no, tile.m * bytesOfA),
      .loadFactorOfB = loadFactor(solution.layout.b == Transpose::yes, tile.n * bytesOfB),
      .narrowCostOfA = narrowCost(tile.m * bytesOfA, cluster.m),
      .narrowCostOfB = narrowCost(tile.n * bytesOfB, cluster.n),
      .tileEndTime = model.tileTime + (cluster.k > 1 ? clusterSum : 0) +
                     (solution.operation == Operation::grouped ? model.groupTileTime : 0),
      .tileGapTime = kernel.pingPong ? 0 : model.tileGapTime,
      .launchTime = model.launchTime + model.firstStepTime * (tile.m + tile.n) / 256 +
                    model.clusterLaunchTime * (cluster.volume() - 1),
      .partialReadTime = cycle * sumBytes / model.fixupBytes,
      .partialWriteTime =
          cycle * sumBytes * cluster.m * cluster.n / (model.fixupCacheBytes * logic.computeUnits)};
}

}  // namespace gemmlt
