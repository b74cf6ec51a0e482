// The calls of the 3D transform.
#include "library/api/attributes.hpp"
#include "library/api/operation_calls.hpp"
#include "library/api/overlap.hpp"
#include "library/api/validate.hpp"
#include "library/problem/operations.hpp"

struct gemmltTransform3dDescOpaque {
  gemmltDataType_t type;
  gemmlt::TransformGeometry geometry;
  int32_t computeUnitTarget = 0;
};

namespace gemmlt {

using Transform3dDesc = gemmltTransform3dDescOpaque;

template <class Visit>
void visitField(Transform3dDesc& desc, gemmltTransform3dDescAttribute_t attribute, const Visit& visit) {
  switch (attribute) {
    GEMMLT_FIELD(TRANSFORM3D_DESC, SIDE, desc.geometry.side);
    GEMMLT_FIELD(TRANSFORM3D_DESC, COUNT, desc.geometry.count);
    GEMMLT_FIELD(TRANSFORM3D_DESC, INPUT_STRIDE, desc.geometry.inputStride);
    GEMMLT_FIELD(TRANSFORM3D_DESC, OUTPUT_STRIDE, desc.geometry.outputStride);
    GEMMLT_FIELD(TRANSFORM3D_DESC, DATA_TYPE, desc.type);
    GEMMLT_FIELD(TRANSFORM3D_DESC, SM_COUNT_TARGET, desc.computeUnitTarget);
  }
  failUnknown(attribute, "attribute");
}

namespace {

Problem problemOf(const Transform3dDesc* desc) {
  if (notNull(desc, "desc")->type != GEMMLT_R_64F)
    fail(kUnsupported, "DATA_TYPE is {}, but the 3D transform takes R_64F", nameOf(desc->type));
  Problem problem = desc->geometry.problem();
  problem.computeUnitTarget = checkedComputeUnitTarget(desc->computeUnitTarget);
  return problem;
}

// The input is A, and the matrix is B.
Operands operandsOf(const Problem& problem, MatmulPointers pointers) {
  constexpr double kAlpha = 1;
  constexpr double kBeta = 0;
  pointers.alpha = &kAlpha;
  pointers.beta = &kBeta;
  Operands operands = factorsOf(problem, {GEMMLT_COMPUTE_64F, GEMMLT_R_64F}, pointers).operands;
  operands.a = input(pointers.a, "input", DataType::f64);
  operands.b = input(pointers.b, "matrix", DataType::f64);
  operands.d = output(pointers.d, "output", DataType::f64);

  const int64_t slab = problem.k * problem.k;
  const auto tensors = [&](const char* name, const std::byte* data, const Strides& strides) {
    return Region::ofMatrices(name, data, DataType::f64, problem.k * slab, 1, problem.batch, strides);
  };
  refuseOverlaps(
      std::array{tensors("output", operands.d, problem.d), Region::ofWorkspace(operands.workspace)},
      std::array{tensors("input", operands.a, problem.a),
                 Region::ofVector("matrix", operands.b, DataType::f64, slab)});
  return operands;
}

}  // namespace
}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltTransform3dDescCreate(gemmltTransform3dDesc_t* desc, gemmltDataType_t type, int64_t side,
                                           int64_t count) {
  return guarded(GEMMLT_CALL(desc, type, side, count), [&] {
    notNull(desc, "desc");
    *desc = new Transform3dDesc{known(type, "type"), {side, count}};
  });
}

gemmltStatus_t gemmltTransform3dDescDestroy(gemmltTransform3dDesc_t desc) {
  return destroy(__func__, "desc", desc);
}

gemmltStatus_t gemmltTransform3dDescSetAttribute(gemmltTransform3dDesc_t desc,
                                                 gemmltTransform3dDescAttribute_t attribute,
                                                 const void* buffer, size_t sizeInBytes) {
  return accessField(__func__, "desc", desc, attribute, SetField{buffer, sizeInBytes});
}

gemmltStatus_t gemmltTransform3dDescGetAttribute(gemmltTransform3dDesc_t desc,
                                                 gemmltTransform3dDescAttribute_t attribute, void* buffer,
                                                 size_t sizeInBytes, size_t* sizeWritten) {
  return accessField(__func__, "desc", desc, attribute, GetField{buffer, sizeInBytes, sizeWritten});
}

gemmltStatus_t gemmltTransform3dAlgoGetHeuristic(gemmltHandle_t handle, gemmltTransform3dDesc_t desc,
                                                 gemmltMatmulPreference_t preference, int requestedAlgoCount,
                                                 gemmltMatmulHeuristicResult_t results[],
                                                 int* returnAlgoCount) {
  return heuristicOf<Transform3dDesc>(__func__, handle, problemOf, desc,
                                      {preference, requestedAlgoCount, results, returnAlgoCount});
}

gemmltStatus_t gemmltTransform3dAlgoCheck(gemmltHandle_t handle, gemmltTransform3dDesc_t desc,
                                          const gemmltMatmulAlgo_t* algo,
                                          gemmltMatmulHeuristicResult_t* result) {
  return algoCheckOf<Transform3dDesc>(__func__, handle, problemOf, desc, algo, result);
}

gemmltStatus_t gemmltTransform3d(gemmltHandle_t handle, gemmltTransform3dDesc_t desc, const void* input,
                                 const void* matrix, void* output, const gemmltMatmulAlgo_t* algo,
                                 void* workspace, size_t workspaceSizeInBytes, void* stream) {
  return guarded(
      GEMMLT_CALL(handle, desc, input, matrix, output, algo, workspace, workspaceSizeInBytes, stream), [&] {
        Handle& owner = checked(handle);
        const Problem problem = problemOf(desc);
        Operands operands = operandsOf(problem, {nullptr, input, matrix, nullptr, nullptr, output, workspace,
                                                 workspaceSizeInBytes, stream});
        run("gemmltTransform3d", owner, problem, operands, algo);
      });
}
