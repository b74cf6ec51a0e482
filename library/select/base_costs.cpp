#include "library/select/base_costs.hpp"

#include <algorithm>

namespace gemmlt {
namespace {

constexpr int64_t kLineBytes = 128;
constexpr int64_t kSectorBytes = 32;

int64_t pitchWithinLine(const Strides& strides, DataType type) {
  return strides.ld % kLineBytes * bytesOf(type) % kLineBytes;
}

// The share of rows that start inside a cache line.
double straddlingLines(int64_t pitch) {
  return pitch == 0 ? 0 : 1 - static_cast<double>(pitch & -pitch) / kLineBytes;
}

double straddlingSectors(int64_t pitch) { return pitch % kSectorBytes == 0 ? 0 : 1; }

OperandCosts operandCosts(const Problem& problem, int64_t size, const Strides& strides, bool alongK,
                          const ModelConstants& model) {
  const int elementBytes = bytesOf(problem.types.a);
  const double lines = straddlingLines(pitchWithinLine(strides, problem.types.a));
  const double sectors = straddlingSectors(pitchWithinLine(strides, problem.types.a));
  // Across K, the edge cuts a row short instead of sparing whole rows.
  const auto clipped = static_cast<double>(alongK ? 0 : -size & (kLineBytes / elementBytes - 1));
  const double hotSize = static_cast<double>(size) + model.hotRows / static_cast<double>(problem.batch);
  return {.alongK = alongK,
          .loadedSize = static_cast<double>(size) + clipped,
          .loadFactor = 1 + model.loadLineCost * lines + model.loadSectorCost * sectors,
          .fetchedSize = hotSize * (1 + model.cacheLineCost * lines + model.cacheSectorCost * sectors) +
                         model.clippedRowCost * clipped,
          .unicastFactor = 1 + model.unicastLineCost * lines,
          .memoryLineCost = model.memoryLineCost * lines,
          .bytes = static_cast<double>(size) * static_cast<double>(problem.k) * elementBytes};
}

}  // namespace

ProblemCosts ProblemCosts::of(const Problem& problem, const DeviceLogic& logic) {
  const ModelConstants& model = logic.model;
  const int outputBytes = bytesOf(problem.types.output);
  const int64_t pitch = pitchWithinLine(problem.d, problem.types.output);
  const bool direct = (pitch | problem.m % kLineBytes * outputBytes) % kFullAlignment != 0;
  const double byteTime = static_cast<double>(problem.batch) * 1e-3 / logic.memoryGBps;
  return {.a = operandCosts(problem, problem.m, problem.a, problem.layout.a == Transpose::yes, model),
          .b = operandCosts(problem, problem.n, problem.b, problem.layout.b == Transpose::no, model),
          .readTime = byteTime / model.memoryEfficiency,
          .writeTime = byteTime * static_cast<double>(problem.m) * static_cast<double>(problem.n) *
                       outputBytes * model.writeCost * (1 + model.writeSectorCost * straddlingSectors(pitch)),
          .elementCycles = (direct ? 0 : outputBytes / model.storeBytes) +
                           (problem.activation == Activation::gelu ? model.geluCycles : 0),
          .teamElementCycles = direct ? model.directStoreCycles : 0};
}

SolutionCosts SolutionCosts::of(const Solution& solution, const Kernel& kernel, const DeviceLogic& logic) {
  const ModelConstants& model = logic.model;
  const Extent3& tile = kernel.tile;
  const Extent3& cluster = solution.cluster;
  const double cycle = 1e-3 / logic.clockGhz;
  const double elements = tile.m * tile.n;
  const double inputBytes = bytesOf(solution.types.a);
  const double rowBytes = tile.k * inputBytes;
  const double sumBytes = elements * bytesOf(accumulatorOf(solution.types.math));
  const auto rate = logic.flopsPerCycle.find(nameOf(solution.types));
  const double matrixTime =
      cycle * 2 * elements * tile.k / (rate == logic.flopsPerCycle.end() ? 1 : rate->second);
  const double operandReadTime = cycle * model.operandReadCycles * rowBytes * elements *
                                 (1.0 / kernel.fragment.m + 1.0 / kernel.fragment.n);
  const double clusterSum =
      model.clusterSumTime + cycle * model.clusterSumCycles * sumBytes * (cluster.k - 1);
  return {.cycle = cycle,
          .multiplyTime = std::max(matrixTime / model.matrixEfficiency, operandReadTime),
          .rowLoadTime =
              cycle * rowBytes / (takesAnyAlignment(kernel) ? model.generalLoadBytes : model.unitLoadBytes),
          .rowCacheTime = cycle * rowBytes / (model.cacheBytes * logic.computeUnits),
          .stepPowerTime = (matrixTime * model.powerMatrix + operandReadTime * model.powerOperandRead) /
                           logic.computeUnits,
          .leastStepTime = cycle * model.stepCycles,
          .latencyPerStep = model.loadLatency / kernel.stages,
          .narrowCostOfA = model.narrowReadCost * kLineBytes / (tile.m * cluster.m * inputBytes),
          .narrowCostOfB = model.narrowReadCost * kLineBytes / (tile.n * cluster.n * inputBytes),
          .tileEndTime = model.tileTime + (cluster.k > 1 ? clusterSum : 0),
          .launchTime = model.launchTime + model.clusterLaunchTime * (cluster.volume() - 1),
          .partialReadTime = cycle * sumBytes / model.fixupBytes,
          .partialWriteTime =
              cycle * sumBytes * cluster.m * cluster.n / (model.fixupCacheBytes * logic.computeUnits)};
}

}  // namespace gemmlt
