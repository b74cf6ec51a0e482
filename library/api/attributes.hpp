// Copies attributes between a caller's buffer and a field. An object lists its fields once, for both
// directions.
#pragma once

#include <cstring>

#include "library/api/enum_names.hpp"
#include "library/api/guard.hpp"

namespace gemmlt {

inline void checkBuffer(const char* attribute, const void* buffer, size_t size, size_t needed) {
  notNull(buffer, "buffer");
  if (size < needed) {
    fail(GEMMLT_STATUS_INVALID_VALUE, "sizeInBytes is {}, but {} takes {} bytes", size, attribute, needed);
  }
}

struct SetField {
  const void* buffer;
  size_t size;

  template <class T>
  void operator()(const char* attribute, T& field) const {
    checkBuffer(attribute, buffer, size, sizeof(T));
    T value;
    std::memcpy(static_cast<void*>(&value), buffer, sizeof(T));
    if constexpr (std::is_enum_v<T>) known(value, attribute);
    field = value;
  }
};

// With a size of 0 it only reports the size needed.
struct GetField {
  void* buffer;
  size_t size;
  size_t* sizeWritten;

  template <class T>
  void operator()(const char* attribute, const T& field) const {
    if (size != 0 || sizeWritten == nullptr) {
      checkBuffer(attribute, buffer, size, sizeof(T));
      std::memcpy(buffer, static_cast<const void*>(&field), sizeof(T));
    }
    if (sizeWritten != nullptr) *sizeWritten = sizeof(T);
  }
};

}  // namespace gemmlt
