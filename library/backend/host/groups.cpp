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

Operands operandsOf(const support::GroupArguments& checked, uint32_t index, const Group& group,
                    support::GroupTiles tiles, Operands operands) {
  operands.a = group.a;
  operands.b = group.b;
  operands.c = group.c;
  operands.d = group.d;
  operands.bias = group.bias;
  operands.blockScalesA = group.scaleA;
  operands.blockScalesB = group.scaleB;
  operands.extras = checked.launch.extras;
  support::pointExtras(operands.extras, checked, index, group);
  if (group.k == 0) operands.alpha = support::alphaWithoutProduct(tiles);
  return operands;
}

// The host stands for a kernel that takes any group, as one tile.
void addKernel(support::GroupRules& rules) {
  const Divisor whole = Divisor::of(kMaxCount);
  rules.maxSize = kMaxCount;
  rules.maxTiles = 1;
  rules.planned = {.maxLdBytes = UINT64_MAX, .alignment = 1};
  rules.plannedTiling = {whole, whole, whole, whole};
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
  addKernel(checked.rules);
  const int32_t status = problem.groupsOnDevice ? statusOfGroups(checked) : 0;
  for (int32_t index = 0; status >= 0 && index < problem.batch; ++index) {
    const Group given = groups.at(index);
    const support::GroupTiles tiles = problem.groupsOnDevice
                                          ? support::tilesOf(given, checked.launch, checked.rules)
                                          : support::GroupTiles{1, 1};
    const Group group = support::computedPartOf(given, tiles);
    multiply(blas, problemOf(group, problem), operandsOf(checked, index, group, tiles, operands));
  }
  if (groups.status != nullptr) {
    *groups.status = status;
  } else if (status < 0) {
    fail(kInvalid, "{}", describeOverlap(status));
  } else if (status != 0) {
    fail(GEMMLT_STATUS_EXECUTION_FAILED,
         "group {} has a size, a leading dimension, a pointer or a range of tokens that breaks a rule; the "
         "legal groups have run",
         status - 1);
  }
}

}  // namespace gemmlt::host
