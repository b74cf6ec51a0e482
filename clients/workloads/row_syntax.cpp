#include "clients/workloads/row_syntax.hpp"

#include "clients/workloads/text.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

// An empty value leaves the default, which a size of the product lacks.
void setCell(Fields& fields, std::string_view name, std::string_view value) {
  const Option* option = findOption(name);
  const bool isSize =
      option != nullptr && option->kind == Option::Kind::list && !option->key().starts_with("ld");
  if (value.empty() && isSize) fail(kInvalid, "{} has no value", name);
  if (value.empty()) return;
  const bool isOne = option != nullptr && option->hasSynonyms();
  if (const std::string* earlier = isOne ? fields.find(option->key()) : nullptr; earlier && *earlier != value)
    fail(kInvalid, "{} is given twice, as '{:.60}' and '{:.60}'", name, *earlier, value);
  fields.set(name, value);
}

bool mentions(std::string_view line, std::string_view lowerCaseWord) {
  const auto matches = [](char letter, char lower) { return (letter | 0x20) == lower; };
  return !std::ranges::search(line, lowerCaseWord, matches).empty();
}

bool hasColumn(const Cells& columns, std::string_view key) {
  return std::ranges::count(columns, findOption(key), [](const auto& name) { return findOption(name); }) > 0;
}

}  // namespace

bool isRecord(std::string_view line) {
  const auto nests = [](char c) {
    return c == '{' || c == '[' || c == '&' || c == '*' || c == '"' || c == '\'';
  };
  return line.starts_with('-') && trimmed(line.substr(1)).starts_with('{') && line.ends_with('}') &&
         std::ranges::none_of(line.substr(line.find('{') + 1), nests) && line.find("..") == line.npos;
}

Fields parseRecord(std::string_view line) {
  Fields fields;
  for (const std::string_view pair : split(trimmed(line, "- \t{}"), ',')) {
    if (pair.empty()) continue;
    const size_t colon = pair.find(':');
    if (colon == pair.npos) fail(kInvalid, "'{:.60}' is not a 'key: value' pair", pair);
    setCell(fields, trimmed(pair.substr(0, colon)), trimmed(pair.substr(colon + 1)));
  }
  return fields;
}

std::optional<Table> parseHeader(std::string_view line) {
  if (!mentions(line, "trans") && !mentions(line, "function")) return std::nullopt;
  const size_t afterIndex = trimmed(line).starts_with('[') ? line.find(':') + 1 : 0;
  auto table = Table::headedBy(line.substr(afterIndex), [](const Cells& cells) {
    if (!hasColumn(cells, "function")) return hasColumn(cells, "m") && hasColumn(cells, "transA");
    return std::ranges::count_if(cells, [](const auto& name) { return findOption(name) != nullptr; }) > 1;
  });
  // Early releases of hipblaslt-bench had one type for all four matrices, and printed it as D's.
  if (table && isBenchOutput(*table) && !hasColumn(table->columns, "a_type") &&
      !hasColumn(table->columns, "precision"))
    std::ranges::replace(table->columns, "d_type", "precision");
  return table;
}

bool isBenchOutput(const Table& table) {
  return std::ranges::any_of(table.columns,
                             [](const auto& name) { return equalIgnoringCase(name, "hipblaslt-Gflops"); });
}

Fields parseRow(const Table& table, std::string_view row) {
  const Cells cells = table.cellsOf(row).value();
  if (equalIgnoringCase(cells.front(), "total") && std::ranges::count(cells, "") > 0)
    fail(kInvalid, "a row of totals is no problem; remove it, or start it with '# '");
  Fields fields;
  for (size_t column = 0; column < cells.size(); ++column) {
    if (findOption(table.columns[column]) != nullptr) setCell(fields, table.columns[column], cells[column]);
  }
  if (fields.find("any_stride") == nullptr)
    fields.set("any_stride", "true");  // A row has the strides that ran.
  return fields;
}

}  // namespace gemmlt::clients
