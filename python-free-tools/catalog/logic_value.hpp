// A value in a logic file. It knows where it was written, so every refusal gives the file, line and cause.
#pragma once

#include "library/catalog/ranges.hpp"
#include "library/support/error.hpp"
#include "library/support/text.hpp"
#include "library/support/yaml/tree.hpp"

namespace gemmlt::catalog {

std::string joined(const auto& items, std::string_view separator = ", ") {
  return fmt::to_string(fmt::join(items, separator));
}

class LogicValue {
 public:
  static LogicValue parse(const std::string& text, const std::string& file);
  static LogicValue load(const std::filesystem::path& path);

  // As a mapping.
  void allowKeys(const std::vector<std::string_view>& keys) const;
  const LogicValue* find(std::string_view key) const;
  const LogicValue& at(std::string_view key) const;
  const std::vector<LogicValue>& entries() const;
  // An absent flag is false.
  bool flag(std::string_view key) const;
  // This mapping, and the entries of `defaults` that it lacks, but for one.
  LogicValue withDefaults(const LogicValue& defaults, std::string_view except) const;

  // As a list, which is never empty. A single value is a list of one.
  std::span<const LogicValue> list() const;

  // As a single value.
  bool isSingle() const { return kind_ == Kind::single; }
  const std::string& text() const;
  int32_t integer(int32_t least, int32_t most) const;
  double number(Range<double> range) const;
  Extent3 extent() const;  // 128x256x64
  // The position in `names`, ignoring case.
  size_t oneOf(const std::vector<std::string_view>& names) const;

  // These two are for migrations.
  std::vector<LogicValue>& children() { return children_; }
  LogicValue withKey(std::string key) const {
    LogicValue renamed = *this;
    renamed.key_ = std::move(key);
    return renamed;
  }

  // Itself and all the values in it.
  size_t size() const;
  // Its key, or that of the list it is in.
  const std::string& key() const { return key_; }
  // "logic/h100.yaml:12"
  std::string place() const;

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<const Args&...> pattern, const Args&... arguments) const {
    fail(kInvalid, "{}: {}", place(), printable(fmt::format(pattern, arguments...)));
  }

 private:
  enum class Kind { single, list, mapping };

  LogicValue(const YamlNode& node, const std::string& file, const std::string& key, int line);

  std::string file_;
  int line_ = 1;
  std::string key_;
  Kind kind_ = Kind::single;
  std::string text_;
  std::vector<LogicValue> children_;
};

}  // namespace gemmlt::catalog
