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
  const void* maker;  // The copy of the library.
  uint64_t latestValue;
  std::array<std::byte, 240> rest;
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
int LT(MatmulAlgoGetHeuristic)(void* handle, Object* desc, Object* a, Object* b, Object* c, Object* d,
                               Object* preference, int requested, HeuristicResult* results, int* count);
int LT(Matmul)(void* handle, Object* desc, const void* alpha, const void* a, Object* aLayout, const void* b,
               Object* bLayout, const void* beta, const void* c, Object* cLayout, void* d, Object* dLayout,
               const uint64_t* algo, void* workspace, size_t workspaceBytes, void* stream);
}
// NOLINTEND(readability-identifier-naming)

struct hipblasLtMatmulDescOpaque_t;  // NOLINT(readability-identifier-naming)
namespace hipblaslt_ext {
int copyMatmul(hipblasLtMatmulDescOpaque_t* source, hipblasLtMatmulDescOpaque_t* target);
}
#pragma GCC visibility pop
