// Profile records and CSV rows. Each failure is INVALID_VALUE, and names the cause.
#pragma once

#include "clients/workloads/options.hpp"
#include "clients/workloads/table.hpp"

namespace gemmlt::clients {

// "- { M: 128, ... }" with nothing nested, as a profile log has it. Real ones are not always valid YAML.
bool isRecord(std::string_view line);
Fields parseRecord(std::string_view line);

// Nothing unless the line heads a table of problems.
std::optional<Table> parseHeader(std::string_view line);
// Whether one of the benches printed it.
bool isBenchOutput(const Table& table);
// The row has a cell for each column. Columns of results are passed over.
Fields parseRow(const Table& table, std::string_view row);

}  // namespace gemmlt::clients
