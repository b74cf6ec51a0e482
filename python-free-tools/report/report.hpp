// Runs every step on the current GPU, and writes up the results.
#pragma once

#include <filesystem>

#include "clients/workloads/console.hpp"

namespace gemmlt::report {

// The folder must not exist. If it is empty, a free name in the current folder is taken.
clients::ExitCode makeReport(const std::filesystem::path& folder, bool quick);

}  // namespace gemmlt::report
