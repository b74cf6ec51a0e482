#include "library/support/text.hpp"

#include <utf8.h>

namespace gemmlt {

std::string withCharactersReplaced(std::string_view text, char32_t (*replacement)(char32_t)) {
  // Before its version 4, utfcpp throws if the text ends inside a character.
  std::u32string characters = utf8::utf8to32(utf8::replace_invalid(std::string(text) + ' '));
  characters.pop_back();
  std::ranges::transform(characters, characters.begin(), replacement);
  return utf8::utf32to8(characters);
}

std::string printable(std::string_view text) {
  return withCharactersReplaced(text, [](char32_t code) {
    if (code < ' ' || (code >= 0x7F && code < 0xA0)) return U' ';
    return code == 0xFFFE || code == 0xFFFF ? U'\uFFFD' : code;
  });
}

}  // namespace gemmlt
