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

// L2 eviction policies, as the hardware encodes them.
enum class CachePolicy : uint64_t { normal = 0x1000000000000000, evictFirst = 0x12F0000000000000 };

struct Arguments {
  TensorMap a;  // a and b: for kernels that load by TMA.
  TensorMap b;
  TensorMap c;  // c and d: if tmaStore.
  TensorMap d;
  GemmArguments gemm;
  DataType inputType;
  Major majorA;
  Major majorB;
  CachePolicy policyA;
  CachePolicy policyB;
  bool tmaStore;
};

}  // namespace gemmlt::hopper
