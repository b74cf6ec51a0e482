// The 3D transform's kernels, for either vendor. They take a bare GemmArguments.
#pragma once

#include "python-free-tools/catalog/vendor.hpp"

namespace gemmlt::catalog {

bool isTransformLine(const LogicValue& line);

// The flags are the kernel's own definitions alone.
Recipe transformRecipeOf(const LogicValue& line, std::string_view target);

}  // namespace gemmlt::catalog
