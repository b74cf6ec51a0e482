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

  GEMMLT_SHARED_CODE static GroupMatrix a(const Group& group, const GemmArguments& launch) {
    const bool alongK = launch.transposeA;
    return {group.a, alongK ? group.k : group.m, alongK ? group.m : group.k, group.lda, launch.typeA};
  }
  GEMMLT_SHARED_CODE static GroupMatrix b(const Group& group, const GemmArguments& launch) {
    const bool alongK = !launch.transposeB;
    return {group.b, alongK ? group.k : group.n, alongK ? group.n : group.k, group.ldb, launch.typeB};
  }

  // Its columns must not overlap, nor reach past any address space.
  GEMMLT_SHARED_CODE bool isLegal() const {
    const uint64_t reach = uint64_t{static_cast<uint32_t>(ld >> 32)} * static_cast<uint32_t>(columns - 1);
    return all(pointsToElements(data, bytesOf(type)), rows <= ld, reach < 1U << 28);
  }

  // An illegal matrix has no bytes.
  GEMMLT_SHARED_CODE ColumnRuns runs(bool used = true) const {
    const uint64_t first = reinterpret_cast<uintptr_t>(data);
    const uint64_t run = static_cast<uint64_t>(rows) * bytesOf(type);
    const uint64_t pitch = static_cast<uint64_t>(ld) * bytesOf(type);
    return {first, run, pitch, all(used, isLegal()) ? first + (columns - 1) * pitch + run : 0};
  }

  GEMMLT_SHARED_CODE bool suits(const GroupKernel& kernel) const {
    const uint32_t bits =
        reinterpret_cast<uintptr_t>(data) | static_cast<uint32_t>(rows | ld) * bytesOf(type);
    return all(ld <= kernel.maxLd, (bits & (kernel.alignment - 1)) == 0);
  }
};

enum class GroupInput : uint32_t { a, b, c, bias, scaleA, scaleB, count };

// What D must not overlap. A C in place does not count.
GEMMLT_SHARED_CODE ColumnRuns runsOf(GroupInput input, const Group& group, const GemmArguments& launch,
                                     const GroupRules& rules) {
  const auto vector = [](const std::byte* data, int64_t count, DataType type) {
    return GroupMatrix{data, count, 1, count, type};
  };
  const bool multiplies = all(group.k > 0, group.k <= rules.maxSize);
  if (input == GroupInput::a) return GroupMatrix::a(group, launch).runs(multiplies);
  if (input == GroupInput::b) return GroupMatrix::b(group, launch).runs(multiplies);
  if (input == GroupInput::c) {
    const bool inPlace = all(group.c == group.d, implies(group.n > 1, group.ldc == group.ldd));
    const bool shared = group.ldc == 0;
    return GroupMatrix{group.c, group.m, shared ? 1 : group.n, shared ? group.m : group.ldc,
                       launch.outputType}
        .runs(all(rules.readsC, !inPlace));
  }
  if (input == GroupInput::bias)
    return vector(group.bias, launch.extras.biasPerColumn ? group.n : group.m, launch.biasType)
        .runs(rules.addsBias);
  const bool ofA = input == GroupInput::scaleA;
  const Factor& factor = ofA ? launch.extras.scaleA : launch.extras.scaleB;
  const int64_t count = factor.rowStep != 0 ? group.m : factor.columnStep != 0 ? group.n : 1;
  return vector(ofA ? group.scaleA : group.scaleB, count, DataType::f32)
      .runs(all(multiplies, ofA ? rules.scalesA : rules.scalesB));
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
  const GroupMatrix c{group.c, group.ldc == 0 ? 0 : group.m, group.n, group.ldc, launch.outputType};
  return all(implies(rules.readsC, c.isLegal()),
             implies(rules.addsBias, pointsToElements(group.bias, bytesOf(launch.biasType))));
}

GEMMLT_SHARED_CODE bool hasProduct(const Group& group, const GemmArguments& launch, const GroupRules& rules) {
  return all(group.k > 0, group.k <= rules.maxSize, GroupMatrix::a(group, launch).isLegal(),
             GroupMatrix::b(group, launch).isLegal(),
             implies(rules.scalesA, pointsToElements(group.scaleA, sizeof(float))),
             implies(rules.scalesB, pointsToElements(group.scaleB, sizeof(float))));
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

// It replaces the caller's where k is 0, since an infinite alpha would make NaN of the zeros.
GEMMLT_SHARED_CODE Scalar alphaWithoutProduct(GroupTiles tiles) {
  return Scalar::of(tiles.refused ? __builtin_nanf("") : 0.0F);
}

}  // namespace gemmlt::support
