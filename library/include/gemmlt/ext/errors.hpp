// Inside gemmlt_ext a failure is an exception. At its edge that becomes a status and gemmltGetLastError.
#ifndef GEMMLT_EXT_ERRORS_HPP
#define GEMMLT_EXT_ERRORS_HPP

#include <gemmlt/gemmlt.hpp>
#include <new>

namespace gemmlt_ext {
inline namespace v1 {
namespace detail {

using gemmlt::check;
using gemmlt::Error;

[[noreturn]] inline void invalid(const std::string& sentence) {
  throw Error(GEMMLT_STATUS_INVALID_VALUE, sentence);
}
[[noreturn]] inline void unsupported(const std::string& sentence) {
  throw Error(GEMMLT_STATUS_NOT_SUPPORTED, sentence);
}

template <class Body>
gemmltStatus_t guarded(const char* function, const Body& body) {
  try {
    body();
    return GEMMLT_STATUS_SUCCESS;
  } catch (const Error& error) {
    return gemmltSetLastError(error.status(), function, error.what());
  } catch (const std::bad_alloc& error) {
    return gemmltSetLastError(GEMMLT_STATUS_ALLOC_FAILED, function, error.what());
  }
}

template <class Body>
void inGroup(size_t group, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    throw Error(error.status(), "in group " + std::to_string(group) + ", " + error.what());
  }
}

// False for NOT_SUPPORTED, where the caller has another way.
inline bool isSupported(gemmltStatus_t status) {
  if (status == GEMMLT_STATUS_NOT_SUPPORTED) return false;
  check(status);
  return true;
}

}  // namespace detail
}  // namespace v1
}  // namespace gemmlt_ext

#endif
