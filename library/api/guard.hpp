// The edge of the library, where exceptions become statuses.
#pragma once

#include <array>

#include "library/log/log.hpp"
#include "library/support/error.hpp"

namespace gemmlt {

// Keeps the sentence for gemmltGetLastError, logs it, and gives the status.
gemmltStatus_t recordFailure(const char* function, const std::exception& failure) noexcept;

template <class Body>
gemmltStatus_t guarded(const char* function, const Body& body) {
  try {
    body();
    return GEMMLT_STATUS_SUCCESS;
  } catch (const std::exception& failure) {
    return recordFailure(function, failure);
  }
}

// Logs the call of the API function that it stands in, with these arguments, and gives that function's name.
#define GEMMLT_CALL(...) ::gemmlt::logged(__func__, #__VA_ARGS__, __VA_ARGS__)

// It turns "a, b" into "a={} b={}". That takes no memory, as the call is not yet guarded.
std::array<char, 512> patternOf(std::string_view names) noexcept;

const char* logged(const char* function, const char* names, const auto&... values) {
  if (log::enabled(log::kApi)) [[unlikely]]
    log::write(log::kApi, function, patternOf(names).data(), values...);
  return function;
}

template <class T>
T* notNull(T* pointer, const char* name) {
  if (pointer == nullptr) fail(kInvalid, "{} is null", name);
  return pointer;
}

}  // namespace gemmlt
