#include <fmt/format.h>

#include <cmath>

#include "clients/bench/modes.hpp"
#include "clients/bench/selection.hpp"
#include "library/problem/names.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::clients {
namespace {

struct Defaults {
  int solutions = 1;
  int iterations = 10;
  int coldIterations = 2;
  int64_t rotatingMib = 0;

  Defaults(const Runtime& runtime, bool tuning) {
    if (tuning) solutions = kAllSolutions;
    if (runtime.simulated()) {
      iterations = 1;
      coldIterations = 0;
    } else if (tuning && runtime.isHardware()) {
      iterations = coldIterations = 1000;
      rotatingMib = 512;
    }
  }
};

// A header and its one row.
class Record {
 public:
  template <class T>
  Record& operator()(std::string_view name, const T& value) {
    const std::string_view comma = header_.empty() ? "" : ",";
    header_ += fmt::format("{}{}", comma, name);
    row_ += fmt::format("{}{}", comma, value);
    return *this;
  }
  Record& rounded(std::string_view name, double value) { return (*this)(name, fmt::format("{:g}", value)); }
  std::string text() const { return fmt::format("{}\n    {}", header_, row_); }

 private:
  std::string header_;
  std::string row_;
};

Record recordOf(const Workload& workload, double microseconds) {
  const Request& request = workload.request();
  const MatmulCase& matmul = request.matmul;
  const Problem& p = matmul.problem;
  const std::string_view input = benchName(p.types.a);
  const std::string_view output = benchName(p.types.output);
  Record record;
  if (request.printFunction) record("function", "matmul");
  // clang-format off
  record("transA", nameIn(kTransposeNames, p.layout.a))("transB", nameIn(kTransposeNames, p.layout.b))
        ("grouped_gemm", 0)("batch_count", p.batch)("m", p.m)("n", p.n)("k", p.k)
        ("alpha", matmul.alpha)("lda", p.a.ld)("stride_a", p.a.batch)
        ("beta", matmul.beta)("ldb", p.b.ld)("stride_b", p.b.batch)
        ("ldc", p.c.ld)("stride_c", p.c.batch)("ldd", p.d.ld)("stride_d", p.d.batch)
        ("a_type", input)("b_type", input)("c_type", output)("d_type", output)
        ("compute_type", benchName(p.types.math))
        ("scaleA", 0)("scaleB", 0)("scaleC", 0)("scaleD", 0)("amaxD", 0)("swizzle_a", 0)("swizzle_b", 0)
        ("activation_type", benchName(p.activation))("bias_vector", p.bias != Bias::none ? 1 : 0)
        ("bias_type", benchName(p.biasType))("aux_type", output);
  // clang-format on
  if (request.splitK != 0) record("splitK", request.splitK);
  record("rotating_buffer", workload.rotatingMib())("flush", 0)("use_gpu_timer", request.gpuTimer ? 1 : 0);
  const double bytes = (static_cast<double>(p.m + p.n) * p.k * bytesOf(p.types.a) +
                        (matmul.beta == 0 ? 1.0 : 2.0) * p.m * p.n * bytesOf(p.types.output)) *
                       p.batch;
  // The column says GB/s, and hipblaslt-bench puts GiB/s in it.
  record.rounded("hipblaslt-Gflops", matmul.flops() / microseconds / 1e3)
      .rounded("hipblaslt-GB/s", bytes / 0x1p30 / microseconds * 1e6)
      .rounded("us", microseconds);
  return record;
}

double microsecondsPerCall(Workload& workload, const Contender& contender, int calls) {
  if (calls == 0) return 0;
  const Queue& queue = workload.rig().queue;
  const auto enqueue = [&](size_t /*step*/) {
    for (int call = 0; call < calls; ++call) contender.launch(workload.rotate());
  };
  queue.synchronize();
  if (workload.request().gpuTimer) return queue.time(1, enqueue).front() / calls;
  const Stopwatch stopwatch;
  enqueue(0);
  queue.synchronize();
  return stopwatch.microseconds() / calls;
}

std::string kernelInfo(const Handle& handle, const Contender& contender) {
  const char* kernel = nullptr;
  check(gemmltMatmulAlgoGetKernelName(handle.get(), &contender.algo, &kernel));
  return fmt::format(
      "\n    --Solution index: {}\n    --Solution name:  {}\n    --kernel name:    {}"
      "\n    --Grid, split:    {}, {}",
      attributeOf(contender.algo, GEMMLT_ALGO_SOLUTION_INDEX), contender.name, kernel, contender.grid,
      contender.splitK);
}

// Gives the best time.
double runOne(Rig& rig, Request request) {
  const std::string& tuningFile = settings().tuningFile;
  const bool tuning = !tuningFile.empty();
  if (tuning) request.workspaceLimit = std::min(request.workspaceLimit, settings().tuningMaxWorkspace);
  const Defaults defaults(rig.runtime, tuning);
  Workload workload(rig, request, Initialization::uniform, defaults.rotatingMib);
  std::vector<Contender> contenders = workload.contenders(defaults.solutions);
  printLine(fmt::format("Is supported {0} / Total solutions: {0}", contenders.size()));

  const Stopwatch referenceWatch;
  const double referenceFlops = request.verify ? workload.reference().flops() : 0;
  const double referenceTime = referenceWatch.microseconds();
  double bestColdTime = HUGE_VAL;
  const Contender* winner = nullptr;
  std::string winnerText;
  std::optional<std::pair<const Contender*, Verdict>> wrong;
  for (Contender& contender : contenders) {
    const auto index = &contender - contenders.data();
    if (request.skipSlowRatio > 0) contender.launch(workload.rotate());  // Loading a kernel is not slowness.
    const double coldTime =
        microsecondsPerCall(workload, contender, request.coldIterations.value_or(defaults.coldIterations));
    bestColdTime = std::min(bestColdTime, coldTime);
    if (coldTime * request.skipSlowRatio > bestColdTime) {
      printLine(fmt::format("Skip solution: {} ({:g} us in warm-up; the best is {:g})", index, coldTime,
                            bestColdTime));
      continue;
    }
    contender.microseconds = microsecondsPerCall(
        workload, contender, request.iterations > 0 ? request.iterations : defaults.iterations);
    Record record = recordOf(workload, contender.microseconds);
    std::string notes = request.printKernelInfo ? kernelInfo(rig.handle, contender) : "";
    const Verdict verdict = request.verify ? workload.check(contender) : Verdict{};
    if (request.verify) {
      record.rounded("CPU-Gflops", referenceFlops / referenceTime / 1e3)
          .rounded("CPU-us", referenceTime)
          .rounded("norm_error", verdict.normError);
      if (verdict.mismatch) {
        record("atol", "failed")("rtol", "failed");
      } else {
        record.rounded("atol", verdict.absoluteBound).rounded("rtol", epsilonOf(request.matmul.d().type) / 2);
      }
      notes += fmt::format("\n    --Verified against f64: {}", verdict.mismatch.value_or("passed"));
    }
    printLine(fmt::format("[{}]:{}{}", index, record.text(), notes));
    if (verdict.mismatch) {
      wrong.emplace(&contender, verdict);
    } else if (winner == nullptr || contender.microseconds < winner->microseconds) {
      winner = &contender;
      winnerText = fmt::format("Winner: \n[{}]:{}{}", index, record.text(), notes);
    }
  }
  if (winner != nullptr && contenders.size() > 1) printLine(winnerText);
  if (wrong) requireRight(*wrong->first, wrong->second);
  if (tuning) {
    if (!request.verify) requireRight(*winner, workload.check(*winner));
    saveWinner(tuningFile, workload, *winner);
  }
  return winner->microseconds;
}

}  // namespace

ExitCode benchmark(Rig& rig, std::span<const Request> requests, Results& results) {
  results.series = {"gemmlt"};
  return forEachRequest(
      requests, [&](const Request& request) { results.rows.push_back({&request, {runOne(rig, request)}}); });
}

}  // namespace gemmlt::clients
