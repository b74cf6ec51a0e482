// What the cuda back end hands a Hopper kernel.
#pragma once

#include "kernels/common/arguments.hpp"

namespace gemmlt::hopper {

// A CUtensorMap over (rows, columns, batch), with the 128-byte swizzle.
struct alignas(128) TensorMap {
  uint64_t opaque[16];
};

// An operand's contiguous dimension: K, or its side of the tile.
enum class Major : uint32_t { k, mn };

// An operand that is read once should not push the other out of L2.
enum class Reuse : uint32_t { many, once };

struct Arguments {
  TensorMap a;  // a and b: for kernels that load by TMA.
  TensorMap b;
  TensorMap c;  // c and d: if tmaStore.
  TensorMap d;
  GemmArguments gemm;
  DataType inputType;
  Major majorA;
  Major majorB;
  Reuse reuseA;
  Reuse reuseB;
  bool tmaStore;
};

}  // namespace gemmlt::hopper
