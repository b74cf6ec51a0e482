// The calls of one matmul.
#include "kernels/common/support/arguments.hpp"
#include "library/api/enum_names.hpp"
#include "library/api/guard.hpp"
#include "library/api/launch.hpp"
#include "library/api/matmul_regions.hpp"
#include "library/api/validate.hpp"
#include "library/log/launch_log.hpp"
#include "library/support/partial_write.hpp"

namespace gemmlt {
namespace {

constexpr const char* kHeuristic = "gemmltMatmulAlgoGetHeuristic";
constexpr const char* kMatmul = "gemmltMatmul";

Problem problemOn(const Handle& handle, const MatmulDesc* desc, const MatrixLayout* a, const MatrixLayout* b,
                  const MatrixLayout* c, const MatrixLayout* d) {
  Problem problem = problemOf(desc, a, b, c, d);
  handle.tighten(problem.uniformity);
  return problem;
}

bool sumsOperand(const Problem& problem) {
  return problem.bias == Bias::gradientOfA || problem.bias == Bias::gradientOfB;
}

// BGRADA or BGRADB alone, as the matmul whose other operand is empty.
void sumOperand(Handle& handle, Problem problem, Operands operands) {
  (problem.bias == Bias::gradientOfA ? problem.n : problem.m) = 0;
  operands.extras.amax = nullptr;
  handle.backend->launch(problem, {}, operands, handle.caller);
}

Veto checkBatch(Handle& handle, const Problem& problem, const Operands& operands) {
  if (const auto refusal = handle.backend->takeRefusal(handle.caller)) {
    log::warnOnce(*refusal);  // A drop-in hands a failed call over, so its caller sees no status.
    fail(GEMMLT_STATUS_EXECUTION_FAILED, "{}; this call has done nothing", *refusal);
  }
  return handle.backend->checkBatch(batchOf(problem, operands), operands.stream, handle.caller);
}

void finishEmpty(Handle& handle, const Problem& problem, const Operands& operands) {
  checkOverlap(problem, operands);
  if (problem.amax)
    handle.backend->transform(zeroingOf(operands.extras.amax, 1, DataType::f32), operands.stream);
  if (operands.biasGradient == nullptr) return;
  if (sumsOperand(problem)) return sumOperand(handle, problem, operands);
  handle.backend->transform(zeroingOf(operands.biasGradient, problem.m, problem.biasType), operands.stream);
}

}  // namespace
}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltMatmulAlgoGetHeuristic(gemmltHandle_t handle, gemmltMatmulDesc_t desc,
                                            gemmltMatrixLayout_t aLayout, gemmltMatrixLayout_t bLayout,
                                            gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
                                            gemmltMatmulPreference_t preference, int requestedAlgoCount,
                                            gemmltMatmulHeuristicResult_t results[], int* returnAlgoCount) {
  return guarded(
      GEMMLT_CALL(handle, desc, aLayout, bLayout, cLayout, dLayout, preference, requestedAlgoCount), [&] {
        Handle& owner = checked(handle);
        offerAlgos(kHeuristic, owner, {.problem = problemOn(owner, desc, aLayout, bLayout, cLayout, dLayout)},
                   {preference, requestedAlgoCount, results, returnAlgoCount});
      });
}

gemmltStatus_t gemmltMatmulAlgoCheck(gemmltHandle_t handle, gemmltMatmulDesc_t desc,
                                     gemmltMatrixLayout_t aLayout, gemmltMatrixLayout_t bLayout,
                                     gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
                                     const gemmltMatmulAlgo_t* algo, gemmltMatmulHeuristicResult_t* result) {
  return guarded(GEMMLT_CALL(handle, desc, aLayout, bLayout, cLayout, dLayout, algo), [&] {
    Handle& owner = checked(handle);
    checkAlgo(owner, problemOn(owner, desc, aLayout, bLayout, cLayout, dLayout), algo, result);
  });
}

gemmltStatus_t gemmltMatmul(gemmltHandle_t handle, gemmltMatmulDesc_t desc, const void* alpha, const void* a,
                            gemmltMatrixLayout_t aLayout, const void* b, gemmltMatrixLayout_t bLayout,
                            const void* beta, const void* c, gemmltMatrixLayout_t cLayout, void* d,
                            gemmltMatrixLayout_t dLayout, const gemmltMatmulAlgo_t* algo, void* workspace,
                            size_t workspaceSizeInBytes, void* stream) {
  return guarded(
      GEMMLT_CALL(handle, desc, alpha, a, aLayout, b, bLayout, beta, c, cLayout, d, dLayout, algo, workspace,
                  workspaceSizeInBytes, stream),
      [&] {
        Handle& owner = checked(handle);
        const Problem problem = problemOn(owner, desc, aLayout, bLayout, cLayout, dLayout);
        const MatmulPointers pointers{alpha, a, b, beta, c, d, workspace, workspaceSizeInBytes, stream};
        if (isEmpty(problem)) return finishEmpty(owner, problem, sideOperandsOf(problem, *desc, pointers));
        Operands operands = operandsOf(problem, *desc, pointers);
        checkOverlap(problem, operands);
        if (problem.pointerArrays) operands.extras.veto = checkBatch(owner, problem, operands);
        if (log::enabled(log::kTrace)) [[unlikely]] {
          log::write(log::kTrace, kMatmul,
                     "A={} Adesc={} B={} Bdesc={} C={} Cdesc={} D={} Ddesc={} computeDesc={} workSpace={} "
                     "workSpaceSizeInBytes={} alpha={} beta={} stream={}",
                     a, describe(*aLayout), b, describe(*bLayout), c, describe(*cLayout), d,
                     describe(*dLayout), describe(*desc), workspace, workspaceSizeInBytes,
                     log::textOf(operands.alpha, problem.types.math),
                     log::textOf(operands.beta, problem.types.math), stream);
        }
        if (operands.a != nullptr || !sumsOperand(problem))
          return run(kMatmul, owner, problem, operands, algo);

        // The gradient does not depend on alpha, but a matmul without a product sums nothing.
        const Operands summed = sideOperandsOf(problem, *desc, pointers);
        Operands both = operands;
        both.a = summed.a;
        both.b = summed.b;
        checkOverlap(problem, both);
        run(kMatmul, owner, problem, operands, algo);
        continueWriting(true, [&] { sumOperand(owner, problem, summed); });
      });
}
