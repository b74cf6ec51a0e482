// The descriptors of the convolution and of the 3D transform, behind the calls that Descriptors makes.
#pragma once

#include "clients/common/matmul.hpp"
#include "library/problem/operations.hpp"

namespace gemmlt::clients {

// In a convolution's case, A is the filters and B the input. In a transform's, A is the input and B the
// matrix.
class OperationCalls {
 public:
  // Null for a matmul.
  static std::shared_ptr<const OperationCalls> of(const MatmulCase& described, const MatmulMemory& memory);

  virtual ~OperationCalls() = default;

  virtual gemmltStatus_t heuristic(gemmltHandle_t handle, gemmltMatmulPreference_t preference, int count,
                                   gemmltMatmulHeuristicResult_t* results, int* found) const = 0;
  virtual gemmltStatus_t checkAlgo(gemmltHandle_t handle, const gemmltMatmulAlgo_t* algo,
                                   gemmltMatmulHeuristicResult_t* result) const = 0;
  virtual gemmltStatus_t run(gemmltHandle_t handle, const MatmulMemory& memory,
                             const gemmltMatmulAlgo_t* algo, Stream stream) const = 0;
};

// With a bias, if it gets one, of the output's type.
Problem convolutionProblem(const TypeSet& types, const ConvolutionGeometry& geometry);

// "64x56x56x64 128x3x3 s2 p1", with what is not at its default.
std::string textOf(const ConvolutionGeometry& geometry);

}  // namespace gemmlt::clients
