// Turns what was written into values. Each failure is INVALID_VALUE, and names the option and its rule.
#pragma once

#include <fmt/format.h>

#include <limits>
#include <optional>
#include <vector>

#include "clients/workloads/options.hpp"
#include "library/problem/names.hpp"
#include "library/support/text.hpp"

namespace gemmlt::clients {

inline constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();
inline constexpr int64_t kMaxSize = int64_t{1} << 48;

// The words for a T: the library's, other spellings of them, and those of hipBLASLt's that gemmlt lacks.
template <class T>
struct Vocabulary {
  std::vector<Named<T>> names;
  std::vector<Named<T>> aliases = {};  // Each name is a list, like `missing`.
  std::string_view missing = {};
};

// Whether a list with commas has the name, in any case.
bool listed(std::string_view list, std::string_view name);

// Each function takes an Option's key, and gives nothing for one that was not set.
class FieldReader {
 public:
  explicit FieldReader(const Fields& fields) : fields_(fields) {}

  const Fields& fields() const { return fields_; }

  std::optional<int64_t> integer(std::string_view key, int64_t least, int64_t most) const;
  std::vector<int64_t> integers(std::string_view key, int64_t least, int64_t most) const;
  double real(std::string_view key, double absent) const;
  bool toggle(std::string_view key);
  std::optional<DataType> type(std::string_view key);
  Activation activation();

  template <class T>
  std::optional<T> choice(std::string_view key, const Vocabulary<T>& vocabulary) {
    const std::string* text = fields_.find(key);
    if (text == nullptr || isUnsetType(key, *text)) return std::nullopt;
    if (const auto* row = findNamed(vocabulary.names, *text)) return row->value;
    for (const auto& [names, value] : vocabulary.aliases) {
      if (listed(names, *text)) return value;
    }
    if (!listed(vocabulary.missing, *text))
      reject(key, fmt::format("one of {}", fmt::join(namesIn(vocabulary.names), ", ")));
    lacks(fmt::format("{} {}", findOption(key)->flag(), *text));
    return std::nullopt;
  }

  [[noreturn]] void reject(std::string_view key, std::string_view rule) const;
  // Notes something that makes sense, but that gemmlt does not do.
  void lacks(std::string what, std::string_view advice = {});
  // A sentence on the first such thing, or empty.
  const std::string& unsupported() const { return unsupported_; }

 private:
  static bool isUnsetType(std::string_view key, std::string_view text);

  const Fields& fields_;
  std::string unsupported_;
};

}  // namespace gemmlt::clients
