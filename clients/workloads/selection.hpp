// What the library's selector sees, which the public API does not tell.
#pragma once

#include "clients/workloads/workload.hpp"
#include "library/select/select.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::clients {

// It ranks as the rig's handle does, but knows no tuning file.
const Selector& selectorOf(const Rig& rig);

// That of the current device's catalog, such as "gfx942".
std::string currentTarget();

// The one that the library would use.
std::filesystem::path catalogRoot();

// As the library would pass it to the selector. Fails where the API refuses it, or if D is empty.
Problem selectionProblem(const Selector& selector, const Request& request);

// Runs exactly this plan, with its predicted time as the guess.
Contender contenderOf(Workload& workload, const Candidate& candidate);

// To follow a solution's name. Empty if nothing is repacked.
std::string repackingNote(const Plan& plan);

// The row that makes this the choice for the request's problem.
TuningRow tuningRowOf(const Workload& workload, const Contender& winner);

}  // namespace gemmlt::clients
