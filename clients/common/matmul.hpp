// A matmul case, and the handle and descriptors that run it through the public API.
#pragma once

#include <gemmlt/gemmlt.h>

#include <memory>
#include <string>
#include <vector>

#include "library/problem/problem.hpp"

namespace gemmlt::clients {

// One operand as it lies in memory.
struct Storage {
  DataType type;
  int64_t rows;
  int64_t columns;
  int64_t batch;
  Strides strides;

  int64_t offset(int64_t row, int64_t column, int64_t matrix) const {
    return row + column * strides.ld + matrix * strides.batch;
  }
  // From its first element to its last, padding included.
  int64_t elements() const {
    return rows == 0 || columns == 0 ? 0 : offset(rows - 1, columns - 1, batch - 1) + 1;
  }
  size_t bytes() const { return elements() * bytesOf(type); }
};

struct MatmulCase {
  Problem problem;
  double alpha = 1;
  double beta = 0;

  Storage a() const;
  Storage b() const;
  Storage c() const { return {problem.types.output, problem.m, problem.n, problem.batch, problem.c}; }
  Storage d() const { return {problem.types.output, problem.m, problem.n, problem.batch, problem.d}; }
  // Empty without a bias.
  Storage bias() const { return {problem.biasType, problem.bias == Bias::none ? 0 : problem.m, 1, 1, {}}; }

  // alpha or beta as the API takes it: pass the result's address.
  Scalar scalar(double value) const;
  double flops() const { return 2.0 * problem.m * problem.n * problem.k * problem.batch; }
};

// With no padding between columns or matrices, and a bias type that is the output's.
Problem packedProblem(TypeSet types, Layout layout, int64_t m, int64_t n, int64_t k, int64_t batch = 1);

// Throws an Error with gemmltGetLastError's sentence.
void check(gemmltStatus_t status);

using Handle = std::shared_ptr<gemmltHandleOpaque>;
Handle createHandle();
gemmltBackend_t backendOf(const Handle& handle);

// Where libraries with this API number things differently. The defaults are gemmlt's and hipBLASLt's.
struct LtNumbers {
  int opN = GEMMLT_OP_N;
  int opT = GEMMLT_OP_T;
  int computeF32 = GEMMLT_COMPUTE_32F;
  int computeTf32 = GEMMLT_COMPUTE_32F_FAST_TF32;
  int computeF64 = GEMMLT_COMPUTE_64F;
  int computeI32 = GEMMLT_COMPUTE_32I;
  int batchCount = GEMMLT_MATRIX_LAYOUT_BATCH_COUNT;
  int batchStride = GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET;
  int transA = GEMMLT_MATMUL_DESC_TRANSA;
  int transB = GEMMLT_MATMUL_DESC_TRANSB;
  int epilogue = GEMMLT_MATMUL_DESC_EPILOGUE;
  int biasPointer = GEMMLT_MATMUL_DESC_BIAS_POINTER;
  int biasType = GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE;
  int computeUnitTarget = GEMMLT_MATMUL_DESC_SM_COUNT_TARGET;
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

// Device addresses.
struct MatmulMemory {
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  const std::byte* c = nullptr;
  std::byte* d = nullptr;
  std::span<std::byte> workspace;
};

// Everything that the API needs to be told about a case.
struct Descriptors {
  // `bias` is a device address, unused if the case has none.
  Descriptors(const MatmulCase& matmul, const std::byte* bias, size_t workspaceLimit, const LtApi& api = {});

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
  Scalar alpha;
  Scalar beta;
  std::shared_ptr<gemmltMatmulDescOpaque> desc;
  std::shared_ptr<gemmltMatrixLayoutOpaque> a, b, c, d;
  std::shared_ptr<gemmltMatmulPreferenceOpaque> preference;
};

int32_t attributeOf(const gemmltMatmulAlgo_t& algo, gemmltMatmulAlgoAttribute_t attribute);
std::string solutionNameOf(const Handle& handle, const gemmltMatmulAlgo_t& algo);

}  // namespace gemmlt::clients
