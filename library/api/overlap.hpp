// For the operations whose buffers are each one range of bytes.
#pragma once

#include "library/api/validate.hpp"
#include "library/support/error.hpp"

namespace gemmlt {

struct ByteRange {
  const char* name;
  const std::byte* first;  // Null if it is not read.
  int64_t bytes;
};

inline void refuseOverlap(const ByteRange& written, std::initializer_list<ByteRange> others) {
  for (const ByteRange& other : others) {
    const auto distance = reinterpret_cast<intptr_t>(other.first) - reinterpret_cast<intptr_t>(written.first);
    if (other.first == nullptr || distance >= written.bytes || -distance >= other.bytes) continue;
    fail(kInvalid, "{} is {} bytes at {}, but must not overlap {}, which is {} bytes at {}", written.name,
         written.bytes, fmt::ptr(written.first), other.name, other.bytes, fmt::ptr(other.first));
  }
}

}  // namespace gemmlt
