// The words that logs, tuning files and the bench use for the parts of a problem.
#pragma once

#include "library/problem/problem.hpp"

namespace gemmlt {

template <class T>
struct Named {
  std::string_view name;
  T value;
};

// Empty if the table lacks the value.
template <class T, size_t kCount>
constexpr std::string_view nameIn(const std::array<Named<T>, kCount>& table, T value) {
  for (const Named<T>& named : table) {
    if (named.value == value) return named.name;
  }
  return {};
}

inline constexpr auto kDataTypeNames = std::to_array<Named<DataType>>({{"f32_r", DataType::f32},
                                                                       {"f64_r", DataType::f64},
                                                                       {"f16_r", DataType::f16},
                                                                       {"bf16_r", DataType::bf16},
                                                                       {"i8_r", DataType::i8},
                                                                       {"i32_r", DataType::i32},
                                                                       {"f8_r", DataType::e4m3},
                                                                       {"bf8_r", DataType::e5m2},
                                                                       {"f8_fnuz_r", DataType::e4m3Fnuz},
                                                                       {"bf8_fnuz_r", DataType::e5m2Fnuz},
                                                                       {"f6_r", DataType::e2m3},
                                                                       {"bf6_r", DataType::e3m2},
                                                                       {"f4_r", DataType::e2m1}});

inline constexpr auto kMathNames = std::to_array<Named<Math>>(
    {{"f32_r", Math::f32}, {"xf32_r", Math::tf32}, {"f64_r", Math::f64}, {"i32_r", Math::i32}});

inline constexpr auto kActivationNames = std::to_array<Named<Activation>>({{"none", Activation::none},
                                                                           {"relu", Activation::relu},
                                                                           {"gelu", Activation::gelu},
                                                                           {"swish", Activation::swish},
                                                                           {"clamp", Activation::clamp}});

inline constexpr auto kTransposeNames =
    std::to_array<Named<Transpose>>({{"N", Transpose::no}, {"T", Transpose::yes}});

}  // namespace gemmlt
