// The calls of a grouped matmul, and its descriptor.
#include <algorithm>

#include "library/api/descriptor_access.hpp"
#include "library/api/launch.hpp"
#include "library/api/validate_groups.hpp"
#include "library/support/partial_write.hpp"

namespace gemmlt {

template <class Visit>
void visitField(GroupedDesc& groups, gemmltGroupedDescAttribute_t attribute, const Visit& visit) {
  GroupArrays& arrays = groups.arrays;
  switch (attribute) {
    case GEMMLT_GROUPED_DESC_COUNT: return visit("COUNT", groups.count);
    case GEMMLT_GROUPED_DESC_ARRAY_LOCATION: return visit("ARRAY_LOCATION", groups.location);
    case GEMMLT_GROUPED_DESC_M_ARRAY: return visit("M_ARRAY", arrays.m);
    case GEMMLT_GROUPED_DESC_N_ARRAY: return visit("N_ARRAY", arrays.n);
    case GEMMLT_GROUPED_DESC_K_ARRAY: return visit("K_ARRAY", arrays.k);
    case GEMMLT_GROUPED_DESC_LDA_ARRAY: return visit("LDA_ARRAY", arrays.lda);
    case GEMMLT_GROUPED_DESC_LDB_ARRAY: return visit("LDB_ARRAY", arrays.ldb);
    case GEMMLT_GROUPED_DESC_LDC_ARRAY: return visit("LDC_ARRAY", arrays.ldc);
    case GEMMLT_GROUPED_DESC_LDD_ARRAY: return visit("LDD_ARRAY", arrays.ldd);
    case GEMMLT_GROUPED_DESC_BIAS_ARRAY: return visit("BIAS_ARRAY", arrays.bias);
    case GEMMLT_GROUPED_DESC_A_SCALE_ARRAY: return visit("A_SCALE_ARRAY", arrays.scaleA);
    case GEMMLT_GROUPED_DESC_B_SCALE_ARRAY: return visit("B_SCALE_ARRAY", arrays.scaleB);
    case GEMMLT_GROUPED_DESC_ALIGNMENT: return visit("ALIGNMENT", groups.alignment);
    case GEMMLT_GROUPED_DESC_STATUS_POINTER: return visit("STATUS_POINTER", arrays.status);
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
  log::write(log::kApi, __func__, "groups={} count={}", groups, count);
  return guarded(__func__, [&] {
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
  log::write(log::kApi, kHeuristic,
             "handle={} groups={} desc={} aLayout={} bLayout={} cLayout={} dLayout={} preference={} "
             "requestedAlgoCount={}",
             handle, groups, desc, aLayout, bLayout, cLayout, dLayout, preference, requestedAlgoCount);
  return guarded(kHeuristic, [&] {
    Planner& planner = checked(handle).planner;
    Problem problem = Groups(groups, desc, aLayout, bLayout, cLayout, dLayout).problem();
    const HeuristicCall call{preference, requestedAlgoCount, results, returnAlgoCount};
    const Algo algo = call.prepare(problem);
    const size_t limit = preference->maxWorkspaceBytes;
    Choice choice = choose(kHeuristic, planner, {.problem = plannable(problem)}, limit, requestedAlgoCount);
    if (choice.fitting.empty()) {
      if (problem.groupsOnDevice && !isEmpty(problem)) failForWorkspace(kUnsupported, problem, limit, choice);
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
  log::write(log::kApi, __func__,
             "handle={} groups={} desc={} aLayout={} bLayout={} cLayout={} dLayout={} algo={}", handle,
             groups, desc, aLayout, bLayout, cLayout, dLayout, algo);
  return guarded(__func__, [&] {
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
  log::write(
      log::kApi, kMatmul,
      "handle={} groups={} desc={} alpha={} a={} aLayout={} b={} bLayout={} beta={} c={} cLayout={} d={} "
      "dLayout={} algo={} workspace={} workspaceSizeInBytes={} stream={}",
      handle, groups, desc, alpha, a, aLayout, b, bLayout, beta, c, cLayout, d, dLayout, algo, workspace,
      workspaceSizeInBytes, stream);
  return guarded(kMatmul, [&] {
    Handle& owner = checked(handle);
    Groups given(groups, desc, aLayout, bLayout, cLayout, dLayout);
    // A call with a status of its own is spared, so that threads which share a handle can stay apart.
    if (given.arrays().status == nullptr) {
      if (const auto refusal = owner.backend->takeRefusal(owner.caller))
        fail(GEMMLT_STATUS_EXECUTION_FAILED, "{}; this call has done nothing", *refusal);
    }
    if (isEmpty(given.problem())) {
      if (int32_t* status = given.arrays().status) {
        zero(owner, output(status, "STATUS_POINTER", DataType::i32), 1, DataType::i32,
             static_cast<Stream>(stream));
      }
      return;
    }
    // Only the matrices that the array of D points to are written.
    Factors factors = given.bind({alpha, static_cast<const void*>(a), static_cast<const void*>(b), beta,
                                  static_cast<const void*>(c), static_cast<void*>(const_cast<void**>(d)),
                                  workspace, workspaceSizeInBytes, stream});
    if (log::enabled(log::kTrace)) [[unlikely]] {
      log::write(log::kTrace, kMatmul,
                 "groups={} arrays={} Adesc={} Bdesc={} Cdesc={} Ddesc={} computeDesc={}", groups->count,
                 nameOf(groups->location), describe(*aLayout), describe(*bLayout), describe(*cLayout),
                 describe(*dLayout), describe(*desc));
    }
    PlanRequest request = requestOf(owner.planner, given.problem(), algo);
    Problem& problem = request.problem;
    request.skipsProduct = !factors.readsProduct && problem.k != 0;
    const Choice choice = choose(kMatmul, owner.planner, request, workspaceSizeInBytes, 1);
    if (choice.fitting.empty()) {
      if (problem.groupsOnDevice) failForWorkspace(kInvalid, problem, workspaceSizeInBytes, choice);
      log::write(log::kHints, kMatmul, "the groups run one by one: one launch needs {} bytes of workspace",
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
