// The combinations of types that a matmul can have.
#pragma once

#include <span>
#include <string_view>

#include "kernels/common/formats.hpp"

namespace gemmlt {

// How products are formed and summed. tf32 permits shortened f32 inputs, and emulated permits f32 inputs to
// be split into narrow parts that keep f32's accuracy. Neither demands it.
enum class Math : uint32_t { f32, tf32, f64, i32, emulated };

// Whether products of the first kind are as exact as the second asks. Only plain f32 is plain f32.
constexpr bool satisfies(Math offered, Math wanted) {
  if (offered == Math::f32 && wanted == Math::emulated) return true;
  return offered == wanted || (wanted == Math::tf32 && (offered == Math::f32 || offered == Math::emulated));
}

// The type of the accumulators, and of alpha and beta.
constexpr DataType accumulatorOf(Math math) {
  if (math == Math::f64) return DataType::f64;
  return math == Math::i32 ? DataType::i32 : DataType::f32;
}

struct TypeSet {
  DataType a;
  DataType b;
  DataType output;  // Of D, and of C unless the Problem has a wide one.
  Math math;

  bool operator==(const TypeSet&) const = default;
};

// A is weights of 4 or 8 bits, which are widened to the 16-bit type of B.
constexpr bool widensWeights(const TypeSet& types) { return bitsOf(types.a) <= 8 && bitsOf(types.b) == 16; }

// Such weights lie along K, and so does B. Only FP8 beside f16 may lie any way, and on either side.
constexpr bool isWeightOnly(const TypeSet& types) {
  const bool fp8BesideF16 = isNarrowFloat(types.a) && bitsOf(types.a) == 8 && types.b == DataType::f16;
  return widensWeights(types) && !fp8BesideF16;
}

// The products of i8 inputs are summed in i32, and the sums then go through the f32 epilogue.
constexpr bool scalesIntegerSums(const TypeSet& types) {
  return types.b == DataType::i8 && types.math == Math::f32;
}
// Up to this k, no such sum can overflow.
inline constexpr int64_t kMaxIntegerDepth = INT32_MAX / (128 * 128);

// Those of a language model's layers, which groups and gates take: inputs of at most 16 bits, of which the
// weights are no wider than the tokens, and a D of floats.
constexpr bool isForLayers(const TypeSet& types) {
  return types.math == Math::f32 && types.a != DataType::f32 && bytesOf(types.a) <= bytesOf(types.b);
}

// Those that out scales take.
constexpr bool isAllE4m3(const TypeSet& types) {
  return (types.a == DataType::e4m3 || types.a == DataType::e4m3Fnuz) && types.b == types.a &&
         types.output == types.a;
}

// Named as in Tensile: inputs, output, compute; one letter where all agree. The inputs are one word if A and
// B have one type, so F8BS has FP8 inputs and a bf16 output, and F8B8BS has FP8 times BF8.
struct NamedTypeSet {
  std::string_view name;
  std::string_view inputs;  // "H", "F8", "F8B8"
  TypeSet types;
};

// Every combination, the common ones first.
std::span<const NamedTypeSet> allTypeSets();

// Empty for a combination that does not exist.
std::string_view nameOf(const TypeSet& types);

// For a refusal: the one of these that changes least, the inputs counting most. There is at least one.
TypeSet nearestTo(const TypeSet& wanted, std::span<const NamedTypeSet> offered = allTypeSets());

// The word for one type in those names.
std::string_view letterOf(DataType type);

}  // namespace gemmlt
