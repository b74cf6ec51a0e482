// The epilogue of a few elements, for a rolled loop to call. Every unrolled store path gives the same bits.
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

inline constexpr Features kAllFeatures{
    Feature::bias,         Feature::c,   Feature::activation, Feature::scalarScales,
    Feature::vectorScales, Feature::aux, Feature::other};

// Acc is float, double or int32_t. Scales, aux, amax and the activations but ReLU are for float alone.
// With fewer features, the code for the others is left out, which makes a loop around it several times
// faster. Only with kGathers may a vector of B's scales be that of gathered tokens.
template <class Acc, Features kFeatures = kAllFeatures, bool kGathers = false>
class Epilogue {
 public:
  GEMMLT_DEVICE Epilogue(const GemmArguments& gemm, uint32_t batch)
      : gemm_(gemm), extras_(gemm.extras), batch_(batch) {}

  // Turns products into the values of D before rounding, and writes the aux output on the way.
  template <int kCount>
  GEMMLT_DEVICE void apply(const Stripe& stripe, Acc (&values)[kCount]) {
    scaleAndAdd<false>(stripe, values);
    if constexpr (kFloats && kFull) {
      activate(stripe, values);
      scaleForD(stripe, values);
    } else {
      activateFast<Acc>(gemm_.activation,
                        [&](const auto& update) { each<kCount>([&](int i) { update(values[i]); }); });
    }
  }

  // The same under a gate. The stripe is of D, and its values replace the gates.
  template <int kCount>
  GEMMLT_DEVICE void apply(const Stripe& stripe, float (&gates)[kCount], float (&ups)[kCount]) {
    const Gate gate = gemm_.gate();
    Stripe ofA = stripe;
    ofA.row *= gate.step;
    ofA.rowStep *= static_cast<int>(gate.step);
    scaleAndAdd<true>(ofA, gates);
    ofA.row += gate.up;
    scaleAndAdd<true>(ofA, ups);
    applyGate(gemm_.activation, extras_.clampHigh,
              [&](const auto& update) { each<kCount>([&](int i) { update(gates[i], ups[i]); }); });
    scaleForD(stripe, gates);
  }

  // What follows the activation.
  template <int kCount>
  GEMMLT_DEVICE void scaleForD(const Stripe& stripe, float (&values)[kCount]) {
    if (extras_.amax != nullptr && !extras_.veto.holds()) {
      each<kCount>([&](int i) {
        if (i < stripe.inside) amax_ = greater(amax_, magnitudeBits(values[i]));
      });
    }
    if (extras_.scaleD != nullptr) each<kCount>([&](int i) { values[i] *= *extras_.scaleD; });
  }

  template <int kCount>
  GEMMLT_DEVICE void store(const Stripe& stripe, const Acc (&values)[kCount]) const {
    if (kFull && gemm_.pointerArrays && extras_.veto.holds()) return;
    storeElements<kFull>(gemm_.d.baseOf(batch_, kFull && gemm_.pointerArrays), gemm_.outputType,
                         spacingIn(gemm_.d, stripe), values);
  }

  // Of all that it has applied to. The caller takes it into extras.amax by an integer maximum, where a NaN
  // wins.
  GEMMLT_DEVICE uint32_t amaxBits() const { return amax_; }

 private:
  static constexpr bool kFloats = std::is_same_v<Acc, float>;
  static constexpr bool kFull = kFeatures.has(Feature::other);
  static constexpr bool kScales = kFeatures.hasAny({Feature::scalarScales, Feature::vectorScales});

  template <class Byte>
  GEMMLT_DEVICE Spacing spacingIn(const MatrixRef<Byte>& matrix, const Stripe& stripe) const {
    return stripe.in(1, matrix.ld, batch_ * matrix.stride);
  }

  template <int kCount>
  GEMMLT_DEVICE void load(const Factor& factor, const Stripe& stripe, Acc (&values)[kCount],
                          bool perBatch = false) const {
    loadAs<Acc>(factor.data, stripe.in(factor.rowStep, factor.columnStep, perBatch ? batch_ : 0), values);
  }

  GEMMLT_DEVICE bool gathersScales() const {
    return kGathers && kFeatures.has(Feature::vectorScales) && extras_.gatheredIndices != nullptr &&
           extras_.scaleB.columnStep != 0;
  }

  // ((alpha * scaleA) * scaleB) * product + (beta * scaleC) * C + bias
  // A gate has its alpha on the host, and no C.
  template <bool kGated, int kCount>
  GEMMLT_DEVICE void scaleAndAdd(const Stripe& stripe, Acc (&values)[kCount]) const {
    constexpr bool kAnyAlpha = kFull && !kGated;
    Acc alpha[kCount];
    Acc other[kCount];
    each<kCount>([&](int i) { alpha[i] = gemm_.alpha.as<Acc>(); });
    if (kAnyAlpha && extras_.alpha.data != nullptr) load(extras_.alpha, stripe, alpha, extras_.alphaPerBatch);
    Acc beta = kFull && extras_.beta != nullptr
                   ? reinterpret_cast<const Acc*>(extras_.beta)[extras_.betaPerBatch ? batch_ : 0]
                   : gemm_.beta.as<Acc>();
    const bool readsC = !kGated && gemm_.c.data != nullptr && beta != 0;
    if constexpr (kFloats && kScales) {
      const auto scaleBy = [&](const Factor& scale, bool gathered) {
        if (scale.data == nullptr) return;
        const auto columnOf = [&](int i) {
          return stripe.column + lesser(i, stripe.inside - 1) * stripe.columnStep;
        };
        gathered ? extras_.gather().loadScales(scale.data, columnOf, other) : load(scale, stripe, other);
        each<kCount>([&](int i) { alpha[i] *= other[i]; });
      };
      scaleBy(extras_.scaleA, false);
      scaleBy(extras_.scaleB, gathersScales());
      if (kFull && readsC && extras_.scaleC != nullptr) beta *= *extras_.scaleC;
    }
    if (kAnyAlpha && extras_.alpha.data != nullptr) {
      // Under an alpha of 0, not even a NaN in A, B or their scales counts. Loading it again saves registers.
      load(extras_.alpha, stripe, other, extras_.alphaPerBatch);
      each<kCount>([&](int i) {
        if (other[i] == 0) alpha[i] = values[i] = 0;
      });
    }

    Acc bias[kCount];
    each<kCount>([&](int i) { bias[i] = noBias<Acc>(); });
    if (gemm_.bias != nullptr) {
      const Spacing spacing = kFull && extras_.biasPerColumn ? stripe.in(0, 1) : stripe.in(1, 0);
      loadElements<kFull && !kFloats>(gemm_.bias, gemm_.biasType, spacing, bias);
    }
    if (!readsC) return each<kCount>([&](int i) { values[i] = combine(alpha[i], values[i], bias[i]); });
    loadElements<kFull>(gemm_.c.baseOf(batch_, kFull && gemm_.pointerArrays),
                        kFull ? extras_.typeOfC : gemm_.outputType, spacingIn(gemm_.c, stripe), other);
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
      if (!extras_.veto.holds())
        storeElements(extras_.aux.data, extras_.auxType, spacingIn(extras_.aux, stripe), aux);
    }
    const auto forEach = [&](const auto& update) { each<kCount>([&](int i) { update(values[i]); }); };
    activateFast<float>(activation, forEach);
    activateOthers(activation, extras_.clampLow, extras_.clampHigh, forEach);
  }

  const GemmArguments& gemm_;
  const Extras& extras_;
  uint32_t batch_;
  uint32_t amax_ = 0;
};

}  // namespace gemmlt
