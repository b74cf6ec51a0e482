// Reads problems from logs, YAML and hipBLASLt's tuning files. Each failure names the file, line and cause.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "clients/bench/request.hpp"

namespace gemmlt::clients {

inline constexpr size_t kMaxInputBytes = size_t{256} << 20;
inline constexpr size_t kMaxRequests = 500'000;

// "-" is standard input. The result has no byte-order mark.
std::string readText(const std::filesystem::path& path, size_t limit = kMaxInputBytes);

// The kind of input is told from its contents. `overrides` replace what it says of each problem.
std::vector<Request> parseRequests(std::string_view text, const std::filesystem::path& path,
                                   const Fields& overrides = {});

// A document with a `Tests:` list, or just a list. parseRequests calls it where it applies.
std::vector<Request> parseYaml(std::string_view text, const std::filesystem::path& path,
                               const Fields& overrides);

// The file of a suite that is installed beside this program.
std::filesystem::path suitePath(std::string_view name);

// Keeps the requests of these groups; with none named, all.
void keepGroups(std::vector<Request>& requests, const std::vector<std::string>& groups);

}  // namespace gemmlt::clients
