// The workspaces of a classic handle whose program has set none. The real library's own are out of our reach.
#pragma once

#include <span>
#include <vector>

#include "library/compat/device.hpp"

namespace gemmlt::compat {

// One for each stream, as streams run side by side. The caller's lock keeps threads from mixing their
// launches.
class OwnWorkspaces {
 public:
  // What cuBLAS gives itself on Hopper.
  static constexpr size_t kBytes = size_t{32} << 20;

  explicit OwnWorkspaces(std::optional<uint64_t> device) : device_(device) { slots_.reserve(kMaxStreams); }
  OwnWorkspaces(const OwnWorkspaces&) = delete;
  ~OwnWorkspaces();

  // Empty if the stream can have none. So it is during a capture, since a graph may later run beside it.
  std::span<std::byte> of(Stream stream);

 private:
  static constexpr size_t kMaxStreams = 4;

  struct Slot {
    uint64_t stream;
    std::byte* memory;  // Null if there was no room, which is too slow to find out at every call.
  };
  std::optional<uint64_t> device_;
  std::vector<Slot> slots_;
};

}  // namespace gemmlt::compat
