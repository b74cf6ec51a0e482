#include "library/backend/gpu_launch.hpp"

namespace gemmlt {
namespace {

uint32_t outputAlignment(const Problem& problem, const Operands& operands) {
  const auto addressBits = [&](const std::byte* data, const Strides& strides) {
    const int64_t steps = strides.ld | (problem.batch > 1 ? strides.batch : 0);
    return reinterpret_cast<uintptr_t>(data) | static_cast<uint64_t>(steps) * bytesOf(problem.types.output);
  };
  uint64_t bits = kFullAlignment | addressBits(operands.d, problem.d);
  if (operands.c != nullptr) bits |= addressBits(operands.c, problem.c);
  return static_cast<uint32_t>(bits & -bits);
}

}  // namespace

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
  GpuLaunch launch{.arguments = {.schedule = scheduleOf(problem, plan, kernel, device),
                                 .m = problem.m,
                                 .n = problem.n,
                                 .k = problem.k,
                                 .a = {operands.a, problem.a.ld, problem.a.batch},
                                 .b = {operands.b, problem.b.ld, problem.b.batch},
                                 .c = {operands.c, problem.c.ld, problem.c.batch},
                                 .d = {operands.d, problem.d.ld, problem.d.batch},
                                 .bias = operands.bias,
                                 .alpha = operands.alpha,
                                 .beta = operands.beta,
                                 .outputType = problem.types.output,
                                 .biasType = problem.biasType,
                                 .activation = problem.activation,
                                 .outputAlignment = outputAlignment(problem, operands),
                                 .fixup = {}},
                   .zeroFirst = {}};
  const Schedule& schedule = launch.arguments.schedule;
  if (schedule.streamedTiles == 0) return launch;

  const auto layout =
      WorkspaceLayout::of(*plan.solution, kernel, schedule.workers.value, schedule.streamedTiles);
  std::byte* workspace = operands.workspace.data();
  std::byte* aligned = workspace + -reinterpret_cast<uintptr_t>(workspace) % WorkspaceLayout::kAlignment;
  FixupMemory& fixup = launch.arguments.fixup;
  fixup = {aligned, pool.countersFor(workspace, layout.counters)};
  if (fixup.counters == nullptr) {
    launch.zeroFirst = {aligned + layout.partialBytes, layout.counters * sizeof(uint32_t)};
    fixup.counters = reinterpret_cast<uint32_t*>(launch.zeroFirst.data());
  }
  return launch;
}

}  // namespace gemmlt
