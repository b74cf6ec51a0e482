#include "clients/common/operations.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gemmlt::clients {
namespace {

// Every call takes the handle, and then the descriptor.
auto bound(auto call, const auto& desc) {
  return [call, desc](gemmltHandle_t handle, auto... rest) { return call(handle, desc.get(), rest...); };
}

OperationCalls convolutionCalls(const MatmulCase& described, const std::byte* bias) {
  const Problem& problem = described.problem;
  const ConvolutionGeometry geometry = ConvolutionGeometry::of(problem);
  gemmltConvolutionDesc_t desc = nullptr;
  check(gemmltConvolutionDescCreate(&desc, static_cast<gemmltDataType_t>(problem.types.a), geometry.images,
                                    geometry.height, geometry.width, geometry.channels, geometry.filters,
                                    geometry.filterHeight, geometry.filterWidth));
  const std::shared_ptr<gemmltConvolutionDescOpaque> owned(desc, gemmltConvolutionDescDestroy);
  const auto set = [&](int attribute, auto value) {
    check(gemmltConvolutionDescSetAttribute(desc, static_cast<gemmltConvolutionDescAttribute_t>(attribute),
                                            static_cast<const void*>(&value), sizeof(decltype(value))));
  };
  for (int attribute = GEMMLT_CONVOLUTION_DESC_STRIDE_Y; attribute <= GEMMLT_CONVOLUTION_DESC_PAD_RIGHT;
       ++attribute)
    set(attribute, geometry.*kGeometryFields.at(attribute - GEMMLT_CONVOLUTION_DESC_IMAGES).value);
  set(GEMMLT_CONVOLUTION_DESC_OUTPUT_DATA_TYPE, problem.types.output);
  set(GEMMLT_CONVOLUTION_DESC_EPILOGUE, epilogueOf(problem));
  set(GEMMLT_CONVOLUTION_DESC_BIAS_POINTER, bias);
  set(GEMMLT_CONVOLUTION_DESC_BIAS_DATA_TYPE, problem.biasType);
  set(GEMMLT_CONVOLUTION_DESC_EPILOGUE_ACT_ARG0, described.clampLow);
  set(GEMMLT_CONVOLUTION_DESC_EPILOGUE_ACT_ARG1, described.clampHigh);
  set(GEMMLT_CONVOLUTION_DESC_SM_COUNT_TARGET, problem.computeUnitTarget);
  const auto run =
      [desc, alpha = static_cast<float>(described.alpha), beta = static_cast<float>(described.beta)](
          gemmltHandle_t handle, const MatmulMemory& at, const gemmltMatmulAlgo_t* algo, Stream stream) {
        return gemmltConvolution(handle, desc, &alpha, at.b, at.a, &beta, at.c, at.d, algo,
                                 at.workspace.data(), at.workspace.size(), stream);
      };
  return {bound(gemmltConvolutionAlgoGetHeuristic, owned), bound(gemmltConvolutionAlgoCheck, owned), run};
}

OperationCalls transformCalls(const Problem& problem) {
  gemmltTransform3dDesc_t desc = nullptr;
  check(gemmltTransform3dDescCreate(&desc, GEMMLT_R_64F, problem.k, problem.batch));
  const std::shared_ptr<gemmltTransform3dDescOpaque> owned(desc, gemmltTransform3dDescDestroy);
  const auto set = [&](gemmltTransform3dDescAttribute_t attribute, auto value) {
    check(gemmltTransform3dDescSetAttribute(desc, attribute, &value, sizeof value));
  };
  set(GEMMLT_TRANSFORM3D_DESC_INPUT_STRIDE, problem.a.batch);
  set(GEMMLT_TRANSFORM3D_DESC_OUTPUT_STRIDE, problem.d.batch);
  set(GEMMLT_TRANSFORM3D_DESC_SM_COUNT_TARGET, problem.computeUnitTarget);
  const auto run = [desc](gemmltHandle_t handle, const MatmulMemory& at, const gemmltMatmulAlgo_t* algo,
                          Stream stream) {
    return gemmltTransform3d(handle, desc, at.a, at.b, at.d, algo, at.workspace.data(), at.workspace.size(),
                             stream);
  };
  return {bound(gemmltTransform3dAlgoGetHeuristic, owned), bound(gemmltTransform3dAlgoCheck, owned), run};
}

}  // namespace

std::shared_ptr<const OperationCalls> OperationCalls::of(const MatmulCase& described,
                                                         const MatmulMemory& memory) {
  if (isConvolution(described.problem))
    return std::make_shared<OperationCalls>(convolutionCalls(described, memory.bias));
  if (described.problem.operation != Operation::transform3d) return nullptr;
  return std::make_shared<OperationCalls>(transformCalls(described.problem));
}

Problem convolutionProblem(const TypeSet& types, const ConvolutionGeometry& geometry) {
  Problem problem;
  problem.types = types;
  problem.biasType = types.output;
  geometry.applyTo(problem);
  return problem;
}

std::string textOf(const ConvolutionGeometry& g) {
  std::string text = fmt::format("{}x{}x{}x{} {}x{}x{}", g.images, g.height, g.width, g.channels, g.filters,
                                 g.filterHeight, g.filterWidth);
  const auto add = [&](char letter, int64_t usual, std::initializer_list<int64_t> values) {
    if (std::ranges::min(values) != std::ranges::max(values)) {
      text += fmt::format(" {}{}", letter, fmt::join(values, "/"));
    } else if (*values.begin() != usual) {
      text += fmt::format(" {}{}", letter, *values.begin());
    }
  };
  add('s', 1, {g.strideY, g.strideX});
  add('d', 1, {g.dilationY, g.dilationX});
  add('p', 0, {g.padTop, g.padBottom, g.padLeft, g.padRight});
  return text;
}

}  // namespace gemmlt::clients
