// The log; see docs/logging.md. A log that cannot be written never fails a call.
#pragma once

#include <fmt/core.h>

#include <atomic>
#include <optional>
#include <string_view>
#include <type_traits>

namespace gemmlt::log {

// Bits of the log mask, then what goes to standard output: the bench command and the bits of TENSILE_DB.
enum Kind : uint32_t {
  kError = 1,
  kTrace = 2,
  kHints = 4,
  kInfo = 8,
  kApi = 16,
  kBench = 32,
  kProfile = 64,
  kExtendedProfile = 128,
  kBenchCommand = 256,
  kKernelName = 0x8000,
  kSelectionTime = 0x10000,
  kWinningIndex = 0x20000
};

namespace detail {
// All ones until the settings are read, so that the first call reads them and later ones test one word.
inline std::atomic<uint32_t> possibleKinds{~0U};
uint32_t activeKinds() noexcept;
void write(Kind kind, const char* function, fmt::string_view pattern, fmt::format_args arguments) noexcept;

template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<int64_t>(value);
  } else if constexpr (std::is_pointer_v<T> && !std::is_same_v<T, const char*>) {
    return static_cast<const void*>(value);
  } else {
    return (value);
  }
}
}  // namespace detail

// Whether any of these kinds is on.
inline bool enabled(uint32_t kinds) {
  return (detail::possibleKinds.load(std::memory_order_relaxed) & kinds) != 0 &&
         (detail::activeKinds() & kinds) != 0;
}

// One line, if its kind is on. Kinds up to kApi get the time and the function in front. Pointers print as
// addresses and enums as numbers.
template <class... Args>
void write(Kind kind, const char* function, fmt::string_view pattern, const Args&... arguments) {
  if (enabled(kind)) [[unlikely]] {
    detail::write(kind, function, pattern, fmt::make_format_args(detail::printable(arguments)...));
  }
}

// For lines that change later, which takes a log in a plain file. Each includes its line end.
bool canRewrite();
struct Appended {
  bool written = false;
  std::optional<int64_t> offset;  // If it can be rewritten.
};
Appended append(std::string_view line);
// False unless both are of one length and the old one is still there, which it is not in a rotated log.
bool rewrite(int64_t offset, std::string_view old, std::string_view line);

// On standard error, whatever the mask, and once per process for each topic.
void warnOnce(std::string_view topic, std::string_view sentence);
inline void warnOnce(std::string_view sentence) { warnOnce(sentence, sentence); }

}  // namespace gemmlt::log
