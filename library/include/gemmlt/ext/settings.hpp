// The plain values that describe a problem to Gemm and GroupedGemm. setProblem checks them.
#ifndef GEMMLT_EXT_SETTINGS_HPP
#define GEMMLT_EXT_SETTINGS_HPP

#include <gemmlt/gemmlt.h>

// setName and getName, and the member behind them.
#define GEMMLT_SETTING(Type, Name, member, initial) \
 public:                                            \
  void set##Name(Type value) { (member) = value; }  \
  Type get##Name() const { return member; }         \
                                                    \
 private:                                           \
  Type member = initial

namespace gemmlt_ext {
inline namespace v1 {

enum class GemmType { GEMMLT_GEMM = ::GEMMLT_GEMM, GEMMLT_GROUPED_GEMM = ::GEMMLT_GROUPED_GEMM };

class GemmPreference {
  GEMMLT_SETTING(size_t, MaxWorkspaceBytes, maxWorkspaceBytes_, 0);
  GEMMLT_SETTING(bool, UniformSummationOrder, uniformSummationOrder_, false);
};

class GemmProblemType {
  GEMMLT_SETTING(gemmltOperation_t, OpA, opA_, GEMMLT_OP_N);
  GEMMLT_SETTING(gemmltOperation_t, OpB, opB_, GEMMLT_OP_N);
  GEMMLT_SETTING(gemmltDataType_t, TypeA, typeA_, GEMMLT_R_32F);
  GEMMLT_SETTING(gemmltDataType_t, TypeB, typeB_, GEMMLT_R_32F);
  GEMMLT_SETTING(gemmltDataType_t, TypeC, typeC_, GEMMLT_R_32F);
  GEMMLT_SETTING(gemmltDataType_t, TypeD, typeD_, GEMMLT_R_32F);
  GEMMLT_SETTING(gemmltComputeType_t, TypeCompute, typeCompute_, GEMMLT_COMPUTE_16F);
  GEMMLT_SETTING(gemmltOrder_t, OrderA, orderA_, GEMMLT_ORDER_COL);
  GEMMLT_SETTING(gemmltOrder_t, OrderB, orderB_, GEMMLT_ORDER_COL);

 public:
  GemmProblemType() = default;
  GemmProblemType(gemmltOperation_t opA, gemmltOperation_t opB, gemmltDataType_t typeA,
                  gemmltDataType_t typeB, gemmltDataType_t typeC, gemmltDataType_t typeD,
                  gemmltComputeType_t typeCompute)
      : opA_(opA),
        opB_(opB),
        typeA_(typeA),
        typeB_(typeB),
        typeC_(typeC),
        typeD_(typeD),
        typeCompute_(typeCompute) {}
};

class GemmEpilogue {
  GEMMLT_SETTING(gemmltEpilogue_t, Mode, mode_, GEMMLT_EPILOGUE_DEFAULT);
  GEMMLT_SETTING(gemmltDataType_t, BiasDataType, biasDataType_, GEMMLT_DATATYPE_INVALID);
  GEMMLT_SETTING(gemmltDataType_t, AuxDataType, auxDataType_, GEMMLT_DATATYPE_INVALID);
  GEMMLT_SETTING(int, AuxLeadingDimension, auxLeadingDimension_, 0);
  GEMMLT_SETTING(int, AuxBatchStride, auxBatchStride_, 0);
  GEMMLT_SETTING(gemmltMatmulMatrixScale_t, ScalingAType, scalingAType_,
                 GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F);
  GEMMLT_SETTING(gemmltMatmulMatrixScale_t, ScalingBType, scalingBType_,
                 GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F);
  GEMMLT_SETTING(float, Act0, act0_, 0);
  GEMMLT_SETTING(float, Act1, act1_, 0);
};

// Alpha and beta are in host memory, and all else is on the device.
class GemmInputs {
  GEMMLT_SETTING(const void*, A, a_, nullptr);
  GEMMLT_SETTING(const void*, B, b_, nullptr);
  GEMMLT_SETTING(const void*, C, c_, nullptr);
  GEMMLT_SETTING(const void*, D, d_, nullptr);
  GEMMLT_SETTING(const void*, Alpha, alpha_, nullptr);
  GEMMLT_SETTING(const void*, Beta, beta_, nullptr);
  GEMMLT_SETTING(const void*, Bias, bias_, nullptr);
  GEMMLT_SETTING(const void*, ScaleA, scaleA_, nullptr);
  GEMMLT_SETTING(const void*, ScaleB, scaleB_, nullptr);
  GEMMLT_SETTING(const void*, ScaleC, scaleC_, nullptr);
  GEMMLT_SETTING(const void*, ScaleD, scaleD_, nullptr);
  GEMMLT_SETTING(const void*, ScaleAux, scaleAux_, nullptr);
  GEMMLT_SETTING(const void*, ScaleAlphaVec, scaleAlphaVec_, nullptr);  // If set, it replaces alpha.
  GEMMLT_SETTING(const void*, Aux, aux_, nullptr);
  GEMMLT_SETTING(const void*, AmaxD, amaxD_, nullptr);
};

// 0 leaves the choice to the algo.
class GemmTuning {
  GEMMLT_SETTING(uint16_t, SplitK, splitK_, 0);
  GEMMLT_SETTING(int16_t, Wgm, wgm_, 0);
};

using GemmPreferenceV2 = GemmPreference;
using GemmProblemTypeV2 = GemmProblemType;
using GemmEpilogueV2 = GemmEpilogue;
using GemmInputsV2 = GemmInputs;
using GemmTuningV2 = GemmTuning;

}  // namespace v1
}  // namespace gemmlt_ext

#undef GEMMLT_SETTING

#endif
