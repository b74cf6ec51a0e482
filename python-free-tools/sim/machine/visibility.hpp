// Whether one wave may rely on another's stores to memory.
//
// Within a workgroup, a barrier is enough. Between workgroups, the writer waits for its stores, and where
// there are several L2s writes them back (release). Its next atomic leaves that fact at the atomic's address.
// A wave that reads the address learns it, and may use plain loads once it has invalidated its caches
// (acquire).
#pragma once

#include <atomic>
#include <map>
#include <span>
#include <vector>

#include "python-free-tools/sim/machine/memory.hpp"

namespace gemmlt::sim {

// Counts of a wave's store instructions.
struct Progress {
  uint32_t completed = 0;
  uint32_t writtenBack = 0;
};

struct WaveName {
  uint32_t workgroup;
  uint32_t wave;
  bool operator==(const WaveName&) const = default;
  auto operator<=>(const WaveName&) const = default;
};

using Knowledge = std::map<WaveName, Progress>;

// What one wave has stored, and what it knows of the others' stores.
class View {
 public:
  explicit View(WaveName name = {}) : name_(name) {}

  WaveName name() const { return name_; }
  uint32_t stores() const { return stores_; }

  void advance(Progress progress);
  void observe(const Knowledge& knowledge);
  void acquire();
  // The same in two steps, where two caches lie in front of L2. The inner one fills from the outer one.
  void acquireOuter();
  void acquireInner();
  // At a barrier, the waves of a workgroup pool what they know.
  static void meet(std::span<View* const> views);

 private:
  friend class Visibility;

  WaveName name_;
  uint32_t stores_ = 0;
  uint32_t barriers_ = 0;
  bool hasNews_ = false;
  Knowledge observed_;
  Knowledge inOuterCache_;
  Knowledge acquired_;
};

// The stores and atomics of one launch.
class Visibility {
 public:
  enum class Use { cachedRead, coherentRead, write };

  static inline std::atomic<bool> allowsRaces = false;

  explicit Visibility(Memory& memory) : memory_(memory), firstTag_(memory.nextTag) {}

  StoreTag beginStore(View& view, uint32_t pc, bool needsWriteBack);

  // Faults if the bytes were stored in this launch by a wave that `view` is not ordered after.
  void check(const View& view, Use use, Allocation& allocation, uint64_t address, int bytes) const {
    if (allocation.newestTag < firstTag_) return;
    const StoreTag* tags = allocation.tagsAt(address);
    StoreTag cleared = 0;
    for (int i = 0; i < bytes; ++i) {
      if (tags[i] >= firstTag_ && tags[i] != cleared) checkStore(view, use, cleared = tags[i], address + i);
    }
  }

  void publish(const View& view, uint64_t address);
  void learn(uint64_t address, Knowledge& knowledge) const;

 private:
  struct Store {
    WaveName writer;
    uint32_t number;
    uint32_t barriers;
    uint32_t pc;
    bool needsWriteBack;
  };

  void checkStore(const View& view, Use use, StoreTag tag, uint64_t address) const;

  Memory& memory_;
  StoreTag firstTag_;
  std::vector<Store> stores_;
  std::map<uint64_t, Knowledge> published_;
};

}  // namespace gemmlt::sim
