#include "library/select/tiny_costs.hpp"

#include <algorithm>
#include <array>

#include "library/select/cost_model.hpp"
#include "library/select/tiny_tiling.hpp"

namespace gemmlt {
namespace {

// Instructions of one thread, roughly as the kernel compiles.
constexpr double kPerTile = 250;
constexpr double kPerChunk = 20;     // Of a run.
constexpr double kPerGathered = 33;  // Chunk or element.
constexpr double kPerBlock = 80;
constexpr double kPerWideRead = 0.5;  // For each element read from shared memory, four at a time.
constexpr double kPerRead = 2;
constexpr double kPerStoredRun = 13;  // Of four sums.
constexpr double kPerStoredStripe = 200;

constexpr double kIssuedPerCycle = 100;    // Over the threads of a compute unit.
constexpr double kCyclesOfLoneThread = 4;  // Per instruction.
constexpr double kSectorBytes = 32;

// Of one matrix.
struct Traffic {
  double bytes;
  double instructions;
};

// A gap costs the rest of the sectors that it cuts.
double bytesMoved(const Strides& strides, int64_t rows, int64_t columns, int elementBytes) {
  const auto column = static_cast<double>(rows * elementBytes);
  const double pitch = static_cast<double>(std::max(strides.ld, rows)) * elementBytes;
  return std::min(pitch, column + kSectorBytes) * static_cast<double>(columns - 1) + column +
         (isDense(strides, rows, columns) ? 0 : kSectorBytes / 2);
}

Traffic trafficOf(const Problem& problem, const Strides& strides, const tiny::Staging& staging) {
  if (staging.elements() == 0 || (strides.batch == 0 && !problem.pointerArrays)) return {0, 0};
  const double bytes = bytesMoved(strides, staging.rows(), staging.columns(), bytesOf(problem.types.a));
  const double chunks = 1.0 * staging.elements() * staging.elementBytes / tiny::kChunkBytes;
  if (isDense(strides, staging.rows(), staging.columns())) return {bytes, chunks * kPerChunk};
  const bool inChunks =
      !problem.pointerArrays && problem.pointerAlignment == kFullAlignment &&
      (strides.ld | strides.batch | staging.rows()) % (tiny::kChunkBytes / staging.elementBytes) == 0;
  return {bytes, (inChunks ? chunks : staging.elements()) * kPerGathered};
}

Traffic trafficOfD(const Problem& problem) {
  const int elementBytes = bytesOf(problem.types.output) + (problem.aux ? bytesOf(problem.auxType) : 0);
  const bool run = isDense(problem.d, problem.m, problem.n) && tiny::kRunFeatures.hasAll(problem.features());
  return {bytesMoved(problem.d, problem.m, problem.n, elementBytes),
          run ? static_cast<double>(problem.m * problem.n) / tiny::kBlockSide * kPerStoredRun
              : static_cast<double>(ceilDiv(problem.m, tiny::kBlockSide) * problem.n) * kPerStoredStripe};
}

// Of one product.
double multiplyingInstructions(const Problem& problem, const DeviceLogic& logic) {
  const auto rate = logic.flopsPerCycle.find(nameOf(problem.types));
  const bool f64 = problem.types.a == DataType::f64 && rate != logic.flopsPerCycle.end();
  // The listed rate is the matrix unit's, and plain FMAs are taken to have half of it.
  const double perMultiply = f64 ? std::max(1.0, 4 * kIssuedPerCycle / rate->second) : 1;
  const bool wholeBlocks = (problem.m | problem.n | problem.k) % tiny::kBlockSide == 0;
  const double perRead = (wholeBlocks ? kPerWideRead : kPerRead) + (bytesOf(problem.types.a) == 2 ? 1 : 0);
  const double rows = problem.m == 1 ? 1 : tiny::kBlockSide;
  const double columns = problem.n == 1 ? 1 : tiny::kBlockSide;
  const double step = rows * columns * perMultiply + (rows + columns) * perRead;
  return static_cast<double>(ceilDiv(problem.m, tiny::kBlockSide) * ceilDiv(problem.n, tiny::kBlockSide)) *
         (kPerBlock + static_cast<double>(problem.k) * step);
}

}  // namespace

TinyCosts::TinyCosts(const Problem& problem, const ProblemCosts& problemCosts, const Kernel& kernel,
                     const DeviceLogic& logic)
    : tiles_(tinyTiling(problem, kernel).tiles),
      launchTime_(logic.model.launchTime + problemCosts.supportTime) {
  const tiny::Footprint footprint = footprintOf(problem);
  const Traffic a = trafficOf(problem, problem.a, footprint.a);
  const Traffic b = trafficOf(problem, problem.b, footprint.b);
  const Traffic d = trafficOfD(problem);
  memoryTime_ = (a.bytes + b.bytes + d.bytes) * problemCosts.readTime;

  const double perProduct =
      a.instructions + b.instructions + d.instructions + multiplyingInstructions(problem, logic);
  const double perThread =
      kPerTile + perProduct * static_cast<double>(productsPerTile(problem, kernel)) / kernel.threads;
  const double cycle = 1e-3 / logic.clockGhz;
  issueTime_ = cycle * perThread * kernel.threads / kIssuedPerCycle;
  tileTime_ = logic.model.loadLatency + std::max(issueTime_, cycle * perThread * kCyclesOfLoneThread);
  // Nothing hides the first loads or the last stores.
  launchTime_ += logic.model.loadLatency + logic.model.tileTime;
}

Estimate TinyCosts::estimate(int64_t workers, int64_t units) const {
  const double compute = std::max(static_cast<double>(ceilDiv(tiles_, std::min(workers, units))) * issueTime_,
                                  static_cast<double>(ceilDiv(tiles_, workers)) * tileTime_);
  const std::array<Estimate, 3> terms{
      {{compute, "compute"}, {memoryTime_, "memory"}, {launchTime_, "launch"}}};
  return {launchTime_ + queued(compute, memoryTime_),
          std::ranges::max_element(terms, {}, &Estimate::microseconds)->limit};
}

}  // namespace gemmlt
