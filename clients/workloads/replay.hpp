// A log may come from another GPU or release, and may be older than the tuning file.
#pragma once

#include "clients/workloads/request.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt::clients {

// Makes f8_r and bf8_r, and any FP8 of a log or a tuning file, mean the encoding of a catalog's target.
void adaptToTarget(std::span<Request> requests, std::string_view target);

// Leaves the choice to the library where a logged solution is not what the program would run now.
void forgetStaleSolutions(std::span<Request> requests, const Catalog& catalog);

}  // namespace gemmlt::clients
