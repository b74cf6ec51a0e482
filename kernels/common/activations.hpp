// The activations, for every back end and every store path.
#pragma once

#include <type_traits>

#include "kernels/common/formats.hpp"

namespace gemmlt {

// geluGradient multiplies by GELU's slope at the aux input. The last three are gates, which make one value of
// two.
enum class Activation : uint32_t {
  none,
  relu,
  gelu,
  swish,
  clamp,
  geluGradient,
  swiglu,
  geglu,
  clampedSwiglu
};

GEMMLT_SHARED_CODE constexpr bool isGate(Activation activation) { return activation >= Activation::swiglu; }

// Fused explicitly, so that no compiler can round two store paths differently. Integers wrap.
GEMMLT_DEVICE float multiplyAdd(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
GEMMLT_DEVICE double multiplyAdd(double a, double b, double c) { return __builtin_fma(a, b, c); }
GEMMLT_DEVICE int32_t multiplyAdd(int32_t a, int32_t b, int32_t c) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) * static_cast<uint32_t>(b) + static_cast<uint32_t>(c));
}

// Within a unit in the last place, where both it and x are normal.
GEMMLT_DEVICE float reciprocal(float x) {
#if defined(__CUDACC__)
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#elif defined(__HIP__)
  return __builtin_amdgcn_rcpf(x);
#else
  return 1.0F / x;
#endif
}

// 1 / (1 + 2^x), within a few units in the last place.
GEMMLT_DEVICE float logistic2(float x) {
#if defined(__CUDACC__)
  asm("ex2.approx.ftz.f32 %0, %0; add.f32 %0, %0, 0f3F800000; rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#elif defined(__HIP__)
  return reciprocal(1.0F + __builtin_amdgcn_exp2f(x));
#else
  return reciprocal(1.0F + __builtin_exp2f(x));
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

GEMMLT_DEVICE float swish(float t, float steepness = 1) {
  return gated(t, logistic2(t * (steepness * static_cast<float>(-kLog2E))));
}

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

// Whether it is defined for f64 and i32 accumulators too.
constexpr bool takesAnyType(Activation activation) {
  return activation == Activation::none || activation == Activation::relu;
}

// Each of these is unrolled in every fast epilogue, which costs code, so they are only the most common.
constexpr bool isFast(Activation activation) {
  return takesAnyType(activation) || activation == Activation::gelu;
}

// In both of these, forEach(update) calls update on each value, so that one branch covers them all.
template <class Acc, class ForEach>
GEMMLT_DEVICE void activateFast(Activation activation, const ForEach& forEach) {
  if (activation == Activation::relu) forEach([](Acc& t) { t = relu(t); });
  if constexpr (std::is_same_v<Acc, float>) {
    if (activation == Activation::gelu) forEach([](float& t) { t = gelu(t); });
  }
}

template <class ForEach>
GEMMLT_DEVICE void activateOthers(Activation activation, float low, float high, const ForEach& forEach) {
  if (activation == Activation::swish) forEach([](float& t) { t = swish(t); });
  if (activation == Activation::clamp) forEach([&](float& t) { t = clamp(t, low, high); });
}

// gpt-oss's constants.
inline constexpr float kClampedSteepness = 1.702F;
inline constexpr float kClampedLimit = 7;

// forEach(update) calls update on each gate and its up value. The result replaces the gate.
template <class ForEach>
GEMMLT_DEVICE void applyGate(Activation activation, float limit, const ForEach& forEach) {
  if (activation == Activation::geglu) [[unlikely]]
    return forEach([](float& gate, float& up) { gate = gelu(gate) * up; });
  if (activation == Activation::clampedSwiglu) [[unlikely]] {
    forEach([&](float& gate, float& up) {
      gate = lesser(gate, limit);
      up = clamp(up, -limit, limit) + 1;
    });
  }
  const float steepness = activation == Activation::clampedSwiglu ? kClampedSteepness : 1;
  forEach([&](float& gate, float& up) { gate = swish(gate, steepness) * up; });
}

}  // namespace gemmlt
