// The options that describe a problem and its run. Flags, logged lines, YAML and CSV all go through this
// table.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace gemmlt::clients {

struct Option {
  enum class Kind : uint8_t {
    value,
    list,    // A value for each group: the flag is repeated, or the values are separated by spaces.
    toggle,  // Needs no value, but may be followed by one.
  };

  std::string_view names;  // Flags and record keys, separated by commas. The first is its key in Fields.
  Kind kind;
  std::string_view help;  // Empty for one that is accepted only so that hipBLASLt's logs can be read.
  // For a feature that gemmlt lacks: the values that leave it off, separated by commas.
  std::string_view offValues = {};

  // The first name without its dashes.
  std::string_view key() const;
  // As a user would type it.
  std::string_view flag() const;
  // Otherwise its names are several of hipBLASLt's options, which may well differ.
  bool hasSynonyms() const { return !help.empty() && key() != "verify" && key() != "print_kernel_info"; }
};

std::span<const Option> options();

// By any of its names, with or without dashes, in any case, with blanks for underscores or neither. Null if
// there is none.
const Option* findOption(std::string_view name);

// Values as they were written.
class Fields {
 public:
  struct Value {
    std::string last;
    std::string all;       // Of a repeated flag, separated by spaces.
    bool differs = false;  // Whether those are not all the same.
  };

  // Both fail on an unknown name.
  void set(std::string_view name, std::string_view value);
  void repeat(std::string_view name, std::string_view value);
  void erase(std::string_view key) { values_.erase(key); }
  void overrideWith(const Fields& other);
  const std::string* find(std::string_view key) const;
  const auto& all() const { return values_; }

 private:
  std::map<std::string_view, Value> values_;
};

}  // namespace gemmlt::clients
