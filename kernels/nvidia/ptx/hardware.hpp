// Facts and types of NVIDIA's hardware that both kernels and the host use.
#pragma once

#include <cstdint>

namespace gemmlt::nvidia {

inline constexpr int kWarpgroupThreads = 128;
inline constexpr int kRowBytes = 128;              // The width of the widest shared-memory swizzle.
inline constexpr int kReservedSharedBytes = 1024;  // The hardware keeps this much for each workgroup.

// A CUtensorMap over (rows, columns, batch).
struct alignas(128) TensorMap {
  uint64_t opaque[16];
};

// L2 eviction policies, as the hardware encodes them. `normal` is that of an instruction with no hint; the
// evict_normal of createpolicy is another, and costs loads that many SMs share up to a fifth of their speed.
enum class CachePolicy : uint64_t { normal = 0x1000000000000000, evictFirst = 0x12F0000000000000 };

}  // namespace gemmlt::nvidia
