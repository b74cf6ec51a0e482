// What differs between hipBLASLt and cuBLASLt: a table from that library's numbers to ours.
#pragma once

#include <gemmlt/gemmlt.h>

#include <cstdint>
#include <optional>
#include <span>

#include "library/compat/real_library.hpp"

namespace gemmlt::compat {

struct Value {
  constexpr Value(int64_t both) : theirs(both), ours(both) {}
  constexpr Value(int64_t theirs, int64_t ours) : theirs(theirs), ours(ours) {}
  int64_t theirs;
  int64_t ours;
};

// Stand-ins for an attribute's number.
constexpr int kComputeType = -1;
constexpr int kScaleType = -2;
constexpr int kDropped = -3;  // We have no such attribute, and need none for the values listed.

// Which sizes of a caller's buffer give the attribute its value, from their first bytes.
enum class Buffer : uint8_t { exact, orLarger };

// An attribute, a size or a value that is not in the table sends the call to the real library.
struct Attribute {
  int theirs;
  const char* name;
  size_t size;
  int ours;
  std::span<const Value> values = {};  // Empty if every value means the same to both.
  Buffer buffer = Buffer::exact;
};

struct DescriptorKind {
  std::span<const Attribute> attributes;
  size_t watchedBytes = 0;  // The least size of one that the library allocates, if programs may copy over it.
};

struct Vendor {
  DescriptorKind layout;
  DescriptorKind desc;
  size_t algoBytes;  // A heuristic's result starts with the algo, and then has the size of its workspace.
  size_t resultBytes;
  Status allocFailed;
  Status executionFailed;
  const char* tf32Override;  // The variable that, at 0, makes it multiply f32 in full whatever is asked.
};

extern const Vendor kVendor;

// Whether the program has ruled out sums in parts, to get the same bits whatever the place or number of rows.
bool preferenceForbidsSplit(const RealLibrary* library, RealPreference preference, uint64_t workspaceLimit);
// What it has asked for all matmuls of a handle, or of the process.
gemmltUniformity_t standingUniformity(const RealLibrary* library, RealHandle handle);

}  // namespace gemmlt::compat
