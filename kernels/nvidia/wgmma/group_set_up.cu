// Fills a grouped launch's table, and makes each group's tensor maps from the host's patterns, as only the
// device may know the sizes and addresses.
#include "kernels/common/support/group_set_up.hpp"
#include "kernels/nvidia/ptx/ptx.cuh"
#include "kernels/nvidia/wgmma/arguments.hpp"

namespace gemmlt::nvidia::wgmma {

struct Matrix {
  const std::byte* data;
  int64_t rows;
  int64_t columns;
  int64_t ldBytes;
  uint32_t boxWidth;
  uint32_t boxLines;
  GateStrides gate{};  // Of A under a gate, and otherwise zeros.
};

template <int kDimension>
GEMMLT_DEVICE void replaceDimension(Shared map, uint32_t size, int64_t strideBytes, uint32_t boxSize) {
  asm volatile(
      "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], %4, %1;\n"
      "tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [%0], %5, %2;\n"
      "tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], %4, %3;"
      :
      : "r"(map.address), "r"(size), "l"(strideBytes), "r"(boxSize), "n"(kDimension), "n"(kDimension - 1)
      : "memory");
}

// A map that nothing will use stays its pattern.
GEMMLT_DEVICE void describe(TensorMap& pattern, const Matrix& matrix) {
  if (matrix.data == nullptr || matrix.rows == 0 || matrix.columns == 0 || matrix.boxLines == 0) return;
  const Shared map{static_cast<uint32_t>(__cvta_generic_to_shared(&pattern))};
  asm volatile(
      "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;\n"
      "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 0, %2;\n"
      "tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], 0, %3;"
      :
      : "r"(map.address), "l"(matrix.data), "r"(static_cast<uint32_t>(matrix.rows)), "r"(matrix.boxWidth)
      : "memory");
  const auto columns = static_cast<uint32_t>(matrix.columns);
  if (matrix.gate.pair == 0) {
    replaceDimension<1>(map, columns, matrix.ldBytes, matrix.boxLines);
  } else {
    constexpr uint32_t kPair = 2 * kGateRun;
    replaceDimension<1>(map, kGateRun, matrix.gate.inRun * matrix.ldBytes, kGateRun);
    replaceDimension<2>(map, 2, matrix.gate.up * matrix.ldBytes, 2);
    replaceDimension<3>(map, columns / kPair, matrix.gate.pair * matrix.ldBytes, matrix.boxLines / kPair);
  }
}

// A group's tiles share its tokens evenly, as a sliver would take most of a whole tile's time to read its
// weights.
GEMMLT_DEVICE uint32_t widthOf(const GemmArguments& gemm, const GroupPatterns& patterns) {
  if (patterns.narrowest == patterns.tileWidth) return patterns.tileWidth;
  const auto tokens = static_cast<uint32_t>(gemm.n);
  const uint32_t share = ceilDiv(tokens, ceilDiv(tokens, patterns.tileWidth));
  return roundUp(greater(share, patterns.narrowest), patterns.widthStep);
}

GEMMLT_DEVICE uint32_t linesOf(bool ofA, const GemmArguments& gemm, const GroupPatterns& patterns) {
  return ofA ? patterns.loads[0].lines
             : patterns.loads[1].lines * widthOf(gemm, patterns) / patterns.tileWidth;
}

// In the order of Transfers.
enum class Map : uint32_t { a, edgeOfA, b, edgeOfB, c, d, restOfD, count };

GEMMLT_DEVICE Matrix outputOf(Map map, const GemmArguments& gemm, const GroupPatterns& patterns) {
  if (storePathOf(gemm, patterns.unrolledEpilogues) != StorePath::tma) return {};
  return {map == Map::c ? gemm.c.data : gemm.d.data,
          gemm.rowsOfD(),
          gemm.n,
          (map == Map::c ? gemm.c.ld : gemm.d.ld) * bytesOf(gemm.outputType),
          patterns.widthOfD,
          map == Map::restOfD ? widthOf(gemm, patterns) % patterns.linesOfD : patterns.linesOfD};
}

GEMMLT_DEVICE Matrix inputOf(Map map, const GemmArguments& gemm, const GroupPatterns& patterns) {
  const bool ofA = map < Map::b;
  const DataType type = ofA ? gemm.typeA : gemm.typeB;
  const int bytes = bytesOf(type);
  const MatrixRef<const std::byte>& operand = ofA ? gemm.a : gemm.b;
  const Major major = ofA ? majorOfA(gemm) : majorOfB(gemm);
  const int64_t size = ofA ? gemm.m : gemm.n;
  const uint32_t width = patterns.widths[ofA ? 0 : 1];
  const uint32_t boxLines = linesOf(ofA, gemm, patterns);
  if (boxLines == 0 || (!ofA && gemm.extras.gatheredIndices != nullptr)) return {};
  const auto side = [&](uint32_t whole) {
    return map == Map::a || map == Map::b ? whole : edgeBoxSide(major, size, whole, bytes);
  };
  if (major == Major::mn) return {operand.data, size, gemm.k, operand.ld * bytes, side(width), boxLines};
  return {operand.data,
          tmaElements(type, gemm.k),
          size,
          tmaElements(type, operand.ld) * bytes,
          width,
          side(boxLines),
          ofA && isGate(gemm.activation) ? GateStrides::of(gemm) : GateStrides{}};
}

GEMMLT_DEVICE void chooseTransfers(Transfers& tma, const GemmArguments& gemm, const GroupPatterns& patterns) {
  const auto fit = [&](bool ofA, int64_t size, CachePolicy policy) {
    Load load = patterns.loads[ofA ? 0 : 1];
    load.policy = policy;
    load.size = static_cast<uint32_t>(size);
    load.lines = static_cast<uint16_t>(linesOf(ofA, gemm, patterns));
    return load;
  };
  tma.loads[0] = fit(true, gemm.m, policyFor(gemm, gemm.a, gemm.typeA, gemm.schedule.order.columns == 1));
  tma.loads[1] = fit(false, gemm.n, policyFor(gemm, gemm.b, gemm.typeB, gemm.schedule.order.rows == 1));
  tma.width = widthOf(gemm, patterns);
  tma.path = storePathOf(gemm, patterns.unrolledEpilogues);
  tma.storePolicy = CachePolicy::normal;
}

// A warp takes one map of each group, and the last warp the rest of Transfers.
GEMMLT_DEVICE void run(const SetUpArguments& arguments) {
  constexpr uint32_t kGroups = support::GroupArguments::kRecordsPerWorkgroup;
  constexpr auto kMaps = static_cast<uint32_t>(Map::count);
  static_assert((kMaps + 1) * 32 == support::kThreads);
  __shared__ TensorMap maps[kMaps][kGroups];
  const support::GroupArguments& groups = arguments.groups;
  const GroupPatterns& patterns = arguments.patterns;
  const uint32_t warp = uniform(threadIdx.x / 32);
  const uint32_t lane = threadIdx.x % 32;
  const auto wordOf = [&](auto& map) -> auto& { return reinterpret_cast<uint32_t*>(&map)[lane]; };
  const Map map{warp};
  if (warp < kMaps) {
    const TensorMap& pattern = map < Map::c ? patterns.operands[warp / 2] : patterns.d;
    const uint32_t word = reinterpret_cast<const uint32_t*>(&pattern)[lane];
    each<kGroups>([&](int i) { wordOf(maps[warp][i]) = word; });
  }

  const auto [records, first, count] = support::setUp(groups, support::GroupJob::fillTable);
  if (count == 0) return;
  Transfers* transfers = reinterpret_cast<Transfers*>(groups.launch.table.kernelData) + first;
  const GemmArguments& gemm = records[lesser(lane, count - 1)];
  // The general kernel needs no map for a group that is handed over to it.
  const bool planned = lane < count && gemm.schedule.tiles != 0 && !gemm.table.handedOver;
  if (warp == kMaps) {
    if (lane >= count) return;
    transfers[lane].drawn = 0;
    transfers[lane].path = StorePath::rolled;
    if (planned) chooseTransfers(transfers[lane], gemm, patterns);
    return;
  }
  if (planned)
    describe(maps[warp][lane], map < Map::c ? inputOf(map, gemm, patterns) : outputOf(map, gemm, patterns));
  __syncwarp();
  each<kGroups>([&](uint32_t i) {
    if (i < count) wordOf(reinterpret_cast<TensorMap*>(transfers + i)[warp]) = wordOf(maps[warp][i]);
  });
  asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
}

GEMMLT_ENTRY(SetUpArguments, support::kThreads, 1)

}  // namespace gemmlt::nvidia::wgmma
