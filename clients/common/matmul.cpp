#include "clients/common/matmul.hpp"

#include "clients/common/operations.hpp"
#include "clients/common/weight_scales.hpp"
#include "library/problem/epilogues.hpp"
#include "library/problem/transposed.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

gemmltDataType_t apiType(DataType type) { return static_cast<gemmltDataType_t>(type); }

gemmltMatmulMatrixScale_t modeOf(Scale scale) {
  if (const WeightScales* ofWeights = WeightScales::of(scale)) return ofWeights->mode;
  constexpr std::array kModes{
      GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F,          GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F,
      GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F,       GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F,
      GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F,      GEMMLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0,
      GEMMLT_MATMUL_MATRIX_SCALE_BLK32_UE8M0_32_8_EXT};
  return kModes.at(static_cast<size_t>(scale));
}

gemmltOrder_t swizzledOrderOf(DataType type) {
  if (bytesOf(type) <= 2) return bytesOf(type) == 1 ? GEMMLT_ORDER_COL16_4R16 : GEMMLT_ORDER_COL16_4R8;
  return bytesOf(type) == 4 ? GEMMLT_ORDER_COL16_4R4 : GEMMLT_ORDER_COL16_4R2;
}

template <class T>
void setGroups(gemmltGroupedDesc_t groups, int attribute, T value) {
  check(gemmltGroupedDescSetAttribute(groups, static_cast<gemmltGroupedDescAttribute_t>(attribute),
                                      static_cast<const void*>(&value), sizeof(T)));
}

}  // namespace

constexpr LtNumbers LtNumbers::kHipblaslt{
    .computeEmulated = GEMMLT_COMPUTE_32F, .fastAccumulate = kAbsent, .uniformity = kAbsent};
constexpr LtNumbers LtNumbers::kCublaslt{.opN = 0,
                                         .opT = 1,
                                         .computeF32 = 68,
                                         .computeF16Inputs = 74,
                                         .computeTf32 = 77,
                                         .computeEmulated = 68,
                                         .computeF64 = 70,
                                         .computeI32 = 72,
                                         .batchCount = 5,
                                         .batchStride = 6,
                                         .order = 1,
                                         .batchMode = 8,
                                         .transA = 3,
                                         .transB = 4,
                                         .epilogue = 7,
                                         .pointerMode = 2,
                                         .auxLd = 12,
                                         .auxStride = 13,
                                         .fastAccumulate = 25,
                                         .biasType = 26,
                                         .computeUnitTarget = 15,
                                         .uniformity = kAbsent,
                                         .pointers = {.bias = 8,
                                                      .aux = 11,
                                                      .scaleA = 17,
                                                      .scaleB = 18,
                                                      .scaleC = 19,
                                                      .scaleD = 20,
                                                      .scaleAux = 23,
                                                      .amax = 21}};

int epilogueOf(const Problem& running) {
  Problem problem = running;
  if (problem.transposed) transpose(problem);
  const ApiEpilogue* epilogue = findEpilogue(problem.activation, problem.bias, problem.aux);
  return epilogue != nullptr ? epilogue->value : 0;  // The library refuses 0.
}

gemmltComputeType_t computeTypeOf(const TypeSet& types, const LtNumbers& numbers) {
  const bool mixed = bytesOf(types.a) != bytesOf(types.b) && !isWeightOnly(types);
  const std::array byMath{mixed ? numbers.computeF16Inputs : numbers.computeF32, numbers.computeTf32,
                          numbers.computeF64, numbers.computeI32, numbers.computeEmulated};
  return static_cast<gemmltComputeType_t>(byMath.at(static_cast<size_t>(types.math)));
}

std::shared_ptr<gemmltMatrixLayoutOpaque> createLayout(const Storage& storage, bool rowOrder,
                                                       const LtApi& api) {
  gemmltMatrixLayout_t layout = nullptr;
  api.check(api.createLayout(&layout, apiType(storage.type), rowOrder ? storage.columns : storage.rows,
                             rowOrder ? storage.rows : storage.columns, storage.strides.ld));
  std::shared_ptr<gemmltMatrixLayoutOpaque> owned(layout, api.destroyLayout);
  const auto set = [&](int attribute, auto value) {
    api.check(
        api.setLayout(layout, static_cast<gemmltMatrixLayoutAttribute_t>(attribute), &value, sizeof value));
  };
  if (rowOrder) set(api.numbers.order, GEMMLT_ORDER_ROW);
  if (storage.swizzled) set(api.numbers.order, swizzledOrderOf(storage.type));
  if (storage.shuffled) set(api.numbers.order, GEMMLT_ORDER_COL_SHUFFLE32);
  if (storage.batch != 1) {
    set(api.numbers.batchCount, static_cast<int32_t>(storage.batch));
    set(api.numbers.batchStride, storage.strides.batch);
  }
  return owned;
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

Descriptors::Descriptors(const MatmulCase& matmul, const MatmulMemory& memory, size_t workspaceLimit,
                         const LtApi& api)
    : api(api), described(matmul), alpha(matmul.scalar(matmul.alpha)), beta(matmul.scalar(matmul.beta)) {
  gemmltMatmulPreference_t newPreference = nullptr;
  api.check(api.createPreference(&newPreference));
  preference = {newPreference, api.destroyPreference};
  const uint64_t limit = workspaceLimit;
  api.check(api.setPreference(newPreference, GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &limit, sizeof limit));

  operation_ = OperationCalls::of(matmul, memory);
  if (operation_) return;

  const Problem& problem = matmul.problem;
  MatmulCase typical{problem};
  typical.problem.operation = Operation::matmul;
  if (matmul.grouped()) typical.problem.batch = 1;
  const auto layoutOf = [&](Part part) {
    const Parts<bool> rowOrder{matmul.rowOrderA, matmul.rowOrderB, problem.transposed, problem.transposed};
    Storage storage = matmul.stacked() ? matmul.tensor(part) : typical.storage(part);
    if (problem.pointerArrays) storage.strides.batch = 0;
    if (matmul.stacked()) storage.batch = 1;
    auto layout = createLayout(storage, rowOrder[part], api);
    if (matmul.stacked()) {
      check(gemmltMatrixLayoutSetAttribute(layout.get(), GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                           &storage.strides.batch, sizeof storage.strides.batch));
    }
    if (problem.pointerArrays) {
      const gemmltBatchMode_t mode = GEMMLT_BATCH_MODE_POINTER_ARRAY;
      api.check(api.setLayout(layout.get(), static_cast<gemmltMatrixLayoutAttribute_t>(api.numbers.batchMode),
                              &mode, sizeof mode));
    }
    return layout;
  };
  a = layoutOf(callers(problem, Part::a));
  b = layoutOf(callers(problem, Part::b));
  c = layoutOf(Part::c);
  d = layoutOf(Part::d);
  describeMatmul(memory);

  if (!matmul.grouped()) return;
  gemmltGroupedDesc_t newGroups = nullptr;
  check(gemmltGroupedDescCreate(&newGroups, static_cast<int32_t>(problem.batch)));
  groups = {newGroups, gemmltGroupedDescDestroy};
  hostTables_ = std::make_shared<decltype(hostTables_)::element_type>();
  if (problem.groupsOnDevice) {
    setGroups(newGroups, GEMMLT_GROUPED_DESC_ARRAY_LOCATION, GEMMLT_ARRAYS_ON_DEVICE);
    setGroups(newGroups, GEMMLT_GROUPED_DESC_ALIGNMENT, problem.pointerAlignment);
    setGroups(newGroups, GEMMLT_GROUPED_DESC_STATUS_POINTER, memory.status);
  }
  if (problem.scaleDPerGroup) setGroups(newGroups, GEMMLT_GROUPED_DESC_D_SCALE_STRIDE, int64_t{1});
  if (matmul.stacked()) {
    setGroups(newGroups, GEMMLT_GROUPED_DESC_TYPICAL_TOKENS, static_cast<int32_t>(problem.n));
    bindStack(memory);
  } else {
    bindGroups(memory);
  }
}

void Descriptors::bindStack(const MatmulMemory& memory) const {
  const Problem& problem = described.problem;
  const auto* words = reinterpret_cast<const int32_t*>(memory.table);
  // The heuristic reads neither array, but a null one would be no stack.
  static constexpr int32_t kUnread = 0;
  setGroups(groups.get(),
            problem.stacking == Stacking::offsets ? GEMMLT_GROUPED_DESC_TOKEN_OFFSETS
                                                  : GEMMLT_GROUPED_DESC_TOKEN_COUNTS,
            words != nullptr ? words : &kUnread);
  if (problem.gathers)
    setGroups(groups.get(), GEMMLT_GROUPED_DESC_TOKEN_INDICES,
              words != nullptr ? words + problem.batch : &kUnread);
}

void Descriptors::describeMatmul(const MatmulMemory& memory) {
  const Problem& problem = described.problem;
  const LtNumbers& numbers = api.numbers;
  gemmltMatmulDesc_t newDesc = nullptr;
  api.check(api.createDesc(&newDesc, computeTypeOf(problem.types, numbers),
                           apiType(accumulatorOf(problem.types.math))));
  desc = {newDesc, api.destroyDesc};
  const auto set = [&](int attribute, auto value) {
    if (attribute == LtNumbers::kAbsent) return;
    api.check(api.setDesc(newDesc, static_cast<gemmltMatmulDescAttributes_t>(attribute),
                          static_cast<const void*>(&value), sizeof(decltype(value))));
  };
  const auto setOperand = [&](Part part, int transposeAttribute, int modeAttribute) {
    const bool isA = callers(problem, part) == Part::a;
    const bool flipped = (isA ? described.rowOrderA : described.rowOrderB) != problem.transposed;
    const bool transposed = ((isA ? problem.layout.a : problem.layout.b) == Transpose::yes) != flipped;
    set(transposeAttribute, transposed ? numbers.opT : numbers.opN);
    const Scale scale = isA ? problem.scaleA : problem.scaleB;
    if (scale != Scale::none && scale != Scale::scalar) set(modeAttribute, modeOf(scale));
    if (const ScaleStrides strides = isA ? problem.scaleStridesA : problem.scaleStridesB) {
      set(part == Part::a ? GEMMLT_MATMUL_DESC_A_SCALE_LINE_STRIDE : GEMMLT_MATMUL_DESC_B_SCALE_LINE_STRIDE,
          int64_t{strides.line});
      set(part == Part::a ? GEMMLT_MATMUL_DESC_A_SCALE_BLOCK_STRIDE : GEMMLT_MATMUL_DESC_B_SCALE_BLOCK_STRIDE,
          int64_t{strides.block});
    }
  };
  setOperand(Part::a, numbers.transA, GEMMLT_MATMUL_DESC_A_SCALE_MODE);
  setOperand(Part::b, numbers.transB, GEMMLT_MATMUL_DESC_B_SCALE_MODE);
  set(numbers.epilogue, epilogueOf(problem));
  for (const Part part : kParts) {
    const Part own = callers(problem, part);
    if (numbers.pointers[part] && described.has(own)) set(*numbers.pointers[part], memory[own]);
  }
  if (problem.bias != Bias::none &&
      (problem.biasType != problem.types.output || isNarrowFloat(problem.types.a) ||
       isNarrowFloat(problem.types.b) || problem.biasType == DataType::i8)) {
    set(numbers.biasType, apiType(problem.biasType));
  }
  if (problem.aux) {
    set(numbers.auxLd, problem.auxStrides.ld);
    set(numbers.auxStride, problem.auxStrides.batch);
    if (problem.auxType != problem.types.output)
      set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, apiType(problem.auxType));
  }
  if (problem.activation == Activation::clamp) {
    set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT, described.clampLow);
    set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT, described.clampHigh);
  }
  if (problem.activation == Activation::clampedSwiglu)
    set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT, described.clampHigh);
  if (problem.interleavedGate) set(GEMMLT_MATMUL_DESC_GATE_LAYOUT, GEMMLT_GATE_INTERLEAVED);
  if (problem.outScale != Scale::none) set(GEMMLT_MATMUL_DESC_D_OUT_SCALE_MODE, modeOf(problem.outScale));
  if (problem.scalars == Scalars::device) set(numbers.pointerMode, GEMMLT_POINTER_MODE_DEVICE);
  if (problem.scalars == Scalars::alphaVector)
    set(numbers.pointerMode, GEMMLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);
  if (problem.alphaPerBatch) set(GEMMLT_MATMUL_DESC_ALPHA_BATCH_STRIDE, int64_t{1});
  if (problem.betaPerBatch) set(GEMMLT_MATMUL_DESC_BETA_BATCH_STRIDE, int64_t{1});
  if (problem.unsignedA) set(GEMMLT_MATMUL_DESC_A_INT4_ENCODING_EXT, GEMMLT_INT4_ENCODING_UNSIGNED_BIAS8_EXT);
  if (problem.fastAccumulate) set(numbers.fastAccumulate, int8_t{1});
  if (problem.computeUnitTarget != 0) set(numbers.computeUnitTarget, problem.computeUnitTarget);
  if (problem.uniformity != Uniformity::off)
    set(numbers.uniformity,
        problem.uniformity == Uniformity::columns ? GEMMLT_UNIFORM_COLUMNS : GEMMLT_UNIFORM_ELEMENTS);
}

Parts<void* const*> Descriptors::bindGroups(const MatmulMemory& memory) const {
  const Problem& problem = described.problem;
  const auto* table = reinterpret_cast<const int64_t*>(memory.table);
  if (!problem.groupsOnDevice) {
    std::vector<int64_t>& onHost = (*hostTables_)[{memory.a, memory.b, memory.c, memory.d}];
    if (onHost.empty()) onHost = tableOf(described, memory);
    table = onHost.data();
  }
  // In the table's order: m, n, k, four leading dimensions, A, B, C, D, the bias and two scales.
  const auto array = [&](int position) { return table + position * problem.batch; };
  const auto pointers = [&](int position) { return reinterpret_cast<void* const*>(array(position)); };
  const int swap = problem.transposed ? 1 : 0;
  int attribute = GEMMLT_GROUPED_DESC_M_ARRAY;
  for (const int position : {swap, 1 - swap, 2, 3 + swap, 4 - swap, 5, 6})
    setGroups(groups.get(), attribute++, array(position));
  if (problem.bias != Bias::none) setGroups(groups.get(), GEMMLT_GROUPED_DESC_BIAS_ARRAY, array(11));
  if (problem.scaleA != Scale::none)
    setGroups(groups.get(), GEMMLT_GROUPED_DESC_A_SCALE_ARRAY + swap, array(12));
  if (problem.scaleB != Scale::none)
    setGroups(groups.get(), GEMMLT_GROUPED_DESC_B_SCALE_ARRAY - swap, array(13));
  return {pointers(7 + swap), pointers(8 - swap), pointers(9), pointers(10)};
}

gemmltStatus_t Descriptors::matmul(const Handle& handle, const MatmulMemory& memory,
                                   const gemmltMatmulAlgo_t* algo, Stream stream) const {
  if (operation_) return operation_->run(handle.get(), memory, algo, stream);
  const Problem& problem = described.problem;
  const void* alphaAt = problem.scalars == Scalars::host ? static_cast<const void*>(&alpha) : memory.alpha;
  const void* betaAt = problem.scalars != Scalars::device ? static_cast<const void*>(&beta) : memory.beta;
  const std::span<std::byte> workspace = memory.workspace;
  if (described.stacked()) {
    bindStack(memory);
    return gemmltGroupedMatmulStacked(handle.get(), groups.get(), desc.get(), alphaAt,
                                      memory[callers(problem, Part::a)], a.get(),
                                      memory[callers(problem, Part::b)], b.get(), betaAt, memory.c, c.get(),
                                      memory.d, d.get(), algo, workspace.data(), workspace.size(), stream);
  }
  if (groups) {
    const Parts<void* const*> arrays = bindGroups(memory);
    return gemmltGroupedMatmul(handle.get(), groups.get(), desc.get(), alphaAt, arrays.a, a.get(), arrays.b,
                               b.get(), betaAt, arrays.c, c.get(), arrays.d, d.get(), algo, workspace.data(),
                               workspace.size(), stream);
  }
  const auto at = [&](Part part) {
    const Part own = callers(problem, part);
    if (!problem.pointerArrays) return memory[own];
    return memory.table + static_cast<size_t>(own) * problem.batch * sizeof(void*);
  };
  return api.matmul(handle.get(), desc.get(), alphaAt, at(Part::a), a.get(), at(Part::b), b.get(), betaAt,
                    at(Part::c), c.get(), at(Part::d), d.get(), algo, workspace.data(), workspace.size(),
                    stream);
}

int Descriptors::askHeuristic(const Handle& handle, int count, gemmltMatmulHeuristicResult_t* results) const {
  int found = 0;
  api.check(operation_ ? operation_->heuristic(handle.get(), preference.get(), count, results, &found)
            : groups ? gemmltGroupedMatmulAlgoGetHeuristic(handle.get(), groups.get(), desc.get(), a.get(),
                                                           b.get(), c.get(), d.get(), preference.get(), count,
                                                           results, &found)
                     : api.heuristic(handle.get(), desc.get(), a.get(), b.get(), c.get(), d.get(),
                                     preference.get(), count, results, &found));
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
  check(operation_ ? operation_->checkAlgo(handle.get(), &algo, &result)
        : groups ? gemmltGroupedMatmulAlgoCheck(handle.get(), groups.get(), desc.get(), a.get(), b.get(),
                                                c.get(), d.get(), &algo, &result)
                 : gemmltMatmulAlgoCheck(handle.get(), desc.get(), a.get(), b.get(), c.get(), d.get(), &algo,
                                         &result));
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
