// A grouped matmul, one group after another.
#include "kernels/common/support/group_rules.hpp"
#include "library/backend/host/operations.hpp"
#include "library/select/rules.hpp"
#include "library/support/error.hpp"

namespace gemmlt::host {
namespace {

Problem problemOf(const Group& group, Problem problem) {
  problem.operation = Operation::matmul;
  problem.batch = 1;
  problem.m = group.m;
  problem.n = group.n;
  problem.k = group.k;
  problem.a = {group.lda, 0};
  problem.b = {group.ldb, 0};
  problem.c = {group.ldc, 0};
  problem.d = {group.ldd, 0};
  return problem;
}

Operands operandsOf(const Group& group, support::GroupTiles tiles, const Problem& problem,
                    Operands operands) {
  operands.a = group.a;
  operands.b = group.b;
  operands.c = group.c;
  operands.d = group.d;
  operands.bias = group.bias;
  operands.extras.scaleA = {group.scaleA, problem.scaleA == Scale::vector, 0};
  operands.extras.scaleB = {group.scaleB, 0, problem.scaleB == Scale::vector};
  if (group.k == 0) {
    operands.alpha = support::alphaWithoutProduct(tiles);
    operands.extras.alpha = {};
  }
  return operands;
}

// What a GPU checks of groups whose arrays the API could not read, with each group as one tile.
support::GroupRules rulesOf(const Problem& problem, const GroupArrays& groups) {
  const Divisor whole = Divisor::of(kMaxCount);
  return {.maxSize = kMaxCount,
          .maxTiles = 1,
          .planned = {.maxLd = INT64_MAX, .alignment = 1},
          .plannedTiling = {whole, whole, whole, whole},
          .generalTiling = {},
          .handsOver = false,
          .marksRefused = groups.status == nullptr,
          .readsC = groups.c != nullptr,
          .addsBias = problem.bias != Bias::none,
          .scalesA = groups.a != nullptr && problem.scaleA != Scale::none,
          .scalesB = groups.b != nullptr && problem.scaleB != Scale::none};
}

}  // namespace

void multiplyGroups(const Blas& blas, const Problem& problem, const Operands& operands) {
  const GroupArrays& groups = *operands.groups;
  const GemmArguments launch = argumentsOf(problem, operands);
  const support::GroupRules rules = rulesOf(problem, groups);
  int32_t status = 0;
  for (int32_t index = 0; index < problem.batch; ++index) {
    const Group given = groups.at(index);
    const support::GroupTiles tiles =
        problem.groupsOnDevice ? support::tilesOf(given, launch, rules) : support::GroupTiles{1, 1};
    if (tiles.refused && status == 0) status = index + 1;
    const Group group = support::computedPartOf(given, tiles);
    const Problem own = problemOf(group, problem);
    multiply(blas, own, operandsOf(group, tiles, own, operands));
  }
  if (groups.status != nullptr) {
    *groups.status = status;
  } else if (status != 0) {
    fail(
        GEMMLT_STATUS_EXECUTION_FAILED,
        "group {} has a size, a leading dimension or a pointer that breaks a rule; the legal groups have run",
        status - 1);
  }
}

}  // namespace gemmlt::host
