#include "python-free-tools/tune/measurements.hpp"

#include <cstring>
#include <fstream>
#include <functional>

#include "clients/bench/input.hpp"
#include "clients/bench/text.hpp"
#include "library/select/tuning_file.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

// It also tells the format's version: a later one has other columns.
constexpr std::string_view kHeader =
    "target,compute_units,units_in_clusters,types,layout,m,n,k,batch,solution,grid,split,us";

bool isBlank(std::string_view line) {
  return trimmed(line, ", \t\r").empty() || trimmed(line).starts_with('#');
}

void requireHeader(std::string_view line) {
  if (split(line, ',') != split(kHeader, ',')) {
    fail(GEMMLT_STATUS_INVALID_VALUE, "this is not a measurements file, whose header is {}", kHeader);
  }
}

template <class T>
T numberOf(std::string_view cell, std::string_view column, T least) {
  const auto value = parseNumber<T>(cell);
  if (!value || !(*value >= least && *value <= std::numeric_limits<int32_t>::max())) {
    fail(GEMMLT_STATUS_INVALID_VALUE, "{} is '{:.40}', but must be a number from {} to 2^31", column, cell,
         least);
  }
  return *value;
}

TypeSet typesOf(std::string_view cell) {
  if (const auto types = typeSetNamed(cell)) return *types;
  fail(GEMMLT_STATUS_INVALID_VALUE, "types is '{:.40}', which is no type set, such as BBS", cell);
}

Layout layoutOf(std::string_view cell) {
  for (const Transpose a : {Transpose::no, Transpose::yes}) {
    for (const Transpose b : {Transpose::no, Transpose::yes}) {
      if (equalIgnoringCase(nameOf(Layout{a, b}), cell)) return {a, b};
    }
  }
  fail(GEMMLT_STATUS_INVALID_VALUE, "layout is '{:.40}', but must be NN, NT, TN or TT", cell);
}

Measurement parseRow(std::string_view line) {
  static const auto columns = split(kHeader, ',');
  const auto cells = split(line, ',');
  if (cells.size() != columns.size()) {
    fail(GEMMLT_STATUS_INVALID_VALUE, "the row has {} columns, not {}", cells.size(), columns.size());
  }
  const auto number = [&](size_t column, auto least) {
    return numberOf(cells[column], columns[column], least);
  };
  Measurement row{.target = std::string(cells[0]),
                  .computeUnits = number(1, 1),
                  .problem = tuningKeyOf(packedProblem(typesOf(cells[3]), layoutOf(cells[4]), number(5, 1),
                                                       number(6, 1), number(7, 1), number(8, 1))),
                  .solution = std::string(cells[9]),
                  .partition = {number(10, 1), number(11, 0)},
                  .microseconds = number(12, 0.001)};
  const auto units = split(cells[2], ' ');
  if (units.size() != kMaxClusterSize) {
    fail(GEMMLT_STATUS_INVALID_VALUE, "{} must hold {} numbers", columns[2], kMaxClusterSize);
  }
  for (size_t size = 1; size <= units.size(); ++size)
    row.unitsInClusters[size] = numberOf(units[size - 1], columns[2], 0);
  return row;
}

// Passes `use` each row, and tells whether there was a header.
bool forEachRow(std::string_view text, const std::filesystem::path& path,
                const std::function<void(std::string_view)>& use) {
  bool hasHeader = false;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = takeLine(text);
    if (isBlank(line)) continue;
    try {
      // Files that were joined repeat the header.
      if (hasHeader && !line.starts_with("target,")) {
        use(line);
      } else {
        requireHeader(line);
      }
    } catch (const Error& error) {
      fail(error.status(), "{}:{}: {}", path.string(), number, printable(error.what()));
    }
    hasHeader = true;
  }
  return hasHeader;
}

}  // namespace

std::optional<TypeSet> typeSetNamed(std::string_view name) {
  for (const NamedTypeSet& named : allTypeSets()) {
    if (equalIgnoringCase(named.name, name)) return named.types;
  }
  return std::nullopt;
}

std::vector<Measurement> readMeasurements(const std::filesystem::path& path) {
  std::vector<Measurement> rows;
  forEachRow(readText(path), path, [&](std::string_view line) { rows.push_back(parseRow(line)); });
  return rows;
}

void appendMeasurements(const std::filesystem::path& path, std::span<const Measurement> measurements) {
  const std::string old = std::filesystem::exists(path) ? readText(path) : "";
  std::string text = old.empty() || old.ends_with('\n') ? "" : "\n";
  constexpr size_t kHead = 1 << 16;
  const std::string_view head(old.data(), std::min(old.size(), old.find('\n', kHead)));
  if (!forEachRow(head, path, [](std::string_view) {})) text += fmt::format("{}\n", kHeader);
  for (const Measurement& row : measurements) {
    const Problem& p = row.problem;
    text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{:.3f}\n", row.target, row.computeUnits,
                        fmt::join(std::span(row.unitsInClusters).subspan(1), " "), nameOf(p.types),
                        nameOf(p.layout), p.m, p.n, p.k, p.batch, row.solution, row.partition.grid,
                        row.partition.splitK, row.microseconds);
  }
  if (!(std::ofstream(path, std::ios::app) << text << std::flush)) {
    fail(GEMMLT_STATUS_EXECUTION_FAILED, "cannot write {}: {}", path.string(), std::strerror(errno));
  }
}

}  // namespace gemmlt::clients
