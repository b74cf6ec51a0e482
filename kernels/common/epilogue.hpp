// The arithmetic between an accumulator and an element of D. Every back end and every store path uses it.
#pragma once

#include "kernels/common/formats.hpp"

namespace gemmlt {

// geluGradient multiplies by GELU's slope at the aux input.
enum class Activation : uint32_t { none, relu, gelu, swish, clamp, geluGradient };

// alpha or beta, held in the accumulator's type: float, double or int32_t.
class Scalar {
 public:
  Scalar() = default;

  template <class T>
  GEMMLT_SHARED_CODE static Scalar of(T value) {
    Scalar scalar;
    __builtin_memcpy(&scalar.bits_, &value, sizeof(T));
    return scalar;
  }

  template <class T>
  GEMMLT_SHARED_CODE T as() const {
    if constexpr (sizeof(T) == 8) {
      return bitCast<T>(bits_);
    } else {
      return bitCast<T>(static_cast<uint32_t>(bits_));
    }
  }

 private:
  uint64_t bits_ = 0;
};

// Fused explicitly, so that no compiler can round two store paths differently. Integers wrap.
GEMMLT_DEVICE float multiplyAdd(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
GEMMLT_DEVICE double multiplyAdd(double a, double b, double c) { return __builtin_fma(a, b, c); }
GEMMLT_DEVICE int32_t multiplyAdd(int32_t a, int32_t b, int32_t c) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) * static_cast<uint32_t>(b) + static_cast<uint32_t>(c));
}

// Stands in for an absent bias: adding -0 changes no value, not even the sign of a zero.
template <class T>
GEMMLT_DEVICE constexpr T noBias() {
  return static_cast<T>(-0.0);
}

// For beta = 0, where C is not read.
template <class T>
GEMMLT_DEVICE T combine(T alpha, T product, T bias) {
  return multiplyAdd(alpha, product, bias);
}

template <class T>
GEMMLT_DEVICE T combine(T alpha, T product, T beta, T c, T bias) {
  return multiplyAdd(T{1}, multiplyAdd(alpha, product, multiplyAdd(beta, c, noBias<T>())), bias);
}

// 1 / (1 + 2^x), within a few units in the last place.
GEMMLT_DEVICE float logistic2(float x) {
#if defined(__CUDACC__)
  asm("ex2.approx.ftz.f32 %0, %0; add.f32 %0, %0, 0f3F800000; rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#elif defined(__HIP__)
  return __builtin_amdgcn_rcpf(1.0F + __builtin_amdgcn_exp2f(x));
#else
  return 1.0F / (1.0F + __builtin_exp2f(x));
#endif
}

inline constexpr double kLog2E = 1.4426950408889634;
inline constexpr double kGeluLinear = 2 * 0.7978845608028654;
inline constexpr double kGeluCubic = kGeluLinear * 0.044715;

// The tanh form is t * sigmoid(2u): unlike 1 + tanh(u), this does not cancel for negative t.
GEMMLT_DEVICE float geluGate(float t) {
  return logistic2(t * multiplyAdd(t * t, static_cast<float>(-kLog2E * kGeluCubic),
                                   static_cast<float>(-kLog2E * kGeluLinear)));
}

// A closed gate gives 0 even at minus infinity. The maximum drops a NaN, but the gate then carries it.
GEMMLT_DEVICE float gated(float t, float gate) { return __builtin_fmaxf(t, -__FLT_MAX__) * gate; }

GEMMLT_DEVICE float gelu(float t) { return gated(t, geluGate(t)); }

GEMMLT_DEVICE float swish(float t) { return gated(t, logistic2(t * static_cast<float>(-kLog2E))); }

// Here and in relu, a NaN stays a NaN.
GEMMLT_DEVICE float clamp(float t, float low, float high) { return greater(lesser(t, high), low); }

GEMMLT_DEVICE float geluSlope(float x) {
  constexpr float kFlatFrom = 16;  // Beyond it the slope rounds to 0 or 1, and x * x may overflow.
  x = clamp(x, -kFlatFrom, kFlatFrom);
  const float gate = geluGate(x);
  const float inner = multiplyAdd(x * x, static_cast<float>(3 * kGeluCubic), static_cast<float>(kGeluLinear));
  return multiplyAdd(x * multiplyAdd(-gate, gate, gate), inner, gate);
}

template <class T>
GEMMLT_DEVICE T relu(T t) {
  return t < T{0} ? T{0} : t;
}

// The activations of the common epilogues. Validation refuses GELU unless the sums are f32.
template <class T>
GEMMLT_DEVICE T activate(Activation activation, T t) {
  if constexpr (sizeof(T) == sizeof(float) && static_cast<T>(0.5) != 0) {
    if (activation == Activation::gelu) return gelu(t);
  }
  return activation == Activation::relu ? relu(t) : t;
}

// An f32, f16 or bf16 element whose type is known only at run time.
GEMMLT_DEVICE float loadFloat(const std::byte* base, DataType type, int64_t index) {
  if (type == DataType::f32) return reinterpret_cast<const float*>(base)[index];
  if (type == DataType::f16) return static_cast<float>(reinterpret_cast<const Half*>(base)[index]);
  return static_cast<float>(reinterpret_cast<const BFloat16*>(base)[index]);
}

}  // namespace gemmlt
