#pragma once

#include <string>

#include "library/compat/ledger.hpp"

namespace gemmlt::run {

// The totals, and then at most `rows` reasons and as many shapes.
std::string summaryOf(const compat::Ledger& ledger, size_t rows);

}  // namespace gemmlt::run
