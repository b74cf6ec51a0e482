// gemmltMatrixTransform, and its descriptor.
#include <cmath>

#include "library/api/attributes.hpp"
#include "library/api/handle.hpp"
#include "library/api/overlap.hpp"
#include "library/api/validate.hpp"
#include "library/api/word_orders.hpp"

struct gemmltMatrixTransformDescOpaque {
  gemmltDataType_t scaleType;
  gemmltPointerMode_t pointerMode = GEMMLT_POINTER_MODE_HOST;
  gemmltOperation_t transA = GEMMLT_OP_N;
  gemmltOperation_t transB = GEMMLT_OP_N;
  int32_t codeOffset = 0;
  const int32_t* rowIndices = nullptr;
};

namespace gemmlt {

using TransformDesc = gemmltMatrixTransformDescOpaque;

template <class Visit>
void visitField(TransformDesc& desc, gemmltMatrixTransformDescAttributes_t attribute, const Visit& visit) {
  switch (attribute) {
    GEMMLT_FIELD(MATRIX_TRANSFORM_DESC, SCALE_TYPE, desc.scaleType);
    GEMMLT_FIELD(MATRIX_TRANSFORM_DESC, POINTER_MODE, desc.pointerMode);
    GEMMLT_FIELD(MATRIX_TRANSFORM_DESC, TRANSA, desc.transA);
    GEMMLT_FIELD(MATRIX_TRANSFORM_DESC, TRANSB, desc.transB);
    GEMMLT_FIELD(MATRIX_TRANSFORM_DESC, CODE_OFFSET, desc.codeOffset);
    GEMMLT_FIELD(MATRIX_TRANSFORM_DESC, ROW_INDICES, desc.rowIndices);
  }
  failUnknown(attribute, "attribute");
}

namespace {

bool holdsCodes(const MatrixLayout& layout) { return bitsOf(typeOf(layout.type)) == 4; }

// The type that a matrix's elements are added up in.
DataType arithmeticOf(gemmltDataType_t type, const char* name) {
  switch (type) {
    case GEMMLT_R_32F:
    case GEMMLT_R_16F:
    case GEMMLT_R_16BF:
    case GEMMLT_R_8F_E4M3:
    case GEMMLT_R_8F_E5M2:
    case GEMMLT_R_8F_E4M3_FNUZ:
    case GEMMLT_R_8F_E5M2_FNUZ: return DataType::f32;
    case GEMMLT_R_64F: return DataType::f64;
    case GEMMLT_R_4F_E2M1:  // Its codes are only copied.
    case GEMMLT_R_4I:
    case GEMMLT_R_8I:
    case GEMMLT_R_32I: return DataType::i32;
    default:
      fail(kUnsupported, "the type of {} is {}, which a transform does not support", name, nameOf(type));
  }
}

void checkScaleType(const TransformDesc& desc, const MatrixLayout& c, DataType arithmetic) {
  if (desc.pointerMode == GEMMLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST)
    fail(kUnsupported, "a transform does not support {}", nameOf(desc.pointerMode));
  const DataType scale = typeOf(desc.scaleType);
  const bool converts = arithmetic == DataType::f32 ? scale == DataType::f16 || scale == DataType::bf16
                                                    : arithmetic == DataType::i32 && scale == DataType::f32;
  if (scale != arithmetic && (!converts || desc.pointerMode != GEMMLT_POINTER_MODE_HOST)) {
    fail(kUnsupported, "SCALE_TYPE is {}, but a C of {} with {} takes alpha and beta as {}",
         nameOf(desc.scaleType), nameOf(c.type), nameOf(desc.pointerMode), apiName(arithmetic));
  }
}

// hipBLASLt's callers scale integers by an f32.
ScalarArgument hostFactor(const void* pointer, const char* name, const TransformDesc& desc,
                          DataType arithmetic) {
  const ScalarArgument factor = readScalar(notNull(pointer, name), desc.scaleType);
  if (arithmetic != DataType::i32 || desc.scaleType == GEMMLT_R_32I) return factor;
  const auto value = factor.value.as<float>();
  if (value != std::trunc(value) || std::abs(value) >= 0x1p31F)
    fail(kUnsupported, "{} is {}, but integers are scaled only by whole numbers below 2^31", name, value);
  return {Scalar::of(static_cast<int32_t>(value)), factor.isZero};
}

template <class Byte>
MatrixView<Byte> viewOf(Byte* data, const MatrixLayout& layout, const char* name,
                        gemmltOperation_t operation) {
  if (layout.batchMode != GEMMLT_BATCH_MODE_STRIDED)
    fail(kUnsupported, "the batch mode of {} is {}, which a transform does not support", name,
         nameOf(layout.batchMode));
  const MatrixLayout stored = withoutWordOrder(layout, name);
  const Strides strides = stridesOf(stored, name);
  const int32_t run = swizzleRunOf(stored, name);
  MatrixView<Byte> view{data, 1, run != 0 ? 0 : strides.ld, strides.batch, typeOf(layout.type), run};
  if (layout.order == GEMMLT_ORDER_COL_INTERLEAVE8) view.packing = Packing::interleavedWord;
  if (isShuffled(layout)) view.packing = Packing::shuffled;
  if (layout.order == GEMMLT_ORDER_ROW_PACK8) {
    view.packing = Packing::word;
    std::swap(view.columnStride, view.eightStride);
  }
  if ((layout.order == GEMMLT_ORDER_ROW) != (operation != GEMMLT_OP_N))
    std::swap(view.rowStride, view.columnStride);
  return view;
}

Region regionOf(const char* name, const void* data, const MatrixLayout& given) {
  const MatrixLayout layout = withoutWordOrder(given, name);
  const auto rows = static_cast<int64_t>(layout.rows);
  const auto columns = static_cast<int64_t>(layout.columns);
  const bool rowOrder = layout.order == GEMMLT_ORDER_ROW;
  return Region::ofMatrices(name, data, typeOf(layout.type), rowOrder ? columns : rows,
                            rowOrder ? rows : columns, layout.batchCount, stridesOf(layout, name),
                            isSwizzled(layout));
}

template <class Byte>
auto placesOf(const MatrixView<Byte>& view) {
  return std::tuple(view.rowStride, view.columnStride, view.batchStride, bitsOf(view.type), view.swizzleRun,
                    view.packing, view.eightStride);
}

MatrixView<const std::byte> termOf(const void* data, const MatrixLayout& layout, const char* name,
                                   gemmltOperation_t operation, const MatrixLayout& cLayout,
                                   const MatrixTransform& transform) {
  const bool plain = operation == GEMMLT_OP_N;
  const bool gathers = transform.rowsOfA.indices != nullptr;
  if ((!gathers && (plain ? layout.rows : layout.columns) != cLayout.rows) ||
      (plain ? layout.columns : layout.rows) != cLayout.columns || layout.batchCount != cLayout.batchCount) {
    fail(kInvalid, "{} is {} with {}, but must then have the {} and the batch count of C, {}", name,
         describe(layout), nameOf(operation), gathers ? "columns" : "shape", describe(cLayout));
  }
  if (layout.type != cLayout.type && (transform.copies || holdsCodes(layout))) {
    fail(kUnsupported, "{} is {} and C is {}, but with 4-bit codes or ROW_INDICES they must have one type",
         name, nameOf(layout.type), nameOf(cLayout.type));
  }
  if (arithmeticOf(layout.type, name) != transform.arithmetic) {
    fail(kUnsupported,
         "{} is {} and C is {}, but all must be f64, all integers, or all floats of up to 32 bits", name,
         nameOf(layout.type), nameOf(cLayout.type));
  }
  const auto view = viewOf(input(data, name, typeOf(layout.type)), layout, name, operation);
  const MatrixView<std::byte>& c = transform.c;
  if (view.data == c.data && (gathers || placesOf(view) != placesOf(c)))
    fail(kInvalid, "{} and C are one buffer, so each element must keep its place", name);
  if (view.data != c.data) refuseOverlap(regionOf("C", c.data, cLayout), regionOf(name, data, layout));
  return view;
}

void checkFactorsOfCopy(const TransformDesc& desc, const void* alpha, const void* beta, DataType arithmetic) {
  const auto refuse = [](std::string_view found, std::string_view wanted) {
    fail(kUnsupported, "{}, but with 4-bit codes or ROW_INDICES a transform only copies, and needs {}", found,
         wanted);
  };
  if (desc.pointerMode != GEMMLT_POINTER_MODE_HOST)
    refuse(fmt::format("POINTER_MODE is {}", nameOf(desc.pointerMode)), "POINTER_MODE_HOST");
  const auto valueOf = [&](const void* factor, const char* name) -> double {
    const Scalar value = hostFactor(factor, name, desc, arithmetic).value;
    if (arithmetic == DataType::i32) return value.as<int32_t>();
    return arithmetic == DataType::f64 ? value.as<double>() : value.as<float>();
  };
  if (const double value = valueOf(alpha, "alpha"); value != 1)
    refuse(fmt::format("alpha is {}", value), "1");
  if (const double value = beta == nullptr ? 0 : valueOf(beta, "beta"); value != 0)
    refuse(fmt::format("beta is {}", value), "0");
}

// Completes a copy, which has its C.
void readCopy(const TransformDesc& desc, const void* a, const MatrixLayout& aLayout,
              const MatrixLayout& cLayout, MatrixTransform& transform) {
  transform.codeOffset = static_cast<uint32_t>(desc.codeOffset);
  if (desc.rowIndices != nullptr) {
    input(desc.rowIndices, "ROW_INDICES", DataType::i32);
    refuseOverlap(regionOf("C", transform.c.data, cLayout),
                  Region::ofVector("ROW_INDICES", desc.rowIndices, DataType::i32, transform.rows));
    const uint64_t rows = desc.transA == GEMMLT_OP_N ? aLayout.rows : aLayout.columns;
    // No index reaches further, and a negative one must stay outside.
    transform.rowsOfA = {desc.rowIndices, static_cast<uint32_t>(lesser(rows, uint64_t{1} << 31))};
  }
  transform.a = termOf(a, aLayout, "A", desc.transA, cLayout, transform);
  if (transform.a.swizzleRun != 0 || transform.c.swizzleRun != 0) {
    fail(kUnsupported, "the order of A is {} and that of C is {}, but ROW_INDICES takes no COL16_4R* order",
         nameOf(aLayout.order), nameOf(cLayout.order));
  }
}

}  // namespace
}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltMatrixTransformDescCreate(gemmltMatrixTransformDesc_t* desc,
                                               gemmltDataType_t scaleType) {
  return guarded(GEMMLT_CALL(desc, scaleType), [&] {
    notNull(desc, "desc");
    *desc = new TransformDesc{.scaleType = known(scaleType, "scaleType")};
  });
}

gemmltStatus_t gemmltMatrixTransformDescDestroy(gemmltMatrixTransformDesc_t desc) {
  return destroy(__func__, "desc", desc);
}

gemmltStatus_t gemmltMatrixTransformDescSetAttribute(gemmltMatrixTransformDesc_t desc,
                                                     gemmltMatrixTransformDescAttributes_t attribute,
                                                     const void* buffer, size_t sizeInBytes) {
  return accessField(__func__, "desc", desc, attribute, SetField{buffer, sizeInBytes});
}

gemmltStatus_t gemmltMatrixTransformDescGetAttribute(gemmltMatrixTransformDesc_t desc,
                                                     gemmltMatrixTransformDescAttributes_t attribute,
                                                     void* buffer, size_t sizeInBytes, size_t* sizeWritten) {
  return accessField(__func__, "desc", desc, attribute, GetField{buffer, sizeInBytes, sizeWritten});
}

gemmltStatus_t gemmltMatrixTransform(gemmltHandle_t handle, gemmltMatrixTransformDesc_t desc,
                                     const void* alpha, const void* a, gemmltMatrixLayout_t aLayout,
                                     const void* beta, const void* b, gemmltMatrixLayout_t bLayout, void* c,
                                     gemmltMatrixLayout_t cLayout, void* stream) {
  return guarded(GEMMLT_CALL(handle, desc, alpha, a, aLayout, beta, b, bLayout, c, cLayout, stream), [&] {
    Backend& backend = *checked(handle).backend;
    MatrixTransform transform{};
    transform.arithmetic = arithmeticOf(notNull(cLayout, "cLayout")->type, "C");
    checkScaleType(*notNull(desc, "desc"), *cLayout, transform.arithmetic);
    if (cLayout->batchCount < 1)
      fail(kInvalid, "the batch count of C is {}, but must be at least 1", cLayout->batchCount);
    if (desc->codeOffset != 0 && cLayout->type != GEMMLT_R_4I)
      fail(kInvalid, "CODE_OFFSET is {}, but is only for R_4I, and C is {}", desc->codeOffset,
           nameOf(cLayout->type));
    checkDistinctInAnyOrder(*cLayout, "C");
    if (cLayout->rows == 0 || cLayout->columns == 0) return;
    transform.rows = cLayout->rows;
    transform.columns = cLayout->columns;
    transform.batch = cLayout->batchCount;
    transform.c = viewOf(output(c, "C", typeOf(cLayout->type)), *cLayout, "C", GEMMLT_OP_N);
    transform.copies = holdsCodes(*cLayout) || desc->rowIndices != nullptr;
    if (transform.copies) {
      checkFactorsOfCopy(*desc, alpha, b == nullptr ? beta : notNull(beta, "beta"), transform.arithmetic);
      readCopy(*desc, a, *notNull(aLayout, "aLayout"), *cLayout, transform);
      return backend.transform(transform, static_cast<Stream>(stream));
    }

    // Gives whether the factor's matrix is read. A factor on the device may be 0, so its matrix may be null.
    const auto read = [&](const void* factor, const char* name, const void* matrix, Scalar& onHost,
                          const std::byte*& onDevice) {
      if (desc->pointerMode == GEMMLT_POINTER_MODE_DEVICE) {
        if (matrix == nullptr) return false;
        onDevice = input(factor, name, transform.arithmetic);
        refuseOverlap(regionOf("C", c, *cLayout), Region::ofVector(name, factor, transform.arithmetic));
        return true;
      }
      if (factor == nullptr && matrix == nullptr) return false;
      const ScalarArgument value = hostFactor(factor, name, *desc, transform.arithmetic);
      onHost = value.value;
      return !value.isZero;
    };
    if (read(alpha, "alpha", a, transform.alpha, transform.deviceAlpha))
      transform.a = termOf(a, *notNull(aLayout, "aLayout"), "A", desc->transA, *cLayout, transform);
    if (read(beta, "beta", b, transform.beta, transform.deviceBeta))
      transform.b = termOf(b, *notNull(bLayout, "bLayout"), "B", desc->transB, *cLayout, transform);
    backend.transform(transform, static_cast<Stream>(stream));
  });
}
