// Remembers what selection answered. Safe on any number of threads, and a hit allocates nothing.
#pragma once

#include <mutex>
#include <span>
#include <unordered_map>

#include "library/select/plan.hpp"
#include "library/support/hash.hpp"

namespace gemmlt {

// Everything that an answer depends on.
struct PlanRequest {
  Problem problem;
  size_t workspaceLimit = 0;
  const Solution* solution = nullptr;  // Null leaves the choice open.
  Partition partition{};
  uint32_t count = 1;
  uint32_t skipsProduct = 0;  // 1 when alpha is 0: the plan is for k = 0.

  bool operator==(const PlanRequest&) const = default;
};

class PlanCache {
 public:
  static constexpr size_t kCapacity = 8192;

  // Passes the request's plans to `use`, which must be quick. `make` supplies them if they are not held.
  template <class Make, class Use>
  void withPlans(const PlanRequest& request, const Make& make, const Use& use) {
    const Key key{BytewiseHash{}(request), request};
    Shard& shard = shards_[key.hash % kShards];
    std::unique_lock lock(shard.mutex);
    auto found = shard.plans.find(key);
    if (found == shard.plans.end()) {
      lock.unlock();
      std::vector<Plan> plans = make();
      lock.lock();
      // Planning again takes microseconds, so tracking what was used last would not pay.
      if (shard.plans.size() == kCapacity / kShards) shard.plans.clear();
      found = shard.plans.try_emplace(key, std::move(plans)).first;
    }
    use(std::span<const Plan>(found->second));
  }

 private:
  static constexpr size_t kShards = 16;

  struct Key {
    size_t hash;
    PlanRequest request;

    bool operator==(const Key&) const = default;
  };
  struct StoredHash {
    size_t operator()(const Key& key) const noexcept { return key.hash; }
  };
  struct Shard {
    std::mutex mutex;
    std::unordered_map<Key, std::vector<Plan>, StoredHash> plans;
  };

  std::array<Shard, kShards> shards_;
};

}  // namespace gemmlt
