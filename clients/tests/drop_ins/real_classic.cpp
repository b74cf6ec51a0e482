// Stands in for classic cuBLAS or rocBLAS. It computes nothing, but records each GEMM in the handle. Like a
// real one, it fails on the handles of another copy.
#include "clients/tests/drop_ins/real_classic.hpp"

#include <cstdarg>

namespace {

constexpr int kInvalid = 7;
const char kThisCopy = 0;

int check(const ClassicHandle* handle) {
  return handle != nullptr && handle->maker == &kThisCopy ? 0 : kInvalid;
}

int create(ClassicHandle** handle) {
  *handle = new ClassicHandle{&kThisCopy};
  return 0;
}

int destroy(ClassicHandle* handle) {
  const int status = check(handle);
  delete handle;
  return status;
}

template <class Value>
int get(const ClassicHandle* handle, Value ClassicHandle::* field, Value* value) {
  *value = handle->*field;
  return check(handle);
}

int record(const char* function, ClassicHandle* handle, va_list arguments) {
  if (check(handle) != 0) return kInvalid;
  ++handle->gemms;
  handle->function = function;
  for (size_t i = 0; i < handle->argumentCount; ++i) handle->arguments.at(i) = va_arg(arguments, Word);
  if (handle->duringGemm) handle->duringGemm();
  return 0;
}

}  // namespace

#define GEMM(name)                                       \
  int name(ClassicHandle* handle, ...) {                 \
    va_list arguments;                                   \
    va_start(arguments, handle);                         \
    const int status = record(#name, handle, arguments); \
    va_end(arguments);                                   \
    return status;                                       \
  }
#define BOTH_WIDTHS(name) GEMM(name) GEMM(name##_64)
#define GEMMS(single, strided, batched) BOTH_WIDTHS(single) BOTH_WIDTHS(strided) BOTH_WIDTHS(batched)

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
#ifdef GEMMLT_IS_CUBLAS
int cublasCreate_v2(ClassicHandle** handle) { return create(handle); }
int cublasDestroy_v2(ClassicHandle* handle) { return destroy(handle); }
int cublasGetAtomicsMode(ClassicHandle* handle, int* mode) {
  *mode = 0;
  return check(handle);
}
int cublasGetStream_v2(ClassicHandle* handle, void** stream) {
  return get(handle, &ClassicHandle::stream, stream);
}
int cublasGetPointerMode_v2(ClassicHandle* handle, int* mode) {
  return get(handle, &ClassicHandle::pointerMode, mode);
}
int cublasGetMathMode(ClassicHandle* handle, int* mode) {
  return get(handle, &ClassicHandle::mathMode, mode);
}
int cublasGetSmCountTarget(ClassicHandle* handle, int* count) {
  return get(handle, &ClassicHandle::smCountTarget, count);
}

int cublasSetStream_v2(ClassicHandle* handle, void* stream) {
  handle->stream = stream;
  handle->workspace = {};
  return check(handle);
}

int cublasSetWorkspace_v2(ClassicHandle* handle, std::byte* memory, size_t bytes) {
  if (reinterpret_cast<uintptr_t>(memory) % 256 != 0) return kInvalid;
  handle->workspace = {memory, bytes};
  return check(handle);
}

GEMMS(cublasSgemm_v2, cublasSgemmStridedBatched, cublasSgemmBatched)
GEMMS(cublasDgemm_v2, cublasDgemmStridedBatched, cublasDgemmBatched)
GEMMS(cublasHgemm, cublasHgemmStridedBatched, cublasHgemmBatched)
GEMMS(cublasGemmEx, cublasGemmStridedBatchedEx, cublasGemmBatchedEx)
BOTH_WIDTHS(cublasSgemmEx)
#else
int rocblas_create_handle(ClassicHandle** handle) { return create(handle); }
int rocblas_destroy_handle(ClassicHandle* handle) { return destroy(handle); }
int rocblas_get_atomics_mode(ClassicHandle* handle, int* mode) {
  *mode = 0;
  return check(handle);
}
int rocblas_get_stream(ClassicHandle* handle, void** stream) {
  return get(handle, &ClassicHandle::stream, stream);
}
int rocblas_get_pointer_mode(ClassicHandle* handle, int* mode) {
  return get(handle, &ClassicHandle::pointerMode, mode);
}
int rocblas_get_math_mode(ClassicHandle* handle, int* mode) {
  return get(handle, &ClassicHandle::mathMode, mode);
}
int rocblas_get_batch_alpha_stride(ClassicHandle* handle, int64_t* stride) {
  return get(handle, &ClassicHandle::alphaStride, stride);
}
bool rocblas_is_device_memory_size_query(ClassicHandle* handle) { return handle->isSizeQuery; }
bool rocblas_is_managing_device_memory(ClassicHandle* handle) { return handle->workspace.empty(); }

int rocblas_set_stream(ClassicHandle* handle, void* stream) {
  handle->stream = stream;
  return check(handle);
}

int rocblas_set_workspace(ClassicHandle* handle, std::byte* memory, size_t bytes) {
  handle->workspace = {memory, bytes};
  return check(handle);
}

int rocblas_get_device_memory_size(ClassicHandle* handle, size_t* bytes) {
  *bytes = handle->workspace.size();
  return check(handle);
}

struct Loan {
  ClassicHandle* handle;
  size_t offset;
};

int rocblas_device_malloc_alloc(ClassicHandle* handle, Loan** loan, size_t count, ...) {
  constexpr int kMemoryError = 5;
  va_list sizes;
  va_start(sizes, count);
  const size_t bytes = (va_arg(sizes, size_t) + 63) / 64 * 64;
  va_end(sizes);
  if (count != 1 || bytes > handle->workspace.size() - handle->lentBytes) return kMemoryError;
  *loan = new Loan{handle, handle->lentBytes};
  handle->lentBytes += bytes;
  return 0;
}

int rocblas_device_malloc_get(Loan* loan, size_t index, std::byte** memory) {
  *memory = &loan->handle->workspace[loan->offset];
  return index == 0 ? 0 : kInvalid;
}

int rocblas_device_malloc_free(Loan* loan) {
  loan->handle->lentBytes = loan->offset;
  delete loan;
  return 0;
}

GEMMS(rocblas_sgemm, rocblas_sgemm_strided_batched, rocblas_sgemm_batched)
GEMMS(rocblas_dgemm, rocblas_dgemm_strided_batched, rocblas_dgemm_batched)
GEMMS(rocblas_hgemm, rocblas_hgemm_strided_batched, rocblas_hgemm_batched)
GEMMS(rocblas_gemm_ex, rocblas_gemm_strided_batched_ex, rocblas_gemm_batched_ex)
#endif
}
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
