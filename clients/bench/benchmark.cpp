#include <fmt/format.h>

#include <cmath>

#include "clients/bench/modes.hpp"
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

Record recordOf(const Workload& workload, double microseconds) {
  const Request& request = workload.request();
  Record record;
  if (request.printFunction || request.function != functions().front())
    record("function", request.function->name);
  request.function->describe(request, record);
  if (request.splitK != 0) record("splitK", request.splitK);
  record("rotating_buffer", workload.rotatingMib())("flush", 0)("use_gpu_timer", request.gpuTimer ? 1 : 0);
  // The column says GB/s, and hipblaslt-bench puts GiB/s in it.
  record.rounded("hipblaslt-Gflops", request.flops / microseconds / 1e3)
      .rounded("hipblaslt-GB/s", request.bytes / 0x1p30 / microseconds * 1e6)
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
double runOne(Rig& rig, Request request, std::vector<TuningRow>& saved) {
  const std::string& tuningFile = settings().tuningFile;
  const bool tuning = !tuningFile.empty();
  if (tuning) request.workspaceLimit = std::min(request.workspaceLimit, settings().tuningMaxWorkspace);
  const Defaults defaults(rig.runtime, tuning);
  Workload workload(rig, request, {Initialization::uniform, defaults.rotatingMib});
  std::vector<Contender> contenders = workload.contenders(defaults.solutions);
  printLine(
      fmt::format("Is supported {} / Total solutions: {}", contenders.size(), workload.solutionsTried()));

  const Stopwatch referenceWatch;
  const double referenceFlops = request.verify ? workload.computeReference() : 0;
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
    if (request.calls > 0) notes += fmt::format("\n    --Calls in the profile: {}", request.calls);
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
    const TuningRow row = tuningRowOf(workload, *winner);
    saveTuningRow(tuningFile, row);
    saved.push_back(row);
  }
  return winner->microseconds;
}

}  // namespace

ExitCode benchmark(Rig& rig, std::span<const Request> requests, Results& results) {
  results.series = {"gemmlt"};
  std::vector<TuningRow> saved;
  const ExitCode code = forEachRequest(requests, [&](const Request& request) {
    results.rows.push_back({&request, {runOne(rig, request, saved)}});
  });
  removeReplacedRows(settings().tuningFile, saved);
  return code;
}

}  // namespace gemmlt::clients
