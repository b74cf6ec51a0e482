// A Hopper kernel's compile-time parameters and what follows from them. gemmlt-catalog includes this too.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt::hopper {

inline constexpr int kWarpgroupThreads = 128;
inline constexpr int kInstructionRows = 64;
inline constexpr int kElementBytes = 2;
inline constexpr int kRowBytes = 128;  // The width of the shared-memory swizzle.
inline constexpr int kRowElements = kRowBytes / kElementBytes;
inline constexpr int kTileK = kRowElements;

inline constexpr int kUnitSharedBytes = 228 * 1024;
inline constexpr int kReservedSharedBytes = 1024;  // The hardware's own, per workgroup.
inline constexpr int kBarrierBytes = 512;
inline constexpr int kStoreBufferBytes = 8192;

// TMA's coordinates are signed 32-bit, and ours run past the edge by up to a cluster of tiles.
inline constexpr int64_t kMaxTmaSize = (int64_t{1} << 31) - 2048;
inline constexpr int64_t kMaxTmaStrideBytes = (int64_t{1} << 40) - 1;

// The columns of one TMA store. It must not reach into the next tile.
constexpr int storeBoxColumns(int tileN) { return lesser(tileN & -tileN, 32); }

struct Shape {
  bool tma;  // Otherwise threads load the operands, from any address.
  int tileM;
  int tileN;
  int consumers;  // Warpgroups that multiply.
  bool pingPong;  // Each consumer takes whole tiles in turn, instead of a slice of every tile.
  int stages;

  constexpr int threads() const { return (consumers + 1) * kWarpgroupThreads; }
  constexpr int teams() const { return pingPong ? 1 : consumers; }
  constexpr int consumerRows() const { return tileM / teams(); }
  constexpr int stageBytes() const { return (tileM + tileN) * kRowBytes; }

  constexpr int sumBytes() const { return consumerRows() * tileN * 4; }  // Of one consumer.

  // Each consumer's way out to D, and in for other workgroups' sums: what the stages leave, from 2 to 4
  // buffers.
  constexpr int stagingBytes() const {
    const int left = kUnitSharedBytes - kReservedSharedBytes - kBarrierBytes - stages * stageBytes();
    return greater(2, lesser(4, left / consumers / kStoreBufferBytes)) * kStoreBufferBytes;
  }

  constexpr bool canSplitKInCluster() const { return sumBytes() <= stagingBytes(); }

  constexpr int sharedBytes() const {
    return stages * stageBytes() + consumers * stagingBytes() + kBarrierBytes;
  }

  // Two consumers take all the registers.
  constexpr int occupancy() const {
    return consumers == 1 && 2 * (sharedBytes() + kReservedSharedBytes) <= kUnitSharedBytes ? 2 : 1;
  }
};

}  // namespace gemmlt::hopper
