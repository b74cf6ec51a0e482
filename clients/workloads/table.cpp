#include "clients/workloads/table.hpp"

#include <fmt/format.h>
#include <libfccp/csv.h>

#include <cstring>

#include "clients/workloads/text.hpp"
#include "library/support/limits.hpp"

namespace gemmlt::clients {
namespace {

constexpr std::string_view kSeparators = ",;\t";

// None if a quote is left open. Over several lines the quoting must be strict, or a stray quote could make
// one cell of many rows.
template <char kSeparator>
Cells parseCells(std::string_view row) try {
  using Quoted = io::double_quote_escape<kSeparator, '"'>;
  const std::string text(row);
  Cells cells;
  for (const char* start = text.c_str(); start <= text.c_str() + text.size();) {
    // A quote inside a cell, as in 5" disk, is a letter like any other.
    const bool isQuoted = start[std::strspn(start, kSeparator == '\t' ? " " : " \t")] == '"';
    const char* stop = isQuoted ? Quoted::find_next_column_end(start)
                                : io::no_quote_escape<kSeparator>::find_next_column_end(start);
    std::string written(trimmed({start, stop}));
    const auto quotes = std::ranges::count(written, '"');
    char* begin = written.data();
    char* end = begin + written.size();
    Quoted::unescape(begin, end);
    const std::string_view cell = trimmed({begin, end});
    const bool isStrict = isQuoted && quotes == 2 + 2 * std::ranges::count(cell, '"');
    if (!isStrict && std::find(start, stop, '\n') != stop) return {};
    const bool inApostrophes = cell.starts_with('\'') && cell.ends_with('\'');
    if (cells.size() <= limits::kColumns) cells.emplace_back(inApostrophes ? trimmed(cell, "'") : cell);
    start = stop + 1;
  }
  return cells;
} catch (const io::error::escaped_string_not_closed&) {
  return {};
}

Cells parseCells(std::string_view row, char separator) {
  switch (separator) {
    case ',': return parseCells<','>(row);
    case ';': return parseCells<';'>(row);
    case '\t': return parseCells<'\t'>(row);
    default: return parseCells<' '>(row);
  }
}

// A # may be a comment or part of a cell, so both readings are tried. Tabs before the first cell count.
std::array<std::string_view, 2> readingsOf(std::string_view line) {
  const std::string_view content = withoutComment(line);
  return {content == trimmed(line) ? line : line.substr(0, content.data() - line.data() + content.size()),
          line};
}

}  // namespace

std::optional<Table> Table::headedBy(std::string_view line,
                                     const std::function<bool(const Cells&)>& isHeader) {
  for (const char separator : kSeparators) {
    if (line.find(separator) == line.npos) continue;
    for (const std::string_view text : readingsOf(line)) {
      Cells cells = parseCells(text, separator);
      if (cells.size() <= limits::kColumns && isHeader(cells)) return Table{std::move(cells), separator};
    }
  }
  return std::nullopt;
}

std::optional<Cells> Table::cellsOf(std::string_view row) const {
  for (const std::string_view text : readingsOf(row)) {
    Cells cells = parseCells(text, separator);
    // Tabs at the end of a line cannot be seen, so they are no columns.
    const Cells& longer = cells.size() > columns.size() ? cells : columns;
    const auto extra = longer.begin() + static_cast<ptrdiff_t>(std::min(cells.size(), columns.size()));
    if (std::all_of(extra, longer.end(),
                    [&](const auto& cell) { return separator == '\t' && cell.empty(); })) {
      cells.resize(columns.size());
      return cells;
    }
  }
  return std::nullopt;
}

std::optional<std::string> Table::takeRow(std::string_view line, LineReader& lines) const {
  const size_t first = lines.number();
  std::string row(line);
  for (bool open = parseCells(readingsOf(row)[0], separator).empty();
       open && row.size() <= limits::kLineBytes;) {
    const auto more = lines.next();
    if (more) row.append("\n").append(*more);
    open = more && std::ranges::count(*more, '"') % 2 == 0;
  }
  if (cellsOf(row)) return row;
  const std::string_view content = withoutComment(row);
  // A row may have been cut in its first cell, or an editor may have turned its tabs into spaces.
  const Cells words = parseCells(content, ' ');
  const auto numbers =
      std::ranges::count_if(words, [](const auto& word) { return parseNumber<int>(word) > 0; });
  const bool hasSizes = numbers > 1 || numbers == std::ssize(words);
  if (!hasSizes && content.find_first_of(kSeparators) == content.npos) return std::nullopt;
  const size_t cells = parseCells(readingsOf(row)[0], separator).size();
  lines.reject(
      first, cells == 0 ? "a quote is not closed"
                        : fmt::format("the row has {} columns, but its header has {}; a remark starts with #",
                                      cells, columns.size()));
}

bool isEmptyRow(std::string_view line) { return trimmed(withoutComment(line), ",;\"\t ").empty(); }

std::string withoutFormulas(std::string_view line) {
  constexpr std::string_view kFormulaStarts = "=+-@";
  std::string text;
  bool startsCell = true;
  for (const char letter : line) {
    if (startsCell && kFormulaStarts.find(letter) != line.npos) text += '\'';
    text += letter;
    startsCell = kSeparators.find(letter) != line.npos || (startsCell && (letter == '"' || letter == ' '));
  }
  return text;
}

}  // namespace gemmlt::clients
