#include "library/compat/notes.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <unordered_map>

namespace gemmlt::compat {
namespace {

// Several, so that threads seldom meet. A note itself is as safe on threads as its descriptor.
struct alignas(64) Shard {
  std::mutex mutex;
  std::unordered_map<Descriptor, Note> notes;
};

Shard& shardOf(Descriptor descriptor) {
  // Never destroyed, as a program may multiply from its own static destructors.
  static auto* const kShards = new std::array<Shard, 61>;
  return (*kShards)[reinterpret_cast<uintptr_t>(descriptor) % kShards->size()];
}

uint64_t checksumOf(Descriptor descriptor, const Note& note) {
  return XXH3_64bits(descriptor, note.watchedBytes);
}

}  // namespace

void Note::set(Descriptor descriptor, int attribute, const void* buffer, size_t size) {
  Setting setting{attribute, buffer == nullptr ? 0 : size, 0};
  if (setting.size != 0) std::memcpy(&setting.value, buffer, std::min(size, sizeof(setting.value)));
  if (size == sizeof(int32_t)) setting.value = static_cast<int32_t>(setting.value);
  std::erase_if(settings, [&](const Setting& old) { return old.attribute == attribute; });
  settings.push_back(setting);
  checksum = checksumOf(descriptor, *this);
}

void keepNote(Descriptor descriptor, Note note) {
  note.checksum = checksumOf(descriptor, note);
  Shard& shard = shardOf(descriptor);
  const std::scoped_lock lock(shard.mutex);
  shard.notes.insert_or_assign(descriptor, std::move(note));
}

Note* findNote(Descriptor descriptor) {
  Shard& shard = shardOf(descriptor);
  const std::scoped_lock lock(shard.mutex);
  const auto found = shard.notes.find(descriptor);
  if (found == shard.notes.end()) return nullptr;
  if (found->second.checksum == checksumOf(descriptor, found->second)) return &found->second;
  shard.notes.erase(found);
  return nullptr;
}

void dropNote(Descriptor descriptor) {
  Shard& shard = shardOf(descriptor);
  const std::scoped_lock lock(shard.mutex);
  shard.notes.erase(descriptor);
}

}  // namespace gemmlt::compat
