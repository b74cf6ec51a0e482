// Classic cuBLAS's numbers and functions, as of versions 12 and 13.
#include <fmt/format.h>

#include "library/compat/classic.hpp"
#include "library/compat/cublas_numbers.hpp"

namespace gemmlt::compat {
namespace {

constexpr int kCompute16F = 64;
constexpr int kCompute32F = 68;
constexpr int kCompute64F = 70;
constexpr int kDefaultAlgo = -1;
constexpr int kDefaultTensorOpAlgo = 99;

constexpr std::array kLibraries{"libcublas.so.13", "libcublas.so.12"};

class Cublas final : public ClassicLibrary {
 public:
  explicit Cublas(const Copy& copy)
      : ClassicLibrary(copy),
        getStream_(copy["GetStream_v2"]),
        getPointerMode_(copy["GetPointerMode_v2"]),
        getMathMode_(copy["GetMathMode"]),
        getSmCountTarget_(copy["GetSmCountTarget"]) {}

  Objection read(RealHandle handle, Setup& setup) const override {
    Setup::Modes& modes = setup.modes;
    for (const Status status :
         {callReal(getStream_, handle, &setup.stream), callReal(getPointerMode_, handle, &modes.pointerMode),
          callReal(getMathMode_, handle, &modes.mathMode),
          callReal(getSmCountTarget_, handle, &modes.computeUnits)}) {
      if (status != Status::success) return "the real library does not tell the handle's settings";
    }
    // With no more than CUBLAS_WORKSPACE_CONFIG=:16:8 gives, a program keeps cuBLAS from splitting K.
    constexpr size_t kTokenWorkspace = 128 << 10;
    const bool keepsKWhole = setup.workspace && setup.workspace->size() <= kTokenWorkspace;
    modes.uniformity = keepsKWhole ? GEMMLT_UNIFORM_ELEMENTS : standingUniformity(nullptr, handle);
    return {};
  }

 private:
  Status (*getStream_)(RealHandle, Stream*);
  Status (*getPointerMode_)(RealHandle, int*);
  Status (*getMathMode_)(RealHandle, int*);
  Status (*getSmCountTarget_)(RealHandle, int*);
};

Objection heedOptions(const Gemm& gemm, int mathMode, int64_t& computeType) {
  constexpr int kTensorOp = 1;
  constexpr int kPedantic = 2;
  constexpr int kTf32 = 3;
  constexpr int kEmulatesF32 = 4;
  constexpr int kEmulatesF64 = 8;
  constexpr int kFullReductions = 16;  // gemmlt's always are.
  if (gemm.algo != kDefaultAlgo && gemm.algo != kDefaultTensorOpAlgo)
    return fmt::format("the program has chosen algo {}", gemm.algo);
  const int emulations = gemm.a.type == GEMMLT_R_32F   ? kEmulatesF32
                         : gemm.a.type == GEMMLT_R_64F ? kEmulatesF64
                                                       : 0;
  const int mode = mathMode & ~(kFullReductions | kEmulatesF32 | kEmulatesF64);
  if (mode == kPedantic) return "the math mode is pedantic";
  const bool emulates = (mathMode & emulations) != 0;
  // Where cuBLAS may both emulate f32 and round it, the choice is left to it.
  const bool onlyEmulatesF32 =
      emulations == kEmulatesF32 && mode == 0 &&
      (computeType == GEMMLT_COMPUTE_32F || computeType == GEMMLT_COMPUTE_32F_EMULATED_16BFX9);
  if ((emulates && !onlyEmulatesF32) || mode > kTf32)
    return fmt::format("the math mode is {}, which gemmlt lacks", mathMode);
  if (gemm.a.type != GEMMLT_R_32F || computeType != GEMMLT_COMPUTE_32F) return {};
  if (mode == kTf32 || mode == kTensorOp) {
    computeType = GEMMLT_COMPUTE_32F_FAST_TF32;
  } else if (gemm.algo == kDefaultTensorOpAlgo) {
    // Full f32 could be slower than what the program gets today, and TF32 less exact.
    return "DEFAULT_TENSOR_OP leaves the precision of f32 to the real library";
  } else if (emulates) {
    computeType = GEMMLT_COMPUTE_32F_EMULATED_16BFX9;
  }
  return {};
}

}  // namespace

constinit const Interface kClassic{"cublas", "Create_v2", "GetAtomicsMode", kLibraries};

constinit const ClassicVendor kClassicVendor{.operations = kOperations,
                                             .types = kTypes,
                                             .computeTypes = kComputeTypes,
                                             .executionFailed = kExecutionFailed,
                                             .libraryOf = [](const void* caller) -> const ClassicLibrary* {
                                               return libraryOf<Cublas>(kClassic, caller);
                                             },
                                             .heedOptions = heedOptions};

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
GEMMLT_INTERCEPT(kClassic, cublasCreate_v2, RealHandle* handle) {
  return createHandle(GEMMLT_CALLER, cublasCreate_v2Entry, handle);
}

GEMMLT_INTERCEPT(kClassic, cublasDestroy_v2, RealHandle handle) {
  return destroyHandle(GEMMLT_CALLER, cublasDestroy_v2Entry, handle);
}

GEMMLT_INTERCEPT(kClassic, cublasSetWorkspace_v2, RealHandle handle, std::byte* memory, size_t bytes) {
  const Status status =
      forward(makerOf(GEMMLT_CALLER, handle), cublasSetWorkspace_v2Entry, handle, memory, bytes);
  if (status == Status::success) noteWorkspaceOf(handle, std::span(memory, memory == nullptr ? 0 : bytes));
  return status;
}

// It takes back the program's workspace, even if the stream is the same.
GEMMLT_INTERCEPT(kClassic, cublasSetStream_v2, RealHandle handle, Stream stream) {
  const Status status = forward(makerOf(GEMMLT_CALLER, handle), cublasSetStream_v2Entry, handle, stream);
  if (status == Status::success) noteWorkspaceOf(handle, std::nullopt);
  return status;
}

GEMMLT_TYPED_GEMMS(cublasSgemm_v2, cublasSgemmStridedBatched, cublasSgemmBatched, GEMMLT_R_32F, kCompute32F,
                   kDefaultAlgo)
GEMMLT_TYPED_GEMMS(cublasDgemm_v2, cublasDgemmStridedBatched, cublasDgemmBatched, GEMMLT_R_64F, kCompute64F,
                   kDefaultAlgo)
GEMMLT_TYPED_GEMMS(cublasHgemm, cublasHgemmStridedBatched, cublasHgemmBatched, GEMMLT_R_16F, kCompute16F,
                   kDefaultAlgo)

#define GEMMLT_EX_GEMMS(Int, inF32, single, strided, batched)                                                \
  GEMMLT_GEMM(inF32, Int, const void* a, int typeA, Int lda, const void* b, int typeB, Int ldb,              \
              const void* beta, void* c, int typeC, Int ldc) {                                               \
    const Gemm gemm{transA,       transB,       m,           n,           k, {typeA, lda}, {typeB, ldb},     \
                    {typeC, ldc}, {typeC, ldc}, kCompute32F, kDefaultAlgo};                                  \
    GEMMLT_SERVE(inF32, gemm, c, c, a, typeA, lda, b, typeB, ldb, beta, c, typeC, ldc);                      \
  }                                                                                                          \
  GEMMLT_GEMM(single, Int, const void* a, int typeA, Int lda, const void* b, int typeB, Int ldb,             \
              const void* beta, void* c, int typeC, Int ldc, int computeType, int algo) {                    \
    const Gemm gemm{transA,       transB,       m,           n,   k, {typeA, lda}, {typeB, ldb},             \
                    {typeC, ldc}, {typeC, ldc}, computeType, algo};                                          \
    GEMMLT_SERVE(single, gemm, c, c, a, typeA, lda, b, typeB, ldb, beta, c, typeC, ldc, computeType, algo);  \
  }                                                                                                          \
  GEMMLT_GEMM(strided, Int, const void* a, int typeA, Int lda, int64_t strideA, const void* b, int typeB,    \
              Int ldb, int64_t strideB, const void* beta, void* c, int typeC, Int ldc, int64_t strideC,      \
              Int batch, int computeType, int algo) {                                                        \
    const Gemm::Matrix output{typeC, ldc, strideC};                                                          \
    const Gemm gemm{                                                                                         \
        transA, transB,      m,    n, k,    {typeA, lda, strideA}, {typeB, ldb, strideB}, output,            \
        output, computeType, algo, 0, batch};                                                                \
    GEMMLT_SERVE(strided, gemm, c, c, a, typeA, lda, strideA, b, typeB, ldb, strideB, beta, c, typeC, ldc,   \
                 strideC, batch, computeType, algo);                                                         \
  }                                                                                                          \
  GEMMLT_GEMM(batched, Int, const void* a, int typeA, Int lda, const void* b, int typeB, Int ldb,            \
              const void* beta, void* c, int typeC, Int ldc, Int batch, int computeType, int algo) {         \
    const Gemm gemm{                                                                                         \
        transA,       transB,       m,           n,    k, {typeA, lda}, {typeB, ldb},                        \
        {typeC, ldc}, {typeC, ldc}, computeType, algo, 0, batch,        Gemm::Batch::pointerArrays};         \
    GEMMLT_SERVE(batched, gemm, c, c, a, typeA, lda, b, typeB, ldb, beta, c, typeC, ldc, batch, computeType, \
                 algo);                                                                                      \
  }

GEMMLT_EX_GEMMS(int32_t, cublasSgemmEx, cublasGemmEx, cublasGemmStridedBatchedEx, cublasGemmBatchedEx)
GEMMLT_EX_GEMMS(int64_t, cublasSgemmEx_64, cublasGemmEx_64, cublasGemmStridedBatchedEx_64,
                cublasGemmBatchedEx_64)
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace gemmlt::compat
