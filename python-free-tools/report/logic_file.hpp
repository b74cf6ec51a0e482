#pragma once

#include "library/catalog/device_logic.hpp"
#include "python-free-tools/report/card.hpp"

namespace gemmlt::report {

// The installed file of `logic`, with the model that `gemmlt-tune --fit` printed. The model's source, which
// reaches the catalog, names the card, says if it was simulated, and ends with the caveats.
std::string fittedLogicFile(const DeviceLogic& logic, const Card& card, std::string_view outputOfFit,
                            std::string_view caveats);

}  // namespace gemmlt::report
