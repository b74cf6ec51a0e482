// The descriptors of the convolution and of the 3D transform, behind the calls that Descriptors makes.
#pragma once

#include <functional>

#include "clients/common/matmul.hpp"
#include "library/problem/operations.hpp"

namespace gemmlt::clients {

// In a convolution's case, A is the filters and B the input. In a transform's, A is the input and B the
// matrix.
struct OperationCalls {
  using Result = gemmltMatmulHeuristicResult_t;
  std::function<gemmltStatus_t(gemmltHandle_t, gemmltMatmulPreference_t, int count, Result*, int* found)>
      heuristic;
  std::function<gemmltStatus_t(gemmltHandle_t, const gemmltMatmulAlgo_t*, Result*)> checkAlgo;
  std::function<gemmltStatus_t(gemmltHandle_t, const MatmulMemory&, const gemmltMatmulAlgo_t*, Stream)> run;

  // It is null for a matmul.
  static std::shared_ptr<const OperationCalls> of(const MatmulCase& described, const MatmulMemory& memory);
};

// With a bias, if it gets one, of the output's type.
Problem convolutionProblem(const TypeSet& types, const ConvolutionGeometry& geometry);

// "64x56x56x64 128x3x3 s2 p1", with what is not at its default.
std::string textOf(const ConvolutionGeometry& geometry);

}  // namespace gemmlt::clients
