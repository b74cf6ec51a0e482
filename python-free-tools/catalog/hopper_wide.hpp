// Hopper's f32 and f64 kernels, which take a bare GemmArguments.
#pragma once

#include "python-free-tools/catalog/vendor.hpp"

namespace gemmlt::catalog {

// For a tile line of the family "fma" or "mma". The flags are the kernel's own definitions alone.
Recipe wideRecipeOf(const LogicValue& line, std::string_view target);

}  // namespace gemmlt::catalog
