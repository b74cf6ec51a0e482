#include "python-free-tools/sim/machine/lds.hpp"

#include <algorithm>
#include <cstring>

#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {
namespace {

using Kind = LdsAccess::Kind;

// A byte's reader or writer is nobody (0) or a wave's number plus one, or else:
constexpr uint8_t kSeveralReaders = 0x7F;
constexpr uint8_t kInFlight = 0x80;  // Added to the writer until a fill lands.

using Marks = uint8_t __attribute__((vector_size(16)));

template <int kBytes>
Marks loadMarks(const uint8_t* marks) {
  using Pair = uint64_t __attribute__((vector_size(16)));
  uint64_t halves[2] = {};
  std::memcpy(halves, marks, kBytes);
  return std::bit_cast<Marks>(Pair{halves[0], halves[1]});
}

bool any(Marks marks) {
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(marks);
  return (halves[0] | halves[1]) != 0;
}

// Zero where the mark is nobody or `mine`.
Marks others(Marks marks, uint8_t mine) { return marks == mine ? Marks{} : marks; }

}  // namespace

void Lds::reset(uint32_t bytes) {
  bytes_ = bytes;
  words_.assign(bytes / 4 + 1, kPoisonWord);
  writers_.assign(bytes, 0);
  readers_.assign(bytes, 0);
  carried_.clear();
}

template <int kBytes, Kind kKind>
void Lds::check(const LdsAccess& access) {
  const uint8_t mine = access.wave + 1;
  const uint64_t size = bytes_;
  uint8_t* const writers = writers_.data();
  uint8_t* const readers = readers_.data();
  forEachLane(access.lanes, [&](int lane) {
    const uint64_t address = access.addresses[lane];
    if (address + kBytes > size) {
      stop(FaultKind::outOfBounds, "lane {} uses {} bytes at {} of {} bytes of LDS", lane, kBytes, address,
           size);
    }
    // Less than natural alignment works only in a mode that the driver chooses.
    if (address % std::bit_ceil(unsigned{kBytes}) != 0) {
      stop(FaultKind::disputed, "lane {} uses {} bytes of LDS at the misaligned address {}", lane, kBytes,
           address);
    }
    const Marks writer = loadMarks<kBytes>(writers + address);
    const Marks otherReader = others(loadMarks<kBytes>(readers + address), mine);
    if constexpr (kKind == Kind::read) {
      if (any(others(writer, mine))) reportRace(access, address);
      const Marks reader = otherReader == 0 ? Marks{} + mine : Marks{} + kSeveralReaders;
      std::memcpy(readers + address, &reader, kBytes);
    } else {
      // One wave's fills land in order.
      constexpr uint8_t kFlight = kKind == Kind::fill ? kInFlight : 0;
      if (any(others(writer & static_cast<uint8_t>(~kFlight), mine) | otherReader))
        reportRace(access, address);
      std::memset(writers + address, mine | kFlight, kBytes);
    }
  });
}

void Lds::record(const LdsAccess& access) {
  withConstantSize(access.bytes, [&]<int kBytes> {
    if (access.kind == Kind::read) return check<kBytes, Kind::read>(access);
    if (access.kind == Kind::write) return check<kBytes, Kind::write>(access);
    check<kBytes, Kind::fill>(access);
  });
}

void Lds::reportRace(const LdsAccess& access, uint32_t address) const {
  const char* verb = access.kind == Kind::read ? "reads" : "writes";
  const int mine = access.wave + 1;
  for (;; ++address) {
    const int writer = writers_[address] & ~kInFlight;
    const int reader = readers_[address];
    if (writers_[address] >= kInFlight && (writer != mine || access.kind != Kind::fill)) {
      stop(FaultKind::useBeforeWait, "it {} LDS byte {}, which a load of wave {} may not have filled yet",
           verb, address, writer - 1);
    }
    const auto race = [&](const char* deed, int mark) {
      stop(FaultKind::ldsRace, "it {} byte {}, which {} {} with no wait and barrier in between", verb,
           address, mark == kSeveralReaders ? "several waves" : "wave " + std::to_string(mark - 1), deed);
    };
    if (writer != 0 && writer != mine) race("wrote", writer);
    if (access.kind != Kind::read && reader != 0 && reader != mine) race("read", reader);
  }
}

void Lds::land(const LdsAccess& fill) {
  withConstantSize(fill.bytes, [&]<int kBytes> {
    forEachLane(fill.lanes,
                [&](int lane) { std::memset(&writers_[fill.addresses[lane]], fill.wave + 1, kBytes); });
  });
}

void Lds::passBarrier() {
  std::fill(writers_.begin(), writers_.end(), 0);
  std::fill(readers_.begin(), readers_.end(), 0);
  for (const LdsAccess& access : carried_) record(access);
  carried_.clear();
}

}  // namespace gemmlt::sim
