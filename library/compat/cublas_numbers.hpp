// The numbers that cuBLAS and cuBLASLt share.
#pragma once

#include "library/compat/vendor.hpp"

namespace gemmlt::compat {

constexpr Status kAllocFailed{3};
constexpr Status kExecutionFailed{13};

constexpr Value kTypes[]{GEMMLT_R_32F,     GEMMLT_R_64F,     GEMMLT_R_16F,
                         GEMMLT_R_16BF,    GEMMLT_R_8I,      GEMMLT_R_32I,
                         GEMMLT_R_8F_E4M3, GEMMLT_R_8F_E5M2, {-1, GEMMLT_DATATYPE_INVALID}};
constexpr Value kOperations[]{{0, GEMMLT_OP_N}, {1, GEMMLT_OP_T}, {2, GEMMLT_OP_C}};
// PEDANTIC asks for the prescribed arithmetic at every step, which tensor cores do not promise.
constexpr Value kComputeTypes[]{{64, GEMMLT_COMPUTE_16F},           {68, GEMMLT_COMPUTE_32F},
                                {70, GEMMLT_COMPUTE_64F},           {72, GEMMLT_COMPUTE_32I},
                                {74, GEMMLT_COMPUTE_32F_FAST_TF32}, {75, GEMMLT_COMPUTE_32F_FAST_16BF},
                                {77, GEMMLT_COMPUTE_32F_FAST_TF32}, GEMMLT_COMPUTE_32F_EMULATED_16BFX9};

}  // namespace gemmlt::compat
