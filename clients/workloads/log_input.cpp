// Logs go to standard error, so they come mixed with whatever else a program prints.
#include <fmt/format.h>

#include <set>
#include <unordered_map>
#include <utility>

#include "clients/workloads/command_syntax.hpp"
#include "clients/workloads/console.hpp"
#include "clients/workloads/problem_list.hpp"
#include "clients/workloads/row_syntax.hpp"
#include "clients/workloads/text.hpp"
#include "library/support/error.hpp"
#include "library/support/limits.hpp"

namespace gemmlt::clients {
namespace {

// Launchers put a rank or a time in front of each line.
std::string_view fromRecordOn(std::string_view line) {
  const size_t start = std::min(line.find("- { function:"), line.find("- {function:"));
  return start == line.npos ? line : line.substr(start);
}

// The benches put no blank after a comma in a row, and always one in the sentences between their rows.
bool isSentence(std::string_view line) {
  return std::ranges::adjacent_find(line, [](char a, char b) { return a == ',' && b != ' '; }) == line.end();
}

std::optional<Problem> problemIf(const std::function<Fields()>& parse) try {
  return resolve(parse()).matmul.problem;
} catch (const Error&) {
  return std::nullopt;
}

class Log final : public ProblemList {
 public:
  explicit Log(LineReader& lines) : lines_(lines) {
    while (const auto line = lines.next()) {
      line_ = lines.number();
      if (isRowOrComment(*line))
        reject("this may be a row or a comment; quote the cell, or put a blank after the #");
      if (!isEmptyRow(*line) && trimmed(*line) != "---" && !line->starts_with("Git Version:")) read(*line);
    }
    endCommand();
    if (previous_ == Kind::header) lines_.reject(previousLine_, "the header has no row");
    if (otherLines_ > 0 && !entries_.empty()) {
      noteOnce(fmt::format("{}: lines that describe no problem were passed over: {}, from line {}",
                           lines_.path().string(), otherLines_, firstOtherLine_));
    }
  }

  size_t size() const override { return entries_.size(); }

  Fields fieldsOf(size_t index) const override {
    const Entry& entry = entries_[index];
    const auto& [text, calls] = *entry.text;
    if (entry.kind == Kind::row) return parseRow(*entry.table, text);
    Fields fields = entry.kind == Kind::record ? parseRecord(text) : parseCommand(text);
    if (calls > 0) fields.set("call_count", std::to_string(calls));
    return fields;
  }

  std::string originOf(size_t index) const override { return lines_.placeOf(entries_[index].line); }

 private:
  enum class Kind : uint8_t { other, command, record, header, row };
  // A log repeats its lines, so each text is kept once. That of a profile's record has its calls.
  using Texts = std::unordered_map<std::string, uint64_t>;
  struct Entry {
    Kind kind;
    const Texts::value_type* text;
    const Table* table;
    size_t line;
  };

  [[noreturn]] void reject(std::string_view cause) const { lines_.reject(line_, cause); }

  void append(std::string& joined, std::string_view more) const {
    if (joined.append(more).size() > limits::kLineBytes)
      reject(fmt::format("a line is limited to {} MiB", limits::kLineBytes / limits::kMiB));
  }

  // A spreadsheet does not quote a name such as #2. No other option's value starts so.
  bool isRowOrComment(std::string_view line) const {
    if (table_ == nullptr || !line.starts_with('#') || line.starts_with("# ")) return false;
    const Option* first = findOption(table_->columns.front());
    return (first == nullptr || first->help.empty()) && table_->cellsOf(line) && !parseHeader(line);
  }

  void read(std::string_view line) {
    const Kind kind = readAs(line);
    if (previous_ == Kind::header && kind != Kind::row) lines_.reject(previousLine_, "the header has no row");
    if (kind != Kind::command) endCommand();
    if (kind == Kind::other && otherLines_++ == 0) firstOtherLine_ = line_;
    previous_ = kind;
    previousLine_ = line_;
  }

  Kind readAs(std::string_view line) {
    const std::string_view record = fromRecordOn(withoutComment(line));
    if (isRecord(record)) return addRecord(record);
    if (record.starts_with("- {")) reject("the record is incomplete, or has more than plain values");
    if (auto table = parseHeader(line)) return startTable(std::move(*table));
    if (table_ != nullptr && table_->cellsOf(line)) return add(Kind::row, std::string(line));
    other_ = line;
    if (readCommands(withoutComment(other_))) return Kind::command;
    if (startsYamlSection(withoutComment(other_)))
      reject(fmt::format("YAML is limited to {} MiB", limits::kYamlBytes / limits::kMiB));
    if (previous_ == Kind::command) refuseIfRestOfCommand(withoutComment(other_));
    if (table_ == nullptr || (isBenchOutput(*table_) && isSentence(other_))) return Kind::other;
    auto row = table_->takeRow(other_, lines_);
    return row ? add(Kind::row, std::move(*row)) : Kind::other;
  }

  bool readCommands(std::string_view line) {
    std::string joined(line);
    while (joined.ends_with('\\') && (line.starts_with('-') || line.find("-bench") != line.npos)) {
      const auto more = lines_.next();
      if (more && withoutComment(*more).empty()) continue;
      joined.back() = ' ';
      if (more) append(joined, withoutComment(*more));
    }
    line = joined;
    bool found = false;
    if (const auto flags = takeWrappedFlags(line)) {
      if (command_.empty()) reject("flags with no program: start the line with gemmlt-bench");
      append(command_, '\n' + *flags);
      found = true;
    }
    for (; auto command = takeCommand(line); found = true) {
      endCommand();
      command_ = std::move(*command);
      commandLine_ = line_;
    }
    return found;
  }

  // A terminal wraps a command anywhere, so it may be that both it and its first part are problems.
  void refuseIfRestOfCommand(std::string_view line) const {
    if (command_.ends_with(" --iters 0")) return;  // So ends a logged line, which other output often follows.
    for (const std::string_view gap : {"", " "}) {
      const auto whole = problemIf([&] { return parseCommand(fmt::format("{}{}{}", command_, gap, line)); });
      if (whole && whole != problemIf([&] { return parseCommand(command_); }))
        reject("this reads as the rest of the line before; join them");
    }
  }

  void endCommand() {
    if (!command_.empty()) keep(Kind::command, std::exchange(command_, {}), commandLine_);
  }

  Kind startTable(Table table) {
    // Sorting a file moves its header. A title that was saved with the table has one cell filled.
    const auto above = previous_ == Kind::other ? table.cellsOf(other_) : std::nullopt;
    if (above && std::ranges::count(*above, "") + 1 < std::ssize(*above) &&
        problemIf([&] { return parseRow(table, other_); }))
      lines_.reject(previousLine_, "the row is above its header");
    const auto [kept, isNew] = tables_.insert(std::move(table));
    table_ = &*kept;
    if (tables_.size() > limits::kHeaders)
      reject(fmt::format("a file is limited to {} different headers", limits::kHeaders));
    if (isNew && std::ranges::count(table_->columns, "us") == 0) {
      // With no column of times this is no program's output, so every column was meant to count.
      for (const std::string& column : table_->columns) {
        if (column.empty() || findOption(column) != nullptr) continue;
        noteOnce(fmt::format("{}: the column '{:.60}' is no option, and is passed over",
                             lines_.path().string(), printable(column)));
      }
    }
    return Kind::header;
  }

  // A profile may have several records of a problem, whose counts add up.
  Kind addRecord(std::string_view record) {
    constexpr std::string_view kCount = " call_count:";
    const size_t at = std::min(record.rfind(kCount), record.size());
    const auto calls =
        parseNumber<uint64_t>(trimmed(record.substr(std::min(at + kCount.size(), record.size())), " }"));
    std::string text(calls > 0 ? trimmed(record.substr(0, at)) : record);
    if (calls > 0 && texts_.contains(text)) {
      texts_[text] += *calls;
      return Kind::record;
    }
    return add(Kind::record, std::move(text), calls.value_or(0));
  }

  Kind add(Kind kind, std::string text, uint64_t calls = 0) {
    endCommand();
    keep(kind, std::move(text), line_, calls);
    return kind;
  }

  void keep(Kind kind, std::string text, size_t line, uint64_t calls = 0) {
    if (entries_.size() == limits::kProblems)
      reject(fmt::format("a file is limited to {} problems; `sort -u` removes repeats", limits::kProblems));
    text.shrink_to_fit();
    entries_.push_back({kind, &*texts_.emplace(std::move(text), calls).first, table_, line});
  }

  LineReader& lines_;
  std::vector<Entry> entries_;
  Texts texts_;
  std::set<Table> tables_;

  size_t line_ = 0;
  std::string other_;  // The latest line that was neither a record nor part of a table.
  Kind previous_ = Kind::other;
  size_t previousLine_ = 0;
  std::string command_;  // While further lines may add to it.
  size_t commandLine_ = 0;
  const Table* table_ = nullptr;
  size_t otherLines_ = 0;
  size_t firstOtherLine_ = 0;
};

}  // namespace

std::unique_ptr<ProblemList> readLog(LineReader& lines) { return std::make_unique<Log>(lines); }

}  // namespace gemmlt::clients
