#include "library/api/descriptors.hpp"

#include "library/api/descriptor_access.hpp"

namespace gemmlt {

template <class Visit>
void visitField(MatrixLayout& layout, gemmltMatrixLayoutAttribute_t attribute, const Visit& visit) {
  switch (attribute) {
    case GEMMLT_MATRIX_LAYOUT_BATCH_COUNT: return visit("BATCH_COUNT", layout.batchCount);
    case GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return visit("STRIDED_BATCH_OFFSET", layout.batchStride);
    case GEMMLT_MATRIX_LAYOUT_TYPE: return visit("TYPE", layout.type);
    case GEMMLT_MATRIX_LAYOUT_ORDER: return visit("ORDER", layout.order);
    case GEMMLT_MATRIX_LAYOUT_ROWS: return visit("ROWS", layout.rows);
    case GEMMLT_MATRIX_LAYOUT_COLS: return visit("COLS", layout.columns);
    case GEMMLT_MATRIX_LAYOUT_LD: return visit("LD", layout.ld);
    case GEMMLT_MATRIX_LAYOUT_BATCH_MODE: return visit("BATCH_MODE", layout.batchMode);
  }
  failUnknown(attribute, "attribute");
}

template <class Visit>
void visitField(MatmulDesc& desc, gemmltMatmulDescAttributes_t attribute, const Visit& visit) {
  switch (attribute) {
    case GEMMLT_MATMUL_DESC_TRANSA: return visit("TRANSA", desc.transA);
    case GEMMLT_MATMUL_DESC_TRANSB: return visit("TRANSB", desc.transB);
    case GEMMLT_MATMUL_DESC_EPILOGUE: return visit("EPILOGUE", desc.epilogue);
    case GEMMLT_MATMUL_DESC_BIAS_POINTER: return visit("BIAS_POINTER", desc.bias);
    case GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE: return visit("BIAS_DATA_TYPE", desc.biasType);
    case GEMMLT_MATMUL_DESC_A_SCALE_POINTER: return visit("A_SCALE_POINTER", desc.scaleA);
    case GEMMLT_MATMUL_DESC_B_SCALE_POINTER: return visit("B_SCALE_POINTER", desc.scaleB);
    case GEMMLT_MATMUL_DESC_C_SCALE_POINTER: return visit("C_SCALE_POINTER", desc.scaleC);
    case GEMMLT_MATMUL_DESC_D_SCALE_POINTER: return visit("D_SCALE_POINTER", desc.scaleD);
    case GEMMLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER:
      return visit("EPILOGUE_AUX_SCALE_POINTER", desc.scaleAux);
    case GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER: return visit("EPILOGUE_AUX_POINTER", desc.aux);
    case GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD: return visit("EPILOGUE_AUX_LD", desc.auxLd);
    case GEMMLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE:
      return visit("EPILOGUE_AUX_BATCH_STRIDE", desc.auxBatchStride);
    case GEMMLT_MATMUL_DESC_POINTER_MODE: return visit("POINTER_MODE", desc.pointerMode);
    case GEMMLT_MATMUL_DESC_AMAX_D_POINTER: return visit("AMAX_D_POINTER", desc.amaxD);
    case GEMMLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE: return visit("EPILOGUE_AUX_DATA_TYPE", desc.auxType);
    case GEMMLT_MATMUL_DESC_A_SCALE_MODE: return visit("A_SCALE_MODE", desc.scaleModeA);
    case GEMMLT_MATMUL_DESC_B_SCALE_MODE: return visit("B_SCALE_MODE", desc.scaleModeB);
    case GEMMLT_MATMUL_DESC_SM_COUNT_TARGET: return visit("SM_COUNT_TARGET", desc.computeUnitTarget);
    case GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT:
      return visit("COMPUTE_INPUT_TYPE_A_EXT", desc.computeInputA);
    case GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT:
      return visit("COMPUTE_INPUT_TYPE_B_EXT", desc.computeInputB);
    case GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT:
      return visit("EPILOGUE_ACT_ARG0_EXT", desc.activationArgument0);
    case GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT:
      return visit("EPILOGUE_ACT_ARG1_EXT", desc.activationArgument1);
    case GEMMLT_MATMUL_DESC_FAST_ACCUM: return visit("FAST_ACCUM", desc.fastAccumulate);
  }
  failUnknown(attribute, "attribute");
}

template <class Visit>
void visitField(Preference& preference, gemmltMatmulPreferenceAttributes_t attribute, const Visit& visit) {
  switch (attribute) {
    case GEMMLT_MATMUL_PREF_SEARCH_MODE: return visit("SEARCH_MODE", preference.searchMode);
    case GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
      return visit("MAX_WORKSPACE_BYTES", preference.maxWorkspaceBytes);
    case GEMMLT_MATMUL_PREF_SM_COUNT_TARGET: return visit("SM_COUNT_TARGET", preference.computeUnitTarget);
  }
  failUnknown(attribute, "attribute");
}

}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltMatrixLayoutCreate(gemmltMatrixLayout_t* layout, gemmltDataType_t type, uint64_t rows,
                                        uint64_t cols, int64_t ld) {
  log::write(log::kApi, __func__, "layout={} type={} rows={} cols={} ld={}", layout, type, rows, cols, ld);
  return guarded(__func__, [&] {
    notNull(layout, "layout");
    *layout = new MatrixLayout{.type = known(type, "type"), .rows = rows, .columns = cols, .ld = ld};
  });
}

gemmltStatus_t gemmltMatmulDescCreate(gemmltMatmulDesc_t* desc, gemmltComputeType_t computeType,
                                      gemmltDataType_t scaleType) {
  log::write(log::kApi, __func__, "desc={} computeType={} scaleType={}", desc, computeType, scaleType);
  return guarded(__func__, [&] {
    notNull(desc, "desc");
    *desc = new MatmulDesc{.computeType = known(computeType, "computeType"),
                           .scaleType = known(scaleType, "scaleType")};
  });
}

gemmltStatus_t gemmltMatmulPreferenceCreate(gemmltMatmulPreference_t* preference) {
  log::write(log::kApi, __func__, "preference={}", preference);
  return guarded(__func__, [&] {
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
