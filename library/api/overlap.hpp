// Whether operands share a byte of memory. The answer is exact, so matrices may interleave.
#pragma once

#include <span>

#include "library/problem/problem.hpp"

namespace gemmlt {

// The bytes of one operand: equal runs, which repeat from column to column and from matrix to matrix.
struct Region {
  struct Repeat {
    uint64_t count;
    uint64_t stride;
  };
  static constexpr Repeat kOnce{1, 0};
  static constexpr int32_t kNoGroup = -1;

  const char* name;
  uintptr_t first;
  uint64_t extent;  // From the first byte to the last, or 0 if the call does not touch it.
  uint64_t run;
  Repeat columns;
  Repeat matrices;
  int32_t group;

  static Region of(const char* name, const void* data, uint64_t run, Repeat columns = kOnce,
                   Repeat matrices = kOnce) {
    const bool touched = data != nullptr && run != 0 && columns.count != 0;
    const uint64_t extent =
        run + (columns.count - 1) * columns.stride + (matrices.count - 1) * matrices.stride;
    return {name, reinterpret_cast<uintptr_t>(data), touched ? extent : 0, run, columns, matrices, kNoGroup};
  }

  static Region ofVector(const char* name, const void* data, DataType type, int64_t count = 1) {
    return of(name, data, static_cast<uint64_t>(count) * bytesOf(type));
  }

  // The shape is as stored. A swizzled matrix fills whole blocks, padding included.
  static Region ofMatrices(const char* name, const void* data, DataType type, int64_t rows, int64_t columns,
                           int64_t batch, Strides strides, bool swizzled = false) {
    const auto bytes = [bits = bitsOf(type)](int64_t elements) {
      return static_cast<uint64_t>((static_cast<__uint128_t>(elements) * bits + 7) / 8);
    };
    const Repeat matrices{static_cast<uint64_t>(batch), bytes(strides.batch)};
    if (swizzled) return of(name, data, roundUp(bytes(rows), 64) * roundUp(columns, 16), kOnce, matrices);
    return of(name, data, bytes(rows), {static_cast<uint64_t>(columns), bytes(strides.ld)}, matrices);
  }

  // All of it, as what a plan uses differs between devices and releases.
  static Region ofWorkspace(std::span<std::byte> workspace) {
    return of("the workspace", workspace.data(), lesser<uint64_t>(workspace.size(), INT64_MAX));
  }

  uintptr_t end() const { return first + extent; }
};

bool shareAByte(const Region& one, const Region& other);

[[noreturn]] void failForOverlap(const Region& written, const Region& other);

inline void refuseOverlap(const Region& written, const Region& other) {
  if (written.first < other.end() && other.first < written.end() && shareAByte(written, other)) [[unlikely]]
    failForOverlap(written, other);
}

// No output may overlap an input or another output.
inline void refuseOverlaps(std::span<const Region> written, std::span<const Region> read) {
  for (size_t i = 0; i < written.size(); ++i) {
    for (const Region& other : read) refuseOverlap(written[i], other);
    for (const Region& other : written.subspan(i + 1)) refuseOverlap(written[i], other);
  }
}

// The same for the many regions of a grouped matmul, without trying every pair. It sorts `written`.
void refuseOverlapsAmongMany(std::span<Region> written, std::span<const Region> read);

}  // namespace gemmlt
