// The calls of a forward convolution.
#include "library/api/attributes.hpp"
#include "library/api/operation_calls.hpp"
#include "library/api/overlap.hpp"
#include "library/api/validate.hpp"
#include "library/problem/operations.hpp"

struct gemmltConvolutionDescOpaque {
  gemmltDataType_t type;
  gemmlt::ConvolutionGeometry geometry;
  gemmltDataType_t outputType = GEMMLT_DATATYPE_INVALID;
  gemmlt::MatmulDesc matmul{GEMMLT_COMPUTE_32F, GEMMLT_R_32F};
};

namespace gemmlt {

using ConvolutionDesc = gemmltConvolutionDescOpaque;

template <class Visit>
void visitOutputSide(const char* name, const ConvolutionDesc& desc, ConvolutionAxis Convolution::* axis,
                     const Visit& visit) {
  if constexpr (std::is_same_v<Visit, SetField>) {
    fail(kInvalid, "{} follows from the other attributes, so it cannot be set", name);
  } else {
    Problem problem;
    desc.geometry.applyTo(problem);
    visit(name, int64_t{(problem.convolution.*axis).output});
  }
}

template <class Visit>
void visitField(ConvolutionDesc& desc, gemmltConvolutionDescAttribute_t attribute, const Visit& visit) {
  if (attribute >= GEMMLT_CONVOLUTION_DESC_IMAGES && attribute <= GEMMLT_CONVOLUTION_DESC_PAD_RIGHT) {
    const GeometryField& field = kGeometryFields.at(attribute - GEMMLT_CONVOLUTION_DESC_IMAGES);
    return visit(field.attribute, desc.geometry.*field.value);
  }
  MatmulDesc& matmul = desc.matmul;
  switch (attribute) {
    case GEMMLT_CONVOLUTION_DESC_OUTPUT_HEIGHT:
      return visitOutputSide("OUTPUT_HEIGHT", desc, &Convolution::y, visit);
    case GEMMLT_CONVOLUTION_DESC_OUTPUT_WIDTH:
      return visitOutputSide("OUTPUT_WIDTH", desc, &Convolution::x, visit);
      GEMMLT_FIELD(CONVOLUTION_DESC, DATA_TYPE, desc.type);
      GEMMLT_FIELD(CONVOLUTION_DESC, OUTPUT_DATA_TYPE, desc.outputType);
      GEMMLT_FIELD(CONVOLUTION_DESC, EPILOGUE, matmul.epilogue);
      GEMMLT_FIELD(CONVOLUTION_DESC, BIAS_POINTER, matmul.bias);
      GEMMLT_FIELD(CONVOLUTION_DESC, BIAS_DATA_TYPE, matmul.biasType);
      GEMMLT_FIELD(CONVOLUTION_DESC, EPILOGUE_ACT_ARG0, matmul.activationArgument0);
      GEMMLT_FIELD(CONVOLUTION_DESC, EPILOGUE_ACT_ARG1, matmul.activationArgument1);
      GEMMLT_FIELD(CONVOLUTION_DESC, SM_COUNT_TARGET, matmul.computeUnitTarget);
    default: failUnknown(attribute, "attribute");
  }
}

namespace {

Problem problemOf(const ConvolutionDesc* desc) {
  const gemmltDataType_t type = notNull(desc, "desc")->type;
  const gemmltDataType_t outputType = desc->outputType == GEMMLT_DATATYPE_INVALID ? type : desc->outputType;
  if (type != GEMMLT_R_16F && type != GEMMLT_R_16BF)
    fail(kUnsupported, "DATA_TYPE is {}, but a convolution takes R_16F or R_16BF", nameOf(type));
  if (outputType != type && outputType != GEMMLT_R_32F)
    fail(kUnsupported, "OUTPUT_DATA_TYPE is {}, but must be {} or R_32F", nameOf(outputType), nameOf(type));

  Problem problem;
  problem.types = {typeOf(type), typeOf(type), typeOf(outputType), Math::f32};
  readMatmulDesc(desc->matmul, problem);
  if (problem.aux || problem.sumsBiasGradient() || problem.gated()) {
    fail(kUnsupported, "EPILOGUE is {}, but a convolution has no aux matrix and no gradient or gate",
         nameOf(desc->matmul.epilogue));
  }
  desc->geometry.applyTo(problem);
  return problem;
}

// The filters are A, and the input is B.
Operands operandsOf(const Problem& problem, const ConvolutionDesc& desc, const MatmulPointers& pointers) {
  auto [operands, readsProduct, readsResidual] = factorsOf(problem, desc.matmul, pointers);
  const TypeSet& types = problem.types;
  operands.d = output(pointers.d, "output", types.output);
  if (readsProduct) {
    operands.b = input(pointers.b, "input", types.b);
    operands.a = input(pointers.a, "filters", types.a);
  }
  if (readsResidual) operands.c = input(pointers.c, "residual", types.output);
  if (problem.bias != Bias::none) operands.bias = input(desc.matmul.bias, "BIAS_POINTER", problem.biasType);

  const int64_t outputs = problem.m * problem.n;
  refuseOverlaps(std::array{Region::ofVector("output", operands.d, types.output, outputs),
                            Region::ofWorkspace(operands.workspace)},
                 std::array{Region::ofVector("input", operands.b, types.b, desc.geometry.inputElements()),
                            Region::ofVector("filters", operands.a, types.a, problem.m * problem.k),
                            Region::ofVector("residual", operands.c == operands.d ? nullptr : operands.c,
                                             types.output, outputs),
                            Region::ofVector("the bias", operands.bias, problem.biasType, problem.m)});
  return operands;
}

}  // namespace
}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltConvolutionDescCreate(gemmltConvolutionDesc_t* desc, gemmltDataType_t type,
                                           int64_t images, int64_t height, int64_t width, int64_t channels,
                                           int64_t filters, int64_t filterHeight, int64_t filterWidth) {
  return guarded(
      GEMMLT_CALL(desc, type, images, height, width, channels, filters, filterHeight, filterWidth), [&] {
        notNull(desc, "desc");
        *desc = new ConvolutionDesc{known(type, "type"),
                                    {images, height, width, channels, filters, filterHeight, filterWidth}};
      });
}

gemmltStatus_t gemmltConvolutionDescDestroy(gemmltConvolutionDesc_t desc) {
  return destroy(__func__, "desc", desc);
}

gemmltStatus_t gemmltConvolutionDescSetAttribute(gemmltConvolutionDesc_t desc,
                                                 gemmltConvolutionDescAttribute_t attribute,
                                                 const void* buffer, size_t sizeInBytes) {
  return accessField(__func__, "desc", desc, attribute, SetField{buffer, sizeInBytes});
}

gemmltStatus_t gemmltConvolutionDescGetAttribute(gemmltConvolutionDesc_t desc,
                                                 gemmltConvolutionDescAttribute_t attribute, void* buffer,
                                                 size_t sizeInBytes, size_t* sizeWritten) {
  return accessField(__func__, "desc", desc, attribute, GetField{buffer, sizeInBytes, sizeWritten});
}

gemmltStatus_t gemmltConvolutionAlgoGetHeuristic(gemmltHandle_t handle, gemmltConvolutionDesc_t desc,
                                                 gemmltMatmulPreference_t preference, int requestedAlgoCount,
                                                 gemmltMatmulHeuristicResult_t results[],
                                                 int* returnAlgoCount) {
  return heuristicOf<ConvolutionDesc>(__func__, handle, problemOf, desc,
                                      {preference, requestedAlgoCount, results, returnAlgoCount});
}

gemmltStatus_t gemmltConvolutionAlgoCheck(gemmltHandle_t handle, gemmltConvolutionDesc_t desc,
                                          const gemmltMatmulAlgo_t* algo,
                                          gemmltMatmulHeuristicResult_t* result) {
  return algoCheckOf<ConvolutionDesc>(__func__, handle, problemOf, desc, algo, result);
}

gemmltStatus_t gemmltConvolution(gemmltHandle_t handle, gemmltConvolutionDesc_t desc, const void* alpha,
                                 const void* input, const void* filters, const void* beta,
                                 const void* residual, void* output, const gemmltMatmulAlgo_t* algo,
                                 void* workspace, size_t workspaceSizeInBytes, void* stream) {
  return guarded(GEMMLT_CALL(handle, desc, alpha, input, filters, beta, residual, output, algo, workspace,
                             workspaceSizeInBytes, stream),
                 [&] {
                   Handle& owner = checked(handle);
                   const Problem problem = problemOf(desc);
                   Operands operands = operandsOf(problem, *desc,
                                                  {alpha, filters, input, beta, residual, output, workspace,
                                                   workspaceSizeInBytes, stream});
                   run("gemmltConvolution", owner, problem, operands, algo);
                 });
}
