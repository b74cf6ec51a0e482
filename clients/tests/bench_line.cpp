#include "clients/tests/bench_line.hpp"

#include "library/log/record.hpp"
#include "library/problem/transposed.hpp"

namespace gemmlt::test {
namespace {

// As the log has it, but with what the library never learns: the sizes of groups on the device, and which
// operands were given in row order.
log::Record problemOf(const Trial& trial) {
  Problem problem = trial.problem;
  problem.groupsOnDevice = false;
  if (trial.rowOrderA) problem.layout.a = flipped(problem.layout.a);
  if (trial.rowOrderB) problem.layout.b = flipped(problem.layout.b);

  clients::MatmulCase listed = trial;
  listed.problem.stacking = Stacking::none;
  const std::vector<int64_t> table = tableOf(listed, {});
  GroupArrays groups{};
  groups.shared.n = trial.tokens();
  size_t first = 0;
  for (const int64_t** sizes :
       {&groups.m, &groups.n, &groups.k, &groups.lda, &groups.ldb, &groups.ldc, &groups.ldd}) {
    *sizes = table.data() + first;
    first += trial.groups.size();
  }
  Operands operands;
  operands.alpha = trial.scalar(trial.alpha);
  operands.beta = trial.scalar(trial.beta);
  operands.extras.clampLow = trial.clampLow;
  operands.extras.clampHigh = trial.clampHigh;
  operands.extras.gatheredColumns = trial.picks.source;
  operands.groups = &groups;

  log::Record record = log::recordOf(problem, operands);
  record.mention(problem.transposed ? "row_order_b" : "row_order_a", trial.rowOrderA);
  record.mention(problem.transposed ? "row_order_a" : "row_order_b", trial.rowOrderB);
  record.mention("use_user_args", trial.problem.groupsOnDevice);
  if (trial.grouped() && trial.groups.front().skew != 0)
    record.flag("group_alignment", trial.groups.front().skew * bytesOf(problem.types.a));
  record.flag("activation_type", benchName(problem.activation));
  if (problem.computeUnitTarget != 0) record.flag("sm_count_target", problem.computeUnitTarget);
  record.mention("any_stride", true);
  return record;
}

void addPointers(log::Record& record, const Trial& trial) {
  std::map<std::string_view, int64_t> offsets{{"offset_workspace", trial.offsets.workspace}};
  for (const Part part : clients::kParts) {
    if (!trial.has(part)) continue;
    offsets.emplace(offsetOptionOf(trial.problem, part),
                    trial.offsets[part == Part::c && trial.inPlace ? Part::d : part]);
  }
  for (const auto& [option, offset] : offsets) {
    if (offset != 0) record.flag(option, offset);
  }
  record.mention("c_equal_d", trial.inPlace);
}

}  // namespace

std::string benchLineOf(const Trial& trial, SolutionIndex index, Partition partition, size_t workspaceBytes) {
  constexpr std::array kInitializations{"rand_int", "trig_float", "hpl", "norm_dist", "zero"};
  log::Record record = problemOf(trial);
  addPointers(record, trial);
  record.flag("workspace", workspaceBytes);
  if (index != SolutionIndex{}) {
    record.flag("solution_index", static_cast<int32_t>(index));
    record.flag("grid", partition.grid);
    record.flag("splitk", partition.splitK);
  }
  record.flag("initialization", kInitializations.at(static_cast<size_t>(trial.data)));
  return fmt::format("gemmlt-bench{} -v", record.flags);
}

}  // namespace gemmlt::test
