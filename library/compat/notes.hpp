// What the program has set in the real library's descriptors, whose getters do not tell everything.
#pragma once

#include <mutex>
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
  bool inOwnStorage = false;  // No call ends such a descriptor, so its note goes when it has long been idle.
  bool idle = false;
  uint64_t checksum = 0;
};

struct LockedNote {
  std::unique_lock<std::mutex> lock;
  const Note* note;
};

void keepNote(Descriptor descriptor, Note note);
// These two give null if the descriptor was made or changed out of our sight.
LockedNote findNote(Descriptor descriptor);
const RealLibrary* makerOf(Descriptor descriptor);
// For a descriptor that had a maker, after the real library has accepted the value.
void noteSetting(Descriptor descriptor, Setting setting);
// Before the real library frees the address for another thread to get. Gives the maker.
const RealLibrary* dropNote(Descriptor descriptor);

}  // namespace gemmlt::compat
