#include "library/api/descriptors.hpp"

#include "library/api/attributes.hpp"

namespace gemmlt {

template <class Visit>
void visitField(MatrixLayout& layout, gemmltMatrixLayoutAttribute_t attribute, const Visit& visit) {
  switch (attribute) {
    GEMMLT_FIELD(MATRIX_LAYOUT, BATCH_COUNT, layout.batchCount);
    GEMMLT_FIELD(MATRIX_LAYOUT, STRIDED_BATCH_OFFSET, layout.batchStride);
    GEMMLT_FIELD(MATRIX_LAYOUT, TYPE, layout.type);
    GEMMLT_FIELD(MATRIX_LAYOUT, ORDER, layout.order);
    GEMMLT_FIELD(MATRIX_LAYOUT, ROWS, layout.rows);
    GEMMLT_FIELD(MATRIX_LAYOUT, COLS, layout.columns);
    GEMMLT_FIELD(MATRIX_LAYOUT, LD, layout.ld);
    GEMMLT_FIELD(MATRIX_LAYOUT, BATCH_MODE, layout.batchMode);
  }
  failUnknown(attribute, "attribute");
}

template <class Visit>
void visitField(MatmulDesc& desc, gemmltMatmulDescAttributes_t attribute, const Visit& visit) {
  switch (attribute) {
    GEMMLT_FIELD(MATMUL_DESC, TRANSA, desc.transA);
    GEMMLT_FIELD(MATMUL_DESC, TRANSB, desc.transB);
    GEMMLT_FIELD(MATMUL_DESC, EPILOGUE, desc.epilogue);
    GEMMLT_FIELD(MATMUL_DESC, BIAS_POINTER, desc.bias);
    GEMMLT_FIELD(MATMUL_DESC, BIAS_DATA_TYPE, desc.biasType);
    GEMMLT_FIELD(MATMUL_DESC, A_SCALE_POINTER, desc.scaleA);
    GEMMLT_FIELD(MATMUL_DESC, B_SCALE_POINTER, desc.scaleB);
    GEMMLT_FIELD(MATMUL_DESC, C_SCALE_POINTER, desc.scaleC);
    GEMMLT_FIELD(MATMUL_DESC, D_SCALE_POINTER, desc.scaleD);
    GEMMLT_FIELD(MATMUL_DESC, EPILOGUE_AUX_SCALE_POINTER, desc.scaleAux);
    GEMMLT_FIELD(MATMUL_DESC, EPILOGUE_AUX_POINTER, desc.aux);
    GEMMLT_FIELD(MATMUL_DESC, EPILOGUE_AUX_LD, desc.auxLd);
    GEMMLT_FIELD(MATMUL_DESC, EPILOGUE_AUX_BATCH_STRIDE, desc.auxBatchStride);
    GEMMLT_FIELD(MATMUL_DESC, POINTER_MODE, desc.pointerMode);
    GEMMLT_FIELD(MATMUL_DESC, AMAX_D_POINTER, desc.amaxD);
    GEMMLT_FIELD(MATMUL_DESC, EPILOGUE_AUX_DATA_TYPE, desc.auxType);
    GEMMLT_FIELD(MATMUL_DESC, A_SCALE_MODE, desc.scaleModeA);
    GEMMLT_FIELD(MATMUL_DESC, B_SCALE_MODE, desc.scaleModeB);
    GEMMLT_FIELD(MATMUL_DESC, SM_COUNT_TARGET, desc.computeUnitTarget);
    GEMMLT_FIELD(MATMUL_DESC, COMPUTE_INPUT_TYPE_A_EXT, desc.computeInputA);
    GEMMLT_FIELD(MATMUL_DESC, COMPUTE_INPUT_TYPE_B_EXT, desc.computeInputB);
    GEMMLT_FIELD(MATMUL_DESC, EPILOGUE_ACT_ARG0_EXT, desc.activationArgument0);
    GEMMLT_FIELD(MATMUL_DESC, EPILOGUE_ACT_ARG1_EXT, desc.activationArgument1);
    GEMMLT_FIELD(MATMUL_DESC, UNIFORM_SUMMATION_ORDER_EXT, desc.uniformity);
    GEMMLT_FIELD(MATMUL_DESC, A_INT4_ENCODING_EXT, desc.int4Encoding);
    GEMMLT_FIELD(MATMUL_DESC, FAST_ACCUM, desc.fastAccumulate);
    GEMMLT_FIELD(MATMUL_DESC, ALPHA_BATCH_STRIDE, desc.alphaBatchStride);
    GEMMLT_FIELD(MATMUL_DESC, BETA_BATCH_STRIDE, desc.betaBatchStride);
    GEMMLT_FIELD(MATMUL_DESC, A_SCALE_LINE_STRIDE, desc.scaleLineStrideA);
    GEMMLT_FIELD(MATMUL_DESC, A_SCALE_BLOCK_STRIDE, desc.scaleBlockStrideA);
    GEMMLT_FIELD(MATMUL_DESC, B_SCALE_LINE_STRIDE, desc.scaleLineStrideB);
    GEMMLT_FIELD(MATMUL_DESC, B_SCALE_BLOCK_STRIDE, desc.scaleBlockStrideB);
    GEMMLT_FIELD(MATMUL_DESC, D_OUT_SCALE_POINTER, desc.outScale);
    GEMMLT_FIELD(MATMUL_DESC, D_OUT_SCALE_MODE, desc.outScaleMode);
    GEMMLT_FIELD(MATMUL_DESC, GATE_LAYOUT, desc.gateLayout);
  }
  failUnknown(attribute, "attribute");
}

template <class Visit>
void visitField(Preference& preference, gemmltMatmulPreferenceAttributes_t attribute, const Visit& visit) {
  switch (attribute) {
    GEMMLT_FIELD(MATMUL_PREF, SEARCH_MODE, preference.searchMode);
    GEMMLT_FIELD(MATMUL_PREF, MAX_WORKSPACE_BYTES, preference.maxWorkspaceBytes);
    GEMMLT_FIELD(MATMUL_PREF, SM_COUNT_TARGET, preference.computeUnitTarget);
  }
  failUnknown(attribute, "attribute");
}

}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltMatrixLayoutCreate(gemmltMatrixLayout_t* layout, gemmltDataType_t type, uint64_t rows,
                                        uint64_t cols, int64_t ld) {
  return guarded(GEMMLT_CALL(layout, type, rows, cols, ld), [&] {
    notNull(layout, "layout");
    *layout = new MatrixLayout{.type = known(type, "type"), .rows = rows, .columns = cols, .ld = ld};
  });
}

gemmltStatus_t gemmltMatmulDescCreate(gemmltMatmulDesc_t* desc, gemmltComputeType_t computeType,
                                      gemmltDataType_t scaleType) {
  return guarded(GEMMLT_CALL(desc, computeType, scaleType), [&] {
    notNull(desc, "desc");
    *desc = new MatmulDesc{.computeType = known(computeType, "computeType"),
                           .scaleType = known(scaleType, "scaleType")};
  });
}

gemmltStatus_t gemmltMatmulPreferenceCreate(gemmltMatmulPreference_t* preference) {
  return guarded(GEMMLT_CALL(preference), [&] {
    notNull(preference, "preference");
    *preference = new Preference;
  });
}

gemmltStatus_t gemmltMatrixLayoutDestroy(gemmltMatrixLayout_t layout) {
  return destroy(__func__, "layout", layout);
}

gemmltStatus_t gemmltMatrixLayoutSetAttribute(gemmltMatrixLayout_t layout,
                                              gemmltMatrixLayoutAttribute_t attribute, const void* buffer,
                                              size_t sizeInBytes) {
  return accessField(__func__, "layout", layout, attribute, SetField{buffer, sizeInBytes});
}

gemmltStatus_t gemmltMatrixLayoutGetAttribute(gemmltMatrixLayout_t layout,
                                              gemmltMatrixLayoutAttribute_t attribute, void* buffer,
                                              size_t sizeInBytes, size_t* sizeWritten) {
  return accessField(__func__, "layout", layout, attribute, GetField{buffer, sizeInBytes, sizeWritten});
}

gemmltStatus_t gemmltMatmulDescDestroy(gemmltMatmulDesc_t desc) { return destroy(__func__, "desc", desc); }

gemmltStatus_t gemmltMatmulDescSetAttribute(gemmltMatmulDesc_t desc, gemmltMatmulDescAttributes_t attribute,
                                            const void* buffer, size_t sizeInBytes) {
  return accessField(__func__, "desc", desc, attribute, SetField{buffer, sizeInBytes});
}

gemmltStatus_t gemmltMatmulDescGetAttribute(gemmltMatmulDesc_t desc, gemmltMatmulDescAttributes_t attribute,
                                            void* buffer, size_t sizeInBytes, size_t* sizeWritten) {
  return accessField(__func__, "desc", desc, attribute, GetField{buffer, sizeInBytes, sizeWritten});
}

gemmltStatus_t gemmltMatmulPreferenceDestroy(gemmltMatmulPreference_t preference) {
  return destroy(__func__, "preference", preference);
}

gemmltStatus_t gemmltMatmulPreferenceSetAttribute(gemmltMatmulPreference_t preference,
                                                  gemmltMatmulPreferenceAttributes_t attribute,
                                                  const void* buffer, size_t sizeInBytes) {
  return accessField(__func__, "preference", preference, attribute, SetField{buffer, sizeInBytes});
}

gemmltStatus_t gemmltMatmulPreferenceGetAttribute(gemmltMatmulPreference_t preference,
                                                  gemmltMatmulPreferenceAttributes_t attribute, void* buffer,
                                                  size_t sizeInBytes, size_t* sizeWritten) {
  return accessField(__func__, "preference", preference, attribute,
                     GetField{buffer, sizeInBytes, sizeWritten});
}
