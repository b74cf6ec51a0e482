#include "library/compat/notes.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

namespace gemmlt::compat {
namespace {

// Several, so that threads seldom meet.
struct alignas(64) Shard {
  std::mutex mutex;
  std::unordered_map<Descriptor, Note> notes;
  uint32_t newAddresses = 0;  // In the program's own storage.
};

// A note is idle after one sweep without a use, and goes at the next.
constexpr uint32_t kAddressesPerSweep = 512;

Shard& shardOf(Descriptor descriptor) {
  // Never destroyed, as a program may multiply from its own static destructors.
  static auto* const kShards = new std::array<Shard, 61>;
  return (*kShards)[reinterpret_cast<uintptr_t>(descriptor) % kShards->size()];
}

uint64_t checksumOf(Descriptor descriptor, const Note& note) {
  return XXH3_64bits(descriptor, note.watchedBytes);
}

void sweep(Shard& shard) {
  for (auto entry = shard.notes.begin(); entry != shard.notes.end();) {
    Note& note = entry->second;
    entry = note.inOwnStorage && std::exchange(note.idle, true) ? shard.notes.erase(entry) : std::next(entry);
  }
}

}  // namespace

void keepNote(Descriptor descriptor, Note note) {
  note.checksum = checksumOf(descriptor, note);
  Shard& shard = shardOf(descriptor);
  const std::scoped_lock lock(shard.mutex);
  const auto [entry, isNew] = shard.notes.insert_or_assign(descriptor, std::move(note));
  if (isNew && entry->second.inOwnStorage && ++shard.newAddresses % kAddressesPerSweep == 0) sweep(shard);
}

LockedNote findNote(Descriptor descriptor) {
  Shard& shard = shardOf(descriptor);
  std::unique_lock lock(shard.mutex);
  const auto found = shard.notes.find(descriptor);
  if (found == shard.notes.end()) return {};
  Note& note = found->second;
  if (note.checksum != checksumOf(descriptor, note)) {
    shard.notes.erase(found);
    return {};
  }
  note.idle = false;
  return {std::move(lock), &note};
}

const RealLibrary* makerOf(Descriptor descriptor) {
  const auto [lock, note] = findNote(descriptor);
  return note == nullptr ? nullptr : note->library;
}

void noteSetting(Descriptor descriptor, Setting setting) {
  Shard& shard = shardOf(descriptor);
  const std::scoped_lock lock(shard.mutex);
  const auto found = shard.notes.find(descriptor);
  if (found == shard.notes.end()) return;
  Note& note = found->second;
  std::erase_if(note.settings, [&](const Setting& old) { return old.attribute == setting.attribute; });
  note.settings.push_back(setting);
  note.checksum = checksumOf(descriptor, note);
}

const RealLibrary* dropNote(Descriptor descriptor) {
  Shard& shard = shardOf(descriptor);
  const std::scoped_lock lock(shard.mutex);
  const auto entry = shard.notes.extract(descriptor);
  return entry ? entry.mapped().library : nullptr;
}

}  // namespace gemmlt::compat
