#include "library/backend/gpu_launch.hpp"

namespace gemmlt {

uint32_t* CounterPool::countersFor(const std::byte* workspace, size_t count) {
  if (count > kSetCounters) return nullptr;
  for (size_t set = 0; set < kSets; ++set) {
    const std::byte* owner = owners_[set].load();
    if (owner == nullptr && owners_[set].compare_exchange_strong(owner, workspace)) owner = workspace;
    if (owner == workspace) return counters_ + set * kSetCounters;
  }
  return nullptr;
}

GpuLaunch prepareLaunch(const Problem& problem, const Plan& plan, const Kernel& kernel, const Device& device,
                        const Operands& operands, CounterPool& pool) {
  GpuLaunch launch{.arguments = argumentsOf(problem, operands), .zeroFirst = {}};
  launch.arguments.schedule = scheduleOf(problem, plan, kernel, device);
  const Schedule& schedule = launch.arguments.schedule;
  if (schedule.streamedTiles == 0) return launch;

  const auto layout =
      WorkspaceLayout{}.stream(*plan.solution, kernel, schedule.workers.value, schedule.streamedTiles);
  std::byte* workspace = operands.workspace.data();
  std::byte* aligned = workspace + -reinterpret_cast<uintptr_t>(workspace) % WorkspaceLayout::kAlignment;
  FixupMemory& fixup = launch.arguments.fixup;
  fixup = {aligned, pool.countersFor(workspace, layout.counters / sizeof(uint32_t))};
  if (fixup.counters == nullptr) {
    launch.zeroFirst = {aligned + layout.partials, layout.counters};
    fixup.counters = reinterpret_cast<uint32_t*>(launch.zeroFirst.data());
  }
  return launch;
}

}  // namespace gemmlt
