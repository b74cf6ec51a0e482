// Logic files are stored data, so every format that was released is still read.
#pragma once

#include "python-free-tools/catalog/logic_value.hpp"

namespace gemmlt::catalog {

// Values keep their file and line, so a refusal points at what the user wrote.
LogicValue inTodaysFormat(LogicValue file);

}  // namespace gemmlt::catalog
