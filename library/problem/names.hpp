// The words that logs, tuning files and the bench use for the parts of a problem.
#pragma once

#include <algorithm>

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

inline constexpr auto kDataTypeNames = [] {
  constexpr auto kIsNamed = [](const NumberFormat& row) { return row.name != nullptr; };
  std::array<Named<DataType>, std::ranges::count_if(kNumberFormats, kIsNamed)> names{};
  auto* next = names.data();
  for (const NumberFormat& row : kNumberFormats) {
    if (kIsNamed(row)) *next++ = {row.name, row.type};
  }
  return names;
}();
inline constexpr auto kMathNames = std::to_array<Named<Math>>({{"f32_r", Math::f32},
                                                               {"xf32_r", Math::tf32},
                                                               {"f64_r", Math::f64},
                                                               {"i32_r", Math::i32},
                                                               {"f32_emulated_r", Math::emulated}});

constexpr auto scalesNamedBy(const char* ScaleFormat::* name) {
  std::array<Named<Scale>, std::size(kScaleFormats)> names{};
  std::ranges::transform(kScaleFormats, names.begin(),
                         [&](const ScaleFormat& row) { return Named<Scale>{row.*name, row.scale}; });
  return names;
}
inline constexpr auto kScaleNumbers = scalesNamedBy(&ScaleFormat::number);

inline constexpr auto kStackingNames =
    std::to_array<Named<Stacking>>({{"offsets", Stacking::offsets}, {"counts", Stacking::counts}});

inline constexpr auto kUniformityNames = std::to_array<Named<Uniformity>>(
    {{"off", Uniformity::off}, {"on", Uniformity::columns}, {"elements", Uniformity::elements}});

inline constexpr auto kTransposeNames =
    std::to_array<Named<Transpose>>({{"N", Transpose::no}, {"T", Transpose::yes}});

inline std::string_view benchName(DataType type) { return nameIn(kDataTypeNames, type); }
inline std::string_view benchName(Math math) { return nameIn(kMathNames, math); }

}  // namespace gemmlt
