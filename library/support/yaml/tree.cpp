#include "library/support/yaml/tree.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>
#include <utility>

#include "library/support/error.hpp"
#include "library/support/limits.hpp"
#include "library/support/text.hpp"

namespace gemmlt {
namespace {

using Kind = YamlNode::Kind;

struct Refusal {
  int line;
  std::string cause;
};

Refusal tooDeep(int line) {
  return {line, fmt::format("values are nested more than {} deep", limits::kYamlLevels)};
}

Refusal tooMany(int line) {
  return {line, fmt::format("the file expands to more than {} values", limits::kYamlValues)};
}

// yaml-cpp scans all that is in brackets, at hundreds of bytes a value, before it reports any of it.
void checkBrackets(std::string_view text) {
  constexpr size_t kMaxOpen = 400;  // Leaves room for stray ones in comments.
  size_t open = 0;
  size_t commas = 0;
  int line = 1;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if ((letter == '[' || letter == '{') && ++open > kMaxOpen) throw tooDeep(line);
    if ((letter == ']' || letter == '}') && open > 0) --open;
    if (letter == ',' && open > 0 && ++commas > limits::kYamlValues) throw tooMany(line);
  }
}

class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(std::deque<YamlNode>& nodes) : nodes_(nodes) {}

  const YamlNode* root = nullptr;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp starts empty documents for ever.
    if (std::exchange(documentStart_, mark.pos) == mark.pos)
      throw Refusal{mark.line + 1, "not valid YAML: no value can start here"};
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(start(Kind::null, mark, anchor), mark.line + 1);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    Part part = start(Kind::scalar, mark, anchor);
    part.node->text = text;
    part.bytes = text.size();
    add(part, mark.line + 1);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Refusal{mark.line + 1, "the alias is nested in its own anchor"};
    add(found->second, mark.line + 1);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(start(Kind::list, mark, anchor));
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(start(Kind::map, mark, anchor));
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  // A node, and its size with aliases expanded.
  struct Part {
    YamlNode* node;
    YAML::anchor_t anchor;
    size_t values = 1;
    size_t bytes = 0;
    size_t levels = 0;
    const YamlNode* key = nullptr;  // That awaits its value.
  };

  Part start(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    return {&nodes_.emplace_back(YamlNode{kind, mark.line + 1, {}, {}, anchor != YAML::NullAnchor}), anchor};
  }

  void open(const Part& part) {
    open_.push_back(part);
    if (open_.size() > limits::kYamlLevels) throw tooDeep(part.node->line);
  }

  void close() {
    const Part part = open_.back();
    open_.pop_back();
    add(part, part.node->line);
  }

  void add(const Part& part, int line) {
    if (part.anchor != YAML::NullAnchor) anchors_.emplace(part.anchor, part);
    if (open_.empty()) return setRoot(part.node);
    Part& parent = open_.back();
    if (parent.node->kind == Kind::map && parent.key == nullptr) {
      if (part.node->kind > Kind::scalar) throw Refusal{line, "a key must be a single value"};
      parent.key = part.node;
    } else {
      parent.node->entries.push_back({std::exchange(parent.key, nullptr), part.node});
      parent.values += part.values;
    }
    parent.bytes += part.bytes;
    parent.levels = std::max(parent.levels, part.levels + 1);
    if (open_.size() + part.levels > limits::kYamlLevels) throw tooDeep(line);
    if (parent.values > limits::kYamlValues) throw tooMany(line);
    if (parent.bytes > limits::kYamlExpandedBytes) {
      throw Refusal{line, fmt::format("the file expands to more than {} MiB",
                                      limits::kYamlExpandedBytes / limits::kMiB)};
    }
  }

  void setRoot(const YamlNode* node) {
    if (node->kind == Kind::null) return nodes_.pop_back();
    if (root != nullptr)
      throw Refusal{node->line, "a second document starts here, but a file holds only one"};
    root = node;
  }

  std::deque<YamlNode>& nodes_;
  std::vector<Part> open_;
  std::map<YAML::anchor_t, Part> anchors_;
  int documentStart_ = -1;
};

}  // namespace

YamlTree::YamlTree(const std::string& text, const std::function<std::string(int)>& placeOf) {
  const auto refuse = [&](int line, std::string_view cause) {
    fail(kInvalid, "{}: {}", placeOf(line), printable(cause));
  };
  Builder builder(nodes_);
  try {
    checkBrackets(text);
    std::istringstream stream(text);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    refuse(std::max(error.mark.line, 0) + 1, fmt::format("not valid YAML: {:.100}", error.msg));
  } catch (const Refusal& refusal) {
    refuse(refusal.line, refusal.cause);
  }
  root_ = builder.root != nullptr ? builder.root : &nodes_.emplace_back();
}

}  // namespace gemmlt
