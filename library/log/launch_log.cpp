#include "library/log/launch_log.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "library/problem/names.hpp"

namespace gemmlt::log {
namespace {

// Counts equal records, and writes them at exit or when it is full.
class Profile {
 public:
  static Profile& instance() {
    static auto* const kProfile = [] {
      std::atexit([] { instance().close(); });
      pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] {
                       instance().calls_.clear();  // They are the parent's to write.
                       instance().mutex_.unlock();
                     });
      return new Profile;
    }();
    return *kProfile;
  }

  void count(Kind kind, std::string record) {
    const std::scoped_lock lock(mutex_);
    ++calls_[{kind, std::move(record)}];
    if (calls_.size() > capacity_) flush();
  }

 private:
  // Calls made later in the exit are written one by one.
  void close() {
    const std::scoped_lock lock(mutex_);
    capacity_ = 0;
    flush();
  }

  void flush() {
    for (const auto& [key, calls] : calls_) {
      write(key.first, "", "- {{ {}, call_count: {} }}", key.second, calls);
    }
    calls_.clear();
  }

  std::mutex mutex_;
  size_t capacity_ = 16384;
  std::map<std::pair<Kind, std::string>, uint64_t> calls_;
};

std::string_view typeName(DataType type) { return nameIn(kDataTypeNames, type); }

std::string benchCommand(const Problem& p, const Operands& operands, const Plan& plan) {
  const Math math = p.types.math;
  std::string line = fmt::format(
      "gemmlt-bench --api_method c -m {} -n {} -k {} --lda {} --ldb {} --ldc {} --ldd {} --stride_a {} "
      "--stride_b {} --stride_c {} --stride_d {} --alpha {} --beta {} --transA {} --transB {} "
      "--batch_count {} --scaleA 0 --scaleB 0",
      p.m, p.n, p.k, p.a.ld, p.b.ld, p.c.ld, p.d.ld, p.a.batch, p.b.batch, p.c.batch, p.d.batch,
      textOf(operands.alpha, math), textOf(operands.beta, math), nameIn(kTransposeNames, p.layout.a),
      nameIn(kTransposeNames, p.layout.b), p.batch);
  if (p.bias != Bias::none) line += " --bias_vector --bias_source d";
  line += fmt::format(
      " --a_type {0} --b_type {0} --c_type {1} --d_type {1} --scale_type {2} --bias_type {3} "
      "--compute_type {4} --algo_method index --solution_index {5} --splitk {6} --grid {7}",
      typeName(p.types.a), typeName(p.types.output), typeName(accumulatorOf(math)), typeName(p.biasType),
      nameIn(kMathNames, math), static_cast<int32_t>(plan.solution->index), plan.partition.splitK,
      plan.partition.grid);
  if (p.computeUnitTarget != 0) line += fmt::format(" --sm_count_target {}", p.computeUnitTarget);
  return line + fmt::format(" --activation_type {} --any_stride --rotating 0 --cold_iters 0 --iters 0",
                            nameIn(kActivationNames, p.activation));
}

// The two forms differ only in where and how they name the solution.
void countInProfiles(const Problem& p, const Operands& operands, const Plan& plan, const Kernel& kernel) {
  const Math math = p.types.math;
  std::string problem = fmt::format(
      "function: matmul, M: {}, N: {}, K: {}, lda: {}, ldb: {}, ldc: {}, ldd: {}, stride_a: {}, "
      "stride_b: {}, stride_c: {}, stride_d: {}, alpha: {}, beta: {}, transA: {}, transB: {}, "
      "batch_count: {}, scaleA: 0, scaleB: 0, scaleC: 0, scaleD: 0, swizzleA: false, swizzleB: false, "
      "scaleAlpha_vector: false, gradient: false, use_e: false, bias_vector: {}, bias_source: d",
      p.m, p.n, p.k, p.a.ld, p.b.ld, p.c.ld, p.d.ld, p.a.batch, p.b.batch, p.c.batch, p.d.batch,
      textOf(operands.alpha, math), textOf(operands.beta, math), nameIn(kTransposeNames, p.layout.a),
      nameIn(kTransposeNames, p.layout.b), p.batch, p.bias != Bias::none);
  problem += fmt::format(
      ", a_type: {0}, b_type: {0}, c_type: {1}, d_type: {1}, scale_type: {2}, bias_type: {3}, "
      "aux_type: {1}, compute_type: c_{4}",
      typeName(p.types.a), typeName(p.types.output), typeName(accumulatorOf(math)), typeName(p.biasType),
      nameIn(kMathNames, math));
  if (p.computeUnitTarget != 0) problem += fmt::format(", sm_count_target: {}", p.computeUnitTarget);
  const std::string solution =
      fmt::format("solution_index: {}, splitk: {}, grid: {}", static_cast<int32_t>(plan.solution->index),
                  plan.partition.splitK, plan.partition.grid);
  const std::string rest =
      fmt::format("activation_type: {}, flush: false, any_stride: true, rotating: 0, cold_iters: 0, iters: 0",
                  nameIn(kActivationNames, p.activation));

  if (enabled(kProfile)) {
    Profile::instance().count(kProfile, fmt::format("{}, algo_method: 2, {}, {}", problem, solution, rest));
  }
  if (enabled(kExtendedProfile)) {
    Profile::instance().count(kExtendedProfile,
                              fmt::format("{}, {}, {}, solution_Name: {}, kernel_name: {}", problem, rest,
                                          solution, plan.solution->name, kernel.name));
  }
}

}  // namespace

std::string textOf(Scalar scalar, Math math) {
  if (math == Math::i32) return fmt::to_string(scalar.as<int32_t>());
  return math == Math::f64 ? fmt::to_string(scalar.as<double>()) : fmt::to_string(scalar.as<float>());
}

void recordLaunch(const Problem& problem, const Operands& operands, const Plan& plan, const Kernel& kernel) {
  if (enabled(kBench | kBenchCommand)) {
    const std::string command = benchCommand(problem, operands, plan);
    write(kBench, "", "{}", command);
    write(kBenchCommand, "", "{}", command);
  }
  if (enabled(kProfile | kExtendedProfile)) countInProfiles(problem, operands, plan, kernel);
  write(kKernelName, "", "Running kernel: {}", kernel.name);
}

}  // namespace gemmlt::log
