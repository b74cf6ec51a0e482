#include "library/select/tuning_file.hpp"

#include <dirent.h>
#include <sys/file.h>

#include <memory>

#include "library/problem/names.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "library/support/text.hpp"

namespace gemmlt {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "gemmlt-tuning";
constexpr int kVersion = 1;
constexpr size_t kMaxBytes = size_t{64} << 20;
constexpr size_t kMaxComplaints = 20;
constexpr gemmltStatus_t kInvalid = GEMMLT_STATUS_INVALID_VALUE;

std::string_view contentOf(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  return trimmed(takeUntil(line, "#"));
}

// The key=value pairs of one row. Each is taken once, so what is left over is unknown.
class Fields {
 public:
  explicit Fields(std::string_view text) {
    for (; !text.empty(); text = trimmed(text)) {
      std::string_view pair = takeUntil(text, kBlanks);
      if (pair.find('=') == pair.npos) fail(kInvalid, "'{:.60}' is not of the form key=value", pair);
      std::string key(takeUntil(pair, "="));
      for (char& letter : key) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
      if (!values_.emplace(key, pair).second) fail(kInvalid, "{:.60} is given twice", key);
    }
  }

  bool has(const std::string& key) const { return values_.contains(key); }

  std::string_view text(const std::string& key) {
    const auto node = values_.extract(key);
    if (node.empty() || node.mapped().empty()) fail(kInvalid, "{} is missing", key);
    return node.mapped();
  }

  template <class T>
  void number(const std::string& key, T& field) {
    const std::string_view value = text(key);
    const std::optional<T> parsed = parseNumber<T>(value);
    if (!parsed || *parsed < 0) fail(kInvalid, "{} is '{:.60}', but must be a number from 0 up", key, value);
    field = *parsed;
  }

  template <class T>
  void numberIfGiven(const std::string& key, T& field) {
    if (has(key)) number(key, field);
  }

  template <class Table>
  const auto& oneOf(const std::string& key, const Table& table) {
    const std::string_view value = text(key);
    for (const auto& entry : table) {
      if (equalIgnoringCase(entry.name, value)) return entry;
    }
    std::vector<std::string_view> names;
    names.reserve(table.size());
    for (const auto& entry : table) names.push_back(entry.name);
    fail(kInvalid, "{} is '{:.60}', but must be one of {}", key, value,
         fmt::to_string(fmt::join(names, ", ")));
  }

  void expectNoMore() const {
    if (!values_.empty())
      fail(kInvalid, "{:.60} is not a key that this release knows", values_.begin()->first);
  }

 private:
  std::map<std::string, std::string_view> values_;
};

constexpr std::array<std::pair<char, Strides Problem::*>, 4> kMatrices{
    {{'a', &Problem::a}, {'b', &Problem::b}, {'c', &Problem::c}, {'d', &Problem::d}}};

TuningRow parseRow(std::string_view text) {
  Fields fields(text);
  TuningRow row;
  Problem& p = row.problem;
  row.target = fields.text("target");
  fields.number("compute_units", row.computeUnits);
  p.types = fields.oneOf("types", allTypeSets()).types;
  p.layout.a = fields.oneOf("trans_a", kTransposeNames).value;
  p.layout.b = fields.oneOf("trans_b", kTransposeNames).value;
  fields.number("m", p.m);
  fields.number("n", p.n);
  fields.number("k", p.k);
  fields.numberIfGiven("batch", p.batch);
  for (const auto& [letter, strides] : kMatrices) {
    fields.number(std::string("ld") + letter, (p.*strides).ld);
    const std::string stride = std::string("stride_") + letter;
    if (p.batch > 1 || fields.has(stride)) fields.number(stride, (p.*strides).batch);
  }
  if (fields.has("activation")) p.activation = fields.oneOf("activation", kActivationNames).value;
  if (fields.has("bias")) {
    p.bias = Bias::perRow;
    p.biasType = fields.oneOf("bias", kDataTypeNames).value;
  }
  fields.numberIfGiven("sm_count_target", p.computeUnitTarget);
  row.solution = fields.text("solution");
  fields.number("grid", row.partition.grid);
  fields.number("splitk", row.partition.splitK);
  fields.numberIfGiven("us", row.microseconds);
  fields.expectNoMore();
  p = tuningKeyOf(p);
  return row;
}

// The device and the problem. Keys at their default are left out, so that a new one changes no old row.
std::string formatKey(const TuningRow& row) {
  const Problem& p = row.problem;
  std::string text =
      fmt::format("target={} compute_units={} types={} trans_a={} trans_b={} m={} n={} k={}", row.target,
                  row.computeUnits, nameOf(p.types), nameIn(kTransposeNames, p.layout.a),
                  nameIn(kTransposeNames, p.layout.b), p.m, p.n, p.k);
  if (p.batch != 1) text += fmt::format(" batch={}", p.batch);
  for (const auto& [letter, strides] : kMatrices) {
    text += fmt::format(" ld{}={}", letter, (p.*strides).ld);
    if (p.batch != 1) text += fmt::format(" stride_{}={}", letter, (p.*strides).batch);
  }
  if (p.activation != Activation::none) {
    text += fmt::format(" activation={}", nameIn(kActivationNames, p.activation));
  }
  if (p.bias != Bias::none) text += fmt::format(" bias={}", nameIn(kDataTypeNames, p.biasType));
  if (p.computeUnitTarget != 0) text += fmt::format(" sm_count_target={}", p.computeUnitTarget);
  return text;
}

void checkHeader(const fs::path& path, size_t line, std::string_view content) {
  if (content.starts_with("Git Version") || content.find("solution_index,") != content.npos) {
    fail(kInvalid,
         "{}:{}: this is a hipBLASLt tuning file, whose solutions gemmlt does not have; give it to "
         "gemmlt-tune, which tunes its problems again",
         path.native(), line);
  }
  const bool named = equalIgnoringCase(takeUntil(content, kBlanks), kFormat);
  const std::optional<int> version = parseNumber<int>(trimmed(content));
  if (!named || !version) {
    fail(kInvalid, "{}:{}: a tuning file starts with the line '{} {}'", path.native(), line, kFormat,
         kVersion);
  }
  if (*version != kVersion) {
    fail(kInvalid, "{}:{}: the format is version {}, but this release reads version {}", path.native(), line,
         *version, kVersion);
  }
}

// Gives whether there was a header, as opposed to nothing but blanks and comments.
template <class Visit>
bool parse(const fs::path& path, std::string_view text, std::vector<std::string>& complaints,
           const Visit& visit) {
  bool hasHeader = false;
  size_t unreadable = 0;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view content = contentOf(takeLine(text));
    if (content.empty()) continue;
    // Files that were joined with cat have several.
    if (!hasHeader || content.starts_with(kFormat)) {
      checkHeader(path, number, content);
      hasHeader = true;
      continue;
    }
    try {
      TuningRow row = parseRow(content);
      row.line = number;
      visit(std::move(row), content);
    } catch (const Error& error) {
      if (++unreadable > kMaxComplaints) continue;
      complaints.push_back(fmt::format("{}:{}: {}", path.native(), number, error.what()));
    }
  }
  if (unreadable > kMaxComplaints) {
    complaints.push_back(
        fmt::format("{}: {} more rows cannot be read", path.native(), unreadable - kMaxComplaints));
  }
  return hasHeader;
}

}  // namespace

Problem tuningKeyOf(Problem problem) {
  problem.pointerAlignment = kFullAlignment;
  if (problem.batch == 1) problem.a.batch = problem.b.batch = problem.c.batch = problem.d.batch = 0;
  if (problem.bias == Bias::none) problem.biasType = accumulatorOf(problem.types.math);
  return problem;
}

TuningFile readTuningFile(const fs::path& path) {
  TuningFile file;
  parse(path, readFile(path, kMaxBytes, kInvalid), file.complaints,
        [&](TuningRow row, std::string_view /*content*/) { file.rows.push_back(std::move(row)); });
  return file;
}

void saveTuningRow(const fs::path& path, const TuningRow& row) {
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  // Tuners on several GPUs may share a file. The lock is on the folder, as the file itself gets replaced.
  const std::unique_ptr<DIR, decltype([](DIR* open) { closedir(open); })> folder(
      opendir(target.parent_path().c_str()));
  if (folder) flock(dirfd(folder.get()), LOCK_EX);

  std::string text = fs::exists(target) ? readFile(target, kMaxBytes, kInvalid) : "";
  const Problem key = tuningKeyOf(row.problem);
  std::string_view replaced;  // The last match, as that is the one that applies.
  std::vector<std::string> complaints;
  const bool hasHeader = parse(path, text, complaints, [&](const TuningRow& old, std::string_view content) {
    if (old.target == row.target && old.computeUnits == row.computeUnits && old.problem == key) {
      replaced = content;
    }
  });

  const std::string line =
      fmt::format("{} solution={} grid={} splitk={} us={:.3f}", formatKey(row), row.solution,
                  row.partition.grid, row.partition.splitK, row.microseconds);
  if (replaced.empty()) {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    if (!hasHeader) text += fmt::format("{} {}\n", kFormat, kVersion);
    text += line + '\n';
  } else {
    text.replace(replaced.data() - text.data(), replaced.size(), line);
  }
  replaceFile(target, text, kInvalid);
}

}  // namespace gemmlt
