// rocBLAS's numbers and functions. hipBLAS makes each of its GEMMs one of these calls, so it is taken here
// too, whichever of its several sets of types the program was built with.
#include <fmt/format.h>

#include <cstdlib>

#include "library/compat/classic.hpp"

namespace gemmlt::compat {
namespace {

constexpr int kF16 = 150;
constexpr int kF32 = 151;
constexpr int kF64 = 152;
constexpr int kI8 = 160;
constexpr int kI32 = 162;
constexpr int kBf16 = 168;
constexpr int kOwnChoice = 0;

constexpr Value kOperations[]{GEMMLT_OP_N, GEMMLT_OP_T, GEMMLT_OP_C};
constexpr Value kTypes[]{{kF16, GEMMLT_R_16F}, {kF32, GEMMLT_R_32F}, {kF64, GEMMLT_R_64F},
                         {kI8, GEMMLT_R_8I},   {kI32, GEMMLT_R_32I}, {kBf16, GEMMLT_R_16BF}};
constexpr Value kComputeTypes[]{{kF16, GEMMLT_COMPUTE_16F},
                                {kF32, GEMMLT_COMPUTE_32F},
                                {kF64, GEMMLT_COMPUTE_64F},
                                {kI32, GEMMLT_COMPUTE_32I}};

constexpr std::array kLibraries{"librocblas.so.5", "librocblas.so.4", "librocblas.so.3"};

class Rocblas final : public ClassicLibrary {
 public:
  explicit Rocblas(const Copy& copy) : ClassicLibrary(copy), calls_{copy} {}

  Objection read(RealHandle handle, Setup& setup) const override {
    if (calls_.isSizeQuery == nullptr ||
        callReal(calls_.getStream, handle, &setup.stream) != Status::success ||
        callReal(calls_.getPointerMode, handle, &setup.modes.pointerMode) != Status::success) {
      return "the real library does not tell the handle's settings";
    }
    if (calls_.isSizeQuery(handle)) return "the call only asks for the size of its workspace";
    // A release that lacks one of these has its default.
    callReal(calls_.getMathMode, handle, &setup.modes.mathMode);
    int64_t alphaStride = 0;
    int64_t betaStride = 0;
    callReal(calls_.getAlphaStride, handle, &alphaStride);
    callReal(calls_.getBetaStride, handle, &betaStride);
    if (alphaStride != 0 || betaStride != 0) return "the handle has a batch stride of alpha or beta";
    borrowWorkspace(handle, setup);
    return {};
  }

 private:
  // The program's workspace is borrowed from rocBLAS, which knows whether a caller such as rocSOLVER is using
  // part of it. What rocBLAS manages is left alone, as it may reallocate that.
  void borrowWorkspace(RealHandle handle, Setup& setup) const {
    constexpr size_t kGranule = 256;  // It rounds a request up.
    size_t bytes = 0;
    if (calls_.isManaging == nullptr || calls_.borrow == nullptr || calls_.isManaging(handle)) return;
    callReal(calls_.getMemorySize, handle, &bytes);
    bytes -= bytes % kGranule;
    OpaqueLoan* loan = nullptr;
    if (bytes == 0 || calls_.borrow(handle, &loan, 1, bytes) != Status::success) return;
    setup.loan = {loan, calls_.giveBack};
    if (std::byte* memory = nullptr; callReal(calls_.addressOf, loan, 0, &memory) == Status::success)
      setup.workspace = {memory, bytes};
  }

  struct Calls {
    Copy copy;
    Status (*getStream)(RealHandle, Stream*) = copy["_get_stream"];
    Status (*getPointerMode)(RealHandle, int*) = copy["_get_pointer_mode"];
    Status (*getMathMode)(RealHandle, int*) = copy["_get_math_mode"];
    Status (*getAlphaStride)(RealHandle, int64_t*) = copy["_get_batch_alpha_stride"];
    Status (*getBetaStride)(RealHandle, int64_t*) = copy["_get_batch_beta_stride"];
    bool (*isSizeQuery)(RealHandle) = copy["_is_device_memory_size_query"];
    bool (*isManaging)(RealHandle) = copy["_is_managing_device_memory"];
    Status (*getMemorySize)(RealHandle, size_t*) = copy["_get_device_memory_size"];
    Status (*borrow)(RealHandle, OpaqueLoan**, size_t count, ...) = copy["_device_malloc_alloc"];
    Status (*addressOf)(OpaqueLoan*, size_t index, std::byte**) = copy["_device_malloc_get"];
    Status (*giveBack)(OpaqueLoan*) = copy["_device_malloc_free"];
  } calls_;
};

// The standard algo ignores the index.
int64_t choiceOf(int algo, int32_t solutionIndex) {
  constexpr int kStandard = 0;
  constexpr int kByIndex = 1;
  return algo == kStandard || (algo == kByIndex && solutionIndex == 0) ? kOwnChoice : algo;
}

Objection heedOptions(const Gemm& gemm, int mathMode, int64_t& computeType) {
  constexpr int kSparesComputeUnits = 2;  // A hint, unlike the flags that change the arithmetic.
  constexpr int kXf32 = 1;
  const char* checks = std::getenv("ROCBLAS_CHECK_NUMERICS");
  if (checks != nullptr && std::strtol(checks, nullptr, 0) != 0) return "ROCBLAS_CHECK_NUMERICS is set";
  if (gemm.algo != kOwnChoice) return "the program has chosen a solution";
  if ((gemm.flags & ~kSparesComputeUnits) != 0)
    return fmt::format("the flags are {}, which gemmlt lacks", gemm.flags);
  if (mathMode > kXf32) return fmt::format("the math mode is {}, which gemmlt lacks", mathMode);
  if (mathMode == kXf32 && gemm.a.type == kF32 && computeType == GEMMLT_COMPUTE_32F)
    computeType = GEMMLT_COMPUTE_32F_FAST_TF32;
  return {};
}

}  // namespace

constinit const Interface kClassic{"rocblas", "_create_handle", "_get_atomics_mode", kLibraries};

constinit const ClassicVendor kClassicVendor{.operations = kOperations,
                                             .types = kTypes,
                                             .computeTypes = kComputeTypes,
                                             .executionFailed = Status{6},  // Its internal error.
                                             .libraryOf = [](const void* caller) -> const ClassicLibrary* {
                                               return libraryOf<Rocblas>(kClassic, caller);
                                             },
                                             .heedOptions = heedOptions};

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
GEMMLT_INTERCEPT(kClassic, rocblas_create_handle, RealHandle* handle) {
  return createHandle(GEMMLT_CALLER, rocblas_create_handleEntry, handle);
}

GEMMLT_INTERCEPT(kClassic, rocblas_destroy_handle, RealHandle handle) {
  return destroyHandle(GEMMLT_CALLER, rocblas_destroy_handleEntry, handle);
}

GEMMLT_TYPED_GEMMS(rocblas_sgemm, rocblas_sgemm_strided_batched, rocblas_sgemm_batched, kF32, kF32,
                   kOwnChoice)
GEMMLT_TYPED_GEMMS(rocblas_dgemm, rocblas_dgemm_strided_batched, rocblas_dgemm_batched, kF64, kF64,
                   kOwnChoice)
GEMMLT_TYPED_GEMMS(rocblas_hgemm, rocblas_hgemm_strided_batched, rocblas_hgemm_batched, kF16, kF16,
                   kOwnChoice)

#define GEMMLT_EX_GEMMS(Int, single, strided, batched)                                                     \
  GEMMLT_GEMM(single, Int, const void* a, int typeA, Int lda, const void* b, int typeB, Int ldb,           \
              const void* beta, const void* c, int typeC, Int ldc, void* d, int typeD, Int ldd,            \
              int computeType, int algo, int32_t index, uint32_t flags) {                                  \
    const Gemm gemm{transA,                                                                                \
                    transB,                                                                                \
                    m,                                                                                     \
                    n,                                                                                     \
                    k,                                                                                     \
                    {typeA, lda},                                                                          \
                    {typeB, ldb},                                                                          \
                    {typeC, ldc},                                                                          \
                    {typeD, ldd},                                                                          \
                    computeType,                                                                           \
                    choiceOf(algo, index),                                                                 \
                    flags};                                                                                \
    GEMMLT_SERVE(single, gemm, c, d, a, typeA, lda, b, typeB, ldb, beta, c, typeC, ldc, d, typeD, ldd,     \
                 computeType, algo, index, flags);                                                         \
  }                                                                                                        \
  GEMMLT_GEMM(strided, Int, const void* a, int typeA, Int lda, int64_t strideA, const void* b, int typeB,  \
              Int ldb, int64_t strideB, const void* beta, const void* c, int typeC, Int ldc,               \
              int64_t strideC, void* d, int typeD, Int ldd, int64_t strideD, Int batch, int computeType,   \
              int algo, int32_t index, uint32_t flags) {                                                   \
    const Gemm gemm{transA,                                                                                \
                    transB,                                                                                \
                    m,                                                                                     \
                    n,                                                                                     \
                    k,                                                                                     \
                    {typeA, lda, strideA},                                                                 \
                    {typeB, ldb, strideB},                                                                 \
                    {typeC, ldc, strideC},                                                                 \
                    {typeD, ldd, strideD},                                                                 \
                    computeType,                                                                           \
                    choiceOf(algo, index),                                                                 \
                    flags,                                                                                 \
                    batch};                                                                                \
    GEMMLT_SERVE(strided, gemm, c, d, a, typeA, lda, strideA, b, typeB, ldb, strideB, beta, c, typeC, ldc, \
                 strideC, d, typeD, ldd, strideD, batch, computeType, algo, index, flags);                 \
  }                                                                                                        \
  GEMMLT_GEMM(batched, Int, const void* a, int typeA, Int lda, const void* b, int typeB, Int ldb,          \
              const void* beta, const void* c, int typeC, Int ldc, void* d, int typeD, Int ldd, Int batch, \
              int computeType, int algo, int32_t index, uint32_t flags) {                                  \
    const Gemm gemm{transA,                                                                                \
                    transB,                                                                                \
                    m,                                                                                     \
                    n,                                                                                     \
                    k,                                                                                     \
                    {typeA, lda},                                                                          \
                    {typeB, ldb},                                                                          \
                    {typeC, ldc},                                                                          \
                    {typeD, ldd},                                                                          \
                    computeType,                                                                           \
                    choiceOf(algo, index),                                                                 \
                    flags,                                                                                 \
                    batch,                                                                                 \
                    Gemm::Batch::pointerArrays};                                                           \
    GEMMLT_SERVE(batched, gemm, c, d, a, typeA, lda, b, typeB, ldb, beta, c, typeC, ldc, d, typeD, ldd,    \
                 batch, computeType, algo, index, flags);                                                  \
  }

GEMMLT_EX_GEMMS(int32_t, rocblas_gemm_ex, rocblas_gemm_strided_batched_ex, rocblas_gemm_batched_ex)
GEMMLT_EX_GEMMS(int64_t, rocblas_gemm_ex_64, rocblas_gemm_strided_batched_ex_64, rocblas_gemm_batched_ex_64)
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace gemmlt::compat
