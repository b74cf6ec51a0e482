#include "library/log/launch_log.hpp"

#include <fmt/format.h>

#include "library/log/profile.hpp"

namespace gemmlt::log {
namespace {

std::string benchCommand(const Problem& p, const Record& record, const Plan& plan) {
  std::string line = fmt::format(
      "gemmlt-bench --api_method c{} --algo_method index --solution_index {} --splitk {} --grid {}",
      record.flags, static_cast<int32_t>(plan.solution->index), plan.partition.splitK, plan.partition.grid);
  if (p.computeUnitTarget != 0) line += fmt::format(" --sm_count_target {}", p.computeUnitTarget);
  return line + fmt::format(" --activation_type {} --any_stride --rotating 0 --cold_iters 0 --iters 0",
                            benchName(p.activation));
}

// The two forms differ only in where and how they name the solution.
void countInProfiles(const Problem& p, Record record, const Plan& plan, const Kernel& kernel) {
  if (p.computeUnitTarget != 0) record.key("sm_count_target", p.computeUnitTarget);
  const std::string& problem = record.keys;
  const std::string solution =
      fmt::format("solution_index: {}, splitk: {}, grid: {}", static_cast<int32_t>(plan.solution->index),
                  plan.partition.splitK, plan.partition.grid);
  const std::string rest =
      fmt::format("activation_type: {}, flush: false, any_stride: true, rotating: 0, cold_iters: 0, iters: 0",
                  benchName(p.activation));

  if (enabled(kProfile)) countInProfile(fmt::format("{}, algo_method: 2, {}, {}", problem, solution, rest));
  if (enabled(kExtendedProfile)) {
    countInProfile(fmt::format("{}, {}, {}, solution_Name: {}, kernel_name: {}", problem, rest, solution,
                               plan.solution->name, kernel.name));
  }
}

}  // namespace

void recordLaunch(const Problem& problem, const Operands& operands, const Plan& plan, const Kernel& kernel) {
  const Record record = recordOf(problem, operands);
  if (enabled(kBench | kBenchCommand)) {
    const std::string command = benchCommand(problem, record, plan);
    write(kBench, "", "{}", command);
    write(kBenchCommand, "", "{}", command);
  }
  if (enabled(kProfile | kExtendedProfile)) countInProfiles(problem, record, plan, kernel);
  write(kKernelName, "", "Running kernel: {}", kernel.name);
}

}  // namespace gemmlt::log
