#include "library/tuning/tuning_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <fstream>
#include <map>
#include <ranges>

#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "library/support/limits.hpp"
#include "library/support/text.hpp"
#include "library/tuning/tuning_row.hpp"

namespace gemmlt {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "gemmlt-tuning";
constexpr int kVersion = 1;
constexpr size_t kMaxComplaints = 20;
constexpr gemmltStatus_t kUnwritten = GEMMLT_STATUS_EXECUTION_FAILED;

std::string_view contentOf(std::string_view line) {
  line = withoutByteOrderMark(line);
  return trimmed(takeUntil(line, "#"));
}

void checkHeader(const fs::path& path, size_t line, std::string_view content) {
  if (content.find('\0') != content.npos)
    fail(kInvalid, "{}:{}: this is not UTF-8 text", path.native(), line);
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

// Comes first, as a row that cannot be read takes far longer than counting it.
void checkRowCount(const fs::path& path, std::string_view text) {
  for (size_t rows = 0; !text.empty();) {
    if (!contentOf(takeLine(text)).empty() && rows++ > limits::kTuningRows)
      fail(kInvalid, "{}: a tuning file is limited to {} rows", path.native(), limits::kTuningRows);
  }
}

template <class Visit>
void parse(const fs::path& path, std::string_view text, std::vector<std::string>& complaints,
           const Visit& visit) {
  checkRowCount(path, text);
  bool hasHeader = false;
  size_t unreadable = 0;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view content = contentOf(takeLine(text));
    if (content.empty()) continue;
    // Files that were joined with cat have several.
    if (!hasHeader || equalIgnoringCase(content.substr(0, kFormat.size()), kFormat)) {
      checkHeader(path, number, content);
      hasHeader = true;
      continue;
    }
    try {
      TuningRow row = parseTuningRow(content);
      row.line = number;
      visit(std::move(row), content);
    } catch (const Error& error) {
      if (++unreadable > kMaxComplaints) continue;
      complaints.push_back(fmt::format("{}:{}: {}", path.native(), number, printable(error.what())));
    }
  }
  if (unreadable > kMaxComplaints) {
    complaints.push_back(
        fmt::format("{}: {} more rows cannot be read", path.native(), unreadable - kMaxComplaints));
  }
}

// Reads no further than the header. False for a file that is absent, or has only blanks and comments.
bool startsWithHeader(const fs::path& path) {
  std::ifstream file(path);
  size_t number = 0;
  for (std::string lines; std::getline(file, lines);) {
    lines += '\n';
    for (std::string_view rest = lines; !rest.empty();) {
      const std::string_view content = contentOf(takeLine(rest));
      ++number;
      if (content.empty()) continue;
      checkHeader(path, number, content);
      return true;
    }
  }
  return false;
}

// Tuners on several GPUs may share a file. The lock is on the folder, as the file itself gets replaced.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& file)
      : folder_(open(targetOf(file).parent_path().c_str(), O_RDONLY | O_CLOEXEC)) {
    flock(folder_.descriptor(), LOCK_EX);
  }

 private:
  OpenFile folder_;
};

std::string deviceAndLayerOf(const TuningRow& row) {
  return formatTuningRow({row.target, row.computeUnits, layerOf(row.problem), {}, {}});
}

// A row of a layer, and where it stands.
struct Placed {
  std::optional<int64_t> leastN;
  int64_t n;
  size_t line;
  std::string_view content;

  bool replaces(const Placed& old) const {
    return old.line < line && (old.leastN ? leastN && old.n >= *leastN && old.n <= n : old.n == n);
  }
};

}  // namespace

Problem tuningKeyOf(Problem problem) {
  problem.unsignedA = problem.gathersFar = false;
  problem.pointerAlignment = kFullAlignment;
  problem.scaleStridesA = problem.scaleStridesB = {};
  problem.alphaPerBatch = problem.betaPerBatch = problem.scaleDPerGroup = problem.wideC = false;
  problem.wideCType = DataType::f32;
  problem.stacking = Stacking::none;
  if (problem.batch == 1) problem.a.batch = problem.b.batch = problem.c.batch = problem.d.batch = 0;
  if (problem.bias == Bias::none) problem.biasType = accumulatorOf(problem.types.math);
  if (!problem.aux) problem.auxType = DataType::f32;
  if (!problem.aux || problem.batch == 1) problem.auxStrides = {problem.aux ? problem.auxStrides.ld : 0, 0};
  return problem;
}

Problem layerOf(const Problem& problem) {
  Problem layer = tuningKeyOf(problem);
  layer.n = 0;
  return layer;
}

bool isTuningFile(std::string_view text) {
  std::string_view content;
  while (content.empty() && !text.empty()) content = contentOf(takeLine(text));
  return equalIgnoringCase(takeUntil(content, kBlanks), kFormat);
}

TuningFile parseTuningFile(std::string_view text, const fs::path& path) {
  TuningFile file;
  parse(path, text, file.complaints,
        [&](TuningRow row, std::string_view /*content*/) { file.rows.push_back(std::move(row)); });
  return file;
}

TuningFile readTuningFile(const fs::path& path) {
  return parseTuningFile(readFile(path, limits::kTuningBytes, kInvalid), path);
}

void saveTuningRow(const fs::path& path, const TuningRow& row) {
  const FolderLock lock(path);
  const std::string line = formatTuningRow(row) + '\n';
  std::error_code absent;
  if (const size_t size = file_size(path, absent); !absent && size + line.size() >= limits::kTuningBytes) {
    fail(kInvalid, "{} is full: a tuning file is limited to {} MiB", path.native(),
         limits::kTuningBytes / limits::kMiB);
  }
  const bool hasHeader = !absent && startsWithHeader(path);
  appendLines(path, hasHeader ? line : fmt::format("{} {}\n{}", kFormat, kVersion, line), kUnwritten);
}

void removeReplacedRows(const fs::path& path, std::span<const TuningRow> saved) {
  if (saved.empty()) return;
  const FolderLock lock(path);
  const std::string text = readFile(path, limits::kTuningBytes, kInvalid);
  std::map<std::string, std::multimap<int64_t, Placed>> layers;  // Their rows by n.
  for (const TuningRow& row : saved) layers[deviceAndLayerOf(row)];
  std::vector<std::string> complaints;
  parse(path, text, complaints, [&](const TuningRow& row, std::string_view content) {
    if (const auto layer = layers.find(deviceAndLayerOf(row)); layer != layers.end())
      layer->second.emplace(row.problem.n, Placed{row.leastN, row.problem.n, row.line, content});
  });
  std::map<size_t, std::string_view> newContents;  // By line.
  for (const TuningRow& row : saved) {
    const auto& rows = layers[deviceAndLayerOf(row)];
    const auto near = std::ranges::subrange(rows.lower_bound(row.leastN.value_or(row.problem.n)),
                                            rows.upper_bound(row.problem.n));
    const Placed* own = nullptr;
    for (const auto& [n, placed] : near) {
      if (n == row.problem.n && placed.leastN == row.leastN) own = &placed;
    }
    if (own == nullptr || newContents.contains(own->line)) continue;
    size_t first = own->line;
    for (const auto& [n, old] : near) {
      if (own->replaces(old) && newContents.emplace(old.line, std::string_view{}).second)
        first = std::min(first, old.line);
    }
    if (first == own->line) continue;
    newContents[first] = own->content;
    newContents[own->line] = {};
  }
  if (newContents.empty()) return;

  std::string kept;
  size_t number = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view start = rest;
    const std::string_view content = contentOf(takeLine(rest));
    std::string line(start.substr(0, start.size() - rest.size()));
    const auto found = newContents.find(++number);
    if (found != newContents.end())
      line.replace(content.data() - start.data(), content.size(), found->second);
    if (found == newContents.end() || !trimmed(line).empty()) kept += line;
  }
  replaceFile(path, kept, kUnwritten);
}

}  // namespace gemmlt
