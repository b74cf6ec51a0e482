// Remembers what selection answered. Safe on any number of threads, and a hit allocates nothing.
#pragma once

#include <cstring>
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
    const size_t hash = BytewiseHash{}(request);
    Shard& shard = shards_[hash % kShards];
    std::unique_lock lock(shard.mutex);
    auto found = shard.answers.find(hash);
    // Hashing has shown that a request has no padding.
    if (found == shard.answers.end() || std::memcmp(&found->second.request, &request, sizeof request) != 0) {
      lock.unlock();
      std::vector<Plan> plans = make();
      lock.lock();
      // Planning again takes microseconds, so tracking what was used last would not pay.
      if (shard.answers.size() == kCapacity / kShards) shard.answers.clear();
      found = shard.answers.insert_or_assign(hash, Answer{request, std::move(plans)}).first;
    }
    use(std::span<const Plan>(found->second.plans));
  }

 private:
  static constexpr size_t kShards = 16;

  struct Answer {
    PlanRequest request;
    std::vector<Plan> plans;
  };
  struct Shard {
    std::mutex mutex;
    std::unordered_map<size_t, Answer> answers;  // By the request's hash.
  };

  std::array<Shard, kShards> shards_;
};

}  // namespace gemmlt
