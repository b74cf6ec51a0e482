// One line of a tuning file.
#pragma once

#include "library/tuning/tuning_file.hpp"

namespace gemmlt {

// Fails with the key and the cause.
TuningRow parseTuningRow(std::string_view text);
std::string formatTuningRow(const TuningRow& row);

}  // namespace gemmlt
