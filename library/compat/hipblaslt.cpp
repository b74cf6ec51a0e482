// hipBLASLt's numbers, which are ours. The lists leave out what its versions disagree on.
#include "library/compat/intercept.hpp"

#define GEMMLT_COPY_MATMUL "_ZN13hipblaslt_ext10copyMatmulEP27hipblasLtMatmulDescOpaque_tS1_"
#define GEMMLT_IS_ALGO_SUPPORTED                                                  \
  "_ZN13hipblaslt_ext21matmulIsAlgoSupportedEPvP27hipblasLtMatmulDescOpaque_tPKv" \
  "P29hipblasLtMatrixLayoutOpaque_tS6_S4_S6_S6_R22_hipblasLtMatmulAlgo_tRm"

namespace gemmlt::compat {
namespace {

constexpr Value kZero[]{0};
// Not 16F, for which the type of alpha and beta is in doubt.
constexpr Value kComputeTypes[]{GEMMLT_COMPUTE_32F,           GEMMLT_COMPUTE_32F_FAST_16F,
                                GEMMLT_COMPUTE_32F_FAST_16BF, GEMMLT_COMPUTE_32F_FAST_TF32,
                                GEMMLT_COMPUTE_64F,           GEMMLT_COMPUTE_32I};
// Not row order, which its released matmuls ignore.
constexpr Value kOrders[]{GEMMLT_ORDER_COL, GEMMLT_ORDER_COL16_4R16, GEMMLT_ORDER_COL16_4R8,
                          GEMMLT_ORDER_COL16_4R4, GEMMLT_ORDER_COL16_4R2};
// Not DEVICE, which it accepts but does not implement.
constexpr Value kPointerModes[]{GEMMLT_POINTER_MODE_HOST, GEMMLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST};
constexpr Value kScaleModes[]{GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F, GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
                              GEMMLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0,
                              GEMMLT_MATMUL_MATRIX_SCALE_BLK32_UE8M0_32_8_EXT};

// With -1 a descriptor follows its handle.
constexpr Value kUniformities[]{{-1, GEMMLT_UNIFORM_OFF}, GEMMLT_UNIFORM_OFF, GEMMLT_UNIFORM_COLUMNS};

// gemmlt itself refuses the types, epilogues and other enum values that it does not know. hipBLASLt takes any
// buffer that is large enough, and its own clients give the size of a pointer for some enums.
#define GEMMLT_SAME(kind, name, size, ...) \
  {GEMMLT_##kind##_##name, #name, size, GEMMLT_##kind##_##name, {__VA_ARGS__}, Buffer::orLarger}

constexpr Attribute kLayoutAttributes[]{
    GEMMLT_SAME(MATRIX_LAYOUT, BATCH_COUNT, 4), GEMMLT_SAME(MATRIX_LAYOUT, STRIDED_BATCH_OFFSET, 8),
    GEMMLT_SAME(MATRIX_LAYOUT, TYPE, 4),        GEMMLT_SAME(MATRIX_LAYOUT, ORDER, 4, kOrders),
    GEMMLT_SAME(MATRIX_LAYOUT, ROWS, 8),        GEMMLT_SAME(MATRIX_LAYOUT, COLS, 8),
    GEMMLT_SAME(MATRIX_LAYOUT, LD, 8),          GEMMLT_SAME(MATRIX_LAYOUT, BATCH_MODE, 4),
};

constexpr Attribute kDescAttributes[]{
    {kComputeType, "the compute type", 4, kComputeType, kComputeTypes},
    {kScaleType, "the scale type", 4, kScaleType},
    GEMMLT_SAME(MATMUL_DESC, TRANSA, 4),
    GEMMLT_SAME(MATMUL_DESC, TRANSB, 4),
    GEMMLT_SAME(MATMUL_DESC, EPILOGUE, 4),
    GEMMLT_SAME(MATMUL_DESC, BIAS_POINTER, 8),
    GEMMLT_SAME(MATMUL_DESC, BIAS_DATA_TYPE, 4),
    GEMMLT_SAME(MATMUL_DESC, A_SCALE_POINTER, 8),
    GEMMLT_SAME(MATMUL_DESC, B_SCALE_POINTER, 8),
    GEMMLT_SAME(MATMUL_DESC, C_SCALE_POINTER, 8),
    GEMMLT_SAME(MATMUL_DESC, D_SCALE_POINTER, 8),
    GEMMLT_SAME(MATMUL_DESC, EPILOGUE_AUX_SCALE_POINTER, 8, kZero),  // Its kernels do not apply this.
    GEMMLT_SAME(MATMUL_DESC, EPILOGUE_AUX_POINTER, 8),
    GEMMLT_SAME(MATMUL_DESC, EPILOGUE_AUX_LD, 8),
    GEMMLT_SAME(MATMUL_DESC, EPILOGUE_AUX_BATCH_STRIDE, 8),
    GEMMLT_SAME(MATMUL_DESC, POINTER_MODE, 4, kPointerModes),
    GEMMLT_SAME(MATMUL_DESC, AMAX_D_POINTER, 8),
    GEMMLT_SAME(MATMUL_DESC, EPILOGUE_AUX_DATA_TYPE, 4),
    GEMMLT_SAME(MATMUL_DESC, A_SCALE_MODE, 4, kScaleModes),
    GEMMLT_SAME(MATMUL_DESC, B_SCALE_MODE, 4, kScaleModes),
    GEMMLT_SAME(MATMUL_DESC, SM_COUNT_TARGET, 4),
    GEMMLT_SAME(MATMUL_DESC, COMPUTE_INPUT_TYPE_A_EXT, 4),
    GEMMLT_SAME(MATMUL_DESC, COMPUTE_INPUT_TYPE_B_EXT, 4),
    // In version 0.x these two numbers are pointers to vector scales, which their size of 8 gives away.
    {102, "EPILOGUE_ACT_ARG0_EXT", 4, GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT},
    {103, "EPILOGUE_ACT_ARG1_EXT", 4, GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT},
    {104, "STREAMK_TILE_SCHEDULING_EXT", 4, kDropped, kZero, Buffer::orLarger},
    {105, "UNIFORM_SUMMATION_ORDER_EXT", 4, GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT, kUniformities,
     Buffer::orLarger},
};
static_assert(std::size(kDescAttributes) <= Attributes::kCapacity);

constexpr std::array kLibraries{"libhipblaslt.so.1", "libhipblaslt.so.0"};

}  // namespace

constinit const Interface kLt{"hipblasLt", "Matmul", "MatmulPreferenceGetAttribute", kLibraries};

constinit const Vendor kVendor{.layout = {kLayoutAttributes},
                               .desc = {kDescAttributes},
                               .algoBytes = sizeof(gemmltMatmulAlgo_t),
                               .resultBytes = sizeof(gemmltMatmulHeuristicResult_t),
                               .allocFailed = Status{GEMMLT_STATUS_ALLOC_FAILED},
                               .executionFailed = Status{GEMMLT_STATUS_EXECUTION_FAILED},
                               .tf32Override = "HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32"};

bool preferenceForbidsSplit(const RealLibrary* /*library*/, RealPreference /*preference*/,
                            uint64_t /*workspaceLimit*/) {
  return false;
}

gemmltUniformity_t standingUniformity(const RealLibrary* library, RealHandle handle) {
  int32_t uniform = 0;
  forward(library, &RealLibrary::getUniformSummationOrder, handle, &uniform);
  return uniform != 0 ? GEMMLT_UNIFORM_COLUMNS : GEMMLT_UNIFORM_OFF;
}

// hipblaslt_ext::matmulIsAlgoSupported, the one other call that gives an algo's workspace.
GEMMLT_INTERCEPT_AS(kLt, isAlgoSupported, GEMMLT_IS_ALGO_SUPPORTED, RealHandle handle, Descriptor desc,
                    const void* alpha, Descriptor a, Descriptor b, const void* beta, Descriptor c,
                    Descriptor d, RealAlgo algo, size_t& workspaceBytes) {
  const RealLibrary* library = realLibraryOf(GEMMLT_CALLER, desc);
  if (library == nullptr) return Status::notInitialized;
  decltype(&isAlgoSupported) ask = Symbol{plainDlsym()(library->copy.scope, GEMMLT_IS_ALGO_SUPPORTED)};
  const Status status = callReal(ask, handle, desc, alpha, a, b, beta, c, d, algo, workspaceBytes);
  return status == Status::success ? noteWorkspace(algo, {desc, a, b, c, d}, workspaceBytes) : status;
}

// hipblaslt_ext::copyMatmul, the one other call that changes a descriptor.
GEMMLT_INTERCEPT_AS(kLt, copyMatmul, GEMMLT_COPY_MATMUL, Descriptor source, Descriptor target) {
  const RealLibrary* library = forget(GEMMLT_CALLER, target);
  if (library == nullptr) return Status::notInitialized;
  decltype(&copyMatmul) copy = Symbol{plainDlsym()(library->copy.scope, GEMMLT_COPY_MATMUL)};
  return callReal(copy, source, target);
}

}  // namespace gemmlt::compat
