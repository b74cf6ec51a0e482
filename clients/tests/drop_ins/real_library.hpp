// What hipBLASLt and cuBLASLt declare, under the names that GEMMLT_VENDOR_PREFIX begins.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#define JOIN(prefix, name) prefix##name
#define JOIN_EXPANDED(prefix, name) JOIN(prefix, name)
#define LT(name) JOIN_EXPANDED(GEMMLT_VENDOR_PREFIX, name)
#define TEXT(name) #name
#define TEXT_EXPANDED(name) TEXT(name)

constexpr bool kIsCuda = std::string_view(TEXT_EXPANDED(GEMMLT_VENDOR_PREFIX)) == "cublasLt";

struct Object {
  const void* maker;               // The copy of the library.
  std::array<uint64_t, 4> values;  // By the attribute's number, modulo their count.
  std::array<std::byte, 216> rest;
};

struct Handle {
  int matmuls;
  int32_t uniformSummationOrder;
};

struct HeuristicResult {
  std::array<uint64_t, kIsCuda ? 8 : 3> algo;
  size_t workspaceSize;
  std::array<int, 6> rest;
};

// The stand-in refuses to set this value.
constexpr uint32_t kRefusedValue = 12345;

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int LT(MatrixLayoutCreate)(Object** layout, int type, uint64_t rows, uint64_t columns, int64_t ld);
int LT(MatrixLayoutSetAttribute)(Object* layout, int attribute, const void* buffer, size_t size);
int LT(MatrixLayoutDestroy)(Object* layout);
int LT(MatmulDescCreate)(Object** desc, int computeType, int scaleType);
int LT(MatmulDescInit_internal)(Object* desc, size_t size, int computeType, int scaleType);
int LT(MatmulDescSetAttribute)(Object* desc, int attribute, const void* buffer, size_t size);
int LT(MatmulDescDestroy)(Object* desc);
int LT(MatmulPreferenceCreate)(Object** preference);
int LT(MatmulPreferenceSetAttribute)(Object* preference, int attribute, const void* buffer, size_t size);
int LT(MatmulPreferenceGetAttribute)(Object* preference, int attribute, void* buffer, size_t size,
                                     size_t* written);
int LT(MatmulPreferenceDestroy)(Object* preference);
int LT(GetUniformSummationOrder)(Handle* handle, int32_t* value);
int LT(MatmulAlgoCheck)(Handle* handle, Object* desc, Object* a, Object* b, Object* c, Object* d,
                        const uint64_t* algo, HeuristicResult* result);
int LT(MatmulAlgoConfigSetAttribute)(uint64_t* algo, int attribute, const void* buffer, size_t size);
int LT(MatmulAlgoConfigGetAttribute)(const uint64_t* algo, int attribute, void* buffer, size_t size,
                                     size_t* written);
int LT(MatmulAlgoGetHeuristic)(Handle* handle, Object* desc, Object* a, Object* b, Object* c, Object* d,
                               Object* preference, int requested, HeuristicResult* results, int* count);
int LT(Matmul)(Handle* handle, Object* desc, const void* alpha, const void* a, Object* aLayout, const void* b,
               Object* bLayout, const void* beta, const void* c, Object* cLayout, void* d, Object* dLayout,
               const uint64_t* algo, void* workspace, size_t workspaceBytes, void* stream);
}
// NOLINTEND(readability-identifier-naming)

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
struct hipblasLtMatmulDescOpaque_t;
struct hipblasLtMatrixLayoutOpaque_t;
struct _hipblasLtMatmulAlgo_t;
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
namespace hipblaslt_ext {
int copyMatmul(hipblasLtMatmulDescOpaque_t* source, hipblasLtMatmulDescOpaque_t* target);
int matmulIsAlgoSupported(void* handle, hipblasLtMatmulDescOpaque_t* desc, const void* alpha,
                          hipblasLtMatrixLayoutOpaque_t* a, hipblasLtMatrixLayoutOpaque_t* b,
                          const void* beta, hipblasLtMatrixLayoutOpaque_t* c,
                          hipblasLtMatrixLayoutOpaque_t* d, _hipblasLtMatmulAlgo_t& algo,
                          size_t& workspaceBytes);
}  // namespace hipblaslt_ext
#pragma GCC visibility pop
