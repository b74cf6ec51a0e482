// Tells the log, and gemmlt-run, where each matmul ran.
#pragma once

#include <optional>

#include "library/compat/ledger.hpp"

namespace gemmlt::compat {

// The objection is empty for a matmul that gemmlt took. One with types that we cannot name has no shape.
void tally(const std::optional<Shape>& shape, std::string_view objection);

}  // namespace gemmlt::compat
