#include "library/api/algo.hpp"

#include "library/api/attributes.hpp"
#include "library/api/handle.hpp"
#include "library/api/validate.hpp"

namespace gemmlt {
namespace {

template <class Field, class Visit>
void visitAsInt32(const char* name, Field& field, int32_t most, const Visit& visit) {
  auto value = static_cast<int32_t>(field);
  visit(name, value, most);
  field = static_cast<Field>(value);
}

template <class Visit>
void visitField(Algo& algo, gemmltMatmulAlgoAttribute_t attribute, const Visit& visit) {
  switch (attribute) {
    case GEMMLT_ALGO_SOLUTION_INDEX: return visitAsInt32("SOLUTION_INDEX", algo.index, INT32_MAX, visit);
    case GEMMLT_ALGO_GRID: return visitAsInt32("GRID", algo.grid, INT32_MAX, visit);
    case GEMMLT_ALGO_SPLIT_K: return visitAsInt32("SPLIT_K", algo.splitK, UINT16_MAX, visit);
  }
  failUnknown(attribute, "attribute");
}

const Solution& solutionOf(gemmltHandle_t handle, const gemmltMatmulAlgo_t* algo) {
  return checked(handle).planner.solutionAt(Algo::from(*notNull(algo, "algo")).index);
}

}  // namespace

void Algo::storeIn(gemmltMatmulAlgo_t& algo) const { std::memcpy(algo.data, this, sizeof(algo.data)); }

Partition Algo::partitionFor(const Problem& problem) const {
  return fingerprint == 0 || fingerprint == fingerprintOf(problem) ? Partition{grid, splitK} : Partition{};
}

uint32_t fingerprintOf(const Problem& problem) {
  const std::array<int64_t, 5> shape{problem.m, problem.n, problem.k, problem.batch,
                                     problem.computeUnitTarget};
  return greater(static_cast<uint32_t>(BytewiseHash{}(shape)), 1U);
}

gemmltMatmulHeuristicResult_t Algo::resultOf(const Plan& plan, size_t workspaceLimit) const {
  gemmltMatmulHeuristicResult_t result{};
  const auto split = static_cast<uint16_t>(plan.partition.splitK);  // No streaming grid is larger.
  Algo{plan.solution->index, plan.partition.grid, split, computeUnitTarget, fingerprint}.storeIn(result.algo);
  result.algo.max_workspace_bytes = workspaceLimit;
  result.workspaceSize = plan.workspaceBytes;
  result.state = GEMMLT_STATUS_SUCCESS;
  result.wavesCount = plan.waves;
  return result;
}

}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltMatmulAlgoInit(gemmltHandle_t handle, int solutionIndex, gemmltMatmulAlgo_t* algo) {
  log::write(log::kApi, __func__, "handle={} solutionIndex={} algo={}", handle, solutionIndex, algo);
  return guarded(__func__, [&] {
    const Solution& solution = checked(handle).planner.solutionAt(SolutionIndex{solutionIndex});
    Algo{.index = solution.index}.storeIn(*notNull(algo, "algo"));
    algo->max_workspace_bytes = SIZE_MAX;
  });
}

gemmltStatus_t gemmltMatmulAlgoSetAttribute(gemmltMatmulAlgo_t* algo, gemmltMatmulAlgoAttribute_t attribute,
                                            const void* buffer, size_t sizeInBytes) {
  log::write(log::kApi, __func__, "algo={} attribute={} buffer={} sizeInBytes={}", algo, attribute, buffer,
             sizeInBytes);
  return guarded(__func__, [&] {
    Algo contents = Algo::from(*notNull(algo, "algo"));
    // The grid and the split that were planned for one solution mean nothing to another.
    if (attribute == GEMMLT_ALGO_SOLUTION_INDEX && contents.fingerprint != 0)
      contents.grid = contents.splitK = 0;
    contents.fingerprint = 0;
    visitField(contents, attribute, [&](const char* name, int32_t& field, int32_t most) {
      SetField{buffer, sizeInBytes}(name, field);
      if (field < 0 || field > most) {
        fail(GEMMLT_STATUS_INVALID_VALUE, "{} is {}, but must be from 0 to {}", name, field, most);
      }
    });
    contents.storeIn(*algo);
  });
}

gemmltStatus_t gemmltMatmulAlgoGetAttribute(const gemmltMatmulAlgo_t* algo,
                                            gemmltMatmulAlgoAttribute_t attribute, void* buffer,
                                            size_t sizeInBytes, size_t* sizeWritten) {
  log::write(log::kApi, __func__, "algo={} attribute={} buffer={} sizeInBytes={}", algo, attribute, buffer,
             sizeInBytes);
  return guarded(__func__, [&] {
    Algo contents = Algo::from(*notNull(algo, "algo"));
    visitField(contents, attribute, [&](const char* name, int32_t field, int32_t /*most*/) {
      GetField{buffer, sizeInBytes, sizeWritten}(name, field);
    });
  });
}

gemmltStatus_t gemmltMatmulAlgoCheck(gemmltHandle_t handle, gemmltMatmulDesc_t desc,
                                     gemmltMatrixLayout_t aLayout, gemmltMatrixLayout_t bLayout,
                                     gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
                                     const gemmltMatmulAlgo_t* algo, gemmltMatmulHeuristicResult_t* result) {
  log::write(log::kApi, __func__, "handle={} desc={} aLayout={} bLayout={} cLayout={} dLayout={} algo={}",
             handle, desc, aLayout, bLayout, cLayout, dLayout, algo);
  return guarded(__func__, [&] {
    Plan plan{.solution = &solutionOf(handle, algo), .partition = {}};
    Problem problem = problemOf(desc, aLayout, bLayout, cLayout, dLayout);
    Algo contents = Algo::from(*algo);
    contents.limitComputeUnits(problem);
    const size_t limit = algo->max_workspace_bytes;
    if (!isEmpty(problem)) {
      plan = handle->planner.selector()
                 .planFor(problem, *plan.solution, contents.partitionFor(problem), limit)
                 .plan;
    }
    contents.fingerprint = fingerprintOf(problem);
    *notNull(result, "result") = contents.resultOf(plan, limit);
  });
}

gemmltStatus_t gemmltMatmulAlgoGetSolutionName(gemmltHandle_t handle, const gemmltMatmulAlgo_t* algo,
                                               const char** name) {
  log::write(log::kApi, __func__, "handle={} algo={} name={}", handle, algo, name);
  return guarded(__func__, [&] { *notNull(name, "name") = solutionOf(handle, algo).name.c_str(); });
}

gemmltStatus_t gemmltMatmulAlgoGetKernelName(gemmltHandle_t handle, const gemmltMatmulAlgo_t* algo,
                                             const char** name) {
  log::write(log::kApi, __func__, "handle={} algo={} name={}", handle, algo, name);
  return guarded(__func__, [&] {
    const Solution& solution = solutionOf(handle, algo);
    *notNull(name, "name") = handle->planner.catalog().kernelOf(solution).name.c_str();
  });
}
