// What the calls of every operation do once they have a Problem.
#pragma once

#include "library/api/algo.hpp"
#include "library/api/descriptors.hpp"
#include "library/api/handle.hpp"

namespace gemmlt {

// The arguments that every heuristic call ends with.
struct HeuristicCall {
  const Preference* preference;
  int requestedAlgoCount;
  gemmltMatmulHeuristicResult_t* results;
  int* returnAlgoCount;

  // Checks them, and gives the problem the preference's compute units. The algo is for answer().
  Algo prepare(Problem& problem) const;
  void answer(const char* function, const Problem& problem, const Algo& algo,
              std::span<const Plan> plans) const;
};

// An empty problem runs nothing, but its caller still expects an algo, so another stands in for it.
Problem plannable(Problem problem);

// The request comes with its problem alone, which was built in place: a copy would be a tenth of the call.
void offerAlgos(const char* function, Handle& handle, PlanRequest&& request, const HeuristicCall& call);

// See gemmltMatmulAlgoCheck.
void checkAlgo(Handle& handle, Problem problem, const gemmltMatmulAlgo_t* algo,
               gemmltMatmulHeuristicResult_t* result);

// What a call asks the planner, with or without an algo. The problem takes the algo's compute units.
PlanRequest requestOf(const Planner& planner, const Problem& problem, const gemmltMatmulAlgo_t* algo);

// Plans, logs and enqueues a problem whose D is not empty. With a null A there is no product.
void run(const char* function, Handle& handle, const Problem& problem, Operands& operands,
         const gemmltMatmulAlgo_t* algo);

// The steps of that between planning and enqueueing.
void record(const Handle& handle, const Problem& problem, const Plan& plan, const Operands& operands);
void dropProduct(Problem& problem, Operands& operands);

}  // namespace gemmlt
