// Reads problems from logs, CSV, YAML and tuning files. Each failure names the file, line and cause.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "clients/workloads/request.hpp"

namespace gemmlt::clients {

// "-" is standard input. The kind of input is told from its contents. `overrides` replace what it says of
// each problem, which is repeated for each value that they sweep.
std::vector<Request> readRequests(const std::filesystem::path& path, const Fields& overrides = {});
// As if the file held this text.
std::vector<Request> parseRequests(std::string_view text, const std::filesystem::path& path,
                                   const Fields& overrides = {});

// The file of a suite that is installed beside this program.
std::filesystem::path suitePath(std::string_view name);

// Keeps the requests of these groups; with none named, all.
void keepGroups(std::vector<Request>& requests, const std::vector<std::string>& groups);

}  // namespace gemmlt::clients
