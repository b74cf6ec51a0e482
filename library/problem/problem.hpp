// A validated matmul, as plain values. Nothing past the API layer sees a descriptor.
#pragma once

#include <span>
#include <type_traits>

#include "kernels/common/epilogue.hpp"
#include "library/problem/types.hpp"

namespace gemmlt {

enum class Transpose : uint32_t { no, yes };

struct Layout {
  Transpose a;
  Transpose b;

  bool operator==(const Layout&) const = default;
};

constexpr std::string_view nameOf(Layout layout) {
  constexpr std::array<std::string_view, 4> kNames{"NN", "NT", "TN", "TT"};
  return kNames[2 * static_cast<size_t>(layout.a) + static_cast<size_t>(layout.b)];
}

// In elements. A stride of 0 shares one matrix among the batch; for C, an ld of 0 shares one column.
struct Strides {
  int64_t ld = 0;
  int64_t batch = 0;

  bool operator==(const Strides&) const = default;
};

enum class Bias : uint32_t { none, perRow };

// What selection assumes of A and B until it has seen their pointers.
inline constexpr uint32_t kFullAlignment = 16;

// Everything that selection may depend on. It has no padding, so its bytes can be hashed.
struct Problem {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;
  Strides a;
  Strides b;
  Strides c;
  Strides d;
  Layout layout{};
  TypeSet types{};
  Activation activation = Activation::none;
  Bias bias = Bias::none;
  DataType biasType = DataType::f32;
  uint32_t pointerAlignment =
      kFullAlignment;             // Bytes that both A and B are aligned to, up to kFullAlignment.
  int32_t computeUnitTarget = 0;  // 0 is all of them.

  bool operator==(const Problem&) const = default;

  // The shapes of A and B as stored.
  int64_t rowsOfA() const { return layout.a == Transpose::yes ? k : m; }
  int64_t columnsOfA() const { return layout.a == Transpose::yes ? m : k; }
  int64_t rowsOfB() const { return layout.b == Transpose::yes ? n : k; }
  int64_t columnsOfB() const { return layout.b == Transpose::yes ? k : n; }
};
static_assert(std::has_unique_object_representations_v<Problem>);

// A hipStream_t or a CUstream.
using Stream = struct OpaqueStream*;

// What one call adds to its Problem.
struct Operands {
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  const std::byte* c = nullptr;  // Null when beta is 0.
  std::byte* d = nullptr;
  const std::byte* bias = nullptr;  // Null when the epilogue has none.
  Scalar alpha;
  Scalar beta;
  std::span<std::byte> workspace;
  Stream stream = nullptr;
};

}  // namespace gemmlt
