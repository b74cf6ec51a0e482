#include "clients/workloads/command_syntax.hpp"

#include <popt.h>

#include <memory>
#include <set>

#include "clients/workloads/text.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

// Word processors turn hyphens into dashes, and Markdown marks flags as bold.
std::string plainWord(std::string_view word) {
  if (word.starts_with("**")) word.remove_prefix(2);
  if (word.ends_with("**")) word.remove_suffix(2);
  for (const std::string_view dash : {"\u2013", "\u2014", "\u2212"}) {
    if (word.starts_with(dash)) return '-' + std::string(word.substr(dash.size()));
  }
  return std::string(word);
}

// As a shell splits them. Nothing if a quote is left open, which takes the word added at the end with it.
std::optional<std::vector<std::string>> wordsOf(std::string_view text) {
  int count = 0;
  const char** list = nullptr;
  if (poptParseArgvString((std::string(text) + "  .").c_str(), &count, &list) != 0) return std::nullopt;
  const std::unique_ptr<const char*, decltype(&std::free)> owner(list, std::free);
  if (std::string_view(list[count - 1]) != ".") return std::nullopt;
  std::vector<std::string> words(count - 1);
  std::transform(list, list + count - 1, words.begin(), plainWord);
  return words;
}

// A command ends where a shell or Markdown would end it, or with the quotes of `sh -c "..."`.
std::string takeFlags(std::string_view& line) {
  std::string_view flags = line.substr(0, findUnquoted(line, "|;&<>`"));
  line.remove_prefix(flags.size());
  if (line.starts_with('>') && (flags.ends_with(" 1") || flags.ends_with(" 2"))) flags.remove_suffix(1);
  flags = trimmed(flags);
  if ((flags.ends_with('"') || flags.ends_with('\'')) && !wordsOf(flags)) flags.remove_suffix(1);
  return std::string(flags);
}

// Such a command has no problem of its own.
bool readsFileOrAsks(std::string_view flags) {
  constexpr std::array<std::string_view, 5> kFlags{"--yaml", "--data", "--help", "-h", "--version"};
  if (std::ranges::none_of(kFlags, [&](auto flag) { return flags.find(flag) != flags.npos; })) return false;
  return std::ranges::any_of(wordsOf(flags).value_or(std::vector<std::string>{}), [&](std::string_view word) {
    return std::ranges::count(kFlags, takeUntil(word, "=")) > 0;
  });
}

bool isFlag(std::string_view word) { return word.starts_with('-') && !parseNumber<double>(word); }

// Both libraries log a problem's flags in one order, so a command that starts in it has a known last one.
void refuseIfCut(std::string_view program, std::string_view keys, const Fields& fields) {
  const auto startsLike = [&](std::string_view logged) {
    return keys.starts_with(logged) || logged.starts_with(keys);
  };
  if (!startsLike("api_method m n k lda ") && !startsLike("api_method function ")) return;
  // hipBLASLt began to log the activation before it gave scaleA a number.
  const std::string* scale = fields.find("scaleA");
  const std::string_view last = program == "gemmlt"                    ? "any_stride"
                                : scale != nullptr && *scale != "true" ? "activation_type"
                                                                       : "compute_type";
  if (fields.find(last) == nullptr)
    fail(kInvalid, "the logged line is cut short before --{}; if it is whole, remove --api_method", last);
}

}  // namespace

std::optional<std::string> takeCommand(std::string_view& line) {
  constexpr std::string_view kBench = "-bench";
  for (size_t at = line.find(kBench); at != line.npos; at = line.find(kBench)) {
    const std::string_view program = line.substr(0, at).ends_with("gemmlt") ? "gemmlt" : "hipblaslt";
    const bool named = line.substr(0, at).ends_with(program);
    line.remove_prefix(at + kBench.size());
    if (line.starts_with(".exe")) line.remove_prefix(4);
    line.remove_prefix(std::min(line.find_first_not_of(" \t\"'"), line.size()));
    if (!named || !plainWord(line.substr(0, 6)).starts_with('-')) continue;
    const std::string flags = takeFlags(line);
    if (!readsFileOrAsks(flags)) return fmt::format("{} {}", program, flags);
  }
  return std::nullopt;
}

std::optional<std::string> takeWrappedFlags(std::string_view& line) {
  if (!line.starts_with('-') || findOption(line.substr(0, line.find_first_of(" \t="))) == nullptr)
    return std::nullopt;
  return takeFlags(line);
}

Fields parseCommand(std::string_view command) {
  const std::string_view program = takeUntil(command, " ");
  Fields fields;
  std::string keys;
  for (const std::string_view line : split(command, '\n')) {
    const auto words = wordsOf(line);
    if (!words) fail(kInvalid, "a quote is not closed");
    std::set<std::string_view> own;
    for (auto word = words->begin(); word != words->end();) {
      std::string_view value = *word++;
      const std::string_view flag = takeUntil(value, "=");
      if (!isFlag(flag)) fail(kInvalid, "'{:.60}' stands where a flag should be", flag);
      if (value.empty() && word != words->end() && !isFlag(*word)) value = *word++;
      if (value == "non-supported" && word != words->end() && *word == "type") ++word;
      if (flag == "--device") continue;
      const size_t known = fields.all().size();
      fields.repeat(flag, value.empty() ? "true" : value);
      const Option& option = *findOption(flag);
      keys.append(option.key()).push_back(' ');
      if (fields.all().size() > known) own.insert(option.key());
      if (value.empty() && option.kind != Option::Kind::toggle) fail(kInvalid, "{} has no value", flag);
      if (!own.contains(option.key())) {
        fail(kInvalid,
             "{} is given again on a line with no program: start that line with gemmlt-bench, or end the one "
             "before with a backslash",
             flag);
      }
    }
  }
  refuseIfCut(program, keys, fields);
  return fields;
}

}  // namespace gemmlt::clients
