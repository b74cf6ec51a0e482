// What the program has set in the real library's descriptors, whose getters do not tell everything.
#pragma once

#include <vector>

#include "library/compat/real_library.hpp"

namespace gemmlt::compat {

// In the real library's numbers.
struct Setting {
  int attribute;
  size_t size;
  int64_t value;
};

struct Note {
  const RealLibrary* library;
  std::vector<Setting> settings;
  // Of a descriptor in the caller's storage, which can be overwritten or given up without a call.
  std::vector<std::byte> contents = {};

  // After the real library has accepted the value.
  void set(Descriptor descriptor, int attribute, const void* buffer, size_t size);
};

// `ownedBytes` is 0 for a descriptor that the real library allocated.
void keepNote(Descriptor descriptor, size_t ownedBytes, Note note);
// Null if the descriptor was made or changed out of our sight.
Note* findNote(Descriptor descriptor);
// Before the real library frees the address for another thread to get.
void dropNote(Descriptor descriptor);

}  // namespace gemmlt::compat
