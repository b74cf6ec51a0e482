#include "python-free-tools/tune/measurements.hpp"

#include <functional>
#include <unordered_map>
#include <utility>

#include "clients/workloads/table.hpp"
#include "clients/workloads/text.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "library/support/hash.hpp"
#include "library/support/limits.hpp"
#include "library/tuning/tuning_file.hpp"
#include "python-free-tools/tune/shapes.hpp"

namespace gemmlt::clients {
namespace {

constexpr std::string_view kHeader =
    "target,compute_units,units_in_clusters,types,layout,m,n,k,batch,solution,grid,split,us,experts,block_"
    "scales,shuffled,rates";

// The other columns are asked for by name, so that a missing one is reported.
std::optional<Table> parseHeader(std::string_view line) {
  auto table = Table::headedBy(line, [](const Cells& cells) {
    return std::ranges::count(cells, "solution", folded) > 0 && std::ranges::count(cells, "us", folded) > 0;
  });
  if (table) std::ranges::transform(table->columns, table->columns.begin(), folded);
  return table;
}

template <class T>
T numberOf(std::string_view cell, std::string_view column, T least) {
  const auto value = parseNumber<T>(withoutPointZero(cell));
  if (!value || !(*value >= least && *value <= std::numeric_limits<int32_t>::max())) {
    fail(kInvalid, "{} is '{:.40}', but must be a number from {} to 2^31", column, cell, least);
  }
  return *value;
}

TypeSet typesOf(std::string_view cell) {
  if (const NamedTypeSet* named = findNamed(allTypeSets(), cell)) return named->types;
  fail(kInvalid, "types is '{:.40}', which is no type set, such as BBS", cell);
}

Layout layoutOf(std::string_view cell) {
  for (const Transpose a : {Transpose::no, Transpose::yes}) {
    for (const Transpose b : {Transpose::no, Transpose::yes}) {
      if (equalIgnoringCase(nameOf(Layout{a, b}), cell)) return {a, b};
    }
  }
  fail(kInvalid, "layout is '{:.40}', but must be NN, NT, TN or TT", cell);
}

Measurement parseRow(const Table& table, std::string_view line) {
  const Cells cells = table.cellsOf(line).value();
  const auto cell = [&](std::string_view name) -> const std::string& {
    const std::string column = folded(name);
    if (const auto count = std::ranges::count(table.columns, column); count != 1)
      fail(kInvalid, "the header has {} columns named {}, but needs one", count, name);
    return cells[std::ranges::find(table.columns, column) - table.columns.begin()];
  };
  const auto number = [&](std::string_view name, auto least) { return numberOf(cell(name), name, least); };
  const auto flag = [&](std::string_view name) {
    if (std::ranges::count(table.columns, folded(name)) == 0 || cell(name).empty()) return false;
    const std::string_view value = withoutPointZero(cell(name));
    if (value != "0" && value != "1") fail(kInvalid, "{} is '{:.40}', but must be 0 or 1", name, value);
    return value == "1";
  };
  const auto [m, n, k, batch] =
      std::array{number("m", 1), number("n", 1), number("k", 1), number("batch", 1)};
  if (1.0 * m * n * k * batch > 0x1p60) fail(kInvalid, "m x n x k x batch must be at most 2^60");
  Measurement row{
      .target = cell("target"),
      .computeUnits = number("compute_units", 1),
      .problem = tuningKeyOf(measuredProblem(typesOf(cell("types")), layoutOf(cell("layout")), m, n, k, batch,
                                             {flag("experts"), flag("block_scales"), flag("shuffled")})),
      .solution = cell("solution"),
      .partition = {number("grid", 1), number("split", 0)},
      .microseconds = number("us", 0.001)};
  std::ranges::transform(row.target, row.target.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  const auto units = split(cell("units_in_clusters"), ' ');
  if (units.size() != kMaxClusterSize)
    fail(kInvalid, "units_in_clusters must hold {} numbers", kMaxClusterSize);
  for (size_t size = 1; size <= units.size(); ++size)
    row.unitsInClusters[size] = numberOf(units[size - 1], "units_in_clusters", 0);
  if (std::ranges::count(table.columns, "rates") == 0 || cell("rates").empty()) return row;
  const auto rates = split(cell("rates"), ' ');
  if (rates.size() != 3) fail(kInvalid, "rates must hold 3 numbers: GHz, GB/s and the bytes of L2");
  row.reported = {numberOf(rates[0], "rates", 0.0), numberOf(rates[1], "rates", 0.0),
                  numberOf(rates[2], "rates", 0)};
  return row;
}

struct Row {
  size_t line;
  std::string text;
  std::shared_ptr<const Table> table;
};

// Files that were joined have several headers. Gives the last, or null for nothing but blanks and comments.
std::shared_ptr<const Table> forEachRow(LineReader& lines, const std::function<void(Row)>& use) {
  constexpr size_t kMaxTitles = 10;
  std::shared_ptr<const Table> table;
  std::vector<Row> titles;
  size_t rows = 0;
  for (auto line = lines.next(); line && titles.size() <= kMaxTitles; line = lines.next()) {
    if (isEmptyRow(*line)) continue;
    const size_t number = lines.number();
    if (++rows > limits::kMeasurements)
      lines.reject(number, fmt::format("a file is limited to {} measurements", limits::kMeasurements));
    if (auto found = parseHeader(*line)) {
      table = std::make_shared<Table>(std::move(*found));
      // Sorting a file moves its header. No title fills half of the columns.
      for (Row& above : std::exchange(titles, {})) {
        const auto cells = table->cellsOf(above.text);
        if (cells && 2 * std::ranges::count(*cells, "") < std::ssize(*cells))
          use({above.line, above.text, table});
      }
    } else if (!table) {
      titles.push_back({number, std::string(*line), nullptr});
    } else if (auto text = table->takeRow(*line, lines)) {
      use({number, std::move(*text), table});
    }
  }
  if (!titles.empty())
    lines.reject(titles.front().line,
                 fmt::format("this is not a measurements file, whose header is {}", kHeader));
  return table;
}

}  // namespace

std::vector<Measurement> readMeasurements(const std::filesystem::path& path) {
  LineReader lines(path);
  std::vector<Row> texts;
  forEachRow(lines, [&](Row row) { texts.push_back(std::move(row)); });
  // A spreadsheet may have sorted the rows.
  std::unordered_map<Problem, size_t, BytewiseHash> positions;
  std::vector<std::vector<Measurement>> problems;
  for (const auto& [line, text, table] : texts) {
    try {
      Measurement row = parseRow(*table, text);
      const auto [position, isNew] = positions.emplace(row.problem, problems.size());
      (isNew ? problems.emplace_back() : problems[position->second]).push_back(std::move(row));
    } catch (const Error& error) {
      lines.reject(line, error.what());
    }
  }
  std::vector<Measurement> rows;
  rows.reserve(texts.size());
  for (std::vector<Measurement>& some : problems) std::ranges::move(some, std::back_inserter(rows));
  return rows;
}

void startMeasurements(const std::filesystem::path& path) {
  LineReader lines = is_regular_file(path) ? LineReader(path) : LineReader("", path);
  const auto table = forEachRow(lines, [](const Row&) {});
  const bool hasOurs = table && *table == parseHeader(kHeader);
  appendLines(path, hasOurs ? "" : fmt::format("{}\n", kHeader), GEMMLT_STATUS_EXECUTION_FAILED);
}

void appendMeasurements(const std::filesystem::path& path, std::span<const Measurement> measurements) {
  std::string text;
  for (const Measurement& row : measurements) {
    const Problem& p = row.problem;
    text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{:.3f},{:d},{:d},{:d},{} {} {}\n", row.target,
                        row.computeUnits, fmt::join(std::span(row.unitsInClusters).subspan(1), " "),
                        nameOf(p.types), nameOf(p.layout), p.m, p.n, p.k, p.batch, row.solution,
                        row.partition.grid, row.partition.splitK, row.microseconds,
                        p.operation == Operation::grouped, p.scaling() == Scaling::f32Per128, p.shuffledA,
                        row.reported.clockGhz, row.reported.memoryGBps, row.reported.l2Bytes);
  }
  appendLines(path, text, GEMMLT_STATUS_EXECUTION_FAILED);
}

}  // namespace gemmlt::clients
