#pragma once

#include "library/support/text.hpp"

namespace gemmlt::clients {

// Each part is trimmed.
std::vector<std::string_view> split(std::string_view text, char separator);

// first..last or first..last..step. A last or a step that is no number leaves it falling.
struct Range {
  int64_t first;
  int64_t last;
  std::optional<int64_t> step;

  bool rises() const { return last >= first && step.value_or(1) >= 1; }
};
// Nothing if the text has another form, or does not start with a number.
std::optional<Range> parseRange(std::string_view text);

// For comparing names: a spreadsheet's header has "Batch Count" for batch_count.
std::string folded(std::string_view name);

// The position of the first of these marks that is outside quotes, or the text's size.
size_t findUnquoted(std::string_view text, std::string_view marks, size_t from = 0);

// Trimmed. A comment starts with a # that is first, or that follows a blank and is no number, like "layer
// #2".
std::string_view withoutComment(std::string_view line);

// Tools that hold a column as floats write 512.0. More zeros may be thousands, as in 1.000, and stay.
inline std::string_view withoutPointZero(std::string_view number) {
  return number.substr(0, number.size() - (number.ends_with(".0") ? 2 : 0));
}

}  // namespace gemmlt::clients
