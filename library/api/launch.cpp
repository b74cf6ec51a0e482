// The hot path. With a cached plan and the log off, nothing here allocates or formats.
#include "library/api/launch.hpp"

#include "library/api/guard.hpp"
#include "library/api/validate.hpp"
#include "library/log/launch_log.hpp"

namespace gemmlt {

Algo HeuristicCall::prepare(Problem& problem) const {
  notNull(preference, "preference");
  notNull(results, "results");
  notNull(returnAlgoCount, "returnAlgoCount");
  if (requestedAlgoCount < 1) {
    fail(kInvalid, "requestedAlgoCount is {}, but must be at least 1", requestedAlgoCount);
  }
  Algo algo;
  algo.computeUnitTarget = lesser(checkedComputeUnitTarget(preference->computeUnitTarget), UINT16_MAX);
  algo.limitComputeUnits(problem);
  algo.fingerprint = fingerprintOf(problem);
  return algo;
}

void HeuristicCall::answer(const char* function, const Problem& problem, const Algo& algo,
                           std::span<const Plan> plans) const {
  for (size_t i = 0; i < plans.size(); ++i)
    results[i] = algo.resultOf(plans[i], preference->maxWorkspaceBytes);
  *returnAlgoCount = static_cast<int>(plans.size());
  const Plan& best = plans.front();
  log::write(log::kInfo, function,
             "m={} n={} k={} batch={} results={} first={} grid={} splitk={} workspace={}", problem.m,
             problem.n, problem.k, problem.batch, plans.size(), best.solution->name, best.partition.grid,
             best.partition.splitK, best.workspaceBytes);
}

Problem plannable(Problem problem) {
  if (!isEmpty(problem)) return problem;
  // Out scales have no general kernel to take an empty product.
  const bool quantises = problem.outScale != Scale::none;
  problem.m = quantises ? OutScales::kRowsOfA : problem.gated() ? 2 : 1;
  problem.n = problem.batch = 1;
  if (!quantises) problem.k = 0;
  return problem;
}

void offerAlgos(const char* function, Handle& handle, PlanRequest&& request, const HeuristicCall& call) {
  const Algo algo = call.prepare(request.problem);
  request.workspaceLimit = call.preference->maxWorkspaceBytes;
  request.count = static_cast<uint32_t>(call.requestedAlgoCount);
  const auto offer = [&](const PlanRequest& asked) {
    handle.planner.withPlans(function, asked, [&](std::span<const Plan> plans) {
      call.answer(function, request.problem, algo, plans);
    });
  };
  if (!isEmpty(request.problem)) return offer(request);
  offer({.problem = plannable(request.problem),
         .workspaceLimit = request.workspaceLimit,
         .count = request.count});
}

void checkAlgo(Handle& handle, Problem problem, const gemmltMatmulAlgo_t* algo,
               gemmltMatmulHeuristicResult_t* result) {
  Algo contents = Algo::from(*notNull(algo, "algo"));
  Plan plan;
  plan.solution = &handle.planner.solutionAt(contents.index);
  checkTarget(handle.planner.catalog(), problem);
  contents.limitComputeUnits(problem);
  const size_t limit = algo->max_workspace_bytes;
  if (!isEmpty(problem))
    plan = handle.planner.selector()
               .planFor(problem, *plan.solution, contents.partitionFor(problem), usableWorkspace(limit))
               .plan;
  contents.fingerprint = fingerprintOf(problem);
  *notNull(result, "result") = contents.resultOf(plan, limit);
}

PlanRequest requestOf(const Planner& planner, const Problem& problem, const gemmltMatmulAlgo_t* algo) {
  PlanRequest request{.problem = problem};
  if (algo != nullptr) {
    const Algo contents = Algo::from(*algo);
    contents.limitComputeUnits(request.problem);
    request.solution = &planner.solutionAt(contents.index);
    request.partition = contents.partitionFor(request.problem);
  }
  return request;
}

void run(const char* function, Handle& handle, const Problem& problem, Operands& operands,
         const gemmltMatmulAlgo_t* algo) {
  const bool hasProduct = operands.a != nullptr;
  PlanRequest request = requestOf(handle.planner, problem, algo);
  if (!problem.pointerArrays)
    request.problem.pointerAlignment = lesser(alignmentOf(operands.a), alignmentOf(operands.b));
  request.workspaceLimit = operands.workspace.size();
  request.skipsProduct = !hasProduct && problem.k != 0;
  Plan plan;
  handle.planner.withPlans(function, request, [&](std::span<const Plan> plans) { plan = plans.front(); });
  record(handle, request.problem, plan, operands);
  if (!hasProduct) dropProduct(request.problem, operands);
  handle.backend->launch(request.problem, plan, operands, handle.caller);
}

void record(const Handle& handle, const Problem& problem, const Plan& plan, const Operands& operands) {
  if (log::enabled(log::kLaunchKinds)) [[unlikely]] {
    log::recordLaunch(problem, operands, plan, handle.planner.catalog().kernelOf(*plan.solution));
  }
}

// A and B must not be read, and an infinite alpha must not turn the zeros into NaN.
void dropProduct(Problem& problem, Operands& operands) {
  problem.k = 0;
  operands.alpha = {};
}

}  // namespace gemmlt
