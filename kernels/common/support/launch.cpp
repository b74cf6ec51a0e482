#include "kernels/common/support/launch.hpp"

#include <cmath>

#include "kernels/common/support/group_rules.hpp"
#include "library/select/rules.hpp"
#include "library/support/error.hpp"

namespace gemmlt {
namespace {

using support::Copy;
using support::kChunkBytes;
using support::Lines;

uint32_t workgroupsFor(int64_t tiles) { return static_cast<uint32_t>(lesser(tiles, kMaxGrid)); }

// The widest tile, up to 1 KiB, that wastes at most an eighth of its threads on lines of that many chunks.
uint32_t widthShiftFor(int64_t chunks) {
  uint32_t shift = 6;
  while (shift > 2 && roundUp(chunks, int64_t{1} << shift) > chunks + chunks / 8) --shift;
  return shift;
}

Copy copyOf(const Problem& problem, const StoredOperand& from, const std::byte* source,
            const StoredOperand& to, std::byte* target) {
  const auto bytesIn = [](int64_t values, DataType type) {
    return values / 8 * bitsOf(type) + ceilDiv(values % 8 * bitsOf(type), 8);
  };
  const bool transposes = from.alongK != to.alongK;
  // The tiles cover the copy's padding too.
  const int64_t chunks =
      ceilDiv(transposes ? from.rows * bytesOf(from.type) : bytesIn(to.strides.ld, from.type), kChunkBytes);
  const uint32_t widthShift = transposes ? Copy::kTransposedWidthShift : widthShiftFor(chunks);
  const int64_t across = ceilDiv(chunks, int64_t{1} << widthShift);
  const int64_t down = ceilDiv(transposes ? to.strides.ld : from.columns,
                               support::kThreads * Copy::kLinesPerThread >> widthShift);
  const int64_t matrices = to.strides.batch == 0 ? 1 : problem.batch;
  return {.from = {source, bytesIn(from.strides.ld, from.type),
                   matrices == 1 ? 0 : bytesIn(from.strides.batch, from.type)},
          .to = {target, bytesIn(to.strides.ld, to.type), bytesIn(to.strides.batch, to.type)},
          .lines = from.columns,
          .lineBytes = bytesIn(from.rows, from.type),
          .lineValues = from.rows,
          .tilesAcross = Divisor::of(across),
          .matrixTiles = Divisor::of(across * down),
          .tiles = static_cast<uint32_t>(across * down * matrices),
          .widthShift = widthShift,
          .type = from.type,
          .pointerArray = problem.pointerArrays,
          .swizzled = from.swizzled,
          .transposes = transposes,
          .widens = to.type != from.type};
}

support::ScaleCopy scaleCopyOf(const Problem& problem, const BlockScales& from, const StoredOperand& copy,
                               std::byte* target) {
  const int64_t blocks = problem.k / blockDepthOf(Scale::mx);
  const int64_t deep = ceilDiv(blocks, 8);
  const int64_t patches = deep * ceilDiv(copy.columns, 32);
  return {.from = from,
          .to = reinterpret_cast<uint32_t*>(target),
          .lines = copy.columns,
          .blocks = blocks,
          .patchesDeep = Divisor::of(deep),
          .matrixPatches = Divisor::of(patches),
          .patches = static_cast<uint32_t>(patches * (copy.strides.batch == 0 ? 1 : problem.batch))};
}

Lines linesOf(const StoredOperand& side, const std::byte* data) {
  if (side.alongK) return {data, side.columns, side.rows, side.strides.ld, 1, side.type, side.swizzled};
  return {data, side.rows, side.columns, 1, side.strides.ld, side.type, false};
}

support::GradientArguments sumsOf(const Lines& terms, const Problem& problem, const Operands& operands) {
  support::GradientArguments arguments{};
  arguments.terms = terms;
  arguments.sums = operands.biasGradient;
  arguments.sumType = problem.biasType;
  // Few lines are cut into more slices, to fill a GPU. The shape alone decides, as the bits depend on it.
  constexpr int64_t kWorkgroupsWanted = 128;
  constexpr uint32_t kMinLineShift = 3;
  arguments.lineShift = support::GradientArguments::kMaxLineShift;
  while (arguments.lineShift > kMinLineShift && terms.count >> arguments.lineShift < kWorkgroupsWanted)
    --arguments.lineShift;
  arguments.workgroups = workgroupsFor(ceilDiv(terms.count, int64_t{1} << arguments.lineShift));
  return arguments;
}

support::GroupTiling tilingOf(const Plan& plan, const Catalog& catalog, const Device& device) {
  const Solution& solution = *plan.solution;
  const Kernel& kernel = catalog.kernelOf(solution);
  const double bandRows = Tiling::squareRows(tilesInFlight(plan, kernel, device), solution, kernel.tile);
  return {.tileM = Divisor::of(kernel.tile.m * solution.cluster.m),
          .tileN = Divisor::of(kernel.tile.n * solution.cluster.n),
          .tileK = Divisor::of(kernel.tile.k),
          .bandRows = Divisor::of(greater(std::lround(bandRows), 1L))};
}

using support::GroupSide;
using support::GroupStorage;

uint8_t bitsIn(DataType type) { return static_cast<uint8_t>(bitsOf(type)); }

GroupStorage storageOf(DataType type, GroupSide lines, bool alongK, bool swizzled) {
  constexpr GroupSide kDepth{GroupSide::Size::k};
  return {.rows = alongK ? kDepth : lines,
          .columns = alongK ? lines : kDepth,
          .ld = swizzled ? GroupStorage::kPacked : GroupStorage::kOwnLd,
          .bits = bitsIn(type),
          .swizzled = swizzled};
}

// See BlockScales::of. The launch's strides count only if they are `strided`.
GroupStorage storageOf(support::GroupScales scales, const BlockScales& ofLaunch, GroupSide::Size lines,
                       bool alongK) {
  constexpr auto kDepth = GroupSide::Size::k;
  const Scale kind = scales.kind;
  if (kind == Scale::none) return {};
  if (kind == Scale::scalar) return {.bits = 32};
  if (kind == Scale::vector) return {.rows = {lines}, .bits = 32};
  if (kind == Scale::mxSwizzled) return {.rows = {kDepth, 0, 256}, .columns = {lines, 5}, .bits = 8};
  const GroupSide ofLines{lines, static_cast<uint8_t>(kind == Scale::block128 ? 7 : 0)};
  const GroupSide ofBlocks{kDepth, static_cast<uint8_t>(depthShiftOf(kind))};
  const bool blocksFirst = scales.strided      ? ofLaunch.lineStride > 1
                           : kind == Scale::mx ? alongK
                                               : kind != Scale::vector128;
  const int64_t stride = blocksFirst ? ofLaunch.lineStride : ofLaunch.blockStride;
  return {.rows = blocksFirst ? ofBlocks : ofLines,
          .columns = blocksFirst ? ofLines : ofBlocks,
          .ld = scales.strided ? stride : GroupStorage::kPacked,
          .bits = bitsIn(formatOf(kind).type),
          .ldMultiple = static_cast<uint8_t>(kind == Scale::block128 && !scales.strided ? 4 : 1)};
}

support::GroupRules rulesOf(const Problem& problem, const GroupArrays& arrays, const GemmArguments& launch) {
  using enum GroupSide::Size;
  const auto given = [](const auto* array, const std::byte* shared) {
    return array != nullptr || shared != nullptr;
  };
  support::GroupRules rules{};
  rules.marksRefused = problem.groupsOnDevice && arrays.status == nullptr;
  rules.maxDepth = static_cast<int32_t>(scalesIntegerSums(problem.types) ? kMaxIntegerDepth : INT32_MAX);
  rules.outputBits = bitsIn(launch.outputType);
  rules.gated = problem.gated();
  rules.scaleDPerGroup = problem.scaleDPerGroup;
  if (given(arrays.scaleA, arrays.shared.scaleA))
    rules.scalesA = {problem.scaleA, static_cast<bool>(problem.scaleStridesA)};
  if (given(arrays.scaleB, arrays.shared.scaleB))
    rules.scalesB = {problem.scaleB, static_cast<bool>(problem.scaleStridesB)};

  auto& [a, b, c, bias, scaleA, scaleB] = rules.inputs;
  const Extras& extras = launch.extras;
  a = storageOf(launch.typeA, {m}, launch.transposeA, launch.swizzledA);
  const GroupSide::Size tokens = extras.gatheredIndices != nullptr ? gathered : n;
  b = storageOf(launch.typeB, {tokens}, !launch.transposeB, launch.swizzledB);
  if (given(arrays.c, arrays.shared.c)) c = {{m}, {n}, GroupStorage::kOwnLd, bitsIn(extras.typeOfC)};
  if (given(arrays.bias, arrays.shared.bias))
    bias = {.rows = {extras.biasPerColumn ? n : m}, .bits = bitsIn(launch.biasType)};
  scaleA = storageOf(rules.scalesA, launch.blockScalesA, m, launch.transposeA);
  scaleB = storageOf(rules.scalesB, launch.blockScalesB, tokens, !launch.transposeB);
  // Runs of no bytes would still count as an overlap.
  if (tokens == gathered && extras.gatheredColumns == 0 && problem.scaleB != Scale::scalar) scaleB = {};
  return rules;
}

void addKernels(support::GroupRules& rules, const Problem& problem, const Plan& plan,
                const std::optional<Plan>& general, const Catalog& catalog, const Device& device) {
  const KernelLimits& limits = catalog.kernelOf(*plan.solution).limits;
  const int rowBytes = greater(limits.rowMultiple * bytesOf(problem.types.a),  // And of B.
                               limits.depthMultiple * bitsOf(problem.types.a) / 8);
  rules.maxSize = lesser(limits.maxSize, kMaxCount);
  rules.maxTiles = static_cast<uint32_t>((kMaxCount - kMaxGrid) / problem.batch);
  rules.planned = {.maxLdBytes = static_cast<uint64_t>(limits.maxLdBytes),
                   .alignment = static_cast<uint32_t>(greater(limits.alignment, rowBytes))};
  if (problem.gated()) {
    rules.planned.gateMultiple = limits.gateMultiple;
    if (!problem.interleavedGate) rules.planned.maxGateBytes = limits.maxGateBytes;
  }
  rules.plannedTiling = tilingOf(plan, catalog, device);
  rules.generalTiling = tilingOf(general.value_or(plan), catalog, device);
  rules.handsOver = general.has_value();
}

// If the planned kernel takes a stack's first group with all the tokens, it takes any group with fewer.
bool takesAnyTokens(const support::GroupArguments& arguments) {
  const GroupArrays& arrays = arguments.arrays;
  const support::GroupTiles tiles = support::tilesOf(arrays.shared, arguments.launch, arguments.rules);
  return !tiles.refused && !tiles.handedOver && !arguments.launch.transposeB &&
         (arrays.stack.a | arrays.stack.b) % arguments.rules.planned.alignment == 0;
}

}  // namespace

support::RepackArguments repackArguments(const Problem& problem, const Operands& operands,
                                         const ScalesOfOperands& scales, const Repacked& repacked,
                                         std::byte* copyOfA, std::byte* copyOfB) {
  const Problem& seen = repacked.problem;
  support::RepackArguments arguments{};
  auto& [a, b] = arguments.copies;
  if (copyOfA != nullptr) a = copyOf(problem, problem.storedA(), operands.a, seen.storedA(), copyOfA);
  if (copyOfB != nullptr) b = copyOf(problem, problem.storedB(), operands.b, seen.storedB(), copyOfB);
  if (copyOfA != nullptr && repacked.scalesOfA != 0)
    arguments.scales[0] = scaleCopyOf(problem, scales.a, seen.storedA(), copyOfA + repacked.scalesOfA);
  if (copyOfB != nullptr && repacked.scalesOfB != 0)
    arguments.scales[1] = scaleCopyOf(problem, scales.b, seen.storedB(), copyOfB + repacked.scalesOfB);
  arguments.workgroups = workgroupsFor(int64_t{a.tiles} + b.tiles);
  return arguments;
}

support::TransformArguments transformArguments(const MatrixTransform& transform) {
  constexpr int kSide = support::TransformArguments::kTileSide;
  const int64_t rows = ceilDiv(transform.rows, kSide);
  const int64_t columns = ceilDiv(transform.columns, kSide);
  if (rows > kMaxCount / columns / transform.batch) {
    fail(kUnsupported, "C is {} matrices of {} x {}, but may have at most {} tiles of {} x {}",
         transform.batch, transform.rows, transform.columns, kMaxCount, kSide, kSide);
  }
  const int64_t tiles = rows * columns * transform.batch;
  return {transform, Divisor::of(rows), Divisor::of(rows * columns), static_cast<uint32_t>(tiles),
          workgroupsFor(tiles)};
}

support::GradientArguments gradientArguments(const Problem& problem, const Operands& operands) {
  return sumsOf(problem.bias == Bias::gradientOfB ? linesOf(problem.storedB(), operands.b)
                                                  : linesOf(problem.storedA(), operands.a),
                problem, operands);
}

support::RecomputingArguments recomputingArguments(const Problem& problem, const Operands& operands) {
  return {.sums = gradientArguments(problem, operands),
          .scaleKind = blockDepthOf(problem.scaleB) == 0 ? Scale::none : problem.scaleB,
          .b = linesOf(problem.storedB(), operands.b),
          .gemm = argumentsOf(problem, operands)};
}

support::GradientArguments gradientArguments(const Problem& problem, const Operands& operands,
                                             const Kernel& kernel, const float* rowSums) {
  return sumsOf({reinterpret_cast<const std::byte*>(rowSums), problem.m, rowSumPartsOf(problem, kernel), 1,
                 problem.m, DataType::f32, false},
                problem, operands);
}

support::GroupArguments checkedGroupsOf(const Problem& problem, const Operands& operands,
                                        const GemmArguments& launch) {
  support::GroupArguments arguments{};
  arguments.launch = launch;
  arguments.launch.extras.scaleA.rowStep = problem.scaleA == Scale::vector ? 1 : 0;
  arguments.launch.extras.scaleB.columnStep = problem.scaleB == Scale::vector ? 1 : 0;
  arguments.rules = rulesOf(problem, *operands.groups, launch);
  arguments.end = problem.batch;
  arguments.onDevice = problem.groupsOnDevice;
  if (!problem.groupsOnDevice) return arguments;

  const auto runOf = [](const void* data, uint64_t bytes) {
    const uint64_t first = reinterpret_cast<uintptr_t>(data);
    return support::ColumnRuns{first, bytes, bytes, data == nullptr ? 0 : first + bytes};
  };
  const auto array = [&](const auto* entries) {
    return runOf(static_cast<const void*>(entries), problem.batch * sizeof(int64_t));
  };
  const auto factors = [&](const void* data, bool perGroup) {
    return runOf(data, (perGroup ? problem.batch : 1) * sizeof(float));
  };
  const Extras& extras = operands.extras;
  const GroupArrays& g = arguments.arrays = *operands.groups;
  arguments.shared = {
      {runOf(operands.workspace.data(), lesser<uint64_t>(operands.workspace.size(), INT64_MAX)),
       runOf(g.status, sizeof(int32_t))},
      {array(g.m), array(g.n), array(g.k), array(g.lda), array(g.ldb), array(g.ldc), array(g.ldd), array(g.a),
       array(g.b), array(g.c), array(g.d), array(g.bias), array(g.scaleA), array(g.scaleB),
       factors(extras.alpha.data, problem.alphaPerBatch), factors(extras.beta, problem.betaPerBatch),
       factors(extras.scaleC, false), factors(extras.scaleD, problem.scaleDPerGroup)}};
  return arguments;
}

std::string describeOverlap(int32_t status) {
  const uint32_t number = ~static_cast<uint32_t>(status);
  return fmt::format("{} {} overlaps an output, or its D overlaps another operand",
                     (number & support::Batch::kMark) != 0 ? "batch entry" : "group",
                     number & ~support::Batch::kMark);
}

support::GroupArguments groupArguments(const Problem& problem, const Operands& operands, const Plan& plan,
                                       const std::optional<Plan>& general, const Catalog& catalog,
                                       const Device& device, const GemmArguments& launch) {
  const GroupArrays& arrays = *operands.groups;
  support::GroupArguments arguments = checkedGroupsOf(problem, operands, launch);
  addKernels(arguments.rules, problem, plan, general, catalog, device);
  arguments.rules.checkedStack = problem.stacking != Stacking::none && takesAnyTokens(arguments);
  if (problem.groupsOnDevice) return arguments;
  for (uint32_t index = 0; index < problem.batch; ++index) {
    const Group group = arrays.at(index);
    if (!support::tilesOf(group, launch, arguments.rules).refused) continue;
    const support::GroupRules& rules = arguments.rules;
    if (problem.gated() && rules.planned.maxGateBytes != 0 &&
        __int128{group.lda} * bitsOf(problem.types.a) / 8 * Gate::reachOfTile(group.m) >
            rules.planned.maxGateBytes) {
      fail(kUnsupported,
           "group {} has m = {} and lda = {}, but {} needs a tile's gate and up rows within {} bytes", index,
           group.m, group.lda, plan.solution->name, rules.planned.maxGateBytes);
    }
    fail(kUnsupported,
         "group {} has m = {}, n = {}, k = {}, lda = {} and ldb = {}, but {} takes sizes up to {}, lda and "
         "ldb up to {} bytes and {} tiles in a group",
         index, group.m, group.n, group.k, group.lda, group.ldb, plan.solution->name, rules.maxSize,
         rules.planned.maxLdBytes, rules.maxTiles);
  }
  return arguments;
}

}  // namespace gemmlt
