// A validated matmul, as plain values. Nothing past the API layer sees a descriptor.
#pragma once

#include <array>
#include <bit>
#include <span>
#include <type_traits>

#include "kernels/common/arguments.hpp"
#include "kernels/common/groups.hpp"
#include "library/problem/types.hpp"
#include "library/support/selection_settings.hpp"

namespace gemmlt {

enum class Transpose : uint16_t { no, yes };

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

// Which kernels can run a problem.
//   grouped      `batch` counts the groups, and the sizes and leading dimensions are those of a typical one.
//   convolution  See Convolution. One that reads every pixel once, unpadded, is a matmul.
//   transform3d  A and D are `batch` tensors, B is one matrix, and m, n and k are all their side.
enum class Operation : uint32_t { matmul, grouped, convolution, transform3d };

// The gradients are outputs: the sums of op(A)'s rows, of op(B)'s columns, or of D's rows.
enum class Bias : uint32_t { none, perRow, gradientOfA, gradientOfB, gradientOfD };

// Where alpha and beta are. With alphaVector, alpha is on the device, one per row, and beta on the host.
enum class Scalars : uint16_t { host, device, alphaVector };

// What a main loop does about scales. Those of weights are on A alone, and go into its values.
enum class Scaling : uint32_t { none, f32Per128, mx, weights };

constexpr Scaling scalingOf(Scale scale) {
  if (blockDepthOf(scale) == 0) return Scaling::none;
  if (isMx(scale)) return Scaling::mx;
  return formatHas<&ScaleFormat::type, DataType::f32>(scale) ? Scaling::f32Per128 : Scaling::weights;
}

constexpr Scaling scalingOf(Scale ofA, Scale ofB) {
  return blockDepthOf(ofA) != 0 && blockDepthOf(ofB) == 0 ? Scaling::weights : scalingOf(ofA);
}

// Of f32 block scales, in scales. One of the two is 1, or both are 0 for the layout of their Scale.
struct ScaleStrides {
  int32_t line = 0;
  int32_t block = 0;

  explicit operator bool() const { return line != 0; }
  bool operator==(const ScaleStrides&) const = default;
};

// Scales with strides, as the column-major matrices that they are. Those of a batch follow one another.
struct ScaleMatrix {
  bool alongK;
  int64_t rows;
  int64_t columns;
  Strides strides;

  static ScaleMatrix of(Scale scale, ScaleStrides given, int64_t lines, int64_t k);
};

// The bytes of one matrix's scales, of any kind.
struct ScaleBytes {
  int64_t extent;
  int64_t stride;  // To those of the next matrix.

  static ScaleBytes of(Scale scale, ScaleStrides given, int64_t lines, int64_t k);
};

// What selection assumes of A and B until it has seen their pointers.
inline constexpr uint32_t kFullAlignment = 16;

// In bytes, up to kFullAlignment.
inline uint32_t alignmentOf(const std::byte* pointer) {
  return 1U << std::countr_zero(reinterpret_cast<uintptr_t>(pointer) | kFullAlignment);
}

// A or B, as it lies in memory.
struct StoredOperand {
  DataType type;
  Strides strides;
  int64_t rows;
  int64_t columns;
  bool alongK;
  bool swizzled;
};

// Everything that selection may depend on. It has no padding, so its bytes can be hashed.
struct Problem {
  int64_t m = 0;  // The rows of op(A); see rowsOfD.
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
  DataType biasType = DataType::f32;
  // Bytes that both A and B are aligned to, up to kFullAlignment. If grouped, that also holds of every
  // group's leading dimensions and stored rows.
  uint32_t pointerAlignment = kFullAlignment;
  int32_t computeUnitTarget = 0;  // 0 is all of them.
  Scale scaleA = Scale::none;     // These two have one Scaling, unless A is weights.
  Scale scaleB = Scale::none;
  Scale outScale = Scale::none;  // Or else vector128; see OutScales.
  DataType auxType = DataType::f32;
  Operation operation = Operation::matmul;
  Bias bias = Bias::none;
  Scalars scalars = Scalars::host;
  bool interleavedGate = false;  // Only under a gate.
  bool aux = false;              // An input under geluGradient, otherwise an output.
  bool scaleC = false;
  bool scaleD = false;
  bool scaleAux = false;
  bool amax = false;
  bool swizzledA = false;  // The leading dimension is then k.
  bool swizzledB = false;
  bool shuffledA = false;      // See ShuffledPlace.
  bool pointerArrays = false;  // Of all four. The batch strides are then 0.
  bool fastAccumulate = false;
  // The caller's D is in row order, so this is the transpose of their problem, with their B as A. A bias and
  // an alpha vector then run along n.
  bool transposed = false;
  bool groupsOnDevice = false;
  bool alphaPerBatch = false;  // These two are only for Scalars::device.
  bool betaPerBatch = false;
  bool scaleDPerGroup = false;
  Stacking stacking = Stacking::none;  // Only for groups on the device.
  bool gathers = false;                // Only for stacked groups. See Gather.
  bool gathersFar = false;             // From a B that is larger than Gather::kNearBytes.
  bool unsignedA = false;              // See GemmArguments.
  bool wideC = false;                  // D is FP8, and C has the next type.
  Uniformity uniformity = Uniformity::off;
  DataType wideCType = DataType::f32;
  ScaleStrides scaleStridesA{};
  ScaleStrides scaleStridesB{};
  Strides auxStrides{};
  Convolution convolution{};

  bool operator==(const Problem&) const = default;

  DataType typeOfC() const { return wideC ? wideCType : types.output; }
  Scaling scaling() const { return scalingOf(scaleA, scaleB); }
  bool sumsBiasGradient() const { return bias != Bias::none && bias != Bias::perRow; }
  bool gated() const { return isGate(activation); }
  int64_t rowsOfD() const { return gated() ? m / 2 : m; }
  // It leaves out C, since selection does not know beta.
  Features features() const;

  // The shapes of A and B as stored.
  int64_t rowsOfA() const { return layout.a == Transpose::yes ? k : m; }
  int64_t columnsOfA() const { return layout.a == Transpose::yes ? m : k; }
  int64_t rowsOfB() const { return layout.b == Transpose::yes ? n : k; }
  int64_t columnsOfB() const { return layout.b == Transpose::yes ? k : n; }
  StoredOperand storedA() const {
    return {types.a, a, rowsOfA(), columnsOfA(), layout.a == Transpose::yes, swizzledA};
  }
  StoredOperand storedB() const {
    return {types.b, b, rowsOfB(), columnsOfB(), layout.b == Transpose::no, swizzledB};
  }
};
static_assert(std::has_unique_object_representations_v<Problem>);

// A hipStream_t or a CUstream.
using Stream = struct OpaqueStream*;

// What one call adds to its Problem.
struct Operands {
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  const std::byte* c = nullptr;  // Null when the host's beta is 0.
  std::byte* d = nullptr;
  const std::byte* bias = nullptr;  // Null when the epilogue adds none.
  Scalar alpha;
  Scalar beta;
  std::span<std::byte> workspace;
  Stream stream = nullptr;
  Extras extras{};
  std::byte* biasGradient = nullptr;
  const std::byte* blockScalesA = nullptr;  // Scales that change along K; the others are in `extras`.
  const std::byte* blockScalesB = nullptr;
  // If grouped, it replaces every pointer that a Group has. Its arrays for what is not read are null.
  const GroupArrays* groups = nullptr;
};

// What a kernel is told of one matmul, apart from its schedule and its workspace.
GemmArguments argumentsOf(const Problem& problem, const Operands& operands);

}  // namespace gemmlt
