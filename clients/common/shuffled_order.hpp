// The order COL_SHUFFLE32, written from the manual's table and apart from the library's own formulas.
#pragma once

#include <span>

#include "clients/common/case.hpp"

namespace gemmlt::clients {

// The code of one element, in the low four bits. If the bytes end before the matrices do, they repeat.
std::byte shuffledCode(std::span<const std::byte> bytes, const Storage& storage, int64_t row, int64_t column,
                       int64_t matrix);

// Turns matrices in the plain order into shuffled ones.
void shuffleInPlace(std::byte* bytes, const Storage& storage);

}  // namespace gemmlt::clients
