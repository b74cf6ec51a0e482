// hipblaslt-bench's YAML: in a test, a map adds its keys, and a list or a range "first..last..step"
// multiplies.
#include <yaml-cpp/yaml.h>

#include <set>

#include "clients/bench/console.hpp"
#include "clients/bench/input.hpp"
#include "clients/bench/text.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

constexpr size_t kMaxYamlBytes = size_t{4} << 20;
constexpr int kMaxDepth = 16;
constexpr int kMaxIncludes = 64;
constexpr size_t kMaxValues = 500'000;  // With aliases and ranges expanded.

// A setting; or all of the children at once; or each of them in turn.
struct Tree {
  enum class Kind : uint8_t { setting, all, each };

  Kind kind = Kind::all;
  std::string key;
  std::string value;
  int line = 0;
  std::vector<Tree> children;
  size_t problems = 1;  // Stops growing just past the limit.
  size_t end = 0;       // In a parent of kind `each`: the problems up to and including this child's.

  void add(Tree child) {
    if (kind == Kind::each && children.empty()) problems = 0;
    problems =
        std::min(kMaxRequests + 1, kind == Kind::all ? problems * child.problems : problems + child.problems);
    child.end = problems;
    children.push_back(std::move(child));
  }
};

class YamlReader {
 public:
  YamlReader(std::string_view text, const std::filesystem::path& path) { splice(text, path); }

  std::vector<Request> read(const Fields& overrides) {
    const Tree tests = testsOf(load());
    if (tests.problems > kMaxRequests) {
      reject(tests.line, fmt::format("the tests multiply into more than {} problems", kMaxRequests));
    }
    std::vector<Request> requests;
    for (size_t index = 0; !tests.children.empty() && index < tests.problems; ++index) {
      Fields fields;
      const int line = collect(tests, index, fields);
      fields.overrideWith(overrides);
      try {
        requests.push_back(resolve(fields));
      } catch (const Error& error) {
        reject(line, error.what());
      }
      requests.back().origin = originOf(line);
    }
    return requests;
  }

 private:
  // `include:` pastes a file in, so that its anchors can be used.
  void splice(std::string_view text, const std::filesystem::path& path) {
    if (text_.size() + text.size() > kMaxYamlBytes || std::ssize(files_) > kMaxIncludes) {
      fail(GEMMLT_STATUS_INVALID_VALUE, "{}: YAML is limited to {} MiB and {} includes", path.string(),
           kMaxYamlBytes >> 20, kMaxIncludes);
    }
    const size_t file = files_.size();
    files_.push_back(path.string());
    int number = 0;
    while (!text.empty()) {
      const std::string_view line = takeLine(text);
      ++number;
      if (line.starts_with("include:")) {
        const std::string_view name = line.substr(0, line.find('#')).substr(line.find(':') + 1);
        include(path.parent_path() / trimmed(name, " \t\r\"'"));
      } else if (trimmed(line) != "---" && trimmed(line) != "...") {
        text_.append(line.substr(0, line.find_last_not_of(" \t\r") + 1)).push_back('\n');
        origins_.emplace_back(file, number);
      }
    }
  }

  void include(const std::filesystem::path& path) {
    // hipBLASLt's own files begin by including this one, which most of them make no use of.
    if (path.filename() == "hipblaslt_common.yaml" && !std::filesystem::exists(path)) {
      return noteOnce(fmt::format("{} is missing, so its anchors cannot be used", path.string()));
    }
    splice(readText(path, kMaxYamlBytes), path);
  }

  std::string originOf(int line) const {
    if (origins_.empty()) return files_.front();
    const auto [file, number] = origins_[std::clamp<int64_t>(line, 0, std::ssize(origins_) - 1)];
    return fmt::format("{}:{}", files_[file], number);
  }

  [[noreturn]] void reject(int line, const std::string& cause) const {
    fail(GEMMLT_STATUS_INVALID_VALUE, "{}: {}", originOf(line), printable(cause));
  }

  YAML::Node load() const {
    try {
      return YAML::Load(text_);
    } catch (const YAML::Exception& error) {
      reject(error.mark.line, error.msg);
    }
  }

  Tree testsOf(const YAML::Node& root) {
    Tree tests;
    tests.kind = Tree::Kind::each;
    const auto addList = [&](const YAML::Node& list) {
      tests.line = list.Mark().line;
      if (!list.IsSequence()) reject(tests.line, "Tests must be a list");
      for (const YAML::Node& test : list) {
        if (!test.IsMap()) reject(test.Mark().line, "a test must be a map of options");
        tests.add(treeOf("", test, 0));
      }
    };
    if (root.IsSequence()) addList(root);
    if (!root.IsMap()) return tests;
    for (const auto& entry : root) {
      if (entry.first.Scalar() == "Tests") addList(entry.second);
      if (entry.first.Scalar() == "Defaults") {
        noteOnce(fmt::format("{}: Defaults is not applied; merge an anchor into each test with <<",
                             originOf(entry.first.Mark().line)));
      }
    }
    return tests;
  }

  Tree newTree(Tree::Kind kind, int line) {
    if (++values_ > kMaxValues)
      reject(line, fmt::format("the tests expand to more than {} values", kMaxValues));
    Tree tree;
    tree.kind = kind;
    tree.line = line;
    return tree;
  }

  Tree setting(const std::string& key, std::string value, int line) {
    constexpr size_t kMaxLength = 1024;
    if (findOption(key) == nullptr) reject(line, fmt::format("'{:.60}' is not a known option", key));
    bytes_ += value.size();
    if (bytes_ > kMaxInputBytes)
      reject(line, fmt::format("the tests expand to more than {} MiB", kMaxInputBytes >> 20));
    if (value.size() > kMaxLength && findOption(key)->kind != Option::Kind::list)
      reject(line, fmt::format("{} is longer than {} bytes", key, kMaxLength));
    Tree tree = newTree(Tree::Kind::setting, line);
    tree.key = key;
    tree.value = std::move(value);
    return tree;
  }

  Tree scalarTree(const std::string& key, const std::string& text, int line) {
    const auto parts = split(text, '.');
    const bool isRange = (parts.size() == 3 || (parts.size() == 5 && parts[3].empty())) && parts[1].empty();
    const auto first = parseNumber<int32_t>(parts[0]);
    if (!isRange || !first) return setting(key, text, line);
    const auto last = parseNumber<int32_t>(parts[2]);
    const auto step = parts.size() == 5 ? parseNumber<int32_t>(parts[4]) : 1;
    if (last < first || step < 1)
      reject(line, fmt::format("'{}' is not a rising range first..last..step", text));
    Tree range = newTree(Tree::Kind::each, line);
    for (int64_t value = *first; value <= *last; value += *step)
      range.add(setting(key, std::to_string(value), line));
    return range;
  }

  Tree treeOf(const std::string& key, const YAML::Node& node, int depth) {
    const int line = node.Mark().line;
    if (depth > kMaxDepth) reject(line, fmt::format("nesting is deeper than {} levels", kMaxDepth));
    if (node.IsScalar()) return scalarTree(key, node.Scalar(), line);
    if (node.IsNull()) reject(line, fmt::format("the list of {:.60} has an empty item", key));
    const bool multiplies = node.IsSequence() && key != "<<" && key != "os_flags";
    if (multiplies && node.size() == 0) reject(line, fmt::format("the list of {:.60} is empty", key));
    Tree tree = newTree(multiplies ? Tree::Kind::each : Tree::Kind::all, line);
    if (node.IsSequence()) {
      for (const YAML::Node& item : node) tree.add(treeOf(key, item, depth + 1));
      return tree;
    }
    std::set<std::string> names;
    // Merged keys go first, so that the map's own replace them.
    for (const bool merged : {true, false}) {
      for (const auto& entry : node) {
        const std::string& name = entry.first.Scalar();
        if ((name == "<<") != merged) continue;
        if (entry.second.IsNull()) reject(entry.first.Mark().line, fmt::format("{:.60} has no value", name));
        if (!merged && !names.insert(name).second)
          reject(entry.first.Mark().line, fmt::format("{:.60} is given twice", name));
        if (key == "function") tree.add(setting(key, name, line));
        tree.add(treeOf(name, entry.second, depth + 1));
      }
    }
    return tree;
  }

  // Sets the fields of a tree's index-th problem, and gives the line of the last list item that it took.
  static int collect(const Tree& tree, size_t index, Fields& fields) {
    if (tree.kind == Tree::Kind::setting) fields.set(tree.key, tree.value);
    if (tree.kind == Tree::Kind::each) {
      const Tree& child = *std::partition_point(tree.children.begin(), tree.children.end(),
                                                [&](const Tree& item) { return item.end <= index; });
      return std::max(child.line, collect(child, index - (child.end - child.problems), fields));
    }
    int line = -1;
    size_t rest = tree.problems;
    for (const Tree& child : tree.children) {
      rest /= child.problems;
      line = std::max(line, collect(child, index / rest % child.problems, fields));
    }
    return line;
  }

  std::string text_;
  std::vector<std::string> files_;
  std::vector<std::pair<size_t, int>> origins_;  // The file and line of each line of text_.
  size_t values_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

std::vector<Request> parseYaml(std::string_view text, const std::filesystem::path& path,
                               const Fields& overrides) {
  return YamlReader(text, path).read(overrides);
}

}  // namespace gemmlt::clients
