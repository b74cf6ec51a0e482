#include "python-free-tools/catalog/logic_value.hpp"
#include <algorithm>

#include "library/support/file.hpp"
#include "library/support/limits.hpp"
#include "library/support/text.hpp"
#include "library/support/yaml/tree.hpp"

namespace gemmlt::catalog {
namespace {

// yaml-cpp takes a tab on an empty line for indentation.
std::string withoutTrailingBlanks(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::string_view line = takeLine(text);
    plain.append(line.substr(0, line.find_last_not_of(kBlanks) + 1)).push_back('\n');
  }
  // It takes a web page's no-break space for a letter.
  return withCharactersReplaced(plain, [](char32_t code) { return code == U'\u00A0' ? U' ' : code; });
}

}  // namespace

LogicValue::LogicValue(const YamlNode& node, const std::string& file, const std::string& key, int line)
    : file_(file), line_(line), key_(key), text_(node.text) {
  if (node.kind == YamlNode::Kind::map) kind_ = Kind::mapping;
  if (node.kind == YamlNode::Kind::list) kind_ = Kind::list;
  if (isSingle() && text_.empty()) refuse("{} has no value", key);
  if (text_.size() > limits::kYamlValueBytes)
    refuse("{} is over {} bytes long", key, limits::kYamlValueBytes);
  const bool listsTiles = kind_ == Kind::list && (key == "kernels" || key == "tiles");
  if (node.entries.size() > limits::kLogicItems && !listsTiles)
    refuse("{} has more than {} items", key, limits::kLogicItems);
  for (const auto& [name, value] : node.entries) {
    constexpr size_t kLongerThanAnyKey = 60;
    LogicValue child(*value, file, name != nullptr ? name->text.substr(0, kLongerThanAnyKey) : key,
                     (name != nullptr ? name : value)->line);
    if (name != nullptr && find(child.key_) != nullptr) child.refuse("{} is given twice", child.key_);
    children_.push_back(std::move(child));
  }
}

LogicValue LogicValue::parse(const std::string& text, const std::string& file) {
  // yaml-cpp reads UTF-16 by itself.
  const YamlTree tree(text.find('\0') == text.npos ? withoutTrailingBlanks(text) : text,
                      [&](int line) { return fmt::format("{}:{}", file, line); });
  return {tree.root(), file, "the file", 1};
}

LogicValue LogicValue::load(const std::filesystem::path& path) {
  return parse(readFile(path, limits::kYamlBytes, GEMMLT_STATUS_INVALID_VALUE), path);
}

size_t LogicValue::size() const {
  size_t values = 1;
  for (const LogicValue& child : children_) values += child.size();
  return values;
}

std::string LogicValue::place() const { return fmt::format("{}:{}", file_, line_); }

const std::vector<LogicValue>& LogicValue::entries() const {
  if (kind_ != Kind::mapping) refuse("{} must hold keys with values", key_);
  return children_;
}

void LogicValue::allowKeys(const std::vector<std::string_view>& keys) const {
  for (const LogicValue& entry : entries()) {
    if (std::ranges::find(keys, entry.key_) == keys.end()) {
      entry.refuse("unknown key '{}'; the keys here are {}", entry.key_, joined(keys));
    }
  }
}

const LogicValue* LogicValue::find(std::string_view key) const {
  const auto found = std::ranges::find(entries(), key, &LogicValue::key_);
  return found == children_.end() ? nullptr : &*found;
}

const LogicValue& LogicValue::at(std::string_view key) const {
  const LogicValue* value = find(key);
  if (value == nullptr) refuse("the key '{}' is missing", key);
  return *value;
}

bool LogicValue::flag(std::string_view key) const {
  const LogicValue* value = find(key);
  if (value == nullptr) return false;
  const auto isOneOf = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return equalIgnoringCase(word, value->text()); });
  };
  if (isOneOf({"true", "yes", "y", "on"})) return true;
  if (!isOneOf({"false", "no", "n", "off"}))
    value->refuse("{} is '{}'; it must be true or false", key, value->text());
  return false;
}

LogicValue LogicValue::withDefaults(const LogicValue& defaults, std::string_view except) const {
  LogicValue merged = *this;
  for (const LogicValue& entry : defaults.entries()) {
    if (entry.key_ != except && find(entry.key_) == nullptr) merged.children_.push_back(entry);
  }
  return merged;
}

std::span<const LogicValue> LogicValue::list() const {
  if (kind_ != Kind::list) return {this, 1};
  if (children_.empty()) refuse("{} is an empty list", key_);
  return children_;
}

const std::string& LogicValue::text() const {
  if (!isSingle()) refuse("{} must be a single value", key_);
  return text_;
}

int32_t LogicValue::integer(int32_t least, int32_t most) const {
  const auto value = parseNumber<int32_t>(text());
  if (!value || *value < least || *value > most) {
    refuse("{} is '{}'; it must be a whole number from {} to {}", key_, text_, least, most);
  }
  return *value;
}

double LogicValue::number(Range<double> range) const {
  const auto value = parseNumber<double>(text());
  if (!value || !range.holds(*value))
    refuse("{} is '{}'; it must be a number from {:g} to {:g}", key_, text_, range.least, range.most);
  return *value;
}

Extent3 LogicValue::extent() const {
  Extent3 extent;
  std::string_view rest = text();
  for (int32_t* side : {&extent.m, &extent.n, &extent.k}) {
    *side = parseNumber<int32_t>(side == &extent.k ? rest : takeUntil(rest, "xX")).value_or(0);
    if (!kExtentRange.holds(*side)) {
      refuse("{} is '{}'; it must be MxNxK, each from 1 to {}", key_, text_, kExtentRange.most);
    }
  }
  return extent;
}

size_t LogicValue::oneOf(const std::vector<std::string_view>& names) const {
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return equalIgnoringCase(name, text()); });
  if (found == names.end()) refuse("{} has '{}'; the choices are {}", key_, text(), joined(names));
  return found - names.begin();
}

}  // namespace gemmlt::catalog
