#include <algorithm>
#include <cstdio>

#include "library/api/enum_names.hpp"
#include "library/api/guard.hpp"
#include "library/support/text.hpp"

namespace gemmlt {
namespace {

using namespace std::literals;

// Not a string: it must work when memory has run out.
thread_local std::array<char, 2048> lastError;

gemmltStatus_t statusOf(const std::exception& failure) {
  if (const auto* error = dynamic_cast<const Error*>(&failure)) return error->status();
  const bool outOfMemory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
  return outOfMemory ? GEMMLT_STATUS_ALLOC_FAILED : GEMMLT_STATUS_INTERNAL_ERROR;
}

}  // namespace

std::array<char, 512> patternOf(std::string_view names) noexcept {
  std::array<char, 512> pattern{};
  char* next = pattern.data();
  while (!names.empty())
    next = std::ranges::copy("={}"sv, std::ranges::copy(takeUntil(names, ","), next).out).out;
  return pattern;
}

gemmltStatus_t recordFailure(const char* function, const std::exception& failure) noexcept {
  const gemmltStatus_t status = statusOf(failure);
  std::snprintf(lastError.data(), lastError.size(), "%s: %s", function, failure.what());
  log::write(log::kError, function, "{}: {}", gemmltGetStatusName(status), failure.what());
  return status;
}

}  // namespace gemmlt

const char* gemmltGetLastError() { return gemmlt::lastError.data(); }

const char* gemmltGetStatusName(gemmltStatus_t status) {
  const std::string_view name = gemmlt::nameOf(status);
  return name.empty() ? "not a gemmltStatus_t" : name.data();
}
