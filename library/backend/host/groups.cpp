// A grouped matmul, one group after another.
#include "kernels/common/support/group_verdict.hpp"
#include "kernels/common/support/launch.hpp"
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

int32_t statusOfGroups(const support::GroupArguments& arguments) {
  using support::GroupOutputs;
  GroupOutputs outputs{};
  uint32_t worst = 0;
  for (uint32_t first = 0; first < arguments.end; first += support::kThreads) {
    for (uint32_t place = 0; place < support::kThreads; ++place) outputs.fill(arguments, first, place, true);
    for (uint32_t run = 0; run < GroupOutputs::kRuns; ++run) outputs.bound(run);
    for (uint32_t task = 0; task < GroupOutputs::tasksOf(arguments.end); ++task)
      worst = greater(worst, outputs.verdictOf(arguments, first, task, true));
  }
  return support::statusOf(worst);
}

}  // namespace

void multiplyGroups(const Blas& blas, const Problem& problem, const Operands& operands) {
  const GroupArrays& groups = *operands.groups;
  support::GroupArguments checked = checkedGroupsOf(problem, operands, argumentsOf(problem, operands));
  checked.rules = rulesOf(problem, groups);
  const int32_t status = problem.groupsOnDevice ? statusOfGroups(checked) : 0;
  for (int32_t index = 0; status >= 0 && index < problem.batch; ++index) {
    const Group given = groups.at(index);
    const support::GroupTiles tiles = problem.groupsOnDevice
                                          ? support::tilesOf(given, checked.launch, checked.rules)
                                          : support::GroupTiles{1, 1};
    const Group group = support::computedPartOf(given, tiles);
    const Problem own = problemOf(group, problem);
    multiply(blas, own, operandsOf(group, tiles, own, operands));
  }
  if (groups.status != nullptr) {
    *groups.status = status;
  } else if (status < 0) {
    fail(kInvalid, "{}", describeOverlap(status));
  } else if (status != 0) {
    fail(
        GEMMLT_STATUS_EXECUTION_FAILED,
        "group {} has a size, a leading dimension or a pointer that breaks a rule; the legal groups have run",
        status - 1);
  }
}

}  // namespace gemmlt::host
