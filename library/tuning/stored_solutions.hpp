// Tuning files, logs and programs keep solutions by name or by index, also from before one was renamed.
#pragma once

#include "library/catalog/catalog.hpp"

namespace gemmlt {

// Both give null if the solution has left the catalog.
const Solution* findStored(const Catalog& catalog, SolutionIndex index);
const Solution* findStored(const Catalog& catalog, std::string_view name);

}  // namespace gemmlt
