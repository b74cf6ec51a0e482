// The bodies of every SetAttribute, GetAttribute and Destroy. An object lists its fields once.
#pragma once

#include <cstring>

#include "library/api/enum_names.hpp"
#include "library/api/guard.hpp"

// One case of a visitField. A message calls the attribute by the end of its name.
#define GEMMLT_FIELD(object, name, field) \
  case GEMMLT_##object##_##name: return visit(#name, field)

namespace gemmlt {

inline void checkBuffer(const char* attribute, const void* buffer, size_t size, size_t needed) {
  notNull(buffer, "buffer");
  if (size < needed) {
    fail(kInvalid, "sizeInBytes is {}, but {} takes {} bytes", size, attribute, needed);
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

// Each descriptor has a visitField(descriptor, attribute, visit) in this namespace, which `access` leads to.
template <class Descriptor, class Attribute, class Access>
gemmltStatus_t accessField(const char* function, const char* name, Descriptor* descriptor,
                           Attribute attribute, const Access& access) {
  log::write(log::kApi, function, "{}={} attribute={} buffer={} sizeInBytes={}", name, descriptor, attribute,
             access.buffer, access.size);
  return guarded(function, [&] { visitField(*notNull(descriptor, name), attribute, access); });
}

template <class Descriptor>
gemmltStatus_t destroy(const char* function, const char* name, Descriptor* descriptor) {
  log::write(log::kApi, function, "{}={}", name, descriptor);
  return guarded(function, [&] { delete notNull(descriptor, name); });
}

}  // namespace gemmlt
