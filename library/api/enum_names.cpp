#include "library/api/enum_names.hpp"

#include "library/problem/epilogues.hpp"

namespace gemmlt {

// These are switches, so that the compiler reports a value that is missing here.
// clang-format off
#define NAMES(Enum, cases) std::string_view nameOf(Enum value) { switch (value) { cases } return {}; }
#define NAME(value) case GEMMLT_##value: return #value;

NAMES(gemmltBackend_t, NAME(BACKEND_HIP) NAME(BACKEND_CUDA) NAME(BACKEND_HOST))
NAMES(gemmltOperation_t, NAME(OP_N) NAME(OP_T) NAME(OP_C))
NAMES(gemmltComputeType_t,
    NAME(COMPUTE_16F) NAME(COMPUTE_16F_PEDANTIC) NAME(COMPUTE_32F) NAME(COMPUTE_32F_PEDANTIC)
    NAME(COMPUTE_32F_FAST_16F) NAME(COMPUTE_32F_FAST_16BF) NAME(COMPUTE_32F_FAST_TF32) NAME(COMPUTE_64F)
    NAME(COMPUTE_64F_PEDANTIC) NAME(COMPUTE_32I) NAME(COMPUTE_32I_PEDANTIC) NAME(COMPUTE_32F_FAST_8F_FNUZ)
    NAME(COMPUTE_32F_FAST_8BF_FNUZ) NAME(COMPUTE_32F_FAST_8F8BF_FNUZ) NAME(COMPUTE_32F_FAST_8BF8F_FNUZ)
    NAME(COMPUTE_32F_EMULATED_16BFX9))
NAMES(gemmltDataType_t,
    NAME(R_32F) NAME(R_64F) NAME(R_16F) NAME(R_8I) NAME(C_32F) NAME(C_64F) NAME(C_16F) NAME(C_8I)
    NAME(R_8U) NAME(C_8U) NAME(R_32I) NAME(C_32I) NAME(R_32U) NAME(C_32U) NAME(R_16BF) NAME(C_16BF)
    NAME(R_4I) NAME(C_4I) NAME(R_4U) NAME(C_4U) NAME(R_16I) NAME(C_16I) NAME(R_16U) NAME(C_16U) NAME(R_64I)
    NAME(C_64I) NAME(R_64U) NAME(C_64U) NAME(R_8F_E4M3) NAME(R_8F_E5M2) NAME(R_8F_UE8M0) NAME(R_6F_E2M3)
    NAME(R_6F_E3M2) NAME(R_4F_E2M1) NAME(DATATYPE_INVALID) NAME(R_8F_E4M3_FNUZ) NAME(R_8F_E5M2_FNUZ))
NAMES(gemmltPointerMode_t,
    NAME(POINTER_MODE_HOST) NAME(POINTER_MODE_DEVICE) NAME(POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST))
NAMES(gemmltMatmulMatrixScale_t,
    NAME(MATMUL_MATRIX_SCALE_SCALAR_32F) NAME(MATMUL_MATRIX_SCALE_VEC16_UE4M3)
    NAME(MATMUL_MATRIX_SCALE_VEC32_UE8M0) NAME(MATMUL_MATRIX_SCALE_OUTER_VEC_32F)
    NAME(MATMUL_MATRIX_SCALE_VEC128_32F) NAME(MATMUL_MATRIX_SCALE_BLK128x128_32F)
    NAME(MATMUL_MATRIX_SCALE_BLK32_UE8M0_32_8_EXT)
    NAME(MATMUL_MATRIX_SCALE_VEC32_16BF_EXT) NAME(MATMUL_MATRIX_SCALE_VEC64_16BF_EXT)
    NAME(MATMUL_MATRIX_SCALE_VEC128_16BF_EXT) NAME(MATMUL_MATRIX_SCALE_VEC32_16BF_ZP_EXT)
    NAME(MATMUL_MATRIX_SCALE_VEC64_16BF_ZP_EXT) NAME(MATMUL_MATRIX_SCALE_VEC128_16BF_ZP_EXT)
    NAME(MATMUL_MATRIX_SCALE_VEC32_16F_EXT) NAME(MATMUL_MATRIX_SCALE_VEC64_16F_EXT)
    NAME(MATMUL_MATRIX_SCALE_VEC128_16F_EXT) NAME(MATMUL_MATRIX_SCALE_VEC32_16F_ZP_EXT)
    NAME(MATMUL_MATRIX_SCALE_VEC64_16F_ZP_EXT) NAME(MATMUL_MATRIX_SCALE_VEC128_16F_ZP_EXT))
NAMES(gemmltInt4Encoding_t, NAME(INT4_ENCODING_SIGNED_EXT) NAME(INT4_ENCODING_UNSIGNED_BIAS8_EXT))
NAMES(gemmltUniformity_t, NAME(UNIFORM_OFF) NAME(UNIFORM_COLUMNS) NAME(UNIFORM_ELEMENTS))
NAMES(gemmltGateLayout_t, NAME(GATE_HALVES) NAME(GATE_INTERLEAVED))
NAMES(gemmltOrder_t,
    NAME(ORDER_COL) NAME(ORDER_ROW) NAME(ORDER_COL16_4R16) NAME(ORDER_COL16_4R8) NAME(ORDER_COL16_4R4)
    NAME(ORDER_COL16_4R2) NAME(ORDER_ROW_PACK8) NAME(ORDER_COL_INTERLEAVE8) NAME(ORDER_COL_SHUFFLE32))
NAMES(gemmltBatchMode_t, NAME(BATCH_MODE_STRIDED) NAME(BATCH_MODE_POINTER_ARRAY))
NAMES(gemmltGemmType_t, NAME(GEMM) NAME(GROUPED_GEMM))
NAMES(gemmltArrayLocation_t, NAME(ARRAYS_ON_HOST) NAME(ARRAYS_ON_DEVICE))

#undef NAME
#define NAME(value) case GEMMLT_##value: return "GEMMLT_" #value;

NAMES(gemmltStatus_t,
    NAME(STATUS_SUCCESS) NAME(STATUS_NOT_INITIALIZED) NAME(STATUS_ALLOC_FAILED) NAME(STATUS_INVALID_VALUE)
    NAME(STATUS_MAPPING_ERROR) NAME(STATUS_EXECUTION_FAILED) NAME(STATUS_INTERNAL_ERROR)
    NAME(STATUS_NOT_SUPPORTED) NAME(STATUS_ARCH_MISMATCH) NAME(STATUS_HANDLE_IS_NULLPTR)
    NAME(STATUS_INVALID_ENUM) NAME(STATUS_UNKNOWN))
// clang-format on

std::string_view nameOf(gemmltEpilogue_t value) {
  const ApiEpilogue* row = findEpilogue(value);
  return row != nullptr ? row->name : "";
}

std::string describe(const MatrixLayout& layout) {
  std::string text = fmt::format("[type={} rows={} cols={} ld={}", nameOf(layout.type), layout.rows,
                                 layout.columns, layout.ld);
  if (layout.batchCount != 1)
    text += fmt::format(" batch_count={} batch_stride={}", layout.batchCount, layout.batchStride);
  if (layout.batchMode != GEMMLT_BATCH_MODE_STRIDED)
    text += fmt::format(" batch_mode={}", nameOf(layout.batchMode));
  if (layout.order != GEMMLT_ORDER_COL) text += fmt::format(" order={}", nameOf(layout.order));
  return text + ']';
}

std::string describe(const MatmulDesc& desc) {
  return fmt::format(
      "[computeType={} scaleType={} transA={} transB={} epilogue={} biasPointer={}{}{}]",
      nameOf(desc.computeType), nameOf(desc.scaleType), nameOf(desc.transA), nameOf(desc.transB),
      nameOf(desc.epilogue), desc.bias,
      desc.uniformity == GEMMLT_UNIFORM_OFF ? "" : fmt::format(" uniformity={}", nameOf(desc.uniformity)),
      desc.gateLayout == GEMMLT_GATE_HALVES ? "" : fmt::format(" gateLayout={}", nameOf(desc.gateLayout)));
}

}  // namespace gemmlt
