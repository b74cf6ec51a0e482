#include "clients/common/matmul.hpp"

#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

gemmltDataType_t apiType(DataType type) { return static_cast<gemmltDataType_t>(type); }

int computeTypeOf(Math math, const LtNumbers& numbers) {
  if (math == Math::tf32) return numbers.computeTf32;
  if (math == Math::f64) return numbers.computeF64;
  return math == Math::i32 ? numbers.computeI32 : numbers.computeF32;
}

gemmltEpilogue_t epilogueOf(const Problem& problem) {
  const bool bias = problem.bias != Bias::none;
  if (problem.activation == Activation::relu) return bias ? GEMMLT_EPILOGUE_RELU_BIAS : GEMMLT_EPILOGUE_RELU;
  if (problem.activation == Activation::gelu) return bias ? GEMMLT_EPILOGUE_GELU_BIAS : GEMMLT_EPILOGUE_GELU;
  return bias ? GEMMLT_EPILOGUE_BIAS : GEMMLT_EPILOGUE_DEFAULT;
}

std::shared_ptr<gemmltMatrixLayoutOpaque> createLayout(const LtApi& api, const Storage& storage) {
  gemmltMatrixLayout_t layout = nullptr;
  api.check(
      api.createLayout(&layout, apiType(storage.type), storage.rows, storage.columns, storage.strides.ld));
  std::shared_ptr<gemmltMatrixLayoutOpaque> owned(layout, api.destroyLayout);
  const auto set = [&](int attribute, auto value) {
    api.check(
        api.setLayout(layout, static_cast<gemmltMatrixLayoutAttribute_t>(attribute), &value, sizeof value));
  };
  if (storage.batch != 1) {
    set(api.numbers.batchCount, static_cast<int32_t>(storage.batch));
    set(api.numbers.batchStride, storage.strides.batch);
  }
  return owned;
}

}  // namespace

Storage MatmulCase::a() const {
  return {problem.types.a, problem.rowsOfA(), problem.columnsOfA(), problem.batch, problem.a};
}

Storage MatmulCase::b() const {
  return {problem.types.a, problem.rowsOfB(), problem.columnsOfB(), problem.batch, problem.b};
}

Scalar MatmulCase::scalar(double value) const {
  if (problem.types.math == Math::f64) return Scalar::of(value);
  if (problem.types.math == Math::i32) return Scalar::of(static_cast<int32_t>(value));
  return Scalar::of(static_cast<float>(value));
}

Problem packedProblem(TypeSet types, Layout layout, int64_t m, int64_t n, int64_t k, int64_t batch) {
  Problem problem;
  problem.m = m;
  problem.n = n;
  problem.k = k;
  problem.batch = batch;
  problem.layout = layout;
  problem.types = types;
  problem.biasType = types.output;
  const auto packed = [](int64_t rows, int64_t columns) {
    return Strides{greater<int64_t>(rows, 1), rows * columns};
  };
  problem.a = packed(problem.rowsOfA(), problem.columnsOfA());
  problem.b = packed(problem.rowsOfB(), problem.columnsOfB());
  problem.c = problem.d = packed(m, n);
  return problem;
}

void check(gemmltStatus_t status) {
  if (status != GEMMLT_STATUS_SUCCESS) throw Error(status, gemmltGetLastError());
}

Handle createHandle() {
  gemmltHandle_t handle = nullptr;
  check(gemmltCreate(&handle));
  return {handle, gemmltDestroy};
}

gemmltBackend_t backendOf(const Handle& handle) {
  gemmltBackend_t backend = GEMMLT_BACKEND_HOST;
  check(gemmltGetBackend(handle.get(), &backend));
  return backend;
}

Descriptors::Descriptors(const MatmulCase& matmul, const std::byte* bias, size_t workspaceLimit,
                         const LtApi& api)
    : api(api),
      alpha(matmul.scalar(matmul.alpha)),
      beta(matmul.scalar(matmul.beta)),
      a(createLayout(api, matmul.a())),
      b(createLayout(api, matmul.b())),
      c(createLayout(api, matmul.c())),
      d(createLayout(api, matmul.d())) {
  const Problem& problem = matmul.problem;
  const LtNumbers& numbers = api.numbers;
  gemmltMatmulDesc_t newDesc = nullptr;
  api.check(api.createDesc(&newDesc,
                           static_cast<gemmltComputeType_t>(computeTypeOf(problem.types.math, numbers)),
                           apiType(accumulatorOf(problem.types.math))));
  desc = {newDesc, api.destroyDesc};
  const auto set = [&](int attribute, auto value) {
    api.check(api.setDesc(newDesc, static_cast<gemmltMatmulDescAttributes_t>(attribute),
                          static_cast<const void*>(&value), sizeof(decltype(value))));
  };
  set(numbers.transA, problem.layout.a == Transpose::yes ? numbers.opT : numbers.opN);
  set(numbers.transB, problem.layout.b == Transpose::yes ? numbers.opT : numbers.opN);
  set(numbers.epilogue, epilogueOf(problem));
  if (problem.bias != Bias::none) {
    set(numbers.biasPointer, bias);
    if (problem.biasType != problem.types.output) set(numbers.biasType, apiType(problem.biasType));
  }
  if (problem.computeUnitTarget != 0) set(numbers.computeUnitTarget, problem.computeUnitTarget);

  gemmltMatmulPreference_t newPreference = nullptr;
  api.check(api.createPreference(&newPreference));
  preference = {newPreference, api.destroyPreference};
  const uint64_t limit = workspaceLimit;
  api.check(api.setPreference(newPreference, GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &limit, sizeof limit));
}

gemmltStatus_t Descriptors::matmul(const Handle& handle, const MatmulMemory& memory,
                                   const gemmltMatmulAlgo_t* algo, Stream stream) const {
  return api.matmul(handle.get(), desc.get(), &alpha, memory.a, a.get(), memory.b, b.get(), &beta, memory.c,
                    c.get(), memory.d, d.get(), algo, memory.workspace.data(), memory.workspace.size(),
                    stream);
}

int Descriptors::askHeuristic(const Handle& handle, int count, gemmltMatmulHeuristicResult_t* results) const {
  int found = 0;
  api.check(api.heuristic(handle.get(), desc.get(), a.get(), b.get(), c.get(), d.get(), preference.get(),
                          count, results, &found));
  return found;
}

std::vector<gemmltMatmulHeuristicResult_t> Descriptors::heuristic(const Handle& handle, int count) const {
  std::vector<gemmltMatmulHeuristicResult_t> results(count);
  results.resize(askHeuristic(handle, count, results.data()));
  return results;
}

gemmltMatmulHeuristicResult_t Descriptors::forced(const Handle& handle, int32_t solutionIndex, int32_t grid,
                                                  int32_t splitK) const {
  gemmltMatmulAlgo_t algo{};
  check(gemmltMatmulAlgoInit(handle.get(), solutionIndex, &algo));
  check(gemmltMatmulPreferenceGetAttribute(preference.get(), GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                           &algo.max_workspace_bytes, sizeof algo.max_workspace_bytes,
                                           nullptr));
  check(gemmltMatmulAlgoSetAttribute(&algo, GEMMLT_ALGO_GRID, &grid, sizeof grid));
  check(gemmltMatmulAlgoSetAttribute(&algo, GEMMLT_ALGO_SPLIT_K, &splitK, sizeof splitK));
  gemmltMatmulHeuristicResult_t result{};
  check(gemmltMatmulAlgoCheck(handle.get(), desc.get(), a.get(), b.get(), c.get(), d.get(), &algo, &result));
  return result;
}

int32_t attributeOf(const gemmltMatmulAlgo_t& algo, gemmltMatmulAlgoAttribute_t attribute) {
  int32_t value = 0;
  size_t written = 0;
  check(gemmltMatmulAlgoGetAttribute(&algo, attribute, &value, sizeof value, &written));
  return value;
}

std::string solutionNameOf(const Handle& handle, const gemmltMatmulAlgo_t& algo) {
  const char* name = nullptr;
  check(gemmltMatmulAlgoGetSolutionName(handle.get(), &algo, &name));
  return name;
}

}  // namespace gemmlt::clients
