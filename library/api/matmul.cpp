// The two calls on the hot path. With a cached plan and the log off, neither allocates nor formats.
#include "library/api/algo.hpp"
#include "library/api/guard.hpp"
#include "library/api/handle.hpp"
#include "library/api/validate.hpp"
#include "library/log/launch_log.hpp"

namespace gemmlt {
namespace {

constexpr const char* kHeuristic = "gemmltMatmulAlgoGetHeuristic";
constexpr const char* kMatmul = "gemmltMatmul";

// An empty matmul runs nothing, but its caller still expects an algo.
Problem standInFor(Problem empty) {
  empty.m = empty.n = empty.batch = 1;
  empty.k = 0;
  return empty;
}

uint32_t alignmentOf(const Operands& operands) {
  const auto bits = reinterpret_cast<uintptr_t>(operands.a) | reinterpret_cast<uintptr_t>(operands.b);
  return 1U << std::countr_zero(bits | kFullAlignment);
}

Plan planOf(Planner& planner, const Problem& problem, const Operands& operands,
            const gemmltMatmulAlgo_t* algo) {
  PlanRequest request{.problem = problem,
                      .workspaceLimit = operands.workspace.size(),
                      .skipsProduct = operands.a == nullptr && problem.k != 0};
  if (algo != nullptr) {
    const Algo contents = Algo::from(*algo);
    request.solution = &planner.solutionAt(contents.index);
    request.partition = contents.partitionFor(problem);
  }
  Plan plan;
  planner.withPlans(kMatmul, request, [&](std::span<const Plan> plans) { plan = plans.front(); });
  return plan;
}

}  // namespace
}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltMatmulAlgoGetHeuristic(gemmltHandle_t handle, gemmltMatmulDesc_t desc,
                                            gemmltMatrixLayout_t aLayout, gemmltMatrixLayout_t bLayout,
                                            gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
                                            gemmltMatmulPreference_t preference, int requestedAlgoCount,
                                            gemmltMatmulHeuristicResult_t results[], int* returnAlgoCount) {
  log::write(
      log::kApi, kHeuristic,
      "handle={} desc={} aLayout={} bLayout={} cLayout={} dLayout={} preference={} requestedAlgoCount={}",
      handle, desc, aLayout, bLayout, cLayout, dLayout, preference, requestedAlgoCount);
  return guarded(kHeuristic, [&] {
    Planner& planner = checked(handle).planner;
    Problem problem = problemOf(desc, aLayout, bLayout, cLayout, dLayout);
    notNull(preference, "preference");
    notNull(results, "results");
    notNull(returnAlgoCount, "returnAlgoCount");
    if (requestedAlgoCount < 1) {
      fail(GEMMLT_STATUS_INVALID_VALUE, "requestedAlgoCount is {}, but must be at least 1",
           requestedAlgoCount);
    }

    Algo algo;
    algo.computeUnitTarget = lesser(checkedComputeUnitTarget(preference->computeUnitTarget), UINT16_MAX);
    algo.limitComputeUnits(problem);
    algo.fingerprint = fingerprintOf(problem);
    const PlanRequest request{.problem = isEmpty(problem) ? standInFor(problem) : problem,
                              .workspaceLimit = preference->maxWorkspaceBytes,
                              .count = static_cast<uint32_t>(requestedAlgoCount)};
    planner.withPlans(kHeuristic, request, [&](std::span<const Plan> plans) {
      for (size_t i = 0; i < plans.size(); ++i) {
        results[i] = algo.resultOf(plans[i], request.workspaceLimit);
      }
      *returnAlgoCount = static_cast<int>(plans.size());
      const Plan& best = plans.front();
      log::write(log::kInfo, kHeuristic,
                 "m={} n={} k={} batch={} results={} first={} grid={} splitk={} workspace={}", problem.m,
                 problem.n, problem.k, problem.batch, plans.size(), best.solution->name, best.partition.grid,
                 best.partition.splitK, best.workspaceBytes);
    });
  });
}

gemmltStatus_t gemmltMatmul(gemmltHandle_t handle, gemmltMatmulDesc_t desc, const void* alpha, const void* a,
                            gemmltMatrixLayout_t aLayout, const void* b, gemmltMatrixLayout_t bLayout,
                            const void* beta, const void* c, gemmltMatrixLayout_t cLayout, void* d,
                            gemmltMatrixLayout_t dLayout, const gemmltMatmulAlgo_t* algo, void* workspace,
                            size_t workspaceSizeInBytes, void* stream) {
  log::write(log::kApi, kMatmul,
             "handle={} desc={} alpha={} a={} aLayout={} b={} bLayout={} beta={} c={} cLayout={} d={} "
             "dLayout={} algo={} workspace={} workspaceSizeInBytes={} stream={}",
             handle, desc, alpha, a, aLayout, b, bLayout, beta, c, cLayout, d, dLayout, algo, workspace,
             workspaceSizeInBytes, stream);
  return guarded(kMatmul, [&] {
    Planner& planner = checked(handle).planner;
    Problem problem = problemOf(desc, aLayout, bLayout, cLayout, dLayout);
    if (isEmpty(problem)) return;
    Operands operands =
        operandsOf(problem, *desc, {alpha, a, b, beta, c, d, workspace, workspaceSizeInBytes, stream});
    problem.pointerAlignment = alignmentOf(operands);
    if (algo != nullptr) Algo::from(*algo).limitComputeUnits(problem);
    const Plan plan = planOf(planner, problem, operands, algo);

    if (log::enabled(log::kTrace | log::kLaunchKinds)) [[unlikely]] {
      if (log::enabled(log::kTrace)) {
        log::write(log::kTrace, kMatmul,
                   "A={} Adesc={} B={} Bdesc={} C={} Cdesc={} D={} Ddesc={} computeDesc={} workSpace={} "
                   "workSpaceSizeInBytes={} alpha={} beta={} stream={}",
                   a, describe(*aLayout), b, describe(*bLayout), c, describe(*cLayout), d, describe(*dLayout),
                   describe(*desc), workspace, workspaceSizeInBytes,
                   log::textOf(operands.alpha, problem.types.math),
                   log::textOf(operands.beta, problem.types.math), stream);
      }
      log::recordLaunch(problem, operands, plan, planner.catalog().kernelOf(*plan.solution));
    }

    // Without a product, A and B must not be read, and an infinite alpha must not turn the zeros into NaN.
    if (operands.a == nullptr) {
      problem.k = 0;
      operands.alpha = {};
    }
    handle->backend->launch(problem, plan, operands);
  });
}
