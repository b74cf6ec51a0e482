// What a wrapper such as gemmlt-ext.hpp cannot build from the other calls.
#include "library/api/enum_names.hpp"
#include "library/api/guard.hpp"
#include "library/api/handle.hpp"

using namespace gemmlt;

gemmltStatus_t gemmltSetLastError(gemmltStatus_t status, const char* function, const char* sentence) {
  std::string caller;  // Either text may be the last error itself, which is about to be overwritten.
  const gemmltStatus_t accepted = guarded(GEMMLT_CALL(status), [&] {
    if (known(status, "status") == GEMMLT_STATUS_SUCCESS)
      fail(kInvalid, "status is {}, but must be a failure", nameOf(status));
    notNull(sentence, "sentence");
    caller = notNull(function, "function");
  });
  if (accepted != GEMMLT_STATUS_SUCCESS) return accepted;
  return guarded(caller.c_str(), [&] { throw Error(status, sentence); });
}

gemmltStatus_t gemmltMatmulDescCopy(gemmltMatmulDesc_t source, gemmltMatmulDesc_t target) {
  return guarded(GEMMLT_CALL(source, target),
                 [&] { *notNull(target, "target") = *notNull(source, "source"); });
}

gemmltStatus_t gemmltMatmulDescGetTypes(gemmltMatmulDesc_t desc, gemmltComputeType_t* computeType,
                                        gemmltDataType_t* scaleType) {
  return guarded(GEMMLT_CALL(desc, computeType, scaleType), [&] {
    notNull(desc, "desc");
    notNull(scaleType, "scaleType");
    *notNull(computeType, "computeType") = desc->computeType;
    *scaleType = desc->scaleType;
  });
}

gemmltStatus_t gemmltMatmulIsTuned(gemmltHandle_t handle, gemmltMatmulDesc_t desc,
                                   gemmltMatrixLayout_t aLayout, gemmltMatrixLayout_t bLayout,
                                   gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout, int* tuned) {
  return guarded(GEMMLT_CALL(handle, desc, aLayout, bLayout, cLayout, dLayout, tuned), [&] {
    const Handle& owner = checked(handle);
    Problem problem = problemOf(desc, aLayout, bLayout, cLayout, dLayout);
    owner.tighten(problem.uniformity);
    std::optional<Prescription> first;
    if (!isEmpty(problem)) first = owner.planner.prescribed(problem, usableWorkspace(SIZE_MAX));
    *notNull(tuned, "tuned") = first && first->row != nullptr ? 1 : 0;
  });
}

gemmltStatus_t gemmltMatmulAlgoGetIndexAt(gemmltHandle_t handle, int position, int* solutionIndex) {
  return guarded(GEMMLT_CALL(handle, position, solutionIndex), [&] {
    const Catalog& catalog = checked(handle).planner.catalog();
    if (position < 0 || position >= std::ssize(catalog.solutions)) {
      fail(kInvalid, "position is {}, but the {} catalog has {} solutions", position, catalog.target,
           catalog.solutions.size());
    }
    *notNull(solutionIndex, "solutionIndex") = static_cast<int>(catalog.solutions[position].index);
  });
}
