#include "python-free-tools/tune/tune.hpp"

#include <numeric>

#include "library/support/error.hpp"
#include "library/tuning/stored_solutions.hpp"
#include "library/tuning/tuning_file.hpp"
#include "python-free-tools/tune/layers.hpp"
#include "python-free-tools/tune/measurements.hpp"

namespace gemmlt::clients {
namespace {

std::vector<Partition> partitionsAround(const CostModel& model) {
  const int64_t tiles = model.tiling().tiles;
  const int64_t capacity = model.capacity();
  const int64_t clusterSize = model.clusterSize();
  std::vector<Partition> partitions;
  const int64_t filling = capacity / tiles;
  for (const int64_t split : {int64_t{2}, int64_t{4}, filling / 4, filling / 2, filling * 3 / 4, filling}) {
    if (split > 1 && tiles * split <= 2 * capacity) partitions.push_back({0, static_cast<int32_t>(split)});
  }
  for (const int64_t workers : {capacity, capacity * 3 / 4}) {
    if (workers > 0 && (workers == capacity || tiles < workers)) {
      partitions.push_back({static_cast<int32_t>(workers * clusterSize), 0});
    }
  }
  return partitions;
}

std::vector<Candidate> plansOf(const Workload& workload, const Effort& effort) {
  const Selector& selector = selectorOf(workload.rig());
  const Request& request = workload.request();
  return plansToTry(selector, selectionProblem(selector, request), request.workspaceLimit, effort.within);
}

std::vector<Contender> contendersOf(Workload& workload, std::span<const Candidate> plans) {
  std::vector<Contender> contenders;
  for (const Candidate& plan : plans) contenders.push_back(contenderOf(workload, plan));
  return contenders;
}

// All the contenders share about `budget` microseconds, as far as the shortest samples allow.
void timeWithin(Workload& workload, std::span<Contender> contenders, Method method, const Effort& effort,
                int rounds, double budget) {
  if (workload.rig().runtime.isHardware()) {
    constexpr double kShortestSample = 250;
    method.rounds = rounds;
    method.sampleMicroseconds = std::clamp(budget / (rounds + 1) / static_cast<double>(contenders.size()),
                                           kShortestSample, method.sampleMicroseconds);
    method.minLaunches = 3;   // Back to back, workgroups land elsewhere than on an idle device.
    method.maxLaunches = 60;  // Building a longer graph takes more time than running it.
  }
  method.rounds = effort.rounds.value_or(method.rounds);
  timeInRounds(workload, contenders, method);
}

std::vector<Contender> timePlans(Workload& workload, const Effort& effort, int rounds, double budget) {
  std::vector<Contender> contenders = contendersOf(workload, plansOf(workload, effort));
  timeWithin(workload, contenders, Method::on(workload.rig().runtime, effort.timing), effort, rounds, budget);
  return contenders;
}

// A line for each problem, and at the end how near the model's first choices came.
class Report {
 public:
  Report() {
    printLine(fmt::format(kRow, "problem", "plans", "first us", "best us", "ratio", "grid", "split",
                          "best solution"));
  }

  void add(std::string_view label, std::span<const Contender> all, const Contender& best) {
    ratios_.push_back(best.microseconds / all.front().microseconds);
    printLine(fmt::format(kRow, label, all.size(), fmt::format("{:.2f}", all.front().microseconds),
                          fmt::format("{:.2f}", best.microseconds), fmt::format("{:.3f}", ratios_.back()),
                          best.grid, best.splitK, best.name));
  }

  void finish(const std::filesystem::path& path) const {
    if (ratios_.empty()) return;
    const Summary summary(ratios_);
    printLine(
        fmt::format("Problems saved in {}: {}. The model's first choice reached {:.1f}% of the best speed in "
                    "geometric mean, and {:.1f}% at worst.",
                    path.string(), ratios_.size(), 100 * summary.geometricMean, 100 * summary.worst));
  }

 private:
  static constexpr std::string_view kRow = "{:<34} {:>5} {:>10} {:>10} {:>6} {:>5} {:>5}  {}";
  std::vector<double> ratios_;
};

class Tuner {
 public:
  Tuner(Rig& rig, const Effort& effort, const std::filesystem::path& file)
      : rig_(rig), effort_(effort), file_(file) {}

  // A sweep goes down, as a plan that suits an n mostly suits those just below it.
  void tune(const Layer& layer, Span span) {
    if (layer.sweptTo == 0) {
      tuneAt(layer, span.most, std::nullopt);
      return;
    }
    for (int64_t n = span.most; n >= span.least;) {
      // Where the best plan changes ever faster, the model is left with the gaps.
      constexpr int64_t kShortestStep = 16;
      const int64_t least = tuneAt(layer, n, span.least);
      n = std::max(span.least - 1, std::min(least - 1, n - n / kShortestStep));
      count(layer.callsWithin(n + 1, least - 1), untuned_);
    }
  }

  void finish() const {
    removeReplacedRows(file_, saved_);
    noteOlderRows();
    report_.finish(file_);
    if (calls_ == 0) return;
    printLine(
        fmt::format("Weighted by calls, the gain is {:.3f}x: {:.0f} calls take {:.1f} us instead of {:.1f}.",
                    before_ / after_, calls_, after_, before_));
  }

 private:
  // Gives the least n that its row serves. With a floor, that row has a range.
  int64_t tuneAt(const Layer& layer, int64_t n, std::optional<int64_t> floor) {
    constexpr int kRounds = 9;
    constexpr double kBudget = 1e6;
    const Request request = layer.requestAt(n);
    Workload workload(rig_, request, {Initialization::normal, Method::on(rig_.runtime).rotatingMib});
    const std::vector<Contender> all = timePlans(workload, effort_, kRounds, kBudget);
    const Contender* best = nullptr;
    std::optional<std::pair<const Contender*, Verdict>> wrong;
    for (const Contender& contender : all) {
      if (Verdict verdict = workload.check(contender); verdict.mismatch) {
        wrong.emplace(&contender, std::move(verdict));
      } else if (best == nullptr || contender.microseconds < best->microseconds) {
        best = &contender;
      }
    }
    if (best != nullptr) {
      TuningRow row = tuningRowOf(workload, *best);
      if (floor) widen(row, request, all.front().microseconds / best->microseconds, *floor);
      saveTuningRow(file_, row);
      saved_.push_back(row);
      report_.add(request.label + (floor ? fmt::format(" from {}", *row.leastN) : ""), all, *best);
      untuned_ = all.front().microseconds;
      count(layer.callsWithin(row.leastN.value_or(n), n), best->microseconds);
    }
    if (wrong) requireRight(*wrong->first, wrong->second);
    return saved_.back().leastN.value_or(n);
  }

  void widen(TuningRow& row, const Request& request, double gain, int64_t floor) const {
    const Selector& selector = selectorOf(rig_);
    const Plan winner{findStored(selector.catalog(), row.solution), row.partition};
    row.leastN = leastServed(selector, selectionProblem(selector, request), winner, gain, floor,
                             request.workspaceLimit);
    row.partition = forAnyN(row.partition);
  }

  // Calls count with the times of the latest n that was measured.
  void count(double calls, double microseconds) {
    calls_ += calls;
    before_ += calls * untuned_;
    after_ += calls * microseconds;
  }

  void noteOlderRows() const {
    if (std::ranges::none_of(saved_, [](const TuningRow& row) { return row.leastN.has_value(); })) return;
    const auto older = std::ranges::count_if(readTuningFile(file_).rows, [&](const TuningRow& old) {
      return !old.leastN && std::ranges::any_of(saved_, [&](const TuningRow& row) {
        return row.leastN && row.covers(old.problem.n) && row.target == old.target &&
               row.computeUnits == old.computeUnits && layerOf(row.problem) == layerOf(old.problem);
      });
    });
    if (older == 0) return;
    noteOnce(fmt::format(
        "older rows for a single n stay, and go before the new ranges: {}. Name {} as an input too "
        "to tune them again",
        older, file_.string()));
  }

  Rig& rig_;
  const Effort& effort_;
  const std::filesystem::path& file_;
  std::vector<TuningRow> saved_;
  Report report_;
  double untuned_ = 0;
  double calls_ = 0;
  double before_ = 0;
  double after_ = 0;
};

}  // namespace

std::vector<Candidate> plansToTry(const Selector& selector, const Problem& problem, size_t workspaceLimit,
                                  double within) {
  std::vector<Candidate> plans = selector.rank(problem, workspaceLimit, kAllSolutions);
  for (size_t index = 0, solutions = plans.size(); index < solutions; ++index) {
    const Solution& solution = *plans[index].plan.solution;
    if (!solution.streamK) continue;
    const CostModel model(problem, solution, selector.catalog().kernelOf(solution), selector.device());
    std::vector<Partition> tried{plans[index].plan.partition};
    for (const Partition partition : partitionsAround(model)) {
      try {
        const Candidate candidate = selector.planFor(problem, solution, partition, workspaceLimit);
        const bool isNew = std::find(tried.begin(), tried.end(), candidate.plan.partition) == tried.end();
        tried.push_back(candidate.plan.partition);
        if (isNew && candidate.plan.workspaceBytes <= workspaceLimit) plans.push_back(candidate);
      } catch (const Error& error) {
        if (error.status() != GEMMLT_STATUS_NOT_SUPPORTED) throw;  // Otherwise K is too short for it.
      }
    }
  }
  const double limit = within * plans.front().estimate.microseconds;
  if (within > 0)
    std::erase_if(plans, [&](const Candidate& plan) { return plan.estimate.microseconds > limit; });
  return plans;
}

ExitCode tune(Rig& rig, std::span<const Request> requests, const Effort& effort,
              const std::filesystem::path& tuningFile) {
  const std::vector<Layer> layers = layersOf(requests, effort.sweep);
  std::vector<std::pair<const Layer*, Span>> steps;
  std::vector<Request> largest;
  for (const Layer& layer : layers) {
    for (const Span span : layer.spans()) {
      steps.emplace_back(&layer, span);
      largest.push_back(layer.requestAt(span.most));
    }
  }
  Tuner tuner(rig, effort, tuningFile);
  const ExitCode code = forEachRequest(largest, [&](const Request& request) {
    const auto& [layer, span] = steps[&request - largest.data()];
    tuner.tune(*layer, span);
  });
  tuner.finish();
  return code;
}

ExitCode measure(Rig& rig, std::span<const Request> requests, const Effort& effort,
                 const std::filesystem::path& measurementsFile) {
  constexpr int kRounds = 3;
  constexpr double kBudget = 120e3;
  const Selector& selector = selectorOf(rig);
  startMeasurements(measurementsFile);
  Report report;
  const ExitCode code = forEachRequest(requests, [&](const Request& request) {
    Workload workload(rig, request, {Initialization::normal, Method::on(rig.runtime).rotatingMib});
    const std::vector<Contender> all = timePlans(workload, effort, kRounds, kBudget);
    const Contender& best = *std::min_element(
        all.begin(), all.end(), [](const auto& a, const auto& b) { return a.microseconds < b.microseconds; });
    std::vector<Measurement> rows;
    for (const Contender& contender : all) {
      if (request.verify || &contender == &best || &contender == &all.front())
        requireRight(contender, workload.check(contender));
      rows.push_back({selector.catalog().target,
                      selector.device().computeUnits,
                      selector.device().unitsInClusters,
                      request.matmul.problem,
                      contender.name,
                      {contender.grid, contender.splitK},
                      contender.microseconds,
                      selector.device().reported});
    }
    appendMeasurements(measurementsFile, rows);
    report.add(request.label, all, best);
  });
  report.finish(measurementsFile);
  return code;
}

ExitCode survey(Rig& rig, std::span<const Request> requests, const Effort& effort, const Peers& peers,
                size_t shown) {
  constexpr int kRounds = 5;
  constexpr double kBudget = 300e3;
  static constexpr std::string_view kRow = "{:>7} {:>6} {:>10.2f} {:>10.2f} {:>7} {:>5} {:>5}  {}{}";
  printLine(
      "Plans by measured place; choice 1 is the model's. A ratio is the peer's first time over the plan's.\n"
      "  place choice         us  predicted   ratio  grid split  solution");
  return forEachRequest(requests, [&](const Request& request) {
    const Method method = Method::on(rig.runtime, effort.timing);
    Workload workload(rig, request, {Initialization::normal, method.rotatingMib});
    std::vector<Candidate> plans = plansOf(workload, effort);
    std::sort(plans.begin() + 1, plans.end(),
              [](const auto& a, const auto& b) { return a.estimate.microseconds < b.estimate.microseconds; });
    std::vector<Contender> all = contendersOf(workload, plans);
    std::string ofPeer;
    try {
      if (!peers.empty()) std::ranges::move(peerContenders(peers, workload), std::back_inserter(all));
    } catch (const Error& error) {
      ofPeer = fmt::format("; {}", error.what());
    }
    timeWithin(workload, all, method, effort, kRounds, kBudget);
    const auto theirs = std::span(all).subspan(plans.size());
    const double peerFirst = theirs.empty() ? 0 : theirs.front().microseconds;
    if (!theirs.empty())
      ofPeer = fmt::format("; peer first {:.2f} us, best {:.2f}", peerFirst,
                           fastestRight(workload, theirs).microseconds);
    printLine(fmt::format("{}: {} plans{}", request.label, plans.size(), ofPeer));

    std::vector<size_t> order(plans.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t choice) { return all[choice].microseconds; });
    std::optional<std::pair<const Contender*, Verdict>> wrong;
    for (size_t place = 0; place < order.size(); ++place) {
      const size_t choice = order[place];
      if (place >= shown && choice != 0) continue;
      const Contender& contender = all[choice];
      const Verdict verdict = workload.check(contender);
      if (verdict.mismatch) wrong.emplace(&contender, verdict);
      printLine(fmt::format(kRow, verdict.mismatch ? "WRONG" : std::to_string(place + 1), choice + 1,
                            contender.microseconds, plans[choice].estimate.microseconds,
                            theirs.empty() ? "-" : fmt::format("{:.3f}", peerFirst / contender.microseconds),
                            contender.grid, contender.splitK, contender.name,
                            repackingNote(plans[choice].plan)));
    }
    if (wrong) requireRight(*wrong->first, wrong->second);
  });
}

}  // namespace gemmlt::clients
