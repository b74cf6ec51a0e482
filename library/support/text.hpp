// Reading what people type.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemmlt {

inline constexpr std::string_view kBlanks = " \t\r\n";

inline std::string_view trimmed(std::string_view text, std::string_view unwanted = kBlanks) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

// Removes the text up to the next separator, and that separator.
inline std::string_view takeUntil(std::string_view& text, std::string_view separators) {
  const std::string_view piece = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

// A line ends with LF, CRLF or, like a progress bar in a log, a lone CR.
inline std::string_view takeLine(std::string_view& text) {
  const auto isEnd = [](char letter) { return letter == '\n' || letter == '\r'; };
  const std::string_view line = text.substr(0, std::find_if(text.begin(), text.end(), isEnd) - text.begin());
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

// Files that were joined have one in front of each part.
inline std::string_view withoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// Bytes that are not UTF-8 become U+FFFD.
std::string withCharactersReplaced(std::string_view text, char32_t (*replacement)(char32_t));

// Valid UTF-8 with no control characters, which would act on a terminal and are not allowed in XML.
std::string printable(std::string_view text);

inline bool equalIgnoringCase(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

// Nothing unless all of the text is one number that T can hold.
template <class T, class... Base>
std::optional<T> parseNumber(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// The row of a table that has this name, in any case, or null.
const auto* findNamed(const auto& table, std::string_view name) {
  const auto found =
      std::ranges::find_if(table, [&](const auto& row) { return equalIgnoringCase(row.name, name); });
  return found != std::ranges::end(table) ? &*found : nullptr;
}

std::vector<std::string_view> namesIn(const auto& table) {
  std::vector<std::string_view> names(std::size(table));
  std::ranges::transform(table, names.begin(), [](const auto& row) { return row.name; });
  return names;
}

}  // namespace gemmlt
