// The support kernels, which every GPU target has whatever its logic files list.
#pragma once

#include "python-free-tools/catalog/vendor.hpp"

namespace gemmlt::catalog {

// None for the host.
std::vector<Recipe> supportRecipes(std::string_view target);

}  // namespace gemmlt::catalog
