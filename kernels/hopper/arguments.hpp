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

// L2 eviction policies, as the hardware encodes them. `normal` is that of an instruction with no hint; the
// evict_normal of createpolicy is another, and costs loads that many SMs share up to a fifth of their speed.
enum class CachePolicy : uint64_t { normal = 0x1000000000000000, evictFirst = 0x12F0000000000000 };

// TMA fills rows outside a tensor at about one a cycle for a whole group of SMs, far slower than it loads. So
// where an operand lies along K, the box that would cross its edge has a map of its own, which ends there.
struct OperandMaps {
  TensorMap whole;
  TensorMap edge;
};

struct Arguments {
  OperandMaps a;  // a and b: for kernels that load by TMA.
  OperandMaps b;
  TensorMap c;  // c and d: if tmaStore.
  TensorMap d;
  GemmArguments gemm;
  DataType inputType;
  Major majorA;
  Major majorB;
  CachePolicy policyA = CachePolicy::normal;
  CachePolicy policyB = CachePolicy::normal;
  bool tmaStore;
};

}  // namespace gemmlt::hopper
