#include "kernels/nvidia/wgmma/launch.hpp"

#include <algorithm>

#include "kernels/nvidia/wgmma/starts.hpp"
#include "library/select/placement.hpp"

namespace gemmlt::nvidia::wgmma {
namespace {

using namespace cuda;

struct Tensor {
  const std::byte* data;
  int elementBytes;
  int64_t rows;
  int64_t columns;
  int64_t batch;
  int64_t ld;
  int64_t stride;
  bool rounded = false;  // To TF32 on the way; wgmma would cut the bits off.
  TensorPromotion promotion = TensorPromotion::bytes128;
  std::optional<GateStrides> gate{};

  TensorElement element() const {
    if (elementBytes == 4) return rounded ? TensorElement::roundedToTf32 : TensorElement::bits32;
    return elementBytes == 2 ? TensorElement::bits16 : TensorElement::bits8;
  }
};

// A box has `lines` rows in shared memory, each a swizzle of `width` elements, of which TMA fills `filled`.
struct Box {
  uint32_t width;
  uint32_t lines;
  uint32_t filled = width;

  bool operator==(const Box&) const = default;

  static Box ofWholeRows(int elementBytes, uint32_t lines) {
    return {static_cast<uint32_t>(kRowBytes / elementBytes), lines};
  }
};

TensorMap encode(const Driver& driver, const Tensor& tensor, const Box& box) {
  // Kernels ask for batch 0 of a matrix that the batch shares.
  const bool batched = tensor.batch > 1 && tensor.stride != 0;
  constexpr size_t kMaxRank = 5;
  std::array<uint64_t, kMaxRank> sizes{static_cast<uint64_t>(tensor.rows)};
  std::array<uint64_t, kMaxRank - 1> strideBytes{};
  std::array<uint32_t, kMaxRank> boxSizes{box.filled};
  uint32_t rank = 1;
  const auto addDimension = [&](int64_t size, int64_t stride, uint32_t boxSize) {
    sizes[rank] = size;
    strideBytes[rank - 1] = stride * tensor.elementBytes;
    boxSizes[rank++] = boxSize;
  };
  if (const auto& gate = tensor.gate) {
    addDimension(kGateRun, gate->inRun * tensor.ld, kGateRun);
    addDimension(2, gate->up * tensor.ld, 2);
    addDimension(tensor.columns / kGateRun / 2, gate->pair * tensor.ld, box.lines / kGateRun / 2);
  } else {
    addDimension(tensor.columns, tensor.ld, box.lines);
  }
  addDimension(batched ? tensor.batch : 1, batched ? tensor.stride : tensor.ld, 1);
  const uint32_t rowBytes = box.width * tensor.elementBytes;
  const TensorSwizzle swizzle = rowBytes == 128  ? TensorSwizzle::bytes128
                                : rowBytes == 64 ? TensorSwizzle::bytes64
                                                 : TensorSwizzle::bytes32;
  constexpr std::array<uint32_t, kMaxRank> kEveryElement{1, 1, 1, 1, 1};
  TensorMap map;
  driver.check(driver.encodeTensorMap(&map, tensor.element(), rank, tensor.data, sizes.data(),
                                      strideBytes.data(), boxSizes.data(), kEveryElement.data(),
                                      TensorInterleave::none, swizzle, tensor.promotion, TensorFill::zeros),
               "describe a matrix to TMA");
  return map;
}

// Of an operand's box along K, in TMA's elements. Only weights may fill less than the widest swizzle.
uint32_t boxDepthOf(DataType type, const Kernel& kernel) {
  return static_cast<uint32_t>(
      std::min<int64_t>(tmaElements(type, kernel.tile.k), kRowBytes / bytesOf(type)));
}

// What a tile of that width has of D.
uint32_t storedWidthOf(const Kernel& kernel, const GemmArguments& gemm, uint32_t width) {
  return isGate(gemm.activation) && kernel.exchanged ? width / 2 : width;
}

uint32_t wholeBoxWidthOf(const Kernel& kernel, const GemmArguments& gemm) {
  return storeBoxWidth(kernel.storeBufferBytes, bytesOf(gemm.outputType),
                       storedWidthOf(kernel, gemm, kernel.width()));
}

// Of C, D or the aux output, `width` along the tile's.
Box outputBoxOf(const Kernel& kernel, const GemmArguments& gemm, uint32_t width) {
  const int elementBytes = bytesOf(gemm.outputType);
  if (isGate(gemm.activation) && !kernel.exchanged && elementBytes == 2) return {kInstructionRows / 2, width};
  const auto pitch = static_cast<uint32_t>(bufferColumns(kernel.storeBufferBytes, elementBytes));
  return kernel.exchanged ? Box{pitch, kInstructionRows, width} : Box::ofWholeRows(elementBytes, width);
}

OperandMaps encodeOperand(const Driver& driver, const Tensor& tensor, Major major, int tileSide, Box whole) {
  const uint32_t lines = whole.lines;
  if (major == Major::mn)
    whole = {static_cast<uint32_t>(boxWidthAcrossK(tileSide, tensor.elementBytes)), lines};
  const Box edge =
      major == Major::k
          ? Box{whole.width, edgeBoxSide(major, tensor.columns, lines, tensor.elementBytes)}
          : Box{whole.width, lines, edgeBoxSide(major, tensor.rows, whole.width, tensor.elementBytes)};
  const TensorMap map = encode(driver, tensor, whole);
  return {map, edge == whole ? map : encode(driver, tensor, edge)};
}

constexpr int kRunBytes = 256;

// Memory serves 256 bytes of a row much faster than two halves that come a step apart. But where rows
// straddle those, L2 would fetch far more than is read. Behind one of our own kernels, the shorter runs are
// up to 3% faster on most cards.
TensorPromotion promotionFor(const Tensor& tensor, Major major, const Arrival& arrival) {
  const uintptr_t starts =
      reinterpret_cast<uintptr_t>(tensor.data) | (tensor.ld | tensor.stride) * tensor.elementBytes;
  return major == Major::k && !arrival.overlapsOwnKernel && starts % kRunBytes == 0
             ? TensorPromotion::bytes256
             : TensorPromotion::bytes128;
}

// The same for the typical group. Only the weights stream from memory.
TensorPromotion promotionOfGroups(const Problem& problem, bool ofA) {
  const StoredOperand stored = ofA ? problem.storedA() : problem.storedB();
  const bool inRuns = stored.alongK && stored.strides.ld * bitsOf(stored.type) / 8 % kRunBytes == 0;
  return ofA != problem.transposed && inRuns ? TensorPromotion::bytes256 : TensorPromotion::bytes128;
}

// The corners bound the windows' first taps.
OperandMaps encodePixels(const Driver& driver, const std::byte* input, const Convolution& shape,
                         uint32_t pixels) {
  constexpr uint32_t kElementBytes = elementBytesOf(Input::half);
  const auto wide = [](int32_t size) { return static_cast<uint64_t>(size); };
  const std::array sizes{wide(shape.channels), wide(shape.x.input), wide(shape.y.input), wide(shape.images)};
  const uint64_t pixelBytes = sizes[0] * kElementBytes;
  const std::array strideBytes{pixelBytes, pixelBytes * sizes[1], pixelBytes * sizes[1] * sizes[2]};
  const auto overhang = [](const ConvolutionAxis& axis) {
    return axis.padAfter - (axis.filter - 1) * axis.dilation;
  };
  const std::array lowerCorner{-shape.x.padBefore, -shape.y.padBefore};
  const std::array upperCorner{overhang(shape.x), overhang(shape.y)};
  const std::array<uint32_t, 4> steps{1, static_cast<uint32_t>(shape.x.stride),
                                      static_cast<uint32_t>(shape.y.stride), 1};
  TensorMap map;
  driver.check(driver.encodePixelMap(&map, TensorElement::bits16, sizes.size(), input, sizes.data(),
                                     strideBytes.data(), lowerCorner.data(), upperCorner.data(),
                                     kRowBytes / kElementBytes, pixels, steps.data(), TensorInterleave::none,
                                     TensorSwizzle::bytes128, TensorPromotion::bytes128, TensorFill::zeros),
               "describe a convolution's input to TMA");
  return {map, map};
}

// `sharers` workgroups of a cluster, whose ranks are `apart`, need the same `side` lines of the operand.
Load loadOf(const Kernel& kernel, Major major, int64_t size, bool batched, int side, int sharers, int apart) {
  if (kernel.loadPath != LoadPath::tma) return {};
  uint32_t ranks = 0;
  for (int sharer = 0; sharer < sharers; ++sharer) ranks |= 1U << sharer * apart;
  return {.size = static_cast<uint32_t>(size),
          .lines = static_cast<uint16_t>((major == Major::k ? side : kernel.tile.k) / sharers),
          .ranks = static_cast<uint8_t>(sharers > 1 ? ranks : 0),
          .alongK = major == Major::k,
          .batched = batched};
}

// A deep prefetch delays the first loads, so it pays only where the loop then runs far faster than memory,
// and has the steps to catch up.
uint8_t prefetchStepsOf(const GemmArguments& gemm, const Kernel& kernel, const Extent3& cluster) {
  constexpr uint32_t kLeast = 4;
  constexpr uint32_t kMost = 10;
  constexpr uint32_t kMostWidened = 6;
  if (std::min(gemm.m, gemm.n) > kInstructionRows) return kLeast;
  const bool widensQuickly = hasBits<4>(gemm.typeA) && kernel.slices > 1 && kernel.tile.n <= 8;
  const uint32_t most = kernel.limits.oneType ? kMost : widensQuickly ? kMostWidened : kLeast;
  return static_cast<uint8_t>(std::clamp(gemm.schedule.tileSteps.value / cluster.k / 4, kLeast, most));
}

// Whether A, or B, should pass through L2 without displacing anything.
bool streams(const Problem& problem, const Schedule& schedule, bool ofA, const Arrival& arrival) {
  // Across K, that slows memory by 3%, which over this many L2s is more than the write-backs that it spares.
  constexpr double kLongRun = 4;
  const StoredOperand operand = ofA ? problem.storedA() : problem.storedB();
  const double bytes = 1.0 * operand.rows * operand.columns * bitsOf(operand.type) / 8;
  if ((ofA ? schedule.order.columns : schedule.order.rows) == 1)
    return operand.alongK || bytes < kLongRun * static_cast<double>(arrival.cacheBytes);
  // In a single round all readers keep step. The smaller operand has many, of which some fall behind, and
  // every tap of a convolution reads its input again. Behind one of our own kernels they start at different
  // times.
  return schedule.workers.value % schedule.tiles == 0 && ofA == (problem.m >= problem.n) &&
         problem.operation == Operation::matmul && !arrival.overlapsOwnKernel;
}

std::array<Load, 2> loadsOf(const Kernel& kernel, const GemmArguments& gemm, const Extent3& tile,
                            const Extent3& cluster) {
  return {loadOf(kernel, majorOfA(gemm), gemm.m, gemm.a.stride != 0, tile.m, cluster.n, cluster.m),
          loadOf(kernel, majorOfB(gemm), gemm.n, gemm.b.stride != 0, tile.n, cluster.m, 1)};
}

}  // namespace

GroupPatterns patternsOf(const Driver& driver, const Problem& problem, const Solution& solution,
                         const Kernel& kernel, const GemmArguments& gemm) {
  const auto pattern = [&](DataType type, uint32_t width, bool rounded, bool gated,
                           TensorPromotion promotion) {
    const uint32_t lines = gated ? 2 * kGateRun : 1;
    Tensor tensor{gemm.table.kernelData,
                  bytesOf(type),
                  kFullAlignment,
                  lines,
                  1,
                  kFullAlignment,
                  0,
                  rounded,
                  promotion};
    if (gated) tensor.gate = {1, 1, 1};
    return encode(driver, tensor, {width, lines});
  };
  const Box ofD = outputBoxOf(kernel, gemm, wholeBoxWidthOf(kernel, gemm));
  const auto [loadA, loadB] = loadsOf(kernel, gemm, kernel.tile, solution.cluster);
  const int32_t narrowings = gemm.transposeB ? 0 : kernel.narrowings;
  GroupPatterns patterns{
      .operands = {},
      .d = pattern(gemm.outputType, ofD.width, false, false, TensorPromotion::bytes128),
      .loads = {loadA, loadB},
      .unrolledEpilogues = kernel.fastEpilogues,
      .widths = {},
      .widthOfD = ofD.filled,
      .linesOfD = ofD.lines,
      .tileWidth = static_cast<uint32_t>(kernel.width()),
      .narrowest = static_cast<uint32_t>(kernel.width() - narrowings * kernel.widthStep),
      // Each workgroup that shares the tokens loads whole swizzles of them.
      .widthStep = static_cast<uint32_t>(std::max(kernel.widthStep, 8 * solution.cluster.m))};
  if (kernel.loadPath != LoadPath::tma) return patterns;
  for (const int operand : {0, 1}) {
    const DataType type = operand == 0 ? gemm.typeA : gemm.typeB;
    patterns.widths[operand] = boxDepthOf(type, kernel);
    patterns.operands[operand] =
        pattern(type, patterns.widths[operand], true, operand == 0 && isGate(gemm.activation),
                promotionOfGroups(problem, operand == 0));
  }
  return patterns;
}

Arguments argumentsOf(const Driver& driver, const Problem& problem, const Plan& plan, const Kernel& kernel,
                      const GemmArguments& gemm, const Arrival& arrival) {
  const Extent3 tile = Tiling::of(problem, plan, kernel).tile;
  const Extent3& cluster = plan.solution->cluster;
  const Schedule& schedule = gemm.schedule;
  Arguments arguments{
      .tma = {},  // NOLINT(bugprone-invalid-enum-default-initialization): each Load's policy has a default.
      .gemm = gemm,
      .starts = {}};
  Transfers& tma = arguments.tma;
  if (problem.operation == Operation::grouped) return arguments;
  std::ranges::copy(loadsOf(kernel, gemm, tile, cluster), tma.loads);
  auto& [loadA, loadB] = tma.loads;
  tma.width = kernel.exchanged ? tile.m : tile.n;

  const bool placed =
      !arrival.overlapsOwnKernel && isPlaced(*plan.solution, kernel) && schedule.streamedTiles == 0;
  arguments.starts = startsOf(schedule, placed ? arrival.clustersByGroup : std::span<const uint32_t>());
  if (kernel.loadPath == LoadPath::tma) {
    const auto operand = [&](const MatrixRef<const std::byte>& matrix, DataType type, Major major,
                             int64_t size, int tileSide, uint32_t boxLines) {
      const bool alongK = major == Major::k;
      Tensor tensor{matrix.data,
                    bytesOf(type),
                    alongK ? tmaElements(type, gemm.k) : size,
                    alongK ? size : gemm.k,
                    problem.batch,
                    tmaElements(type, matrix.ld),
                    tmaElements(type, matrix.stride),
                    true};
      if (problem.gated() && &matrix == &gemm.a) tensor.gate = GateStrides::of(gemm);
      tensor.promotion = promotionFor(tensor, major, arrival);
      return encodeOperand(driver, tensor, major, tileSide, {boxDepthOf(type, kernel), boxLines});
    };
    tma.operands[0] = operand(gemm.a, gemm.typeA, majorOfA(gemm), gemm.m, kernel.tile.m, loadA.lines);
    tma.operands[1] = problem.operation == Operation::convolution
                          ? encodePixels(driver, gemm.b.data, problem.convolution, loadB.lines)
                          : operand(gemm.b, gemm.typeB, majorOfB(gemm), gemm.n, kernel.tile.n, loadB.lines);
    loadA.policy = policyFor(gemm, gemm.a, gemm.typeA, streams(problem, schedule, true, arrival));
    loadB.policy = policyFor(gemm, gemm.b, gemm.typeB, streams(problem, schedule, false, arrival));
    if (arrival.overlapsOwnKernel) tma.prefetchSteps = prefetchStepsOf(gemm, kernel, cluster);
    // The next kernel takes about that many steps to arrive and start prefetching.
    if (schedule.tiles <= schedule.workers.value && schedule.streamedTiles == 0) tma.admitSteps = 3;
  }
  tma.path = storePathOf(gemm, kernel.fastEpilogues);
  if (tma.path == StorePath::tma) {
    const int bytes = bytesOf(gemm.outputType);
    const uint32_t whole = wholeBoxWidthOf(kernel, gemm);
    const uint32_t rest = storedWidthOf(kernel, gemm, tma.width) % whole;
    const auto output = [&](const auto& matrix, uint32_t width) {
      return encode(driver,
                    {matrix.data, bytes, gemm.rowsOfD(), gemm.n, problem.batch, matrix.ld, matrix.stride},
                    outputBoxOf(kernel, gemm, width));
    };
    tma.d = output(gemm.d, whole);
    // L2 cannot keep such a D for its reader, and writes it back faster in the order in which it came.
    if (gemm.rowsOfD() * gemm.n * problem.batch > arrival.cacheBytes / bytes)
      tma.storePolicy = CachePolicy::evictFirst;
    tma.restOfD = rest == 0 ? tma.d : output(gemm.d, rest);
    if (gemm.c.data != nullptr) tma.c = output(gemm.c, whole);
    if (gemm.extras.aux.data != nullptr) {
      tma.c = output(gemm.extras.aux, whole);
      if (rest != 0) tma.restOfAux = output(gemm.extras.aux, rest);
    }
  }
  return arguments;
}

std::optional<size_t> compactEntryFor(const Kernel& kernel, const Arguments& arguments) {
  const GemmArguments& gemm = arguments.gemm;
  if (arguments.tma.path != StorePath::tma || (gemm.transposeB && !compactTakesBAcrossK(kernel.exchanged)))
    return std::nullopt;
  const auto found = std::ranges::find_if(kernel.compactEntries, [&](const CompactEntry& entry) {
    return gemm.typeA == entry.a && gemm.typeB == entry.b && gemm.outputType == entry.output &&
           gemm.shuffledA == entry.shuffled && gemm.blockScalesA.zeroPoints == entry.zeroPoints &&
           (!entry.zeroPoints || entry.shortGroups != hasLongGroups(gemm, kernel.tile.k)) &&
           entry.features.hasAll(gemm.needs());
  });
  if (found == kernel.compactEntries.end()) return std::nullopt;
  return found - kernel.compactEntries.begin();
}

}  // namespace gemmlt::nvidia::wgmma
