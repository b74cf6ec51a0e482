// cuBLASLt's numbers, as of versions 12 and 13.
#include <cstdlib>

#include "library/compat/cublas_numbers.hpp"
#include "library/compat/grants.hpp"
#include "library/compat/intercept.hpp"

namespace gemmlt::compat {
namespace {

constexpr Value kZero[]{0};
constexpr Value kFullMatrix[]{2};
constexpr Value kOrders[]{GEMMLT_ORDER_COL, GEMMLT_ORDER_ROW};
constexpr Value kBatchModes[]{GEMMLT_BATCH_MODE_STRIDED, GEMMLT_BATCH_MODE_POINTER_ARRAY};
constexpr Value kPointerModes[]{GEMMLT_POINTER_MODE_HOST, GEMMLT_POINTER_MODE_DEVICE,
                                GEMMLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST};
// Not ReLU with aux, which is a bit mask there.
constexpr Value kEpilogues[]{
    GEMMLT_EPILOGUE_DEFAULT,     GEMMLT_EPILOGUE_RELU,          GEMMLT_EPILOGUE_BIAS,
    GEMMLT_EPILOGUE_RELU_BIAS,   GEMMLT_EPILOGUE_GELU,          GEMMLT_EPILOGUE_GELU_BIAS,
    GEMMLT_EPILOGUE_GELU_AUX,    GEMMLT_EPILOGUE_GELU_AUX_BIAS, GEMMLT_EPILOGUE_DGELU,
    GEMMLT_EPILOGUE_DGELU_BGRAD, GEMMLT_EPILOGUE_BGRADA,        GEMMLT_EPILOGUE_BGRADB};
// Not the 8-bit scales, which are tiled there.
constexpr Value kScaleModes[]{GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F, GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
                              GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F,
                              GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F};
// It promises the same bits for any range of rows too. Its values differ in the alignment that it assumes.
constexpr Value kBatchInvariances[]{GEMMLT_UNIFORM_OFF,           {1, GEMMLT_UNIFORM_ELEMENTS},
                                    {2, GEMMLT_UNIFORM_ELEMENTS}, {3, GEMMLT_UNIFORM_ELEMENTS},
                                    {4, GEMMLT_UNIFORM_ELEMENTS}, {8, GEMMLT_UNIFORM_ELEMENTS}};

constexpr Attribute kLayoutAttributes[]{
    {0, "TYPE", 4, GEMMLT_MATRIX_LAYOUT_TYPE, kTypes},
    {1, "ORDER", 4, GEMMLT_MATRIX_LAYOUT_ORDER, kOrders},
    {2, "ROWS", 8, GEMMLT_MATRIX_LAYOUT_ROWS},
    {3, "COLS", 8, GEMMLT_MATRIX_LAYOUT_COLS},
    {4, "LD", 8, GEMMLT_MATRIX_LAYOUT_LD},
    {5, "BATCH_COUNT", 4, GEMMLT_MATRIX_LAYOUT_BATCH_COUNT},
    {6, "STRIDED_BATCH_OFFSET", 8, GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET},
    {7, "PLANE_OFFSET", 8, kDropped, kZero},
    {8, "BATCH_MODE", 4, GEMMLT_MATRIX_LAYOUT_BATCH_MODE, kBatchModes},
};

constexpr Attribute kDescAttributes[]{
    {0, "COMPUTE_TYPE", 4, kComputeType, kComputeTypes},
    {1, "SCALE_TYPE", 4, kScaleType, kTypes},
    {2, "POINTER_MODE", 4, GEMMLT_MATMUL_DESC_POINTER_MODE, kPointerModes},
    {3, "TRANSA", 4, GEMMLT_MATMUL_DESC_TRANSA, kOperations},
    {4, "TRANSB", 4, GEMMLT_MATMUL_DESC_TRANSB, kOperations},
    {5, "TRANSC", 4, kDropped, kZero},
    {6, "FILL_MODE", 4, kDropped, kFullMatrix},
    {7, "EPILOGUE", 4, GEMMLT_MATMUL_DESC_EPILOGUE, kEpilogues},
    {8, "BIAS_POINTER", 8, GEMMLT_MATMUL_DESC_BIAS_POINTER},
    {10, "BIAS_BATCH_STRIDE", 8, kDropped, kZero},
    {11, "EPILOGUE_AUX_POINTER", 8, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER},
    {12, "EPILOGUE_AUX_LD", 8, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD},
    {13, "EPILOGUE_AUX_BATCH_STRIDE", 8, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE},
    {14, "ALPHA_VECTOR_BATCH_STRIDE", 8, kDropped, kZero},
    {15, "SM_COUNT_TARGET", 4, GEMMLT_MATMUL_DESC_SM_COUNT_TARGET},
    {17, "A_SCALE_POINTER", 8, GEMMLT_MATMUL_DESC_A_SCALE_POINTER},
    {18, "B_SCALE_POINTER", 8, GEMMLT_MATMUL_DESC_B_SCALE_POINTER},
    {19, "C_SCALE_POINTER", 8, GEMMLT_MATMUL_DESC_C_SCALE_POINTER},
    {20, "D_SCALE_POINTER", 8, GEMMLT_MATMUL_DESC_D_SCALE_POINTER},
    {21, "AMAX_D_POINTER", 8, GEMMLT_MATMUL_DESC_AMAX_D_POINTER},
    {22, "EPILOGUE_AUX_DATA_TYPE", 4, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, kTypes},
    {23, "EPILOGUE_AUX_SCALE_POINTER", 8, kDropped, kZero},
    {24, "EPILOGUE_AUX_AMAX_POINTER", 8, kDropped, kZero},
    {25, "FAST_ACCUM", 1, GEMMLT_MATMUL_DESC_FAST_ACCUM},
    {26, "BIAS_DATA_TYPE", 4, GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE, kTypes},
    {31, "A_SCALE_MODE", 4, GEMMLT_MATMUL_DESC_A_SCALE_MODE, kScaleModes},
    {32, "B_SCALE_MODE", 4, GEMMLT_MATMUL_DESC_B_SCALE_MODE, kScaleModes},
    {33, "C_SCALE_MODE", 4, kDropped, kZero},
    {34, "D_SCALE_MODE", 4, kDropped, kZero},
    {35, "EPILOGUE_AUX_SCALE_MODE", 4, kDropped, kZero},
    {36, "D_OUT_SCALE_POINTER", 8, kDropped, kZero},
    {37, "D_OUT_SCALE_MODE", 4, kDropped, kZero},
    {38, "EMULATION_DESCRIPTOR", 8, kDropped, kZero},
    {41, "BATCH_INVARIANCE_FLAGS", 4, GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT, kBatchInvariances},
};
static_assert(std::size(kDescAttributes) <= Attributes::kCapacity);

constexpr std::array kLibraries{"libcublasLt.so.13", "libcublasLt.so.12"};

// A program that sets or reads an algo's SPLITK_NUM or REDUCTION_SCHEME relies on how that algo sums.
Status noteAccess(Status status, RealAlgo algo, int attribute) try {
  constexpr int kSplitCount = 2;
  constexpr int kReductionScheme = 3;
  if (status == Status::success && (attribute == kSplitCount || attribute == kReductionScheme))
    noteSplitIsChosen(algo);
  return status;
} catch (const std::bad_alloc&) {
  return kVendor.allocFailed;
}

}  // namespace

constinit const Interface kLt{"cublasLt", "Matmul", "MatmulPreferenceGetAttribute", kLibraries};

constinit const Vendor kVendor{.layout = {kLayoutAttributes, 64},
                               .desc = {kDescAttributes, 184},
                               .algoBytes = 64,
                               .resultBytes = 96,
                               .allocFailed = kAllocFailed,
                               .executionFailed = kExecutionFailed,
                               .tf32Override = "NVIDIA_TF32_OVERRIDE"};

// gemmlt adds parts of K in the compute type. Every scheme takes workspace, so a limit with no room for one
// is also a way to forbid them, and the only one that PyTorch has for FP8. A limit of 0 is just the default.
bool preferenceForbidsSplit(const RealLibrary* library, RealPreference preference, uint64_t workspaceLimit) {
  constexpr int kReductionSchemeMask = 3;
  constexpr uint32_t kInComputeType = 2;
  constexpr uint64_t kTokenWorkspace = 1024;
  uint32_t schemes = 0;
  size_t written = 0;
  forward(library, &RealLibrary::preferenceGet, preference, kReductionSchemeMask, &schemes, sizeof(schemes),
          &written);
  return (schemes & kInComputeType) == 0 || (workspaceLimit != 0 && workspaceLimit <= kTokenWorkspace);
}

gemmltUniformity_t standingUniformity(const RealLibrary* /*library*/, RealHandle /*handle*/) {
  static const bool kAsked = [] {
    const char* flags = std::getenv("CUBLAS_BATCH_INVARIANCE_FLAGS");
    return flags != nullptr && std::string_view(flags).find_first_not_of('0') != std::string_view::npos;
  }();
  return kAsked ? GEMMLT_UNIFORM_ELEMENTS : GEMMLT_UNIFORM_OFF;
}

// NOLINTBEGIN(readability-identifier-naming)
GEMMLT_INTERCEPT(kLt, cublasLtMatrixLayoutInit_internal, Descriptor layout, size_t size, int type,
                 uint64_t rows, uint64_t columns, int64_t ld) {
  return makeLayout(GEMMLT_CALLER, {&layout, size}, type, rows, columns, ld);
}

GEMMLT_INTERCEPT(kLt, cublasLtMatmulDescInit_internal, Descriptor desc, size_t size, int computeType,
                 int scaleType) {
  return makeDesc(GEMMLT_CALLER, {&desc, size}, computeType, scaleType);
}

GEMMLT_INTERCEPT(kLt, cublasLtMatmulAlgoCheck, RealHandle handle, Descriptor desc, Descriptor a, Descriptor b,
                 Descriptor c, Descriptor d, RealAlgo algo, std::byte* result) {
  const Status status = forward(realLibraryOf(GEMMLT_CALLER, desc), &RealLibrary::algoCheck, handle, desc, a,
                                b, c, d, algo, result);
  return status == Status::success ? noteWorkspace(algo, {desc, a, b, c, d}, workspaceIn(result)) : status;
}

GEMMLT_INTERCEPT(kLt, cublasLtMatmulAlgoConfigSetAttribute, RealAlgo algo, int attribute, const void* buffer,
                 size_t size) {
  return noteAccess(
      forward(realLibraryOf(GEMMLT_CALLER), &RealLibrary::algoSet, algo, attribute, buffer, size), algo,
      attribute);
}

GEMMLT_INTERCEPT(kLt, cublasLtMatmulAlgoConfigGetAttribute, RealAlgo algo, int attribute, void* buffer,
                 size_t size, size_t* written) {
  return noteAccess(
      forward(realLibraryOf(GEMMLT_CALLER), &RealLibrary::algoGet, algo, attribute, buffer, size, written),
      algo, attribute);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace gemmlt::compat
