// Checks one group of a grouped launch, picks its kernel and counts its tiles. It compiles for the host too.
#pragma once

#include "kernels/common/read_anew.hpp"
#include "kernels/common/shuffle.hpp"
#include "kernels/common/support/arguments.hpp"
#include "kernels/common/support/group_overlap.hpp"

namespace gemmlt::support {

struct GroupTiles {
  uint32_t rows = 0;
  uint32_t columns = 0;
  bool refused = false;     // If it has tiles all the same, they fill its D with NaN.
  bool handedOver = false;  // To the general kernel.

  GEMMLT_SHARED_CODE uint32_t count() const { return rows * columns; }
};

GEMMLT_SHARED_CODE uint32_t tilesAlong(int64_t size, const Divisor& tile) {
  return tile.divide(static_cast<uint32_t>(size - 1)) + 1;
}

// Every condition is evaluated: a chain of && would nest a branch for each.
template <class... Conditions>
GEMMLT_SHARED_CODE bool all(Conditions... conditions) {
  return (static_cast<uint32_t>(conditions) & ...) != 0;
}

GEMMLT_SHARED_CODE bool implies(bool condition, bool consequence) { return !all(condition, !consequence); }

GEMMLT_SHARED_CODE bool pointsToElements(const std::byte* pointer, uint32_t bytes) {
  return all(pointer != nullptr, (reinterpret_cast<uintptr_t>(pointer) & (bytes - 1)) == 0);
}

// One matrix of a group, as it is stored. Its sizes are below 2^31.
struct GroupMatrix {
  const std::byte* data;
  int64_t rows;
  int64_t columns;
  int64_t ld;
  uint32_t bits;
  bool swizzled = false;

  GEMMLT_SHARED_CODE uint64_t bytesIn(uint64_t elements) const {
    return elements / 8 * bits + (static_cast<uint32_t>(elements) % 8 * bits + 7) / 8;
  }

  // Its columns must start on bytes, and must not overlap, nor reach past any address space.
  GEMMLT_SHARED_CODE bool isLegal() const {
    const uint64_t reach = uint64_t{static_cast<uint32_t>(ld >> 32)} * static_cast<uint32_t>(columns - 1);
    return all(pointsToElements(data, (bits + 7) / 8), rows <= ld, reach < 1U << 28,
               static_cast<uint32_t>(ld) * bits % 8 == 0);
  }

  // An illegal matrix has no bytes.
  GEMMLT_SHARED_CODE ColumnRuns runs(bool used = true) const {
    const uint64_t first = reinterpret_cast<uintptr_t>(data);
    // A swizzled one fills whole blocks of 16 lines by 64 bytes.
    const uint64_t run = swizzled ? roundUp(bytesIn(rows), 64) : bytesIn(rows);
    const uint64_t lines = swizzled ? roundUp(static_cast<uint64_t>(columns), 16) : columns;
    const uint64_t pitch = all(!swizzled, columns > 1) ? bytesIn(ld) : run;
    return {first, run, pitch, all(used, isLegal()) ? first + (lines - 1) * pitch + run : 0};
  }

  GEMMLT_SHARED_CODE bool suits(const GroupKernel& kernel) const {
    const uint32_t starts = reinterpret_cast<uintptr_t>(data) | bytesIn(rows) | bytesIn(ld);
    return all(bytesIn(ld) <= kernel.maxLdBytes, (starts & (kernel.alignment - 1)) == 0);
  }
};

// Of the group's A or B, if they change along K.
GEMMLT_SHARED_CODE BlockScales blockScalesOf(bool ofA, const Group& group, const GemmArguments& launch,
                                             const GroupRules& rules) {
  const GroupScales& given = ofA ? rules.scalesA : rules.scalesB;
  BlockScales scales = BlockScales::of(ofA ? group.scaleA : group.scaleB, given.kind, ofA ? group.m : group.n,
                                       group.k, true, ofA ? launch.transposeA : !launch.transposeB);
  if (given.strided) {
    const BlockScales& ofLaunch = ofA ? launch.blockScalesA : launch.blockScalesB;
    scales.lineStride = ofLaunch.lineStride;
    scales.blockStride = ofLaunch.blockStride;
  }
  return scales;
}

GEMMLT_SHARED_CODE uint32_t sizeOf(GroupSide side, const Group& group, const GemmArguments& launch) {
  using enum GroupSide::Size;
  uint32_t size = side.size == gathered ? launch.extras.gatheredColumns : 1;
  size = side.size == m ? static_cast<uint32_t>(group.m) : size;
  size = side.size == n ? static_cast<uint32_t>(group.n) : size;
  size = side.size == k ? static_cast<uint32_t>(group.k) : size;
  return (((size - 1) >> side.shift) + side.multiple) & -uint32_t{side.multiple};
}

GEMMLT_SHARED_CODE GroupMatrix matrixOf(GroupInput input, const Group& group, const GemmArguments& launch,
                                        const GroupRules& rules) {
  using enum GroupInput;
  const GroupStorage& storage = rules.inputs[static_cast<uint32_t>(input)];
  const std::byte* data = group.a;
  int64_t ld = group.lda;
  data = input == b ? group.b : data;
  ld = input == b ? group.ldb : ld;
  data = input == c ? group.c : data;
  ld = input == c ? group.ldc : ld;
  data = input == bias ? group.bias : data;
  data = input == scaleA ? group.scaleA : data;
  data = input == scaleB ? group.scaleB : data;

  const bool sharesAColumn = all(input == c, ld == 0);
  const uint32_t rows = sizeOf(storage.rows, group, launch);
  const uint32_t columns = sharesAColumn ? 1 : sizeOf(storage.columns, group, launch);
  if (all(input == scaleA, hasZeroPoints(rules.scalesA.kind))) {
    const int64_t halves = ZeroPoints{columns, rows}.end() / 2;
    return {data, halves, 1, halves, storage.bits};
  }
  const uint32_t packed = (rows + storage.ldMultiple - 1) & -uint32_t{storage.ldMultiple};
  if (storage.ld != GroupStorage::kOwnLd)
    ld = all(storage.ld != GroupStorage::kPacked, columns > 1) ? storage.ld : packed;
  return {data, rows, columns, sharesAColumn ? packed : ld, storage.bits, storage.swizzled};
}

GEMMLT_SHARED_CODE bool isRead(GroupInput input, const Group& group, const GroupRules& rules) {
  const bool ofProduct = all(input != GroupInput::c, input != GroupInput::bias);
  return all(rules.inputs[static_cast<uint32_t>(input)].bits != 0,
             implies(ofProduct, all(group.k > 0, group.k <= rules.maxSize)));
}

// What D must not overlap. A C in place does not count.
GEMMLT_SHARED_CODE ColumnRuns runsOf(GroupInput input, const Group& group, const GemmArguments& launch,
                                     const GroupRules& rules) {
  const bool inPlace =
      all(input == GroupInput::c, group.c == group.d, implies(group.n > 1, group.ldc == group.ldd),
          launch.extras.typeOfC == launch.outputType);
  return matrixOf(input, group, launch, rules).runs(all(isRead(input, group, rules), !inPlace));
}

GEMMLT_SHARED_CODE ColumnRuns outputOf(const Group& group, const GroupRules& rules) {
  return GroupMatrix{group.d, rules.gated ? group.m >> 1 : group.m, group.n, group.ldd, rules.outputBits}
      .runs(all(lesser(group.m, group.n) > 0, greater(group.m, group.n) <= rules.maxSize,
                implies(rules.gated, (group.m & 1) == 0)));
}

GEMMLT_SHARED_CODE bool gateSuits(const GroupMatrix& a, const GroupKernel& kernel) {
  const uint64_t reach = Gate::reachOfTile(a.columns) * uint64_t{static_cast<uint32_t>(a.bytesIn(a.ld))};
  return all((a.columns & (kernel.gateMultiple - 1)) == 0,
             implies(kernel.maxGateBytes != 0, reach <= kernel.maxGateBytes));
}

// Of an empty group only the sizes are checked.
GEMMLT_SHARED_CODE GroupTiles tilesOf(const Group& group, const GemmArguments& launch,
                                      const GroupRules& rules) {
  constexpr GroupTiles kSkipped{.refused = true};
  if (lesser(group.m, group.n) <= 0) return {.refused = (group.m | group.n | group.k) < 0};
  if (rules.onlyTokensVary())
    return {tilesAlong(group.m, rules.plannedTiling.tileM), tilesAlong(group.n, rules.plannedTiling.tileN)};
  const ColumnRuns d = outputOf(group, rules);
  bool writable = d.end != 0;
  bool planned = true;
  bool computed = all(group.k >= 0, group.k <= rules.maxSize, group.k <= rules.maxDepth,
                      implies(isMx(rules.scalesA.kind), (group.k & 31) == 0),
                      implies(launch.shuffledA, (group.k & (ShuffledPlace::kRun - 1)) == 0));
  GEMMLT_ROLLED
  for (uint32_t index = 0; index < static_cast<uint32_t>(GroupInput::count); ++index) {
    const auto input = static_cast<GroupInput>(index);
    const GroupRules& anew = readAnew(rules);
    if (!isRead(input, group, anew)) continue;
    const GroupMatrix matrix = matrixOf(input, group, launch, anew);
    computed = all(computed, matrix.isLegal());
    planned = all(planned, implies(input <= GroupInput::b, matrix.suits(anew.planned)),
                  implies(input == GroupInput::a, gateSuits(matrix, anew.planned)));
    writable = all(writable, !shareAByte(d, runsOf(input, group, launch, anew)));
  }
  computed = all(computed, implies(!planned, rules.handsOver));
  // A D that overlaps an input cannot take even the NaN that marks a refusal.
  if (!all(writable, implies(!computed, rules.marksRefused))) return kSkipped;

  const bool handedOver = all(computed, !planned);
  const GroupTiling tiling = rules.tilingOf(handedOver);
  const GroupTiles tiles{tilesAlong(group.m, tiling.tileM), tilesAlong(group.n, tiling.tileN), !computed,
                         handedOver};
  return uint64_t{tiles.rows} * tiles.columns > rules.maxTiles ? kSkipped : tiles;
}

// Drops what a kernel must not read.
GEMMLT_SHARED_CODE Group computedPartOf(Group group, GroupTiles tiles) {
  if (tiles.count() == 0) return {};
  if (tiles.refused) {
    group.k = 0;
    group.c = group.bias = nullptr;
  }
  if (group.k == 0) group.scaleA = group.scaleB = nullptr;
  return group;
}

// Turns a copy of the launch's extras into those of one group.
GEMMLT_SHARED_CODE void pointExtras(Extras& own, const GroupArguments& arguments, uint32_t index,
                                    const Group& group) {
  const Extras& shared = arguments.launch.extras;
  own.scaleA.data = blockDepthOf(arguments.rules.scalesA.kind) == 0 ? group.scaleA : nullptr;
  own.scaleB.data = blockDepthOf(arguments.rules.scalesB.kind) == 0 ? group.scaleB : nullptr;
  if (group.k == 0) {
    own.alpha.data = nullptr;
  } else if (shared.alphaPerBatch) {
    own.alpha.data = shared.alpha.data + index * sizeof(float);
  }
  if (shared.betaPerBatch) own.beta = shared.beta + index * sizeof(float);
  if (arguments.rules.scaleDPerGroup) own.scaleD = shared.scaleD + index;
  const GroupArrays& arrays = arguments.arrays;
  if (shared.outScales.data != nullptr && group.n > 0) {
    own.outScales.data = shared.outScales.at(group.m, 0, arrays.stack.startOf(index),
                                             arrays.stack.form == Stacking::counts ? index : 0);
  }
  if (shared.gatheredIndices != nullptr && group.n > 0) {
    own.gatheredIndices = shared.gatheredIndices + arrays.stack.startOf(index) +
                          (arrays.stack.form == Stacking::counts ? index * arrays.shared.n : 0);
  }
}

// It replaces the caller's where k is 0, since an infinite alpha would make NaN of the zeros.
GEMMLT_SHARED_CODE Scalar alphaWithoutProduct(GroupTiles tiles) {
  return Scalar::of(tiles.refused ? __builtin_nanf("") : 0.0F);
}

}  // namespace gemmlt::support
