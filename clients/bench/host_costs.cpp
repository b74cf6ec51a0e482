#include <fmt/format.h>

#include "clients/bench/modes.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

// Times of single calls, in microseconds.
struct Costs {
  std::string library;
  Handle handle;
  LtApi api;
  std::vector<double> newShape = {};
  std::vector<double> repeatedShape = {};
  std::vector<double> enqueue = {};

  // Back to back, so that the clock's own cost is spread thin.
  double timeHeuristic(const Descriptors& descriptors, int calls) const {
    std::array<gemmltMatmulHeuristicResult_t, 2> room{};  // For one result of any library.
    const Stopwatch stopwatch;
    for (int call = 0; call < calls; ++call) descriptors.askHeuristic(handle, 1, room.data());
    return stopwatch.microseconds() / calls;
  }

  void measureHeuristic(const Workload& workload) {
    constexpr int kNeighbours = 8;
    constexpr int kRepeats = 200;
    const Request& request = workload.request();
    for (int neighbour = 0; neighbour < kNeighbours; ++neighbour) {
      // K grows by a step of its own each time, so no shape comes twice, and the alignment stays.
      MatmulCase matmul = request.matmul;
      const Problem& given = request.matmul.problem;
      const Problem longer = packedProblem(given.types, given.layout, given.m, given.n,
                                           given.k + 16 * (std::ssize(newShape) + 1), given.batch);
      matmul.problem.k = longer.k;
      matmul.problem.a = longer.a;
      matmul.problem.b = longer.b;
      const Descriptors descriptors(matmul, workload.memory(0), request.workspaceLimit, api);
      newShape.push_back(timeHeuristic(descriptors, 1));
      repeatedShape.push_back(timeHeuristic(descriptors, kRepeats));
    }
  }

  void measureEnqueue(Workload& workload, const Contender& contender) {
    const Rig& rig = workload.rig();
    const int calls = rig.runtime.isHardware() ? 20 : 1;  // Too few to fill the queue.
    contender.launch(workload.rotate());
    rig.queue.synchronize();
    for (int call = 0; call < calls; ++call) {
      const size_t copy = workload.rotate();
      const Stopwatch stopwatch;
      contender.launch(copy);
      enqueue.push_back(stopwatch.microseconds());
    }
    rig.queue.synchronize();
  }
};

}  // namespace

ExitCode measureHostCosts(Rig& rig, const LtPeer* peer, std::span<const Request> requests) {
  std::vector<Costs> libraries{{"gemmlt", rig.handle, {}}};
  if (peer != nullptr) libraries.push_back({peer->title(), peer->handle(), peer->api()});
  const ExitCode code = forEachRequest(requests, [&](const Request& request) {
    if (request.operation() != Operation::matmul) fail(kUnsupported, "--host_costs is for plain matmuls");
    Workload workload(rig, request, {Initialization::zero, 0});
    for (Costs& costs : libraries) costs.measureHeuristic(workload);
    libraries.front().measureEnqueue(workload, workload.contenders(1).front());
    if (peer != nullptr) libraries.back().measureEnqueue(workload, peer->contenders(workload, 1).front());
  });
  printLine(fmt::format(
      "\nThe host's time per call in us; medians but for the first.\n{:<18} {:>15} {:>12} {:>14} {:>12}",
      "library", "first heuristic", "new shape", "repeated shape", "enqueue"));
  for (const Costs& costs : libraries) {
    if (costs.enqueue.empty()) continue;
    printLine(fmt::format("{:<18} {:>15.1f} {:>12.2f} {:>14.3f} {:>12.2f}", costs.library,
                          costs.newShape.front(), median(costs.newShape), median(costs.repeatedShape),
                          median(costs.enqueue)));
  }
  if (!rig.runtime.isHardware()) printLine("With no GPU, enqueueing includes the arithmetic.");
  return code;
}

}  // namespace gemmlt::clients
