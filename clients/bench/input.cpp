#include "clients/bench/input.hpp"

#include <array>
#include <cstring>
#include <set>
#include <utility>

#include "clients/bench/console.hpp"
#include "clients/bench/text.hpp"
#include "library/catalog/catalog.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Drops a byte-order mark and a terminal's colours, and makes a web page's no-break spaces plain ones.
std::string asPlainText(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    size_t length = 1;
    if (text.starts_with("\x1B[")) {
      length = std::min(text.find_first_not_of("0123456789;", 2), text.size() - 1) + 1;
    } else if (text.starts_with("\xC2\xA0")) {
      plain += ' ';
      length = 2;
    } else {
      plain += text.front();
    }
    text.remove_prefix(length);
  }
  return plain;
}

std::string_view withoutComment(std::string_view line) {
  line = trimmed(line);
  return line.starts_with('#') ? "" : trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

std::string_view unquoted(std::string_view value) { return trimmed(value, " \t\"'"); }

// "- { M: 128, ... }" with nothing nested, as a profile log has it. Real ones are not always valid YAML.
bool isRecord(std::string_view line) {
  return line.starts_with('-') && trimmed(line.substr(1)).starts_with('{') && line.ends_with('}') &&
         line.find_first_of("{[&*\"'", line.find('{') + 1) == kNowhere && line.find("..") == kNowhere;
}

// The last record of a log whose program was killed.
bool isCutShort(std::string_view line, std::string_view rest) {
  return line.starts_with("- {") && !line.ends_with('}') && trimmed(rest).empty();
}

bool isYaml(std::string_view text) {
  std::optional<bool> startsAsList;
  while (!text.empty()) {
    const std::string_view line = withoutComment(takeLine(text));
    if (line.empty() || line == "---") continue;
    if (line.starts_with("Tests:") || line.starts_with("include:")) return true;
    const bool item = line.starts_with("- ") || line == "-";
    if (!startsAsList) startsAsList = item;
    if (*startsAsList && item && !isRecord(line)) return !isCutShort(line, text);
  }
  return false;
}

Fields parseRecord(std::string_view line) {
  Fields fields;
  for (const std::string_view pair : split(trimmed(line, "- \t{}"), ',')) {
    if (pair.empty() || pair == ":") continue;
    const size_t colon = pair.find(':');
    if (colon == kNowhere) fail(GEMMLT_STATUS_INVALID_VALUE, "'{:.60}' is not a 'key: value' pair", pair);
    const std::string_view value = trimmed(pair.substr(colon + 1));
    if (!value.empty()) fields.set(trimmed(pair.substr(0, colon)), value);
  }
  return fields;
}

bool isFlag(std::string_view word) { return word.starts_with('-') && !parseNumber<double>(word); }

// What follows the program's name in a bench line.
Fields parseFlags(std::string flags) {
  std::replace_if(
      flags.begin(), flags.end(), [](char letter) { return letter == '\t' || letter == '='; }, ' ');
  std::vector<std::string_view> words = split(flags, ' ');
  std::erase(words, "");
  Fields fields;
  for (size_t next = 0; next < words.size();) {
    const std::string_view flag = words[next++];
    if (!isFlag(flag)) fail(GEMMLT_STATUS_INVALID_VALUE, "'{:.60}' stands where a flag should be", flag);
    const bool hasValue = next < words.size() && !isFlag(words[next]);
    const std::string_view value = hasValue ? unquoted(words[next++]) : "true";
    if (value == "non-supported" && next < words.size() && words[next] == "type") ++next;
    if (flag != "--device") {
      fields.repeat(flag, value);
      if (!hasValue && findOption(flag)->kind != Option::Kind::toggle) {
        fail(GEMMLT_STATUS_INVALID_VALUE, "{} has no value", flag);
      }
    }
  }
  return fields;
}

// A row of hipBLASLt's tuning file or of the bench's output. Columns of results are passed over.
Fields parseRow(const std::vector<std::string_view>& header, std::string_view line) {
  const auto cells = split(line, ',');
  if (cells.size() != header.size()) {
    fail(GEMMLT_STATUS_INVALID_VALUE, "the row has {} columns, but its header has {}", cells.size(),
         header.size());
  }
  Fields fields;
  fields.set("any_stride", "true");  // A row has the strides that ran.
  for (size_t column = 0; column < cells.size(); ++column) {
    const std::string_view name = unquoted(header[column]);
    if (findOption(name) != nullptr) fields.set(name, unquoted(cells[column]));
  }
  return fields;
}

bool isHeader(std::string_view line) {
  const auto cells = split(line, ',');
  const auto has = [&](std::string_view key) {
    return std::any_of(cells.begin(), cells.end(), [&](std::string_view cell) {
      const Option* option = findOption(unquoted(cell));
      return option != nullptr && option->key() == key;
    });
  };
  return has("function") || (has("m") && has("transA"));
}

size_t flagsOfBenchLine(std::string_view line) {
  for (const std::string_view program : {"gemmlt-bench", "hipblaslt-bench"}) {
    const size_t found = line.find(program);
    if (found != kNowhere && trimmed(line.substr(found + program.size())).starts_with('-')) {
      return found + program.size();
    }
  }
  return kNowhere;
}

// Logs go to standard error, so they come mixed with whatever else a program prints.
class LogReader {
 public:
  std::optional<Fields> read(std::string_view line) {
    if (line.empty() || line == "---" || line.starts_with("Git Version:")) return std::nullopt;
    if (std::exchange(awaitsRow, false)) return parseRow(split(header_, ','), line);
    if (const size_t flags = flagsOfBenchLine(line); flags != kNowhere) {
      return parseFlags(std::string(line.substr(flags)));
    }
    // Launchers put a rank or a time in front of each line.
    if (const size_t record = line.find("- { function:"); record != kNowhere) line.remove_prefix(record);
    if (isRecord(line)) return parseRecord(line);
    if (const std::string_view columns = line.substr(line.starts_with('[') ? line.find(':') + 1 : 0);
        isHeader(columns)) {
      header_ = columns;
      awaitsRow = true;
    } else if (!header_.empty() && split(line, ',').size() == split(header_, ',').size()) {
      return parseRow(split(header_, ','), line);
    } else if (line.starts_with("- {")) {
      fail(GEMMLT_STATUS_INVALID_VALUE, "the record is incomplete");
    } else if (line.starts_with('-') && findOption(line.substr(0, line.find(' '))) != nullptr) {
      fail(GEMMLT_STATUS_INVALID_VALUE,
           "flags with no program: start the line with gemmlt-bench, or end the one before with a backslash");
    } else {
      ++otherLines;
    }
    return std::nullopt;
  }

  bool awaitsRow = false;
  size_t otherLines = 0;

 private:
  std::string header_;
};

std::vector<Request> parseLog(std::string_view text, const std::string& name, const Fields& overrides) {
  std::vector<Request> requests;
  LogReader reader;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string origin = fmt::format("{}:{}", name, number);
    std::string line(withoutComment(takeLine(text)));
    for (; line.ends_with('\\'); ++number) {
      line.back() = ' ';
      line += withoutComment(takeLine(text));
    }
    try {
      std::optional<Fields> fields = reader.read(line);
      if (reader.awaitsRow && trimmed(text).empty())
        fail(GEMMLT_STATUS_INVALID_VALUE, "the header has no row");
      if (!fields) continue;
      if (requests.size() == kMaxRequests) {
        fail(GEMMLT_STATUS_INVALID_VALUE, "more than {} problems; `sort -u` removes repeats", kMaxRequests);
      }
      fields->overrideWith(overrides);
      requests.push_back(resolve(*fields));
      requests.back().origin = origin;
    } catch (const Error& error) {
      fail(error.status(), "{}: {}", origin, printable(error.what()));
    }
  }
  if (reader.otherLines > 0 && !requests.empty()) {
    noteOnce(fmt::format("{}: lines that describe no problem were passed over: {}", name, reader.otherLines));
  }
  return requests;
}

}  // namespace

std::string readText(const std::filesystem::path& path, size_t limit) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen(path == "-" ? "/dev/stdin" : path.c_str(), "rb"), std::fclose);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (text.size() > limit) {
      fail(GEMMLT_STATUS_INVALID_VALUE, "{} is larger than the limit of {} MiB", path.string(), limit >> 20);
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    fail(GEMMLT_STATUS_INVALID_VALUE, "cannot read {}: {}", path.string(), std::strerror(errno));
  }
  if (text.find('\0') != kNowhere) {
    fail(GEMMLT_STATUS_INVALID_VALUE, "{} is not UTF-8 text", path.string());
  }
  return asPlainText(text);
}

std::vector<Request> parseRequests(std::string_view text, const std::filesystem::path& path,
                                   const Fields& overrides) {
  auto requests = isYaml(text) ? parseYaml(text, path, overrides) : parseLog(text, path.string(), overrides);
  if (requests.empty()) {
    fail(GEMMLT_STATUS_INVALID_VALUE, "{} has no bench line, profile record, CSV row or Tests: entry",
         path.string());
  }
  return requests;
}

std::filesystem::path suitePath(std::string_view name) {
  return catalogRootOfProgram().parent_path().parent_path() / "share/gemmlt" / fmt::format("{}.yaml", name);
}

void keepGroups(std::vector<Request>& requests, const std::vector<std::string>& groups) {
  if (groups.empty()) return;
  std::set<std::string> present;
  for (const Request& request : requests) present.insert(request.group);
  for (const std::string& group : groups) {
    if (!present.contains(group)) {
      fail(GEMMLT_STATUS_INVALID_VALUE, "there is no group '{}'; the groups are: {}", group,
           fmt::to_string(fmt::join(present, ", ")));
    }
  }
  std::erase_if(requests, [&](const Request& request) {
    return std::find(groups.begin(), groups.end(), request.group) == groups.end();
  });
}

}  // namespace gemmlt::clients
