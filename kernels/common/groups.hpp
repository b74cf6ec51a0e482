// The problems of a grouped matmul, as the caller lists them.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt {

struct Group {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t lda;
  int64_t ldb;
  int64_t ldc;
  int64_t ldd;
  const std::byte* a;
  const std::byte* b;
  const std::byte* c;
  std::byte* d;
  const std::byte* bias;
  const std::byte* scaleA;
  const std::byte* scaleB;
};

// An array for each member of Group, all in host memory or all in device memory.
struct GroupArrays {
  const int64_t* m;
  const int64_t* n;
  const int64_t* k;
  const int64_t* lda;
  const int64_t* ldb;
  const int64_t* ldc;
  const int64_t* ldd;
  const std::byte* const* a;
  const std::byte* const* b;
  const std::byte* const* c;
  std::byte* const* d;
  const std::byte* const* bias;
  const std::byte* const* scaleA;
  const std::byte* const* scaleB;
  Group shared;  // What every group has where an array is null.
  // With arrays in device memory, the device checks each group. It skips those that break a rule and stores
  // 0, or 1 + the first of them, here. If this is null, see GroupArguments::unreported.
  int32_t* status;

  GEMMLT_SHARED_CODE Group at(uint32_t group) const {
    const auto pick = [&](const auto* array, auto otherwise) {
      return array != nullptr ? array[group] : otherwise;
    };
    return {pick(m, shared.m),           pick(n, shared.n),          pick(k, shared.k),
            pick(lda, shared.lda),       pick(ldb, shared.ldb),      pick(ldc, shared.ldc),
            pick(ldd, shared.ldd),       pick(a, shared.a),          pick(b, shared.b),
            pick(c, shared.c),           pick(d, shared.d),          pick(bias, shared.bias),
            pick(scaleA, shared.scaleA), pick(scaleB, shared.scaleB)};
  }
};

}  // namespace gemmlt
