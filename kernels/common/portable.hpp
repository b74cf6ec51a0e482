// What lets kernels/common compile for the host, under nvcc, and under clang with no HIP headers.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__CUDACC__) || defined(__HIP__)
#define GEMMLT_DEVICE __attribute__((device, always_inline)) inline
#define GEMMLT_SHARED_CODE __attribute__((host, device, always_inline)) inline
#define GEMMLT_UNROLL _Pragma("unroll")
#define GEMMLT_ROLLED _Pragma("unroll 1")
#else
#define GEMMLT_DEVICE inline
#define GEMMLT_SHARED_CODE inline
#define GEMMLT_UNROLL
#define GEMMLT_ROLLED
#endif

namespace gemmlt {

template <class T>
GEMMLT_SHARED_CODE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
GEMMLT_SHARED_CODE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T, class Step>
GEMMLT_SHARED_CODE constexpr T ceilDiv(T value, Step step) {
  return (value + step - 1) / step;
}

template <class T, class Step>
GEMMLT_SHARED_CODE constexpr T roundUp(T value, Step step) {
  return ceilDiv(value, step) * step;
}

template <class To, class From>
GEMMLT_SHARED_CODE To bitCast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

template <int kCount, class Visit>
GEMMLT_DEVICE void each(const Visit& visit) {
  GEMMLT_UNROLL
  for (int i = 0; i < kCount; ++i) visit(i);
}

}  // namespace gemmlt
