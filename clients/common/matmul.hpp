// The handle and the descriptors that run a case through the public API.
#pragma once

#include <gemmlt/gemmlt.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clients/common/case.hpp"

namespace gemmlt::clients {

// Throws an Error with gemmltGetLastError's sentence.
void check(gemmltStatus_t status);

using Handle = std::shared_ptr<gemmltHandleOpaque>;
Handle createHandle();
gemmltBackend_t backendOf(const Handle& handle);

// Where libraries with this API number things differently. The defaults are gemmlt's.
struct LtNumbers {
  static constexpr int kAbsent = -1;  // An attribute that the library lacks, which is then left unset.
  static const LtNumbers kHipblaslt;
  static const LtNumbers kCublaslt;

  int opN = GEMMLT_OP_N;
  int opT = GEMMLT_OP_T;
  int computeF32 = GEMMLT_COMPUTE_32F;
  int computeF16Inputs = GEMMLT_COMPUTE_32F_FAST_16F;
  int computeTf32 = GEMMLT_COMPUTE_32F_FAST_TF32;
  int computeEmulated = GEMMLT_COMPUTE_32F_EMULATED_16BFX9;  // A peer's is its plain f32.
  int computeF64 = GEMMLT_COMPUTE_64F;
  int computeI32 = GEMMLT_COMPUTE_32I;
  int batchCount = GEMMLT_MATRIX_LAYOUT_BATCH_COUNT;
  int batchStride = GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET;
  int order = GEMMLT_MATRIX_LAYOUT_ORDER;
  int batchMode = GEMMLT_MATRIX_LAYOUT_BATCH_MODE;
  int transA = GEMMLT_MATMUL_DESC_TRANSA;
  int transB = GEMMLT_MATMUL_DESC_TRANSB;
  int epilogue = GEMMLT_MATMUL_DESC_EPILOGUE;
  int pointerMode = GEMMLT_MATMUL_DESC_POINTER_MODE;
  int auxLd = GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD;
  int auxStride = GEMMLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE;
  int fastAccumulate = GEMMLT_MATMUL_DESC_FAST_ACCUM;
  int biasType = GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE;
  int computeUnitTarget = GEMMLT_MATMUL_DESC_SM_COUNT_TARGET;
  int uniformity = GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT;
  // Of the parts whose address is an attribute.
  Parts<std::optional<int>> pointers{.bias = GEMMLT_MATMUL_DESC_BIAS_POINTER,
                                     .aux = GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER,
                                     .scaleA = GEMMLT_MATMUL_DESC_A_SCALE_POINTER,
                                     .scaleB = GEMMLT_MATMUL_DESC_B_SCALE_POINTER,
                                     .scaleC = GEMMLT_MATMUL_DESC_C_SCALE_POINTER,
                                     .scaleD = GEMMLT_MATMUL_DESC_D_SCALE_POINTER,
                                     .scaleAux = GEMMLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER,
                                     .amax = GEMMLT_MATMUL_DESC_AMAX_D_POINTER,
                                     .outScale = GEMMLT_MATMUL_DESC_D_OUT_SCALE_POINTER};
};

// The calls that gemmlt, hipBLASLt and cuBLASLt have in common. The defaults are gemmlt's.
struct LtApi {
  LtNumbers numbers;
  void (*check)(gemmltStatus_t) = clients::check;
  decltype(&gemmltMatrixLayoutCreate) createLayout = gemmltMatrixLayoutCreate;
  decltype(&gemmltMatrixLayoutSetAttribute) setLayout = gemmltMatrixLayoutSetAttribute;
  decltype(&gemmltMatrixLayoutDestroy) destroyLayout = gemmltMatrixLayoutDestroy;
  decltype(&gemmltMatmulDescCreate) createDesc = gemmltMatmulDescCreate;
  decltype(&gemmltMatmulDescSetAttribute) setDesc = gemmltMatmulDescSetAttribute;
  decltype(&gemmltMatmulDescDestroy) destroyDesc = gemmltMatmulDescDestroy;
  decltype(&gemmltMatmulPreferenceCreate) createPreference = gemmltMatmulPreferenceCreate;
  decltype(&gemmltMatmulPreferenceSetAttribute) setPreference = gemmltMatmulPreferenceSetAttribute;
  decltype(&gemmltMatmulPreferenceDestroy) destroyPreference = gemmltMatmulPreferenceDestroy;
  decltype(&gemmltMatmulAlgoGetHeuristic) heuristic = gemmltMatmulAlgoGetHeuristic;
  decltype(&gemmltMatmul) matmul = gemmltMatmul;
};

struct OperationCalls;

// Everything that the API needs to be told about a case.
struct Descriptors {
  // The bias, the aux matrix, the scales, amax and the status are bound to their addresses in `memory`,
  // except for those of groups. The heuristic needs none, but takes a null scalar scale or amax for an absent
  // one.
  Descriptors(const MatmulCase& matmul, const MatmulMemory& memory, size_t workspaceLimit,
              const LtApi& api = {});

  // Reads the other addresses from `memory`. Grouped matmuls are for gemmlt alone, on one thread at a time.
  gemmltStatus_t matmul(const Handle& handle, const MatmulMemory& memory, const gemmltMatmulAlgo_t* algo,
                        Stream stream) const;

  // Gives the number of results, whose type is that of the library behind `api`.
  int askHeuristic(const Handle& handle, int count, gemmltMatmulHeuristicResult_t* results) const;

  // These two are for gemmlt alone, and throw an Error with the reason if nothing can run.
  std::vector<gemmltMatmulHeuristicResult_t> heuristic(const Handle& handle, int count) const;
  // A grid or a split of 0 is as in gemmltMatmulAlgoAttribute_t.
  gemmltMatmulHeuristicResult_t forced(const Handle& handle, int32_t solutionIndex, int32_t grid = 0,
                                       int32_t splitK = 0) const;

  LtApi api;
  MatmulCase described;
  Scalar alpha;
  Scalar beta;
  std::shared_ptr<gemmltMatmulDescOpaque> desc;
  std::shared_ptr<gemmltMatrixLayoutOpaque> a, b, c, d;  // As the caller names them.
  std::shared_ptr<gemmltMatmulPreferenceOpaque> preference;
  std::shared_ptr<gemmltGroupedDescOpaque> groups;  // Null unless grouped.

 private:
  void describeMatmul(const MatmulMemory& memory);
  // Points `groups` at the arrays for this memory, and gives those of A, B, C and D.
  Parts<void* const*> bindGroups(const MatmulMemory& memory) const;
  void bindStack(const MatmulMemory& memory) const;

  // By the addresses of A, B, C and D, since a bench goes round the same few again and again.
  std::shared_ptr<std::map<std::array<std::byte*, 4>, std::vector<int64_t>>> hostTables_;
  std::shared_ptr<const OperationCalls> operation_;  // If set, it replaces a matmul's descriptors.
};

// In row order, it describes the transpose.
std::shared_ptr<gemmltMatrixLayoutOpaque> createLayout(const Storage& storage, bool rowOrder,
                                                       const LtApi& api = {});
int epilogueOf(const Problem& problem);
gemmltComputeType_t computeTypeOf(const TypeSet& types, const LtNumbers& numbers = {});

int32_t attributeOf(const gemmltMatmulAlgo_t& algo, gemmltMatmulAlgoAttribute_t attribute);
std::string solutionNameOf(const Handle& handle, const gemmltMatmulAlgo_t& algo);

}  // namespace gemmlt::clients
