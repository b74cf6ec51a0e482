// Reading what people type.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <string_view>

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
  const std::string_view whole = text;
  const std::string_view line = takeUntil(text, "\r\n");
  if (whole.substr(line.size()).starts_with("\r\n")) text.remove_prefix(1);
  return line;
}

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

}  // namespace gemmlt
