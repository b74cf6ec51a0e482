// CSV, for problems and for measurements.
#pragma once

#include <functional>
#include <vector>

#include "clients/workloads/line_reader.hpp"

namespace gemmlt::clients {

using Cells = std::vector<std::string>;

struct Table {
  Cells columns;
  char separator;

  // Its separator is the first of comma, semicolon and tab that makes the line a header.
  static std::optional<Table> headedBy(std::string_view line,
                                       const std::function<bool(const Cells&)>& isHeader);

  // Nothing unless the row has a cell for each column.
  std::optional<Cells> cellsOf(std::string_view row) const;
  // The row that starts with the line just read, which may take further lines. Nothing for a title, which has
  // one cell. Any other line is refused.
  std::optional<std::string> takeRow(std::string_view line, LineReader& lines) const;

  auto operator<=>(const Table&) const = default;
};

// A blank line, a comment, or what a spreadsheet writes for an empty row.
bool isEmptyRow(std::string_view line);

// For a line among CSV rows: a spreadsheet would run a cell that starts like a formula.
std::string withoutFormulas(std::string_view line);

}  // namespace gemmlt::clients
