// How each vendor's kernels are compiled and checked.
#pragma once

#include <optional>

#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {

struct Toolchain {
  std::string_view compiler;   // The user may name another.
  std::string_view extension;  // Code objects end in it.
  std::vector<std::string> (*flags)(const Target& target);
  // Completes the kernel from the compiler's messages, and gives the reason why it must not ship, or nothing.
  std::optional<std::string> (*inspect)(Kernel& kernel, const Architecture& architecture,
                                        std::string_view messages);
};

// It is null for the host, which has nothing to compile.
const Toolchain* toolchainOf(const Target& target);

}  // namespace gemmlt::catalog
