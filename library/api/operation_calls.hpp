// The bodies of the heuristic and the algo check, for an operation whose one descriptor says everything.
#pragma once

#include "library/api/guard.hpp"
#include "library/api/launch.hpp"

namespace gemmlt {

template <class Descriptor>
gemmltStatus_t heuristicOf(const char* function, gemmltHandle_t handle,
                           Problem (*problemOf)(const Descriptor*), const Descriptor* desc,
                           const HeuristicCall& call) {
  log::write(log::kApi, function, "handle={} desc={} preference={} requestedAlgoCount={}", handle, desc,
             call.preference, call.requestedAlgoCount);
  return guarded(function, [&] {
    Handle& owner = checked(handle);
    offerAlgos(function, owner, {.problem = problemOf(desc)}, call);
  });
}

template <class Descriptor>
gemmltStatus_t algoCheckOf(const char* function, gemmltHandle_t handle,
                           Problem (*problemOf)(const Descriptor*), const Descriptor* desc,
                           const gemmltMatmulAlgo_t* algo, gemmltMatmulHeuristicResult_t* result) {
  log::write(log::kApi, function, "handle={} desc={} algo={}", handle, desc, algo);
  return guarded(function, [&] {
    Handle& owner = checked(handle);
    checkAlgo(owner, problemOf(desc), algo, result);
  });
}

}  // namespace gemmlt
