#include "library/compat/grants.hpp"

#include <xxhash.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace gemmlt::compat {
namespace {

enum class Key : uint64_t {};

// A grant that has gone unused for a whole generation is dropped, which hands its matmuls over.
class alignas(64) Shard {
 public:
  void narrow(Key key, Grant grant) {
    const std::scoped_lock lock(mutex_);
    Grant* found = renew(key);
    Grant& held = found != nullptr ? *found : add(key, {});
    held = {std::min(held.workspaceBytes, grant.workspaceBytes), held.offered || grant.offered,
            held.forbidsSplit || grant.forbidsSplit, held.choosesSplit || grant.choosesSplit};
  }

  Grant find(Key key) {
    const std::scoped_lock lock(mutex_);
    const Grant* found = renew(key);
    return found != nullptr ? *found : Grant{};
  }

 private:
  static constexpr size_t kGeneration = 4096;

  Grant* renew(Key key) {
    if (const auto found = recent_.find(key); found != recent_.end()) return &found->second;
    const auto found = older_.find(key);
    return found == older_.end() ? nullptr : &add(key, found->second);
  }

  Grant& add(Key key, Grant grant) {
    if (recent_.size() == kGeneration) older_ = std::exchange(recent_, {});
    return recent_[key] = grant;
  }

  std::mutex mutex_;
  std::unordered_map<Key, Grant> recent_;
  std::unordered_map<Key, Grant> older_;
};

Shard& shardOf(Key key) {
  // Never destroyed, as a program may multiply from its own static destructors.
  static auto* const kShards = new std::array<Shard, 16>;
  return (*kShards)[static_cast<uint64_t>(key) % kShards->size()];
}

Key keyOf(RealAlgo algo) { return Key{XXH3_64bits(algo, kVendor.algoBytes)}; }

// Pointers and scales are left out, as programs change those between the heuristic and the matmul.
Key keyOf(RealAlgo algo, const Translation& call) {
  std::array<int64_t, 16> problem{call.desc[kComputeType],
                                  call.desc[GEMMLT_MATMUL_DESC_TRANSA] == GEMMLT_OP_T,
                                  call.desc[GEMMLT_MATMUL_DESC_TRANSB] == GEMMLT_OP_T,
                                  call.d.find(GEMMLT_MATRIX_LAYOUT_BATCH_COUNT).value_or(1)};
  size_t next = 4;
  for (const Attributes* layout : {&call.a, &call.b, &call.d}) {
    for (const int attribute : {GEMMLT_MATRIX_LAYOUT_TYPE, GEMMLT_MATRIX_LAYOUT_ROWS,
                                GEMMLT_MATRIX_LAYOUT_COLS, GEMMLT_MATRIX_LAYOUT_LD})
      problem.at(next++) = (*layout)[attribute];
  }
  const auto epilogue = call.desc.find(GEMMLT_MATMUL_DESC_EPILOGUE).value_or(GEMMLT_EPILOGUE_DEFAULT);
  return Key{
      XXH3_64bits_withSeed(problem.data(), sizeof(problem), static_cast<uint64_t>(keyOf(algo)) + epilogue)};
}

}  // namespace

void noteGrant(RealAlgo algo, const Translation& call, Grant grant) {
  const Key key = keyOf(algo, call);
  shardOf(key).narrow(key, grant);
  if (!grant.forbidsSplit) return;
  const Key anyProblem = keyOf(algo);
  shardOf(anyProblem).narrow(anyProblem, {.forbidsSplit = true});
}

void noteSplitIsChosen(RealAlgo algo) {
  const Key key = keyOf(algo);
  shardOf(key).narrow(key, {.choosesSplit = true});
}

Grant grantOf(RealAlgo algo, const Translation& call) {
  const Key key = keyOf(algo, call);
  const Key anyProblem = keyOf(algo);
  Grant grant = shardOf(key).find(key);
  const Grant ofAlgo = shardOf(anyProblem).find(anyProblem);
  grant.choosesSplit = ofAlgo.choosesSplit;
  if (!grant.offered) grant.forbidsSplit = ofAlgo.forbidsSplit;
  return grant;
}

}  // namespace gemmlt::compat
