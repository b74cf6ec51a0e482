// The arithmetic between an accumulator and an element of D. Every back end and every store path uses it.
#pragma once

#include "kernels/common/activations.hpp"

namespace gemmlt {

// What an epilogue does beyond multiplying by alpha. The host works out what a matmul needs, and a family
// declares what its fast paths have, so kernels and the cost model read the same two facts.
enum class Feature : uint8_t {
  bias,          // It has one value for each row.
  c,             // C is read.
  activation,    // It is one of the fast ones, or a gate.
  scalarScales,  // A or B has one scale.
  vectorScales,  // A or B has a scale for each line.
  aux,           // The aux output has D's 16-bit type and no scale.
  other          // Only the full epilogue has it.
};
using Features = EnumSet<Feature>;

// The epilogues of a store path, as up to three combinations of features. An empty one is unused.
struct Epilogues {
  Features first;
  Features second{};
  Features third{};

  GEMMLT_SHARED_CODE constexpr bool serve(Features needs) const {
    return first.bits != 0 && (first.hasAll(needs) || second.hasAll(needs) || third.hasAll(needs));
  }
  constexpr bool operator==(const Epilogues&) const = default;
};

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

// Calls `use` with a zero of that type, which is Acc or a 16-bit float, so that no loop branches on it.
template <class Acc, bool kMayBeHalf, bool kMayBeBFloat = kMayBeHalf, class Use>
GEMMLT_DEVICE void withType([[maybe_unused]] DataType type, const Use& use) {
  if constexpr (kMayBeBFloat) {
    if (type == DataType::bf16) [[likely]]
      return use(BFloat16{});
  }
  if constexpr (kMayBeHalf) {
    if (type == DataType::f16) return use(Half{});
  }
  use(Acc{});
}

// An f32, f16 or bf16 element whose type is known only at run time.
GEMMLT_DEVICE float loadFloat(const std::byte* base, DataType type, int64_t index) {
  if (type == DataType::f32) return reinterpret_cast<const float*>(base)[index];
  if (type == DataType::f16) return static_cast<float>(reinterpret_cast<const Half*>(base)[index]);
  return static_cast<float>(reinterpret_cast<const BFloat16*>(base)[index]);
}

}  // namespace gemmlt
