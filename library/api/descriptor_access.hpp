// The bodies of every descriptor's SetAttribute, GetAttribute and Destroy.
#pragma once

#include "library/api/attributes.hpp"

namespace gemmlt {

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
