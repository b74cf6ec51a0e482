// Ranges and lists of values on the command line.
#pragma once

#include <vector>

#include "clients/workloads/options.hpp"

namespace gemmlt::clients {

// The greatest of 0, 1, 2, 3, 4, 6, 8, 12, 16, 24, ... that is below a positive size.
int64_t roundSizeBelow(int64_t size);

// The flags, once for each combination of the values that they sweep. n changes fastest.
std::vector<Fields> sweepsOf(const Fields& flags);

}  // namespace gemmlt::clients
