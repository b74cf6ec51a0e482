#include "library/api/algo.hpp"

#include "library/api/attributes.hpp"
#include "library/api/handle.hpp"
#include "library/api/validate.hpp"
#include "library/select/kinds.hpp"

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
  // What changes the tiles, the kernels or the workspace. Strides and common epilogues change none.
  const auto number = [](auto value) { return static_cast<int64_t>(value); };
  const bool needsSlowPath = !Features{Feature::bias, Feature::activation}.hasAll(problem.features());
  const int64_t kind = number(problem.operation) | number(problem.scaling()) << 2 |
                       number(problem.bias == Bias::gradientOfD) << 4 | number(problem.swizzledA) << 5 |
                       number(problem.swizzledB) << 6 | number(problem.pointerArrays) << 7 |
                       number(problem.transposed) << 8 | number(problem.groupsOnDevice) << 9 |
                       number(problem.fastAccumulate) << 10 | number(needsSlowPath) << 11 |
                       number(problem.gathers) << 12 | number(problem.uniformity) << 13 |
                       number(problem.gated()) << 15 | number(problem.outScale != Scale::none) << 16 |
                       number(problem.shuffledA) << 17;
  const std::array<int64_t, 5> shape{problem.m, problem.n, problem.k, problem.batch,
                                     problem.computeUnitTarget | kind << 32};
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

gemmltStatus_t gemmltMatmulAlgoGetAll(gemmltHandle_t handle, gemmltGemmType_t gemmType, gemmltOperation_t opA,
                                      gemmltOperation_t opB, gemmltDataType_t typeA, gemmltDataType_t typeB,
                                      gemmltDataType_t typeC, gemmltDataType_t typeD,
                                      gemmltComputeType_t computeType, int capacity,
                                      gemmltMatmulHeuristicResult_t results[], int* algoCount) {
  return guarded(GEMMLT_CALL(handle, gemmType, opA, opB, typeA, typeB, typeC, typeD, computeType, capacity),
                 [&] {
                   const Catalog& catalog = checked(handle).planner.catalog();
                   Problem kind;
                   if (known(gemmType, "gemmType") == GEMMLT_GROUPED_GEMM)
                     kind.operation = Operation::grouped;
                   kind.layout = {transposeOf(known(opA, "opA")), transposeOf(known(opB, "opB"))};
                   kind.types = typesOf(known(computeType, "computeType"), known(typeA, "typeA"),
                                        known(typeB, "typeB"), known(typeC, "typeC"), known(typeD, "typeD"));
                   if (capacity < 0) fail(kInvalid, "capacity is {}, but must not be negative", capacity);
                   if (capacity > 0) notNull(results, "results");
                   notNull(algoCount, "algoCount");

                   int count = 0;
                   for (const Solution& solution : catalog.solutions) {
                     kind.scaleA = solution.scalesOfA.first();
                     kind.scaleB = solution.scalesOfB.first();
                     kind.outScale = solution.outScale;
                     if (otherKind(kind, solution)) continue;
                     Plan open;
                     open.solution = &solution;
                     if (count < capacity) results[count] = Algo{}.resultOf(open, SIZE_MAX);
                     ++count;
                   }
                   if (count == 0) {
                     kind.scaleA = kind.scaleB = kind.outScale = Scale::none;
                     checkTarget(catalog, kind);
                     fail(kUnsupported, "the {} catalog has no solution for {}", catalog.target,
                          whatIsMissing(kind, catalog));
                   }
                   *algoCount = count;
                 });
}

gemmltStatus_t gemmltMatmulAlgoInit(gemmltHandle_t handle, int solutionIndex, gemmltMatmulAlgo_t* algo) {
  return guarded(GEMMLT_CALL(handle, solutionIndex, algo), [&] {
    const Solution& solution = checked(handle).planner.solutionAt(SolutionIndex{solutionIndex});
    Algo{.index = solution.index}.storeIn(*notNull(algo, "algo"));
    algo->max_workspace_bytes = SIZE_MAX;
  });
}

gemmltStatus_t gemmltMatmulAlgoSetAttribute(gemmltMatmulAlgo_t* algo, gemmltMatmulAlgoAttribute_t attribute,
                                            const void* buffer, size_t sizeInBytes) {
  return guarded(GEMMLT_CALL(algo, attribute, buffer, sizeInBytes), [&] {
    Algo contents = Algo::from(*notNull(algo, "algo"));
    // The grid and the split that were planned for one solution mean nothing to another.
    if (attribute == GEMMLT_ALGO_SOLUTION_INDEX && contents.fingerprint != 0)
      contents.grid = contents.splitK = 0;
    contents.fingerprint = 0;
    visitField(contents, attribute, [&](const char* name, int32_t& field, int32_t most) {
      SetField{buffer, sizeInBytes}(name, field);
      if (field < 0 || field > most) {
        fail(kInvalid, "{} is {}, but must be from 0 to {}", name, field, most);
      }
    });
    contents.storeIn(*algo);
  });
}

gemmltStatus_t gemmltMatmulAlgoGetAttribute(const gemmltMatmulAlgo_t* algo,
                                            gemmltMatmulAlgoAttribute_t attribute, void* buffer,
                                            size_t sizeInBytes, size_t* sizeWritten) {
  return guarded(GEMMLT_CALL(algo, attribute, buffer, sizeInBytes), [&] {
    Algo contents = Algo::from(*notNull(algo, "algo"));
    visitField(contents, attribute, [&](const char* name, int32_t field, int32_t /*most*/) {
      GetField{buffer, sizeInBytes, sizeWritten}(name, field);
    });
  });
}

gemmltStatus_t gemmltMatmulAlgoGetSolutionName(gemmltHandle_t handle, const gemmltMatmulAlgo_t* algo,
                                               const char** name) {
  return guarded(GEMMLT_CALL(handle, algo, name),
                 [&] { *notNull(name, "name") = solutionOf(handle, algo).name.c_str(); });
}

gemmltStatus_t gemmltMatmulAlgoGetKernelName(gemmltHandle_t handle, const gemmltMatmulAlgo_t* algo,
                                             const char** name) {
  return guarded(GEMMLT_CALL(handle, algo, name), [&] {
    const Solution& solution = solutionOf(handle, algo);
    *notNull(name, "name") = handle->planner.catalog().kernelOf(solution).name.c_str();
  });
}
