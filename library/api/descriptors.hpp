// What the C API's descriptors hold. Their enums are valid; how their values fit together is checked at use.
#pragma once

#include <gemmlt/gemmlt.h>

#include "kernels/common/groups.hpp"

struct gemmltMatrixLayoutOpaque {
  gemmltDataType_t type;
  uint64_t rows;
  uint64_t columns;
  int64_t ld;
  int64_t batchStride = 0;
  int32_t batchCount = 1;
  gemmltOrder_t order = GEMMLT_ORDER_COL;
  gemmltBatchMode_t batchMode = GEMMLT_BATCH_MODE_STRIDED;
};

struct gemmltMatmulDescOpaque {
  gemmltComputeType_t computeType;
  gemmltDataType_t scaleType;
  gemmltOperation_t transA = GEMMLT_OP_N;
  gemmltOperation_t transB = GEMMLT_OP_N;
  gemmltEpilogue_t epilogue = GEMMLT_EPILOGUE_DEFAULT;
  gemmltDataType_t biasType = GEMMLT_DATATYPE_INVALID;
  void* bias = nullptr;
  const void* scaleA = nullptr;
  const void* scaleB = nullptr;
  const void* scaleC = nullptr;
  const void* scaleD = nullptr;
  const void* scaleAux = nullptr;
  void* aux = nullptr;
  void* amaxD = nullptr;
  void* outScale = nullptr;
  int64_t auxLd = 0;
  int64_t auxBatchStride = 0;
  int64_t alphaBatchStride = 0;
  int64_t betaBatchStride = 0;
  int64_t scaleLineStrideA = 0;
  int64_t scaleBlockStrideA = 0;
  int64_t scaleLineStrideB = 0;
  int64_t scaleBlockStrideB = 0;
  gemmltDataType_t auxType = GEMMLT_DATATYPE_INVALID;
  gemmltPointerMode_t pointerMode = GEMMLT_POINTER_MODE_HOST;
  gemmltMatmulMatrixScale_t scaleModeA = GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
  gemmltMatmulMatrixScale_t scaleModeB = GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
  gemmltMatmulMatrixScale_t outScaleMode = GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
  gemmltDataType_t computeInputA = GEMMLT_DATATYPE_INVALID;
  gemmltDataType_t computeInputB = GEMMLT_DATATYPE_INVALID;
  gemmltInt4Encoding_t int4Encoding = GEMMLT_INT4_ENCODING_SIGNED_EXT;
  gemmltUniformity_t uniformity = GEMMLT_UNIFORM_OFF;
  gemmltGateLayout_t gateLayout = GEMMLT_GATE_HALVES;
  int32_t computeUnitTarget = 0;
  float activationArgument0 = 0;
  float activationArgument1 = 0;
  int8_t fastAccumulate = 0;
};

struct gemmltGroupedDescOpaque {
  int32_t count;
  gemmltArrayLocation_t location = GEMMLT_ARRAYS_ON_HOST;
  int32_t alignment = 16;
  gemmlt::GroupArrays arrays{};  // As the caller set them, and without A, B, C and D.
  int64_t scaleStrideD = 0;
  const int32_t* tokenOffsets = nullptr;
  const int32_t* tokenCounts = nullptr;
  const int32_t* tokenIndices = nullptr;
  int32_t typicalTokens = 0;
};

struct gemmltMatmulPreferenceOpaque {
  uint64_t maxWorkspaceBytes = 0;
  uint32_t searchMode = 0;
  int32_t computeUnitTarget = 0;
};

namespace gemmlt {

using MatrixLayout = gemmltMatrixLayoutOpaque;
using MatmulDesc = gemmltMatmulDescOpaque;
using GroupedDesc = gemmltGroupedDescOpaque;
using Preference = gemmltMatmulPreferenceOpaque;

}  // namespace gemmlt
