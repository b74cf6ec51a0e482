// The combinations of types that a matmul can have.
#pragma once

#include <array>
#include <string_view>

#include "kernels/common/formats.hpp"

namespace gemmlt {

// How products are formed and summed. tf32 permits shortened f32 inputs; it does not demand them.
enum class Math : uint32_t { f32, tf32, f64, i32 };

// The type of the accumulators, and of alpha and beta.
constexpr DataType accumulatorOf(Math math) {
  if (math == Math::f64) return DataType::f64;
  return math == Math::i32 ? DataType::i32 : DataType::f32;
}

struct TypeSet {
  DataType input;   // A and B
  DataType output;  // C and D
  Math math;

  bool operator==(const TypeSet&) const = default;
};

struct NamedTypeSet {
  std::string_view name;
  TypeSet types;
};

// Named as in Tensile: input, output, compute; one letter where all agree.
inline constexpr std::array kTypeSets{
    NamedTypeSet{"HHS", {DataType::f16, DataType::f16, Math::f32}},
    NamedTypeSet{"HSS", {DataType::f16, DataType::f32, Math::f32}},
    NamedTypeSet{"BBS", {DataType::bf16, DataType::bf16, Math::f32}},
    NamedTypeSet{"BSS", {DataType::bf16, DataType::f32, Math::f32}},
    NamedTypeSet{"S", {DataType::f32, DataType::f32, Math::f32}},
    NamedTypeSet{"SSX", {DataType::f32, DataType::f32, Math::tf32}},
    NamedTypeSet{"D", {DataType::f64, DataType::f64, Math::f64}},
    NamedTypeSet{"I8II", {DataType::i8, DataType::i32, Math::i32}},
};

// Empty for a combination that does not exist.
constexpr std::string_view nameOf(const TypeSet& types) {
  for (const NamedTypeSet& named : kTypeSets) {
    if (named.types == types) return named.name;
  }
  return {};
}

}  // namespace gemmlt
