#include "python-free-tools/catalog/logic_value.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "library/support/file.hpp"
#include "library/support/text.hpp"

namespace gemmlt::catalog {
namespace {

constexpr size_t kMaxFileBytes = 1 << 20;
constexpr int kMaxDepth = 16;
constexpr int kMaxValues = 100'000;  // With aliases expanded.
constexpr size_t kMaxKeys = 256;
constexpr size_t kMaxTextBytes = 1024;
constexpr int32_t kMaxExtent = 1024;

}  // namespace

class LogicParser {
 public:
  explicit LogicParser(std::string file) : file_(std::move(file)) {}

  LogicValue convert(const YAML::Node& node, const std::string& key, int line, int depth) {
    LogicValue value;
    value.file_ = file_;
    value.line_ = line;
    value.key_ = key;
    if (depth > kMaxDepth) value.refuse("values are nested more than {} deep", kMaxDepth);
    if (++values_ > kMaxValues) value.refuse("the file expands to more than {} values", kMaxValues);

    if (node.IsMap()) {
      value.kind_ = LogicValue::Kind::mapping;
      if (node.size() > kMaxKeys) value.refuse("{} has more than {} keys", key, kMaxKeys);
      for (const auto& entry : node) {
        const LogicValue name = convert(entry.first, "a key", lineOf(entry.first), depth + 1);
        if (value.find(name.text()) != nullptr) name.refuse("{} is given twice", name.text());
        value.children_.push_back(convert(entry.second, name.text(), name.line_, depth + 1));
      }
    } else if (node.IsSequence()) {
      value.kind_ = LogicValue::Kind::list;
      for (const auto& item : node) value.children_.push_back(convert(item, key, lineOf(item), depth + 1));
    } else {
      value.text_ = node.Scalar();
      if (value.text_.empty()) value.refuse("{} has no value", key);
      if (value.text_.size() > kMaxTextBytes) value.refuse("{} is over {} bytes long", key, kMaxTextBytes);
    }
    return value;
  }

 private:
  static int lineOf(const YAML::Node& node) { return node.Mark().line + 1; }

  std::string file_;
  int values_ = 0;
};

LogicValue LogicValue::load(const std::filesystem::path& path) {
  constexpr gemmltStatus_t kStatus = GEMMLT_STATUS_INVALID_VALUE;
  std::vector<YAML::Node> documents;
  try {
    documents = YAML::LoadAll(readFile(path, kMaxFileBytes, kStatus));
  } catch (const YAML::Exception& error) {
    fail(kStatus, "{}:{}: not valid YAML: {}", path.string(), error.mark.line + 1, error.msg);
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.size() != 1) {
    fail(kStatus, "{}: a logic file holds one YAML document, not {}", path.string(), documents.size());
  }
  return LogicParser(path).convert(documents.front(), "the file", 1, 0);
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
  bool set = false;
  if (value != nullptr && !YAML::convert<bool>::decode(YAML::Node(value->text()), set)) {
    value->refuse("{} is '{}'; it must be true or false", key, value->text());
  }
  return set;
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

double LogicValue::number() const {
  const double value = parseNumber<double>(text()).value_or(NAN);
  if (!std::isfinite(value)) refuse("{} is '{}'; it must be a number, such as 1.5", key_, text_);
  return value;
}

double LogicValue::positiveNumber() const {
  const double value = number();
  if (value <= 0) refuse("{} is '{}'; it must be above 0", key_, text_);
  return value;
}

Extent3 LogicValue::extent() const {
  Extent3 extent;
  std::string_view rest = text();
  for (int32_t* side : {&extent.m, &extent.n, &extent.k}) {
    *side = parseNumber<int32_t>(side == &extent.k ? rest : takeUntil(rest, "xX")).value_or(0);
    if (*side < 1 || *side > kMaxExtent) {
      refuse("{} is '{}'; it must be MxNxK, each from 1 to {}", key_, text_, kMaxExtent);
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
