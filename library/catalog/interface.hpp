// The headers on which the library, its index and the kernels must agree. The build hashes them, so nobody
// has to raise a version when one changes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gemmlt {

// FNV-1a, as the compiler must be able to work it out.
constexpr uint64_t hashOfSource(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char letter : text) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001B3;
  return hash;
}

struct InterfaceFile {
  std::string_view path;  // It starts at the root of the source tree.
  uint64_t hash;
};

std::span<const InterfaceFile> interfaceFiles();

inline uint64_t interfaceHash() {
  uint64_t hash = 0;
  for (const InterfaceFile& file : interfaceFiles()) hash = hash * 31 + file.hash;
  return hash;
}

}  // namespace gemmlt
