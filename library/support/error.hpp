#pragma once

#include <fmt/format.h>
#include <gemmlt/gemmlt.h>

#include <stdexcept>
#include <string>

namespace gemmlt {

inline constexpr gemmltStatus_t kInvalid = GEMMLT_STATUS_INVALID_VALUE;
inline constexpr gemmltStatus_t kUnsupported = GEMMLT_STATUS_NOT_SUPPORTED;

// A failure on its way to the C API, which returns the status and keeps the sentence for gemmltGetLastError.
class Error : public std::runtime_error {
 public:
  Error(gemmltStatus_t status, const std::string& sentence) : std::runtime_error(sentence), status_(status) {}
  gemmltStatus_t status() const { return status_; }

 private:
  gemmltStatus_t status_;
};

[[noreturn]] void throwError(gemmltStatus_t status, fmt::string_view pattern, fmt::format_args arguments);

// The sentence names the argument, its value and the rule.
template <class... Args>
[[noreturn]] void fail(gemmltStatus_t status, fmt::format_string<const Args&...> pattern,
                       const Args&... arguments) {
  throwError(status, pattern, fmt::make_format_args(arguments...));
}

}  // namespace gemmlt
