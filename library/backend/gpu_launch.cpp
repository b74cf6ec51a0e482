#include "library/backend/gpu_launch.hpp"

#include <utility>

#include "library/select/slices.hpp"

namespace gemmlt {

uint32_t* CounterPool::countersFor(const std::byte* workspace, size_t count) {
  if (count > kSetCounters) return nullptr;
  for (size_t set = 0; set < kSets; ++set) {
    const std::byte* owner = owners_[set].load();
    if (owner == nullptr && owners_[set].compare_exchange_strong(owner, workspace)) owner = workspace;
    if (owner == workspace) return counters_.get() + set * kSetCounters;
  }
  return nullptr;
}

Veto CounterPool::nextVeto() {
  const uint64_t call = vetoes_++;
  return {reinterpret_cast<Veto::Word*>(counters_.get() + kSets * kSetCounters) + call % kVetoWords,
          static_cast<uint32_t>(call / kVetoWords + 1)};
}

Workspace Workspace::of(const Problem& problem, const Plan& plan, const Kernel& kernel,
                        std::span<std::byte> memory, CounterPool& pool) {
  Workspace parts{};
  if (plan.workspaceBytes == 0) return parts;
  if (plan.slicing) {
    const Slice thickest =
        Slice::of(plan.blockRows == 0 ? problem : blockOf(problem, plan.blockRows), plan, kernel, 0);
    Plan round = plan;
    round.partition = thickest.partition;
    round.slicing = {};
    return of(thickest.problem, round, kernel, memory, pool);
  }
  const Solution& solution = *plan.solution;
  const int32_t workers = plan.partition.grid / solution.cluster.volume();
  const int64_t streamedTiles =
      Tiling::of(problem, solution, kernel).streamedTiles(workers, plan.partition.splitK);
  WorkspaceLayout layout = WorkspaceLayout::of(problem, kernel, plan.repacking, plan.keepsRowSums);
  layout.stream(solution, kernel, workers, streamedTiles);

  std::byte* next = memory.data() + -reinterpret_cast<uintptr_t>(memory.data()) % WorkspaceLayout::kAlignment;
  const auto take = [&](size_t bytes) {
    return bytes == 0 ? nullptr : std::exchange(next, next + roundUp(bytes, WorkspaceLayout::kAlignment));
  };
  parts.fixup.partials = take(layout.partials);
  if (std::byte* counters = take(layout.counters)) {
    parts.fixup.counters = pool.countersFor(memory.data(), layout.counters / sizeof(uint32_t));
    if (parts.fixup.counters == nullptr) {
      parts.zeroFirst = {counters, layout.counters};
      parts.fixup.counters = reinterpret_cast<uint32_t*>(counters);
    }
  }
  parts.copyOfA = take(layout.copyOfA);
  parts.copyOfB = take(layout.copyOfB);
  parts.rowSums = reinterpret_cast<float*>(take(layout.rowSums));
  if (layout.groups != 0) {
    const auto* groups = reinterpret_cast<GemmArguments*>(take(layout.groups));
    auto* firstTiles = reinterpret_cast<uint32_t*>(take(layout.firstTiles));
    parts.table = {groups, firstTiles, take(layout.groupData), static_cast<uint32_t>(problem.batch), false};
    if (problem.groupsOnDevice) parts.handedOverTiles = firstTiles + problem.batch + 2;
  }
  return parts;
}

}  // namespace gemmlt
