#pragma once

#include "library/support/text.hpp"

namespace gemmlt::clients {

// Each part is trimmed.
std::vector<std::string_view> split(std::string_view text, char separator);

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
