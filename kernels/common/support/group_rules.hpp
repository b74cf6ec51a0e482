// Checks one group of a grouped launch and counts its tiles. It compiles for the host too.
#pragma once

#include "kernels/common/support/arguments.hpp"

namespace gemmlt::support {

struct GroupTiles {
  uint32_t rows = 0;
  uint32_t columns = 0;
  bool refused = false;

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

GEMMLT_SHARED_CODE bool pointsToElements(const std::byte* pointer, uint32_t bytes) {
  return all(pointer != nullptr, (reinterpret_cast<uintptr_t>(pointer) & (bytes - 1)) == 0);
}

GEMMLT_SHARED_CODE bool isOperand(const std::byte* data, int64_t rows, int64_t ld, int64_t maxLd,
                                  DataType type, uint32_t alignment) {
  const uint32_t bytes = bytesOf(type);
  return all(pointsToElements(data, greater(alignment, bytes)), rows <= ld, ld <= maxLd,
             (static_cast<uint32_t>(rows | ld) * bytes & (alignment - 1)) == 0);
}

GEMMLT_SHARED_CODE bool hasInputs(const Group& group, const GemmArguments& launch, const GroupRules& rules) {
  return all(isOperand(group.a, launch.transposeA ? group.k : group.m, group.lda, rules.maxLdOfA,
                       launch.typeA, rules.alignment),
             isOperand(group.b, launch.transposeB ? group.n : group.k, group.ldb, rules.maxLdOfB,
                       launch.typeB, rules.alignment));
}

GEMMLT_SHARED_CODE bool hasEpilogue(const Group& group, const GemmArguments& launch,
                                    const GroupRules& rules) {
  const uint32_t bytes = bytesOf(launch.outputType);
  const auto ifRead = [](bool read, bool met) { return !read || met; };
  return all(
      pointsToElements(group.d, bytes), group.ldd >= group.m,
      ifRead(rules.readsC, all(pointsToElements(group.c, bytes), group.ldc >= group.m || group.ldc == 0)),
      ifRead(rules.addsBias, pointsToElements(group.bias, bytesOf(launch.biasType))),
      ifRead(rules.scalesA, pointsToElements(group.scaleA, sizeof(float))),
      ifRead(rules.scalesB, pointsToElements(group.scaleB, sizeof(float))));
}

// Of an empty group only the sizes are checked.
GEMMLT_SHARED_CODE GroupTiles tilesOf(const Group& group, const GemmArguments& launch,
                                      const GroupRules& rules) {
  constexpr GroupTiles kRefused{.refused = true};
  if ((group.m | group.n | group.k) < 0) return kRefused;
  if (group.m == 0 || group.n == 0) return {};
  if (greater(group.m, greater(group.n, group.k)) > rules.maxSize || !hasEpilogue(group, launch, rules) ||
      (group.k > 0 && !hasInputs(group, launch, rules))) {
    return kRefused;
  }
  const GroupTiles tiles{tilesAlong(group.m, rules.tileM), tilesAlong(group.n, rules.tileN)};
  if (uint64_t{tiles.rows} * tiles.columns > rules.maxTiles) return kRefused;
  return tiles;
}

}  // namespace gemmlt::support
