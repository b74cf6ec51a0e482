#include "clients/workloads/text.hpp"

namespace gemmlt::clients {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t first = 0; first <= text.size();) {
    const size_t end = std::min(text.find(separator, first), text.size());
    parts.push_back(trimmed(text.substr(first, end - first)));
    first = end + 1;
  }
  return parts;
}

std::optional<Range> parseRange(std::string_view text) {
  const auto parts = split(text, '.');
  const bool hasStep = parts.size() == 5 && parts[3].empty();
  if ((parts.size() != 3 && !hasStep) || !parts[1].empty()) return std::nullopt;
  const auto first = parseNumber<int32_t>(parts[0]);
  if (!first) return std::nullopt;
  const auto last = parseNumber<int32_t>(parts[2]);
  Range range{*first, last ? *last : int64_t{*first} - 1, {}};
  if (hasStep) range.step = parseNumber<int32_t>(parts[4]).value_or(0);
  return range;
}

std::string folded(std::string_view name) {
  std::string plain;
  for (const unsigned char letter : name) {
    if (letter != '_' && letter != ' ') plain += static_cast<char>(std::tolower(letter));
  }
  return plain;
}

size_t findUnquoted(std::string_view text, std::string_view marks, size_t from) {
  for (; from < text.size() && marks.find(text[from]) == marks.npos; ++from) {
    const bool isQuote = text[from] == '"' || text[from] == '\'';
    const bool opens =
        isQuote && (from == 0 || std::isalnum(static_cast<unsigned char>(text[from - 1])) == 0);
    if (const size_t close = opens ? text.find(text[from], from + 1) : text.npos; close != text.npos)
      from = close;
  }
  return std::min(from, text.size());
}

std::string_view withoutComment(std::string_view line) {
  line = trimmed(line);
  if (line.find('#') == line.npos) return line;
  size_t mark = findUnquoted(line, "#");
  while (mark > 0 && mark < line.size() &&
         (kBlanks.find(line[mark - 1]) == line.npos || parseNumber<int>(line.substr(mark + 1, 1))))
    mark = findUnquoted(line, "#", mark + 1);
  return trimmed(line.substr(0, mark));
}

}  // namespace gemmlt::clients
