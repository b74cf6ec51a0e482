#include "library/compat/own_workspaces.hpp"

#include <algorithm>

namespace gemmlt::compat {
namespace {

// Allocating or freeing would otherwise spoil a capture of another stream.
template <class Action>
void besideCaptures(const Action& action) {
  constexpr int kRelaxed = 2;
  int mode = kRelaxed;
  if (!kMemoryCalls.exchangeCaptureMode(&mode)) return;
  action();
  kMemoryCalls.exchangeCaptureMode(&mode);
}

}  // namespace

// Freeing waits for the device. After a reset, the addresses may be the program's.
OwnWorkspaces::~OwnWorkspaces() {
  for (const Slot& slot : slots_) {
    if (slot.memory != nullptr && device_ == currentDevice())
      besideCaptures([&] { kMemoryCalls.free(slot.memory); });
  }
}

std::span<std::byte> OwnWorkspaces::of(Stream stream) {
  const std::optional<uint64_t> id = eagerStream(stream);
  if (!id) return {};
  auto slot = std::ranges::find(slots_, *id, &Slot::stream);
  if (slot == slots_.end()) {
    if (slots_.size() == kMaxStreams) return {};
    slot = slots_.insert(slot, {*id, nullptr});
    besideCaptures([&] {
      if (std::byte* memory = nullptr; kMemoryCalls.allocate(&memory, kBytes)) slot->memory = memory;
    });
  }
  return {slot->memory, slot->memory == nullptr ? 0 : kBytes};
}

}  // namespace gemmlt::compat
