// Tells the log where each matmul ran, with totals at exit.
#pragma once

#include "library/compat/translation.hpp"

namespace gemmlt::compat {

void tally(const Objection& objection);

}  // namespace gemmlt::compat
