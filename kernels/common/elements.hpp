// Moves a few evenly spaced elements whose type is known only at run time. Each branch on the type covers all
// of them, so their loads are in flight together.
#pragma once

#include <type_traits>

#include "kernels/common/formats.hpp"

namespace gemmlt {

// Only the first `inside` exist, at least one. A load repeats the last for the others.
struct Spacing {
  int64_t first;
  int64_t step;
  int inside;
};

template <class Stored, class Value, int kCount, class Convert>
GEMMLT_DEVICE void loadEach(const std::byte* base, Spacing spacing, Value (&values)[kCount],
                            const Convert& convert) {
  const Stored* from = reinterpret_cast<const Stored*>(base) + spacing.first;
  GEMMLT_UNROLL
  for (int i = 0; i < kCount; ++i) values[i] = convert(from[lesser(i, spacing.inside - 1) * spacing.step]);
}

template <class Stored, class Value, int kCount, class Convert>
GEMMLT_DEVICE void storeEach(std::byte* base, Spacing spacing, const Value (&values)[kCount],
                             const Convert& convert) {
  Stored* to = reinterpret_cast<Stored*>(base) + spacing.first;
  GEMMLT_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if (i < spacing.inside) to[i * spacing.step] = convert(values[i]);
  }
}

template <class Stored, class Value, int kCount>
GEMMLT_DEVICE void loadAs(const std::byte* base, Spacing spacing, Value (&values)[kCount]) {
  loadEach<Stored>(base, spacing, values, [](Stored stored) { return static_cast<Value>(stored); });
}

template <class Stored, class Value, int kCount>
GEMMLT_DEVICE void storeAs(std::byte* base, Spacing spacing, const Value (&values)[kCount]) {
  storeEach<Stored>(base, spacing, values, [](Value value) { return static_cast<Stored>(value); });
}

// A float comes from f32, f16, bf16 or an 8-bit float; an int32_t from i32 or i8; a double from f64.
template <bool kMayBeBytes = true, class Value, int kCount>
GEMMLT_DEVICE void loadElements(const std::byte* base, DataType type, Spacing spacing,
                                Value (&values)[kCount]) {
  if constexpr (std::is_same_v<Value, float>) {
    if (type == DataType::f16) return loadAs<Half>(base, spacing, values);
    if (type == DataType::bf16) return loadAs<BFloat16>(base, spacing, values);
    if (kMayBeBytes && isNarrowFloat(type)) {
      const NarrowFormat format = NarrowFormat::of<8>(type);
      return loadEach<uint8_t>(base, spacing, values, [&](uint8_t code) { return format.decode(code); });
    }
  } else if constexpr (std::is_same_v<Value, int32_t>) {
    if (kMayBeBytes && type == DataType::i8) return loadAs<int8_t>(base, spacing, values);
  }
  loadAs<Value>(base, spacing, values);
}

// The 8-bit types saturate.
template <bool kMayBeBytes = true, class Value, int kCount>
GEMMLT_DEVICE void storeElements(std::byte* base, DataType type, Spacing spacing,
                                 const Value (&values)[kCount]) {
  if constexpr (std::is_same_v<Value, float>) {
    if (type == DataType::f16) return storeAs<Half>(base, spacing, values);
    if (type == DataType::bf16) return storeAs<BFloat16>(base, spacing, values);
    if (kMayBeBytes && isNarrowFloat(type)) {
      const NarrowFormat format = NarrowFormat::of<8>(type);
      return storeEach<uint8_t>(base, spacing, values,
                                [&](float value) { return static_cast<uint8_t>(format.encode(value)); });
    }
  } else if constexpr (std::is_same_v<Value, int32_t>) {
    if (kMayBeBytes && type == DataType::i8) {
      return storeEach<int8_t>(base, spacing, values, [](int32_t value) {
        return static_cast<int8_t>(greater(-128, lesser(value, 127)));
      });
    }
  }
  storeAs<Value>(base, spacing, values);
}

}  // namespace gemmlt
