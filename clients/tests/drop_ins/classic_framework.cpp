// Code that links a classic library. For rocBLAS, it is also a piece of hipBLAS.
#include <dlfcn.h>

#include "clients/tests/drop_ins/real_classic.hpp"

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int GEMMLT_CREATE(ClassicHandle** handle);

ClassicHandle* frameworkCreate() {
  ClassicHandle* handle = nullptr;
  GEMMLT_CREATE(&handle);
  return handle;
}

// It stores the result, as a last call would be a jump, and the lookup would be its caller's.
void frameworkLookUp(void* scope, const char* symbol, void** address) { *address = dlsym(scope, symbol); }

#ifndef GEMMLT_IS_CUBLAS
int rocblas_sgemm(ClassicHandle* handle, int transA, int transB, int m, int n, int k, const float* alpha,
                  const float* a, int lda, const float* b, int ldb, const float* beta, float* c, int ldc);

int hipblasSgemm(ClassicHandle* handle, int transA, int transB, int m, int n, int k, const float* alpha,
                 const float* a, int lda, const float* b, int ldb, const float* beta, float* c, int ldc) {
  return rocblas_sgemm(handle, transA, transB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
#endif
}
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
