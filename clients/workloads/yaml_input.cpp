// hipblaslt-bench's YAML: in a test, a map adds its keys, and a list or a range "first..last..step"
// multiplies.
#include <map>
#include <set>

#include "clients/workloads/console.hpp"
#include "clients/workloads/problem_list.hpp"
#include "clients/workloads/row_syntax.hpp"
#include "clients/workloads/text.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "library/support/limits.hpp"
#include "library/support/yaml/tree.hpp"

namespace gemmlt::clients {
namespace {

constexpr std::string_view kCommonFile = "hipblaslt_common.yaml";

// A setting; or all of the children at once; or each of them in turn.
struct Tree {
  enum class Kind : uint8_t { setting, all, each };

  Kind kind = Kind::all;
  int line = 0;
  std::string key;
  std::string value;
  std::vector<Tree> children;
  size_t problems = 1;  // Stops growing just past the limit.
  double bytes = 1;     // Of all its problems, written out.
  size_t end = 0;       // In a parent of kind `each`: the problems up to and including this child's.

  void add(Tree child) {
    if (kind == Kind::each && children.empty()) problems = 0;
    bytes = kind == Kind::all ? bytes * child.problems + child.bytes * problems : bytes + child.bytes;
    problems = std::min(limits::kProblems + 1,
                        kind == Kind::all ? problems * child.problems : problems + child.problems);
    child.end = problems;
    children.push_back(std::move(child));
  }

  // Visits the settings of its index-th problem, and gives the line of the last list item that it took.
  int walk(size_t index, const std::function<void(const Tree&)>& visit) const {
    if (kind == Kind::setting) visit(*this);
    if (kind == Kind::each) {
      const Tree& child =
          *std::ranges::partition_point(children, [&](const Tree& item) { return item.end <= index; });
      return std::max(child.line, child.walk(index - (child.end - child.problems), visit));
    }
    int last = 0;
    size_t rest = problems;
    for (const Tree& child : children) {
      rest /= child.problems;
      last = std::max(last, child.walk(index / rest % child.problems, visit));
    }
    return last;
  }
};

class Tests final : public ProblemList {
 public:
  explicit Tests(LineReader& lines) {
    splice(lines);
    tests_.kind = Tree::Kind::each;
    tests_.problems = 0;
    addDocument(YamlTree(text_, [&](int line) { return placeOf(line); }).root());
    if (tests_.problems > limits::kProblems)
      reject(tests_.line, fmt::format("the tests multiply into more than {} problems", limits::kProblems));
    if (tests_.bytes > limits::kLogBytes)
      reject(tests_.line,
             fmt::format("the tests multiply into more than {} MiB", limits::kLogBytes / limits::kMiB));
    for (const Tree& test : tests_.children) keepProblemsOf(test);
  }

  size_t size() const override { return kept_.size(); }

  Fields fieldsOf(size_t index) const override {
    Fields fields;
    tests_.walk(kept_[index], [&](const Tree& setting) { fields.set(setting.key, setting.value); });
    return fields;
  }

  std::string originOf(size_t index) const override {
    return placeOf(tests_.walk(kept_[index], [](const Tree&) {}));
  }

 private:
  // A list whose key is set again, as by a map in another list, must not repeat the problem.
  void keepProblemsOf(const Tree& test) {
    std::set<std::map<const Option*, std::string_view>> seen;
    for (size_t index = 0; index < test.problems; ++index) {
      std::map<const Option*, std::string_view> values;
      bool replaces = false;
      test.walk(index, [&](const Tree& setting) {
        replaces |= !values.insert_or_assign(findOption(setting.key), setting.value).second;
      });
      if (!replaces || seen.insert(std::move(values)).second)
        kept_.push_back(test.end - test.problems + index);
    }
  }

  // `include:` pastes a file in, so that its anchors can be used.
  void splice(LineReader& lines) {
    bytes_ += lines.ahead().size();
    if (bytes_ > limits::kYamlBytes || files_.size() > limits::kYamlIncludes) {
      fail(kInvalid, "{}: YAML is limited to {} MiB and {} includes", lines.path().string(),
           limits::kYamlBytes / limits::kMiB, limits::kYamlIncludes);
    }
    const size_t file = files_.size();
    files_.push_back(lines.path().string());
    while (const auto line = lines.next()) {
      const std::string_view content = withoutComment(*line);
      if (line->starts_with("include:")) {
        include(lines, trimmed(content.substr(content.find(':') + 1), " \t\"'"));
      } else if (!content.empty() && content != "---" && content != "..." && !content.starts_with("```")) {
        text_.append(line->substr(0, line->find_last_not_of(" \t") + 1)).push_back('\n');
        origins_.emplace_back(file, lines.number());
      }
    }
  }

  void include(const LineReader& from, std::string_view name) {
    const std::filesystem::path path = from.path().parent_path() / name;
    // hipBLASLt's own files begin by including this one, which most of them make no use of.
    std::error_code error;
    if (path.filename() == kCommonFile && !exists(path, error))
      return noteOnce(fmt::format("{} is missing, so its anchors cannot be used", printable(path.string())));
    std::string text;
    try {
      text = readFile(path, limits::kYamlBytes, GEMMLT_STATUS_INVALID_VALUE);
    } catch (const Error& refusal) {
      from.reject(from.number(), refusal.what());
    }
    LineReader lines(text, path);
    splice(lines);
  }

  std::string placeOf(int line) const {
    if (origins_.empty()) return files_.front();
    const auto [file, number] = origins_[std::clamp<int64_t>(line, 1, std::ssize(origins_)) - 1];
    return fmt::format("{}:{}", files_[file], number);
  }

  [[noreturn]] void reject(int line, const std::string& cause) const {
    fail(kInvalid, "{}: {}", placeOf(line), printable(cause));
  }

  void addDocument(const YamlNode& root) {
    if (root.kind == YamlNode::Kind::list) return addList(root, root.line);
    for (const auto& [key, value] : root.entries) {
      // The defaults in hipBLASLt's common file are those of its own test program, which has other options.
      const bool isCommon = files_[origins_[key->line - 1].first].ends_with(kCommonFile);
      if (equalIgnoringCase(key->text, "Defaults") && !isCommon)
        defaults_.entries.insert(defaults_.entries.begin(), {nullptr, value});
      const Option* option = findOption(key->text);
      const bool lends = value->anchored ||
                         std::ranges::any_of(value->entries, &YamlNode::anchored, &YamlNode::Entry::value);
      if (option != nullptr && !option->help.empty() && !lends)
        reject(key->line,
               fmt::format("{} is outside every test; move it into one, or under Defaults", key->text));
    }
    for (const auto& [key, value] : root.entries) {
      if (equalIgnoringCase(key->text, "Tests")) addList(*value, key->line);
    }
  }

  void addList(const YamlNode& list, int line) {
    tests_.line = line;
    if (list.kind != YamlNode::Kind::list) reject(line, "Tests must be a list");
    for (const auto& [none, test] : list.entries) {
      if (test->kind != YamlNode::Kind::map) reject(test->line, "a test must be a map of options");
      tests_.add(mapTree("", *test, &defaults_));
    }
  }

  void count(size_t values, int line) {
    values_ += values;
    if (values_ > limits::kYamlValues)
      reject(line, fmt::format("the tests expand to more than {} values", limits::kYamlValues));
  }

  Tree newTree(Tree::Kind kind, int line) {
    count(1, line);
    Tree tree;
    tree.kind = kind;
    tree.line = line;
    return tree;
  }

  Tree setting(const std::string& key, std::string value, int line) {
    const Option* option = findOption(key);
    if (option == nullptr) reject(line, fmt::format("'{:.60}' is not a known option", key));
    if (value.size() > limits::kYamlValueBytes && option->kind != Option::Kind::list)
      reject(line, fmt::format("{} is longer than {} bytes", key, limits::kYamlValueBytes));
    Tree tree = newTree(Tree::Kind::setting, line);
    tree.bytes = static_cast<double>(key.size() + value.size());
    tree.key = key.substr(key.find_first_not_of('-'));
    tree.value = std::move(value);
    return tree;
  }

  Tree scalarTree(const std::string& key, const std::string& text, int line) {
    if (text.find("..") == text.npos || text.size() > limits::kYamlValueBytes)
      return setting(key, text, line);
    const std::optional<Range> given = parseRange(text);
    if (!given) return setting(key, text, line);
    if (!given->rises()) reject(line, fmt::format("'{:.60}' is not a rising range first..last..step", text));
    Tree range = newTree(Tree::Kind::each, line);
    for (int64_t value = given->first; value <= given->last; value += given->step.value_or(1))
      range.add(setting(key, std::to_string(value), line));
    return range;
  }

  Tree treeOf(const std::string& key, const YamlNode& node) {
    if (node.kind == YamlNode::Kind::scalar) return scalarTree(key, node.text, node.line);
    if (node.kind == YamlNode::Kind::map) return mapTree(key, node);
    if (node.kind == YamlNode::Kind::null)
      reject(node.line, fmt::format("the list of {:.60} has an empty item", key));
    const bool multiplies = key != "os_flags";
    if (multiplies && node.entries.empty())
      reject(node.line, fmt::format("the list of {:.60} is empty", key));
    Tree tree = newTree(multiplies ? Tree::Kind::each : Tree::Kind::all, node.line);
    for (const auto& [none, item] : node.entries) tree.add(treeOf(key, *item));
    return tree;
  }

  // The entries of a map after YAML's merging: its own keys hide merged ones, and earlier maps hide later
  // ones. Those that hide come last.
  void merge(const YamlNode& map, std::set<std::string_view>& taken, std::deque<YamlNode::Entry>& entries) {
    if (map.kind == YamlNode::Kind::list) {
      count(map.entries.size(), map.line);
      for (const auto& [none, item] : map.entries) merge(*item, taken, entries);
      return;
    }
    if (map.kind != YamlNode::Kind::map) reject(map.line, "<< and Defaults take a map, or a list of maps");
    std::map<std::string_view, const YamlNode*> given;
    std::vector<YamlNode::Entry> own;
    for (const auto& [named, value] : map.entries) {
      const std::string& name = named->text;
      const bool isNull = value->kind == YamlNode::Kind::null;
      if (name == "<<" || (name.empty() && isNull)) continue;
      if (isNull) reject(named->line, fmt::format("{:.60} has no value", name));
      const Option* option = findOption(name);
      const std::string_view key = option != nullptr && option->hasSynonyms() ? option->key() : name;
      const auto [first, isNew] = given.emplace(key, value);
      const bool agrees = value->kind == YamlNode::Kind::scalar && value->text == first->second->text;
      if (!isNew && !agrees) reject(named->line, fmt::format("{:.60} is given twice", name));
      if (taken.insert(key).second) own.push_back({named, value});
    }
    count(map.entries.size() - own.size(), map.line);
    entries.insert(entries.begin(), own.begin(), own.end());
    for (const auto& [named, value] : map.entries) {
      if (named->text == "<<") merge(*value, taken, entries);
    }
  }

  Tree mapTree(const std::string& key, const YamlNode& map, const YamlNode* defaults = nullptr) {
    std::set<std::string_view> taken;
    std::deque<YamlNode::Entry> entries;
    merge(map, taken, entries);
    if (defaults != nullptr) merge(*defaults, taken, entries);
    Tree tree = newTree(Tree::Kind::all, map.line);
    for (const auto& [named, value] : entries) {
      if (key == "function") tree.add(setting(key, named->text, map.line));
      tree.add(treeOf(named->text, *value));
    }
    return tree;
  }

  std::string text_;
  std::vector<std::string> files_;
  std::vector<std::pair<size_t, size_t>> origins_;  // The file and line of each line of text_.
  size_t bytes_ = 0;
  size_t values_ = 0;
  YamlNode defaults_{YamlNode::Kind::list, 1, {}, {}};  // The latest first.
  Tree tests_;
  std::vector<size_t> kept_;  // Of the problems that the tests multiply into.
};

}  // namespace

bool startsYamlSection(std::string_view line) {
  if (line.starts_with("include:")) return true;
  if (!equalIgnoringCase(line.substr(0, 6), "Tests:")) return false;
  // A test runner's "Tests: 5 passed" is not one.
  line = trimmed(line.substr(line.find(':') + 1));
  return line.empty() || line.find_first_of("[&*") == 0;
}

bool isYaml(std::string_view text) {
  // Of a file that is too large for YAML, the last line may be only a part.
  if (text.size() > limits::kLineBytes) text = text.substr(0, text.rfind('\n'));
  std::optional<bool> startsAsList;
  while (!text.empty()) {
    const std::string_view whole = withoutByteOrderMark(takeLine(text));
    const std::string_view line = withoutComment(whole);
    if (line.empty() || line == "---" || line.starts_with("```")) continue;
    if (startsYamlSection(line)) return true;
    const bool item = line.starts_with("- ") || line == "-";
    if (!startsAsList) startsAsList = item;
    // The log of a program that was killed ends inside a record.
    const auto isCutShort = [&] {
      return line.starts_with("- {") && whole.find('}') == whole.npos && trimmed(text).empty();
    };
    if (*startsAsList && item && !isRecord(line)) return !isCutShort();
  }
  return false;
}

std::unique_ptr<ProblemList> readYaml(LineReader& lines) { return std::make_unique<Tests>(lines); }

}  // namespace gemmlt::clients
