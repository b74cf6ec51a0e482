// A grouped matmul, one group after another.
#include "library/backend/host/operations.hpp"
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

Operands operandsOf(const Group& group, const Problem& problem, Operands operands) {
  operands.a = group.a;
  operands.b = group.b;
  operands.c = group.c;
  operands.d = group.d;
  operands.bias = group.bias;
  if (group.k == 0) {
    operands.alpha = {};
    operands.extras.alpha = {};
  } else {
    operands.extras.scaleA = {group.scaleA, problem.scaleA == Scale::vector, 0};
    operands.extras.scaleB = {group.scaleB, 0, problem.scaleB == Scale::vector};
  }
  return operands;
}

// What a GPU checks of a group whose arrays the API could not read.
bool keepsRules(const Group& group, const Problem& p, bool readsC) {
  if (p.m < 0 || p.n < 0 || p.k < 0) return false;
  if (p.m == 0 || p.n == 0) return true;
  const auto points = [](const std::byte* pointer, uint32_t alignment) {
    return pointer != nullptr && reinterpret_cast<uintptr_t>(pointer) % alignment == 0;
  };
  const auto holds = [&](const std::byte* matrix, int64_t ld, int64_t rows, Scale scale,
                         const std::byte* scales) {
    return points(matrix, p.pointerAlignment) && ld >= rows &&
           static_cast<uint64_t>(ld | rows) * bytesOf(p.types.a) % p.pointerAlignment == 0 &&
           (scale == Scale::none || points(scales, sizeof(float)));
  };
  const int outputBytes = bytesOf(p.types.output);
  return points(group.d, outputBytes) && group.ldd >= p.m &&
         (!readsC || (points(group.c, outputBytes) && (group.ldc >= p.m || group.ldc == 0))) &&
         (p.bias == Bias::none || points(group.bias, bytesOf(p.biasType))) &&
         (p.k == 0 || (holds(group.a, group.lda, p.rowsOfA(), p.scaleA, group.scaleA) &&
                       holds(group.b, group.ldb, p.rowsOfB(), p.scaleB, group.scaleB)));
}

}  // namespace

void multiplyGroups(const Blas& blas, const Problem& problem, const Operands& operands) {
  const GroupArrays& groups = *operands.groups;
  int32_t status = 0;
  for (int32_t index = 0; index < problem.batch; ++index) {
    const Group group = groups.at(index);
    const Problem own = problemOf(group, problem);
    if (!problem.groupsOnDevice || keepsRules(group, own, groups.c != nullptr)) {
      multiply(blas, own, operandsOf(group, own, operands));
    } else if (status == 0) {
      status = index + 1;
    }
  }
  if (groups.status != nullptr) {
    *groups.status = status;
  } else if (status != 0) {
    fail(GEMMLT_STATUS_EXECUTION_FAILED,
         "group {} has a size, a leading dimension or a pointer that breaks a rule or the promised ALIGNMENT",
         status - 1);
  }
}

}  // namespace gemmlt::host
