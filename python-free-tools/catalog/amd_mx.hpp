// gfx950's block-scaled kernels.
#pragma once

#include "python-free-tools/catalog/vendor.hpp"

namespace gemmlt::catalog {

bool isMxLine(const LogicValue& line);

// The flags are each kernel's own definitions alone.
std::vector<Recipe> mxRecipesOf(const LogicValue& line, std::string_view target);

}  // namespace gemmlt::catalog
