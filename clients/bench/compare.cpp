#include <fmt/format.h>

#include "clients/bench/modes.hpp"
#include "clients/workloads/matmul_request.hpp"
#include "clients/workloads/operations.hpp"
#include "library/support/error.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::clients {
namespace {

constexpr std::string_view kProblemColumns = "{:<9} {:<34} {:>9} {:>7}";

std::string planColumns(const Contender& contender) {
  return fmt::format(" {:>5} {:>5}  {}", contender.grid, contender.splitK, contender.name);
}

std::string timeColumns(std::string_view group, std::string_view label, const Request& request,
                        double microseconds) {
  return fmt::format(kProblemColumns, group, label, fmt::format("{:.2f}", microseconds),
                     fmt::format("{:.1f}", request.flops / microseconds / 1e6));
}

void printHeader(const Results& results, const Method& method) {
  constexpr std::array kTimings{"", " of the in-model timing", " of both timings"};
  printLine(
      fmt::format("Medians of {} shuffled rounds{}, in us. A ratio is the time before it over that of {}.\n",
                  method.rounds, kTimings.at(static_cast<size_t>(method.timing)), results.series.front()));
  std::string line = fmt::format(kProblemColumns, "group", "problem", results.series.front(), "TFLOP/s");
  for (size_t other = 1; other < results.series.size(); ++other) {
    line += fmt::format(" {:>10} {:>6}", results.series[other], "ratio");
  }
  printLine(line + fmt::format(" {:>5} {:>5}  solution", "grid", "split"));
}

void addRow(Results& results, Results::Row row, const Contender& ours) {
  const Request& request = *row.request;
  std::string line = timeColumns(request.group, request.label, request, ours.microseconds);
  for (size_t other = 1; other < row.microseconds.size(); ++other) {
    line += fmt::format(" {:>10.2f} {:>6.3f}", row.microseconds[other], row.ratio(other));
  }
  printLine(line + planColumns(ours));
  results.rows.push_back(std::move(row));
}

// Beneath a row, in its columns.
void printAlternative(const Results& results, std::string_view label, const Contender& contender) {
  const Results::Row& row = results.rows.back();
  std::string line = timeColumns("", label, *row.request, contender.microseconds);
  for (size_t other = 1; other < row.microseconds.size(); ++other) {
    line += fmt::format(" {:>10} {:>6.3f}", "", row.microseconds[other] / contender.microseconds);
  }
  printLine(line + planColumns(contender));
}

void printCopyRate(const Request& request, std::span<const Contender> copies, const Contender& ours) {
  const Contender& copy = *std::ranges::min_element(copies, {}, &Contender::microseconds);
  printLine(fmt::format(kProblemColumns, "", "  " + copy.name, fmt::format("{:.2f}", copy.microseconds), "") +
            fmt::format("  copies at {:.0f} GB/s; gemmlt reaches {:.1f}% of that",
                        request.bytes / copy.microseconds / 1e3,
                        100 * copy.microseconds / ours.microseconds));
}

void printSummary(const Results& results) {
  if (results.rows.size() < 2) return;
  std::string line = fmt::format("\n{:<9} {:>8}", "group", "problems");
  for (size_t other = 1; other < results.series.size(); ++other) {
    line += fmt::format(" {:>21} {:>6}", results.series[other] + ": geomean", "worst");
  }
  printLine(line);
  auto groups = results.groups();
  if (groups.size() > 1) groups.push_back({"all", results.rows});
  for (const auto& [name, rows] : groups) {
    line = fmt::format("{:<9} {:>8}", name, rows.size());
    for (size_t other = 1; other < results.series.size(); ++other) {
      std::vector<double> ratios;
      ratios.reserve(rows.size());
      for (const Results::Row& row : rows) ratios.push_back(row.ratio(other));
      const Summary summary(ratios);
      line += fmt::format(" {:>21.3f} {:>6.3f}", summary.geometricMean, summary.worst);
    }
    printLine(line);
  }
}

// Checks come after timing, so that they also see any state that launches leave behind.
bool isRight(Workload& workload, const Contender& contender) {
  const Verdict verdict = workload.check(contender);
  if (verdict.mismatch)
    printLine(
        fmt::format("WRONG {}:{}: {}", workload.request().label, planColumns(contender), *verdict.mismatch));
  return !verdict.mismatch;
}

bool hasNarrowWeights(const Request& request) { return isWeightOnly(request.matmul.problem.types); }

// What the layer would be without quantisation. The peers have no kernels for narrow weights.
Request widened(Request request) {
  MatmulCase matmul = request.matmul;
  Problem& p = matmul.problem;
  p.types.a = p.types.b;
  p.scaleA = p.scaleB = Scale::none;
  p.unsignedA = p.swizzledA = p.shuffledA = false;
  setMatmul(request, matmul);
  return request;
}

}  // namespace

ExitCode compareWithPeer(Rig& rig, const Peers& peers, std::span<const Request> requests,
                         const Method& method, Results& results) {
  const bool several = std::any_of(requests.begin(), requests.end(),
                                   [](const Request& request) { return request.solutions > 1; });
  std::string titles;
  for (const auto& [operation, peer] : peers) titles += (titles.empty() ? "" : ", ") + peer->title();
  results.title += ", against " + titles;
  results.series = {"gemmlt", "peer first", "peer best8"};
  if (several) results.series.emplace_back("our best");
  printLine("Peer: " + titles);
  if (std::ranges::any_of(requests, hasNarrowWeights))
    printLine(
        "Beside weights of 4 or 8 bits, the peer runs the same shape with A in the type of B, and no "
        "scales.");
  printHeader(results, method);
  const ExitCode code = forEachRequest(requests, [&](const Request& request) {
    const DataDefaults data{Initialization::normal, method.rotatingMib};
    Workload workload(rig, request, data);
    std::vector<Contender> all = workload.contenders(1);
    const size_t count = all.size();
    std::optional<Request> wideRequest;
    std::optional<Workload> wide;
    Workload& theirs = hasNarrowWeights(request) ? wide.emplace(rig, wideRequest.emplace(widened(request)),
                                                                data, Workload::Place::second)
                                                 : workload;
    std::exception_ptr refusal;
    try {
      std::ranges::move(peerContenders(peers, theirs), std::back_inserter(all));
    } catch (const Error&) {
      refusal = std::current_exception();
    }
    for (Contender& contender : std::span(all).subspan(count)) contender.operands = &theirs;
    const size_t peerCount = all.size() - count;
    const bool movesBytes = request.operation() == Operation::transform3d;
    if (movesBytes) std::ranges::move(plainCopies(workload), std::back_inserter(all));
    timeInRounds(workload, all, method);

    requireRight(all.front(), workload.check(all.front()));
    std::vector<const Contender*> ours{&all.front()};
    for (size_t rank = 1; rank < count; ++rank) {
      if (isRight(workload, all[rank])) ours.push_back(&all[rank]);
    }
    std::sort(ours.begin(), ours.end(), [](auto* a, auto* b) { return a->microseconds < b->microseconds; });
    Results::Row row{&request, {all.front().microseconds}};
    try {
      if (refusal) std::rethrow_exception(refusal);
      const Contender& first = all[count];
      const Contender& best = fastestRight(theirs, std::span(all).subspan(count, peerCount));
      if (&best != &first) requireRight(first, theirs.check(first));
      row.microseconds.insert(row.microseconds.end(), {first.microseconds, best.microseconds});
    } catch (const Error&) {
      // Our time stands without the peer's.
      printLine(timeColumns(request.group, request.label, request, all.front().microseconds) +
                fmt::format("{:{}}", "", 18 * (results.series.size() - 1)) + planColumns(all.front()));
      throw;
    }
    if (several) row.microseconds.push_back(ours.front()->microseconds);
    addRow(results, row, all.front());
    if (movesBytes) printCopyRate(request, std::span(all).subspan(count + peerCount), all.front());
    if (count == 1) return;
    for (const Contender* contender : ours) {
      printAlternative(results,
                       fmt::format("  choice {}, index {}", contender - all.data() + 1,
                                   attributeOf(contender->algo, GEMMLT_ALGO_SOLUTION_INDEX)),
                       *contender);
    }
    if (ours.size() < count)
      fail(GEMMLT_STATUS_EXECUTION_FAILED, "{} solutions are wrong", count - ours.size());
  });
  printSummary(results);
  return code;
}

ExitCode compareMethods(Rig& rig, std::span<const Request> requests, const Method& method, Results& results) {
  std::vector<Selector> selectors;
  for (const auto selection :
       {SelectionMethod::any, SelectionMethod::dataParallel, SelectionMethod::streamK}) {
    SelectionSettings chosen = settings().selection;
    chosen.method = selection;
    selectors.emplace_back(selectorOf(rig).catalog(), selectorOf(rig).device(), chosen);
  }
  results.title += ", by selection method";
  results.series = {"default", "method 0", "method 2"};
  printHeader(results, method);
  const ExitCode code = forEachRequest(requests, [&](const Request& request) {
    Workload workload(rig, request, {Initialization::normal, method.rotatingMib});
    std::vector<Contender> contenders;
    for (const Selector& selector : selectors) {
      contenders.push_back(contenderOf(
          workload, selector.rank(selectionProblem(selector, request), request.workspaceLimit, 1).front()));
      contenders.back().microseconds = 0;  // A prediction would give the samples different lengths.
    }
    timeInRounds(workload, contenders, method);
    Results::Row row{&request, {}};
    for (const Contender& contender : contenders) {
      requireRight(contender, workload.check(contender));
      row.microseconds.push_back(contender.microseconds);
    }
    addRow(results, row, contenders.front());
    for (size_t other = 1; request.printKernelInfo && other < contenders.size(); ++other) {
      printAlternative(results, "  " + results.series[other], contenders[other]);
    }
  });
  printSummary(results);
  return code;
}

}  // namespace gemmlt::clients
