// The edge of the library, where exceptions become statuses.
#pragma once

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

template <class T>
T* notNull(T* pointer, const char* name) {
  if (pointer == nullptr) fail(GEMMLT_STATUS_INVALID_VALUE, "{} is null", name);
  return pointer;
}

}  // namespace gemmlt
