// Every epilogue, chosen at run time, for a rolled loop to call. Where a common epilogue could do the same
// work, the two give the same bits.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/elements.hpp"

namespace gemmlt {

// Evenly spaced elements of one matrix of D. Only the first `inside` exist, at least one.
struct Stripe {
  int64_t row;
  int64_t column;
  int rowStep;
  int columnStep;
  int inside;

  GEMMLT_DEVICE Spacing in(int64_t rowStride, int64_t columnStride, int64_t start = 0) const {
    return {start + row * rowStride + column * columnStride, rowStep * rowStride + columnStep * columnStride,
            inside};
  }
};

// Sum is float, double or int32_t. Scales, aux, amax and the activations but ReLU are for float alone.
template <class Sum>
class FullEpilogue {
 public:
  GEMMLT_DEVICE FullEpilogue(const GemmArguments& gemm, uint32_t batch)
      : gemm_(gemm), extras_(gemm.extras), batch_(batch) {}

  // Turns products into the values of D before rounding, and writes the aux output on the way.
  template <int kCount>
  GEMMLT_DEVICE void apply(const Stripe& stripe, Sum (&values)[kCount]) {
    scaleAndAdd(stripe, values);
    if constexpr (kFloats) {
      activate(stripe, values);
      if (extras_.amax != nullptr) {
        each<kCount>([&](int i) {
          if (i < stripe.inside) amax_ = greater(amax_, bitCast<uint32_t>(values[i]) & 0x7FFFFFFFU);
        });
      }
      if (extras_.scaleD != nullptr) each<kCount>([&](int i) { values[i] *= *extras_.scaleD; });
    } else if (gemm_.activation == Activation::relu) {
      each<kCount>([&](int i) { values[i] = relu(values[i]); });
    }
  }

  template <int kCount>
  GEMMLT_DEVICE void store(const Stripe& stripe, const Sum (&values)[kCount]) const {
    storeElements(gemm_.d.baseOf(batch_, gemm_.pointerArrays), gemm_.outputType, spacingIn(gemm_.d, stripe),
                  values);
  }

  // Of all that it has applied to. The caller takes it into extras.amax by an integer maximum, where a NaN
  // wins.
  GEMMLT_DEVICE uint32_t amaxBits() const { return amax_; }

 private:
  static constexpr bool kFloats = std::is_same_v<Sum, float>;

  template <int kCount, class Update>
  GEMMLT_DEVICE static void each(const Update& update) {
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) update(i);
  }

  template <class Byte>
  GEMMLT_DEVICE Spacing spacingIn(const MatrixRef<Byte>& matrix, const Stripe& stripe) const {
    return stripe.in(1, matrix.ld, batch_ * matrix.stride);
  }

  template <int kCount>
  GEMMLT_DEVICE static void load(const Factor& factor, const Stripe& stripe, Sum (&values)[kCount]) {
    loadAs<Sum>(factor.data, stripe.in(factor.rowStep, factor.columnStep), values);
  }

  // ((alpha * scaleA) * scaleB) * product + (beta * scaleC) * C + bias
  template <int kCount>
  GEMMLT_DEVICE void scaleAndAdd(const Stripe& stripe, Sum (&values)[kCount]) const {
    Sum alpha[kCount];
    Sum other[kCount];
    each<kCount>([&](int i) { alpha[i] = gemm_.alpha.as<Sum>(); });
    if (extras_.alpha.data != nullptr) load(extras_.alpha, stripe, alpha);
    Sum beta = extras_.beta != nullptr ? *reinterpret_cast<const Sum*>(extras_.beta) : gemm_.beta.as<Sum>();
    const bool readsC = gemm_.c.data != nullptr && beta != 0;
    if constexpr (kFloats) {
      const auto scaleBy = [&](const Factor& scale) {
        if (scale.data == nullptr) return;
        load(scale, stripe, other);
        each<kCount>([&](int i) { alpha[i] *= other[i]; });
      };
      scaleBy(extras_.scaleA);
      scaleBy(extras_.scaleB);
      if (readsC && extras_.scaleC != nullptr) beta *= *extras_.scaleC;
    }
    if (extras_.alpha.data != nullptr) {
      // Under an alpha of 0, not even a NaN in A, B or their scales counts. Loading it again saves registers.
      load(extras_.alpha, stripe, other);
      each<kCount>([&](int i) {
        if (other[i] == 0) alpha[i] = values[i] = 0;
      });
    }

    Sum bias[kCount];
    each<kCount>([&](int i) { bias[i] = noBias<Sum>(); });
    if (gemm_.bias != nullptr) {
      const Spacing spacing = extras_.biasPerColumn ? stripe.in(0, 1) : stripe.in(1, 0);
      loadElements(gemm_.bias, gemm_.biasType, spacing, bias);
    }
    if (!readsC) return each<kCount>([&](int i) { values[i] = combine(alpha[i], values[i], bias[i]); });
    loadElements(gemm_.c.baseOf(batch_, gemm_.pointerArrays), gemm_.outputType, spacingIn(gemm_.c, stripe),
                 other);
    each<kCount>([&](int i) { values[i] = combine(alpha[i], values[i], beta, other[i], bias[i]); });
  }

  template <int kCount>
  GEMMLT_DEVICE void activate(const Stripe& stripe, float (&values)[kCount]) const {
    const Activation activation = gemm_.activation;
    if (extras_.aux.data != nullptr) {
      float aux[kCount];
      if (activation == Activation::geluGradient) {
        loadElements(extras_.aux.data, extras_.auxType, spacingIn(extras_.aux, stripe), aux);
        return each<kCount>([&](int i) { values[i] *= geluSlope(aux[i]); });
      }
      const float scale = extras_.scaleAux != nullptr ? *extras_.scaleAux : 1;
      each<kCount>([&](int i) { aux[i] = values[i] * scale; });
      storeElements(extras_.aux.data, extras_.auxType, spacingIn(extras_.aux, stripe), aux);
    }
    if (activation == Activation::relu) each<kCount>([&](int i) { values[i] = relu(values[i]); });
    if (activation == Activation::gelu) each<kCount>([&](int i) { values[i] = gelu(values[i]); });
    if (activation == Activation::swish) each<kCount>([&](int i) { values[i] = swish(values[i]); });
    if (activation == Activation::clamp) {
      each<kCount>([&](int i) { values[i] = clamp(values[i], extras_.clampLow, extras_.clampHigh); });
    }
  }

  const GemmArguments& gemm_;
  const Extras& extras_;
  uint32_t batch_;
  uint32_t amax_ = 0;
};

}  // namespace gemmlt
