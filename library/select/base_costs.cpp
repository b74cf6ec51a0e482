#include "library/select/base_costs.hpp"

#include <algorithm>
#include <cmath>

namespace gemmlt {
namespace {

constexpr int64_t kLineBytes = 128;
constexpr int64_t kSectorBytes = 32;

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

// Whether the main loop moves its sums out of the matrix unit every few steps.
bool promotes(const Problem& problem, const KernelTraits& traits) {
  if (problem.scaling() != Scaling::none) return problem.scaling() == Scaling::f32Per128;
  return traits.promotesFp8 && isNarrowFloat(problem.types.a) && isNarrowFloat(problem.types.b) &&
         !problem.fastAccumulate;
}

// FP8 comes with scales of A and B as a rule, so its kernels apply those on their fast path.
bool hasFastEpilogue(const Problem& problem, const KernelTraits& traits) {
  const bool fp8 = isNarrowFloat(problem.types.a) && isNarrowFloat(problem.types.b);
  Problem unscaled = problem;
  for (Scale* scale : {&unscaled.scaleA, &unscaled.scaleB}) {
    if (fp8 || (traits.fastScalarScales && *scale == Scale::scalar)) *scale = Scale::none;
  }
  if (traits.storesByTma && bytesOf(problem.types.a) == 2 && bytesOf(problem.auxType) == 2 &&
      problem.auxType == problem.types.output && !problem.scaleAux && problem.scaleA == Scale::none &&
      problem.scaleB == Scale::none)
    unscaled.aux = false;
  return unscaled.commonEpilogue();
}

ProblemCosts costsAsStored(const Problem& problem, const DeviceLogic& logic) {
  const ModelConstants& model = logic.model;
  const int outputBytes = bytesOf(problem.types.output);
  const int storedBytes = outputBytes + (problem.aux ? bytesOf(problem.auxType) : 0);
  const int64_t pitch = pitchWithinLine(problem.d, problem.types.output);
  const bool common = hasFastEpilogue(problem, logic.traits);
  const bool tma = logic.traits.storesByTma;
  const int64_t columnEnd = tma ? problem.m % kLineBytes * outputBytes : 0;
  const bool direct = !common || (pitch | columnEnd) % kFullAlignment != 0;
  // Beside TMA, FP8 kernels have no other way to an unaligned f32 D than the full epilogue.
  const double directCycles = common && (!tma || outputBytes == 2 || !isNarrowFloat(problem.types.a))
                                  ? model.directStoreCycles
                                  : model.fullEpilogueCycles;
  const double byteTime = static_cast<double>(problem.batch) * 1e-3 / logic.memoryGBps;
  return {.a = operandCosts(problem, problem.types.a, problem.m, problem.a,
                            problem.layout.a == Transpose::yes, model),
          .b = costsOfB(problem, model),
          .readTime = byteTime / model.memoryEfficiency,
          .writeTime = byteTime * static_cast<double>(problem.m) * static_cast<double>(problem.n) *
                       storedBytes * model.writeCost * (1 + model.writeSectorCost * straddlingSectors(pitch)),
          .elementCycles = (direct ? 0 : storedBytes / model.storeBytes) +
                           (problem.activation == Activation::gelu ? model.geluCycles : 0),
          .teamElementCycles = model.teamStoreCycles + (direct ? directCycles : 0),
          // Its full epilogue stores 16 bytes of a column at a time, and it has no other for an unaligned D.
          .exchangedElementCycles = model.teamStoreCycles + (direct ? 2 * model.fullEpilogueCycles : 0),
          .multiplyFactor = promotes(problem, logic.traits) ? 1 + model.promotionCost : 1,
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
  // These families copy to shared memory asynchronously at any alignment, and are bound by their arithmetic.
  const bool wide = kernel.family == "fma" || kernel.family == "mma";
  const bool loadsElements = kernel.limits.alignment == 1 && !wide;
  const double generalLoadBytes = model.generalLoadBytes / (bytesOfA <= 1 ? 1 + model.generalByteCost : 1);
  // Partial sums are moved as if the tile had its full width.
  const double sumBytes = 1.0 * kernel.tile.m * kernel.tile.n * bytesOf(accumulatorOf(solution.types.math));
  // A TF32 problem on plain f32 instructions, which are at most 4 deep, runs at their rate.
  const bool plainF32 =
      solution.types.math == Math::tf32 && kernel.instruction.k <= 4 && logic.flopsPerCycle.contains("S");
  const auto rate = logic.flopsPerCycle.find(plainF32 ? "S" : nameOf(solution.types));
  const double matrixTime =
      cycle * 2 * elements * tile.k / (rate == logic.flopsPerCycle.end() ? 1 : rate->second);
  const bool transposes = kernel.limits.transposesA && solution.layout.a == Transpose::no;
  const double arithmeticTime =
      wide ? matrixTime / model.wideEfficiency + cycle * model.wideCopyCycles * (tile.m + tile.n) * tile.k
           : matrixTime / model.matrixEfficiency + (transposes ? cycle * model.transposingCycles : 0);
  const double operandReadTime =
      cycle * model.operandReadCycles * rowBytes * elements *
      (bytesOfB / std::min(kernel.fragment.m, tile.m) + bytesOfA / std::min(kernel.fragment.n, tile.n));
  const double clusterSum =
      model.clusterSumTime + cycle * model.clusterSumCycles * sumBytes * (cluster.k - 1) / kernel.teams;
  const double furtherTeams = wide ? 0 : kernel.teams - 1;
  const auto loadFactor = [&](bool acrossK, double bytes) {
    return !wide && !kernel.limits.alongK && acrossK && std::fmod(bytes, kLineBytes) != 0
               ? 1 + model.narrowLoadCost
               : 1;
  };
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
      .rowLoadTime = cycle * rowBytes / (loadsElements ? generalLoadBytes : model.unitLoadBytes),
      .rowCacheTime = cycle * rowBytes / (model.cacheBytes * logic.computeUnits),
      .stepPowerTime =
          (matrixTime * model.powerMatrix + operandReadTime * model.powerOperandRead) / logic.computeUnits,
      .leastStepTime = cycle * model.stepCycles,
      .latencyPerStep = model.loadLatency *
                        (1 + (cluster.m * cluster.n > 1 ? model.multicastLatencyCost : 0)) / kernel.stages,
      .shallowCost = model.shallowReadCost / (kernel.stages * kernel.occupancy),
      .loadFactorOfA = loadFactor(kernel.exchanged && solution.layout.a == Transpose::no, tile.m * bytesOfA),
      .loadFactorOfB = loadFactor(solution.layout.b == Transpose::yes, tile.n * bytesOfB),
      .narrowCostOfA = model.narrowReadCost * kLineBytes / (tile.m * cluster.m * bytesOfA),
      .narrowCostOfB = model.narrowReadCost * kLineBytes / (tile.n * cluster.n * bytesOfB),
      .tileEndTime = model.tileTime + (cluster.k > 1 ? clusterSum : 0),
      .tileGapTime = kernel.pingPong ? 0 : model.tileGapTime,
      .launchTime = model.launchTime + model.firstStepTime * (tile.m + tile.n) / 256 +
                    model.clusterLaunchTime * (cluster.volume() - 1),
      .partialReadTime = cycle * sumBytes / model.fixupBytes,
      .partialWriteTime =
          cycle * sumBytes * cluster.m * cluster.n / (model.fixupCacheBytes * logic.computeUnits)};
}

}  // namespace gemmlt
