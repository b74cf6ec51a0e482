// A workgroup's LDS, and who has touched each byte of it since the last barrier.
#pragma once

#include <cstddef>
#include <vector>

#include "python-free-tools/sim/machine/lanes.hpp"

namespace gemmlt::sim {

struct LdsAccess {
  // A fill is a load from memory straight to LDS. Until it lands, not even its own wave may use the bytes.
  enum class Kind : uint8_t { read, write, fill };

  Row addresses;
  LaneMask lanes;
  Kind kind;
  uint8_t bytes;
  uint8_t wave;
};

class Lds {
 public:
  void reset(uint32_t bytes);
  std::byte* data() { return reinterpret_cast<std::byte*>(words_.data()); }

  // Faults if the access is out of bounds, or races with one recorded since the last barrier.
  void record(const LdsAccess& access);
  // A wait has covered a fill.
  void land(const LdsAccess& fill);
  // The access was not complete when its wave reached the barrier, so that barrier does not order it.
  void carryOverBarrier(const LdsAccess& access) { carried_.push_back(access); }
  void passBarrier();

 private:
  template <int kBytes, LdsAccess::Kind kKind>
  void check(const LdsAccess& access);
  [[noreturn]] void reportRace(const LdsAccess& access, uint32_t address) const;

  uint32_t bytes_ = 0;
  std::vector<uint32_t> words_;
  std::vector<uint8_t> writers_;
  std::vector<uint8_t> readers_;
  std::vector<LdsAccess> carried_;
};

}  // namespace gemmlt::sim
