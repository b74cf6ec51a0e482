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
  // Of the descriptor, where a program can overwrite it or give up its storage without a call.
  size_t watchedBytes = 0;
  uint64_t checksum = 0;

  // After the real library has accepted the value.
  void set(Descriptor descriptor, int attribute, const void* buffer, size_t size);
};

void keepNote(Descriptor descriptor, Note note);
// Null if the descriptor was made or changed out of our sight.
Note* findNote(Descriptor descriptor);
// Before the real library frees the address for another thread to get.
void dropNote(Descriptor descriptor);

}  // namespace gemmlt::compat
