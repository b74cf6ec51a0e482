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
    GEMMLT_FIELD(GROUPED_DESC, D_SCALE_STRIDE, groups.scaleStrideD);
    GEMMLT_FIELD(GROUPED_DESC, TOKEN_OFFSETS, groups.tokenOffsets);
    GEMMLT_FIELD(GROUPED_DESC, TOKEN_COUNTS, groups.tokenCounts);
    GEMMLT_FIELD(GROUPED_DESC, TOKEN_INDICES, groups.tokenIndices);
    GEMMLT_FIELD(GROUPED_DESC, TYPICAL_TOKENS, groups.typicalTokens);
  }
  failUnknown(attribute, "attribute");
}

namespace {

constexpr const char* kHeuristic = "gemmltGroupedMatmulAlgoGetHeuristic";
constexpr const char* kMatmul = "gemmltGroupedMatmul";
constexpr const char* kStacked = "gemmltGroupedMatmulStacked";

Problem problemOn(const Handle& handle, const Groups& groups) {
  Problem problem = groups.problem();
  handle.tighten(problem.uniformity);
  return problem;
}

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

void runOneByOne(Handle& handle, const Groups& groups, const Problem& together) {
  bool begun = false;
  for (int32_t index = 0; index < groups.problem().batch; ++index) {
    std::optional<Groups::Alone> group = groups.alone(index);
    if (!group) continue;
    group->problem.computeUnitTarget = together.computeUnitTarget;
    if (together.uniformity != Uniformity::off) group->problem.uniformity = Uniformity::elements;
    continueWriting(begun, [&] { run(kMatmul, handle, group->problem, group->operands, nullptr); });
    begun = true;
  }
}

// What the two matmul calls describe their operands with.
struct Described {
  const GroupedDesc* groups;
  const MatmulDesc* desc;
  const MatrixLayout* a;
  const MatrixLayout* b;
  const MatrixLayout* c;
  const MatrixLayout* d;
};

void runGroups(bool stacked, Handle& handle, const Described& described, const MatmulPointers& pointers,
               const gemmltMatmulAlgo_t* algo) {
  const char* function = stacked ? kStacked : kMatmul;
  const auto& [groups, desc, a, b, c, d] = described;
  if (stacked != Stack::isGiven(*notNull(groups, "groups"))) {
    fail(kInvalid, "groups {} TOKEN_OFFSETS or TOKEN_COUNTS are for {}", stacked ? "without" : "with",
         stacked ? kMatmul : kStacked);
  }
  Groups given(groups, desc, a, b, c, d);
  int32_t* status = given.arrays().status;
  // A call with a status of its own is spared, so that threads which share a handle can stay apart.
  if (status == nullptr) {
    if (const auto refusal = handle.backend->takeRefusal(handle.caller))
      fail(GEMMLT_STATUS_EXECUTION_FAILED, "{}; this call has done nothing", *refusal);
  }
  if (isEmpty(given.problem())) {
    if (status == nullptr) return;
    return handle.backend->transform(
        zeroingOf(output(status, "STATUS_POINTER", DataType::i32), 1, DataType::i32),
        static_cast<Stream>(pointers.stream));
  }
  Factors factors = given.bind(pointers);
  if (log::enabled(log::kTrace)) [[unlikely]] {
    log::write(log::kTrace, function,
               "groups={} arrays={} Adesc={} Bdesc={} Cdesc={} Ddesc={} computeDesc={}", groups->count,
               nameOf(groups->location), describe(*a), describe(*b), describe(*c), describe(*d),
               describe(*desc));
  }
  PlanRequest request = requestOf(handle.planner, problemOn(handle, given), algo);
  Problem& problem = request.problem;
  request.skipsProduct = !factors.readsProduct && problem.k != 0;
  const Choice choice = choose(function, handle.planner, request, pointers.workspaceBytes, 1);
  if (choice.fitting.empty()) {
    if (problem.groupsOnDevice) failForWorkspace(kInvalid, problem, pointers.workspaceBytes, choice);
    log::write(log::kHints, function, "the groups run one by one: one launch needs {} bytes of workspace",
               choice.smallest.workspaceBytes);
    return runOneByOne(handle, given, problem);
  }
  GroupArrays arrays = given.arrays();
  factors.operands.groups = &arrays;
  record(handle, problem, choice.fitting.front(), factors.operands);
  if (!factors.readsProduct) {
    arrays.k = nullptr;
    arrays.shared.k = 0;
    dropProduct(problem, factors.operands);
  }
  handle.backend->launch(problem, choice.fitting.front(), factors.operands, handle.caller);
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
        Problem problem = problemOn(*handle, Groups(groups, desc, aLayout, bLayout, cLayout, dLayout));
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
    checkAlgo(owner, problemOn(owner, Groups(groups, desc, aLayout, bLayout, cLayout, dLayout)), algo,
              result);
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
                   // Only the matrices that the array of D points to are written.
                   runGroups(false, checked(handle), {groups, desc, aLayout, bLayout, cLayout, dLayout},
                             {alpha, static_cast<const void*>(a), static_cast<const void*>(b), beta,
                              static_cast<const void*>(c), static_cast<void*>(const_cast<void**>(d)),
                              workspace, workspaceSizeInBytes, stream},
                             algo);
                 });
}

gemmltStatus_t gemmltGroupedMatmulStacked(gemmltHandle_t handle, gemmltGroupedDesc_t groups,
                                          gemmltMatmulDesc_t desc, const void* alpha, const void* a,
                                          gemmltMatrixLayout_t aLayout, const void* b,
                                          gemmltMatrixLayout_t bLayout, const void* beta, const void* c,
                                          gemmltMatrixLayout_t cLayout, void* d, gemmltMatrixLayout_t dLayout,
                                          const gemmltMatmulAlgo_t* algo, void* workspace,
                                          size_t workspaceSizeInBytes, void* stream) {
  return guarded(GEMMLT_CALL(handle, groups, desc, alpha, a, aLayout, b, bLayout, beta, c, cLayout, d,
                             dLayout, algo, workspace, workspaceSizeInBytes, stream),
                 [&] {
                   runGroups(true, checked(handle), {groups, desc, aLayout, bLayout, cLayout, dLayout},
                             {alpha, a, b, beta, c, d, workspace, workspaceSizeInBytes, stream}, algo);
                 });
}
