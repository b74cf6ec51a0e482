// Checks one group of a grouped launch, picks its kernel and counts its tiles. It compiles for the host too.
#pragma once

#include "kernels/common/read_anew.hpp"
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
  DataType type;
  bool swizzled = false;  // The leading dimension is then k.

  GEMMLT_SHARED_CODE static GroupMatrix a(const Group& group, const GemmArguments& launch) {
    const bool alongK = launch.transposeA;
    return {group.a,
            alongK ? group.k : group.m,
            alongK ? group.m : group.k,
            launch.swizzledA ? group.k : group.lda,
            launch.typeA,
            launch.swizzledA};
  }
  GEMMLT_SHARED_CODE static GroupMatrix b(const Group& group, const GemmArguments& launch) {
    const bool alongK = !launch.transposeB;
    const int64_t lines = launch.extras.gatheredIndices != nullptr ? launch.extras.gatheredColumns : group.n;
    return {group.b,
            alongK ? group.k : lines,
            alongK ? lines : group.k,
            launch.swizzledB ? group.k : group.ldb,
            launch.typeB,
            launch.swizzledB};
  }

  GEMMLT_SHARED_CODE uint64_t bytesIn(uint64_t elements) const {
    const uint32_t bits = bitsOf(type);
    return elements / 8 * bits + (static_cast<uint32_t>(elements) % 8 * bits + 7) / 8;
  }

  // Its columns must start on bytes, and must not overlap, nor reach past any address space.
  GEMMLT_SHARED_CODE bool isLegal() const {
    const uint64_t reach = uint64_t{static_cast<uint32_t>(ld >> 32)} * static_cast<uint32_t>(columns - 1);
    return all(pointsToElements(data, bytesOf(type)), rows <= ld, reach < 1U << 28,
               static_cast<uint32_t>(ld) * bitsOf(type) % 8 == 0);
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
    const uint32_t bits = reinterpret_cast<uintptr_t>(data) | bytesIn(rows) | bytesIn(ld);
    return all(bytesIn(ld) <= kernel.maxLdBytes, (bits & (kernel.alignment - 1)) == 0);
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

// Scales of any kind, as the matrix that they are.
GEMMLT_SHARED_CODE GroupMatrix matrixOfScales(bool ofA, const Group& group, const GemmArguments& launch,
                                              const GroupRules& rules) {
  const Scale kind = (ofA ? rules.scalesA : rules.scalesB).kind;
  const int64_t lines = ofA ? group.m : group.n;
  if (blockDepthOf(kind) == 0) {
    const int64_t count = kind == Scale::vector ? lines : 1;
    return {ofA ? group.scaleA : group.scaleB, count, 1, count, DataType::f32};
  }
  const BlockScales scales = blockScalesOf(ofA, group, launch, rules);
  const bool mx = blockDepthOf(kind) == 32;
  const int64_t count = ((lines - 1) >> scales.lineShift) + 1;
  const int64_t blocks = scales.swizzled ? scales.lineStride : ((group.k - 1) >> (mx ? 5 : 7)) + 1;
  const bool alongK = scales.lineStride > 1 || all(scales.blockStride == 1, blocks == 1);
  return {scales.data, alongK ? blocks : count, alongK ? count : blocks,
          alongK ? scales.lineStride : scales.blockStride, mx ? DataType::i8 : DataType::f32};
}

enum class GroupInput : uint32_t { a, b, c, bias, scaleA, scaleB, count };

// What D must not overlap. A C in place does not count.
GEMMLT_SHARED_CODE ColumnRuns runsOf(GroupInput input, const Group& group, const GemmArguments& launch,
                                     const GroupRules& rules) {
  const bool multiplies = all(group.k > 0, group.k <= rules.maxSize);
  if (input == GroupInput::a) return GroupMatrix::a(group, launch).runs(multiplies);
  if (input == GroupInput::b) return GroupMatrix::b(group, launch).runs(multiplies);
  if (input == GroupInput::c) {
    const bool inPlace = all(group.c == group.d, implies(group.n > 1, group.ldc == group.ldd),
                             launch.extras.typeOfC == launch.outputType);
    const bool shared = group.ldc == 0;
    return GroupMatrix{group.c, group.m, shared ? 1 : group.n, shared ? group.m : group.ldc,
                       launch.extras.typeOfC}
        .runs(all(rules.readsC, !inPlace));
  }
  if (input == GroupInput::bias) {
    const int64_t count = launch.extras.biasPerColumn ? group.n : group.m;
    return GroupMatrix{group.bias, count, 1, count, launch.biasType}.runs(rules.addsBias);
  }
  const bool ofA = input == GroupInput::scaleA;
  if ((ofA ? rules.scalesA : rules.scalesB).kind == Scale::none) return {};
  return matrixOfScales(ofA, group, launch, rules).runs(multiplies);
}

GEMMLT_SHARED_CODE ColumnRuns outputOf(const Group& group, const GemmArguments& launch,
                                       const GroupRules& rules) {
  return GroupMatrix{group.d, group.m, group.n, group.ldd, launch.outputType}.runs(
      all(lesser(group.m, group.n) > 0, greater(group.m, group.n) <= rules.maxSize));
}

// A D that overlaps an input cannot take even the NaN that marks a refusal.
GEMMLT_SHARED_CODE bool hasOutput(const Group& group, const GemmArguments& launch, const GroupRules& rules) {
  const ColumnRuns d = outputOf(group, launch, rules);
  bool writable = d.end != 0;
  GEMMLT_ROLLED
  for (uint32_t input = 0; input < static_cast<uint32_t>(GroupInput::count); ++input)
    writable =
        all(writable,
            !shareAByte(d, runsOf(static_cast<GroupInput>(input), group, readAnew(launch), readAnew(rules))));
  return writable;
}

GEMMLT_SHARED_CODE bool hasAddends(const Group& group, const GemmArguments& launch, const GroupRules& rules) {
  const GroupMatrix c{group.c, group.ldc == 0 ? 0 : group.m, group.n, group.ldc, launch.extras.typeOfC};
  return all(implies(rules.readsC, c.isLegal()),
             implies(rules.addsBias, pointsToElements(group.bias, bytesOf(launch.biasType))));
}

GEMMLT_SHARED_CODE bool hasProduct(const Group& group, const GemmArguments& launch, const GroupRules& rules) {
  bool legal = all(group.k > 0, group.k <= rules.maxSize, GroupMatrix::a(group, launch).isLegal(),
                   GroupMatrix::b(group, launch).isLegal(),
                   implies(blockDepthOf(rules.scalesA.kind) == 32, (group.k & 31) == 0));
  GEMMLT_ROLLED
  for (uint32_t side = 0; side < 2; ++side) {
    const GroupRules& anew = readAnew(rules);
    if ((side == 0 ? anew.scalesA : anew.scalesB).kind != Scale::none)
      legal = all(legal, matrixOfScales(side == 0, group, readAnew(launch), anew).isLegal());
  }
  return legal;
}

GEMMLT_SHARED_CODE bool suits(const Group& group, const GemmArguments& launch, const GroupKernel& kernel) {
  return implies(group.k != 0, all(GroupMatrix::a(group, launch).suits(kernel),
                                   GroupMatrix::b(group, launch).suits(kernel)));
}

// Of an empty group only the sizes are checked.
GEMMLT_SHARED_CODE GroupTiles tilesOf(const Group& group, const GemmArguments& launch,
                                      const GroupRules& rules) {
  constexpr GroupTiles kSkipped{.refused = true};
  if (lesser(group.m, group.n) <= 0) return {.refused = (group.m | group.n | group.k) < 0};
  if (!hasOutput(group, launch, rules)) return kSkipped;
  const bool planned = suits(group, launch, rules.planned);
  const bool computed = all(hasAddends(group, launch, rules), implies(!planned, rules.handsOver),
                            implies(group.k != 0, hasProduct(group, launch, rules)));
  if (!implies(!computed, rules.marksRefused)) return kSkipped;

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
  const bool outer = blockDepthOf(arguments.rules.scalesA.kind) == 0;
  own.scaleA.data = outer ? group.scaleA : nullptr;
  own.scaleB.data = outer ? group.scaleB : nullptr;
  if (group.k == 0) {
    own.alpha.data = nullptr;
  } else if (shared.alphaPerBatch) {
    own.alpha.data = shared.alpha.data + index * sizeof(float);
  }
  if (shared.betaPerBatch) own.beta = shared.beta + index * sizeof(float);
  if (arguments.rules.scaleDPerGroup) own.scaleD = shared.scaleD + index;
  if (shared.gatheredIndices != nullptr && group.n > 0) {
    const GroupArrays& arrays = arguments.arrays;
    own.gatheredIndices = shared.gatheredIndices + arrays.stack.startOf(index) +
                          (arrays.stack.form == Stacking::counts ? index * arrays.shared.n : 0);
  }
}

// It replaces the caller's where k is 0, since an infinite alpha would make NaN of the zeros.
GEMMLT_SHARED_CODE Scalar alphaWithoutProduct(GroupTiles tiles) {
  return Scalar::of(tiles.refused ? __builtin_nanf("") : 0.0F);
}

}  // namespace gemmlt::support
