// The kernel for batches of tiny matrices, for either vendor.
#pragma once

#include "python-free-tools/catalog/vendor.hpp"

namespace gemmlt::catalog {

bool isTinyLine(const LogicValue& line);

// The flags are the kernel's own definitions alone.
Recipe tinyRecipeOf(const LogicValue& line, std::string_view target);

}  // namespace gemmlt::catalog
