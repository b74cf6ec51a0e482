// The calls of a grouped matmul, and its descriptor.
#include <algorithm>

#include "library/api/attributes.hpp"
#include "library/api/launch.hpp"
#include "library/api/validate_groups.hpp"
#include "library/support/partial_write.hpp"

namespace gemmlt {

template <class Visit>
void visitField(GroupedDesc& groups, gemmltGroupedDescAttribute_t attribute, const Visit& visit) {
  GroupArrays& arrays = groups.arrays;
  switch (attribute) {
    GEMMLT_FIELD(GROUPED_DESC, COUNT, groups.count);
    GEMMLT_FIELD(GROUPED_DESC, ARRAY_LOCATION, groups.location);
    GEMMLT_FIELD(GROUPED_DESC, M_ARRAY, arrays.m);
    GEMMLT_FIELD(GROUPED_DESC, N_ARRAY, arrays.n);
    GEMMLT_FIELD(GROUPED_DESC, K_ARRAY, arrays.k);
    GEMMLT_FIELD(GROUPED_DESC, LDA_ARRAY, arrays.lda);
    GEMMLT_FIELD(GROUPED_DESC, LDB_ARRAY, arrays.ldb);
    GEMMLT_FIELD(GROUPED_DESC, LDC_ARRAY, arrays.ldc);
    GEMMLT_FIELD(GROUPED_DESC, LDD_ARRAY, arrays.ldd);
    GEMMLT_FIELD(GROUPED_DESC, BIAS_ARRAY, arrays.bias);
    GEMMLT_FIELD(GROUPED_DESC, A_SCALE_ARRAY, arrays.scaleA);
    GEMMLT_FIELD(GROUPED_DESC, B_SCALE_ARRAY, arrays.scaleB);
    GEMMLT_FIELD(GROUPED_DESC, ALIGNMENT, groups.alignment);
    GEMMLT_FIELD(GROUPED_DESC, STATUS_POINTER, arrays.status);
  }
  failUnknown(attribute, "attribute");
}

namespace {

constexpr const char* kHeuristic = "gemmltGroupedMatmulAlgoGetHeuristic";
constexpr const char* kMatmul = "gemmltGroupedMatmul";

// Every launch needs its table of groups, so plans are made without a limit, and then compared with it.
struct Choice {
  std::vector<Plan> fitting;
  Plan smallest;
};

Choice choose(const char* function, Planner& planner, PlanRequest request, size_t limit, size_t count) {
  request.workspaceLimit = SIZE_MAX;
  request.count = INT32_MAX;
  Choice choice;
  planner.withPlans(function, request, [&](std::span<const Plan> plans) {
    choice.smallest = std::ranges::min(plans, {}, &Plan::workspaceBytes);
    for (const Plan& plan : plans) {
      if (plan.workspaceBytes <= limit && choice.fitting.size() < count) choice.fitting.push_back(plan);
    }
  });
  return choice;
}

[[noreturn]] void failForWorkspace(gemmltStatus_t status, const Problem& problem, size_t limit,
                                   const Choice& choice) {
  fail(status, "the workspace is {} bytes, but {} groups with their arrays on the device need {}", limit,
       problem.batch, choice.smallest.workspaceBytes);
}

void runOneByOne(Handle& handle, const Groups& groups, int32_t computeUnitTarget) {
  bool begun = false;
  for (int32_t index = 0; index < groups.problem().batch; ++index) {
    std::optional<Groups::Alone> group = groups.alone(index);
    if (!group) continue;
    group->problem.computeUnitTarget = computeUnitTarget;
    continueWriting(begun, [&] { run(kMatmul, handle, group->problem, group->operands, nullptr); });
    begun = true;
  }
}

}  // namespace
}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltGroupedDescCreate(gemmltGroupedDesc_t* groups, int32_t count) {
  return guarded(GEMMLT_CALL(groups, count), [&] {
    notNull(groups, "groups");
    *groups = new GroupedDesc{.count = count};
  });
}

gemmltStatus_t gemmltGroupedDescDestroy(gemmltGroupedDesc_t groups) {
  return destroy(__func__, "groups", groups);
}

gemmltStatus_t gemmltGroupedDescSetAttribute(gemmltGroupedDesc_t groups,
                                             gemmltGroupedDescAttribute_t attribute, const void* buffer,
                                             size_t sizeInBytes) {
  return accessField(__func__, "groups", groups, attribute, SetField{buffer, sizeInBytes});
}

gemmltStatus_t gemmltGroupedDescGetAttribute(gemmltGroupedDesc_t groups,
                                             gemmltGroupedDescAttribute_t attribute, void* buffer,
                                             size_t sizeInBytes, size_t* sizeWritten) {
  return accessField(__func__, "groups", groups, attribute, GetField{buffer, sizeInBytes, sizeWritten});
}

gemmltStatus_t gemmltGroupedMatmulAlgoGetHeuristic(
    gemmltHandle_t handle, gemmltGroupedDesc_t groups, gemmltMatmulDesc_t desc, gemmltMatrixLayout_t aLayout,
    gemmltMatrixLayout_t bLayout, gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
    gemmltMatmulPreference_t preference, int requestedAlgoCount, gemmltMatmulHeuristicResult_t results[],
    int* returnAlgoCount) {
  return guarded(
      GEMMLT_CALL(handle, groups, desc, aLayout, bLayout, cLayout, dLayout, preference, requestedAlgoCount),
      [&] {
        Planner& planner = checked(handle).planner;
        Problem problem = Groups(groups, desc, aLayout, bLayout, cLayout, dLayout).problem();
        const HeuristicCall call{preference, requestedAlgoCount, results, returnAlgoCount};
        const Algo algo = call.prepare(problem);
        const size_t limit = preference->maxWorkspaceBytes;
        Choice choice =
            choose(kHeuristic, planner, {.problem = plannable(problem)}, limit, requestedAlgoCount);
        if (choice.fitting.empty()) {
          if (problem.groupsOnDevice && !isEmpty(problem))
            failForWorkspace(kUnsupported, problem, limit, choice);
          choice.fitting.emplace_back(choice.smallest).workspaceBytes = 0;  // The groups will run one by one.
        }
        call.answer(kHeuristic, problem, algo, choice.fitting);
      });
}

gemmltStatus_t gemmltGroupedMatmulAlgoCheck(gemmltHandle_t handle, gemmltGroupedDesc_t groups,
                                            gemmltMatmulDesc_t desc, gemmltMatrixLayout_t aLayout,
                                            gemmltMatrixLayout_t bLayout, gemmltMatrixLayout_t cLayout,
                                            gemmltMatrixLayout_t dLayout, const gemmltMatmulAlgo_t* algo,
                                            gemmltMatmulHeuristicResult_t* result) {
  return guarded(GEMMLT_CALL(handle, groups, desc, aLayout, bLayout, cLayout, dLayout, algo), [&] {
    Handle& owner = checked(handle);
    checkAlgo(owner, Groups(groups, desc, aLayout, bLayout, cLayout, dLayout).problem(), algo, result);
  });
}

gemmltStatus_t gemmltGroupedMatmul(gemmltHandle_t handle, gemmltGroupedDesc_t groups, gemmltMatmulDesc_t desc,
                                   const void* alpha, const void* const a[], gemmltMatrixLayout_t aLayout,
                                   const void* const b[], gemmltMatrixLayout_t bLayout, const void* beta,
                                   const void* const c[], gemmltMatrixLayout_t cLayout, void* const d[],
                                   gemmltMatrixLayout_t dLayout, const gemmltMatmulAlgo_t* algo,
                                   void* workspace, size_t workspaceSizeInBytes, void* stream) {
  return guarded(GEMMLT_CALL(handle, groups, desc, alpha, a, aLayout, b, bLayout, beta, c, cLayout, d,
                             dLayout, algo, workspace, workspaceSizeInBytes, stream),
                 [&] {
                   Handle& owner = checked(handle);
                   Groups given(groups, desc, aLayout, bLayout, cLayout, dLayout);
                   // A call with a status of its own is spared, so that threads which share a handle can stay
                   // apart.
                   if (given.arrays().status == nullptr) {
                     if (const auto refusal = owner.backend->takeRefusal(owner.caller))
                       fail(GEMMLT_STATUS_EXECUTION_FAILED, "{}; this call has done nothing", *refusal);
                   }
                   if (isEmpty(given.problem())) {
                     if (int32_t* status = given.arrays().status) {
                       owner.backend->transform(
                           zeroingOf(output(status, "STATUS_POINTER", DataType::i32), 1, DataType::i32),
                           static_cast<Stream>(stream));
                     }
                     return;
                   }
                   // Only the matrices that the array of D points to are written.
                   Factors factors =
                       given.bind({alpha, static_cast<const void*>(a), static_cast<const void*>(b), beta,
                                   static_cast<const void*>(c), static_cast<void*>(const_cast<void**>(d)),
                                   workspace, workspaceSizeInBytes, stream});
                   if (log::enabled(log::kTrace)) [[unlikely]] {
                     log::write(log::kTrace, kMatmul,
                                "groups={} arrays={} Adesc={} Bdesc={} Cdesc={} Ddesc={} computeDesc={}",
                                groups->count, nameOf(groups->location), describe(*aLayout),
                                describe(*bLayout), describe(*cLayout), describe(*dLayout), describe(*desc));
                   }
                   PlanRequest request = requestOf(owner.planner, given.problem(), algo);
                   Problem& problem = request.problem;
                   request.skipsProduct = !factors.readsProduct && problem.k != 0;
                   const Choice choice = choose(kMatmul, owner.planner, request, workspaceSizeInBytes, 1);
                   if (choice.fitting.empty()) {
                     if (problem.groupsOnDevice)
                       failForWorkspace(kInvalid, problem, workspaceSizeInBytes, choice);
                     log::write(log::kHints, kMatmul,
                                "the groups run one by one: one launch needs {} bytes of workspace",
                                choice.smallest.workspaceBytes);
                     return runOneByOne(owner, given, problem.computeUnitTarget);
                   }
                   GroupArrays arrays = given.arrays();
                   factors.operands.groups = &arrays;
                   record(owner, problem, choice.fitting.front(), factors.operands);
                   if (!factors.readsProduct) {
                     arrays.k = nullptr;
                     arrays.shared.k = 0;
                     dropProduct(problem, factors.operands);
                   }
                   owner.backend->launch(problem, choice.fitting.front(), factors.operands, owner.caller);
                 });
}
