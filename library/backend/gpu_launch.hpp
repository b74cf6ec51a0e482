// What the GPU back ends share: the workspace, stream-K counters and kernels loaded on first use.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "kernels/common/arguments.hpp"
#include "library/select/plan.hpp"

namespace gemmlt {

// Stream-K counters that kernels leave at zero, so that a launch need not clear them. Calls that can overlap
// have different workspaces, so a workspace's address is the key. A captured graph may replay at any time, so
// a set is never taken back, and the pool must outlive every handle.
class CounterPool {
 public:
  static constexpr size_t kSets = 64;
  static constexpr size_t kSetCounters = 8192;
  static constexpr size_t kVetoWords = 32768;
  static constexpr size_t kBytes = kSets * kSetCounters * sizeof(uint32_t) + kVetoWords * sizeof(Veto::Word);

  // kBytes of zeroed device memory.
  using Memory = std::shared_ptr<uint32_t>;
  explicit CounterPool(Memory counters) : counters_(std::move(counters)) {}

  // Null if the pool is used up, or its sets are too small.
  uint32_t* countersFor(const std::byte* workspace, size_t count);
  // No two calls get the same. Its word lies behind the counters, as its call may have no workspace.
  Veto nextVeto();

 private:
  Memory counters_;
  std::array<std::atomic<const std::byte*>, kSets> owners_{};
  std::atomic<uint64_t> vetoes_ = 0;
};

// Words of host memory that kernels can write.
struct MappedWords {
  static constexpr size_t kCount = 1024;
  struct alignas(4096) Page {
    std::array<int32_t, kCount> words{};
  };

  std::shared_ptr<Page> page;
  int32_t* onDevice;
};

// Where a plan's parts lie in the caller's workspace. Those that it lacks are null.
struct Workspace {
  FixupMemory fixup;
  std::span<std::byte> zeroFirst;  // The counters, if they are not the pool's.
  std::byte* copyOfA;
  std::byte* copyOfB;
  float* rowSums;
  GroupTable table;
  uint32_t* handedOverTiles;  // A second table.firstTiles.

  static Workspace of(const Problem& problem, const Plan& plan, const Kernel& kernel,
                      std::span<std::byte> memory, CounterPool& pool);
};

// Function is the runtime's kernel handle. A load that fails is tried again by the next call.
template <class Function>
class LazyKernels {
 public:
  explicit LazyKernels(const Catalog& catalog) : functions_(catalog.kernels.size()) {}

  template <class Load>
  Function get(uint32_t kernel, const Load& load) {
    std::atomic<Function>& function = functions_[kernel];
    if (function.load(std::memory_order_acquire) == nullptr) {
      const std::scoped_lock lock(loading_);
      if (function.load() == nullptr) function.store(load());
    }
    return function.load(std::memory_order_acquire);
  }

 private:
  std::vector<std::atomic<Function>> functions_;
  std::mutex loading_;
};

}  // namespace gemmlt
