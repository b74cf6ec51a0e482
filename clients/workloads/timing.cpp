#include "clients/workloads/timing.hpp"

#include <algorithm>
#include <cmath>

#include "clients/workloads/console.hpp"
#include "library/support/error.hpp"
#include "library/support/hash.hpp"

namespace gemmlt::clients {
namespace {

void launchOnNextCopy(Workload& workload, const Contender& contender) {
  contender.launch((contender.operands != nullptr ? *contender.operands : workload).rotate());
}

// The rotation carries on from graph to graph, so one contender does not warm the cache for the next.
Graph sampleOf(Workload& workload, const Contender& contender, int launches) {
  return workload.rig().queue.capture([&workload, &contender, launches] {
    for (int launch = 0; launch < launches; ++launch) launchOnNextCopy(workload, contender);
  });
}

int launchesPerSample(Workload& workload, const Contender& contender, const Method& method) {
  if (method.minLaunches == method.maxLaunches) return method.minLaunches;
  launchOnNextCopy(workload, contender);  // Loads its kernels.
  double guess = contender.microseconds;
  if (guess == 0) {
    const Graph trial = sampleOf(workload, contender, method.minLaunches);
    guess = workload.rig().queue.time(2, [&](size_t) { trial(); }).back() / method.minLaunches;
  }
  return static_cast<int>(std::clamp<double>(std::round(method.sampleMicroseconds / guess),
                                             method.minLaunches, method.maxLaunches));
}

// Every contender once in each round, in a new order. Problems differ in their orders, or the place that
// power throttling favours would favour one side of a whole suite.
std::vector<size_t> shuffledRounds(const Workload& workload, size_t count, size_t rounds) {
  std::vector<size_t> order(rounds * count);
  Random random(BytewiseHash{}(workload.request().matmul.problem));
  for (size_t step = 0; step < order.size(); ++step) {
    const size_t place = step % count;
    order[step] = place;
    std::swap(order[step], order[step - random.below(static_cast<int64_t>(place) + 1)]);
  }
  return order;
}

using Samples = std::vector<std::vector<double>>;  // By contender, per call.

Samples sampleBackToBack(Workload& workload, std::span<const Contender> contenders, const Method& method) {
  const size_t count = contenders.size();
  std::vector<int> launches;
  std::vector<Graph> graphs;
  for (const Contender& contender : contenders) {
    launches.push_back(launchesPerSample(workload, contender, method));
    graphs.push_back(sampleOf(workload, contender, launches.back()));
  }
  // The first replay of a graph also uploads it.
  const size_t warmRounds = workload.rig().runtime.simulated() ? 0 : 1;
  const std::vector<size_t> order = shuffledRounds(workload, count, warmRounds + method.rounds);
  const auto times = workload.rig().queue.time(order.size(), [&](size_t step) { graphs[order[step]](); });
  Samples samples(count);
  for (size_t step = warmRounds * count; step < order.size(); ++step)
    samples[order[step]].push_back(times[step] / launches[order[step]]);
  return samples;
}

Samples sampleInModel(Workload& workload, std::span<const Contender> contenders, const Method& method) {
  constexpr size_t kFlushBytes = size_t{100} << 20;
  constexpr std::chrono::milliseconds kRest{2};
  const Queue& queue = workload.rig().queue;
  const Buffer flushed = workload.rig().runtime.allocate(kFlushBytes);
  for (const Contender& contender : contenders) launchOnNextCopy(workload, contender);  // Loads its kernels.
  const std::vector<size_t> order = shuffledRounds(workload, contenders.size(), method.rounds);
  const auto times = queue.time(2 * order.size(), [&](size_t step) {
    if (step % 2 != 0) return launchOnNextCopy(workload, contenders[order[step / 2]]);
    queue.fill(flushed.get(), std::byte{0}, kFlushBytes);
    queue.spin(kRest);
  });
  Samples samples(contenders.size());
  for (size_t call = 0; call < order.size(); ++call) samples[order[call]].push_back(times[2 * call + 1]);
  return samples;
}

}  // namespace

const std::map<std::string, Timing>& timingNames() {
  static const std::map<std::string, Timing> kNames{
      {"back_to_back", Timing::backToBack}, {"in_model", Timing::inModel}, {"both", Timing::both}};
  return kNames;
}

Method Method::on(const Runtime& runtime, Timing timing) {
  if (timing != Timing::backToBack) {
    if (runtime.backend() != GEMMLT_BACKEND_CUDA)
      fail(kUnsupported, "the in-model timing needs an NVIDIA GPU, and this is {}", runtime.deviceName());
    return {.timing = timing, .rounds = 11};
  }
  if (runtime.isHardware()) return {};
  return {.rounds = 1, .minLaunches = 1, .maxLaunches = 1, .rotatingMib = 0};
}

void timeInRounds(Workload& workload, std::span<Contender> contenders, const Method& method) {
  std::vector<Samples> timings;
  if (method.timing != Timing::inModel) timings.push_back(sampleBackToBack(workload, contenders, method));
  if (method.timing != Timing::backToBack) timings.push_back(sampleInModel(workload, contenders, method));
  for (size_t index = 0; index < contenders.size(); ++index) {
    const double first = median(timings.front()[index]);
    contenders[index].microseconds =
        timings.size() == 1 ? first : std::sqrt(first * median(timings.back()[index]));
  }
}

Contender& fastestRight(Workload& workload, std::span<Contender> contenders) {
  while (true) {
    Contender& fastest =
        *std::min_element(contenders.begin(), contenders.end(),
                          [](const auto& a, const auto& b) { return a.microseconds < b.microseconds; });
    if (std::isinf(fastest.microseconds))
      fail(GEMMLT_STATUS_EXECUTION_FAILED, "no candidate gave a right result");
    const Verdict verdict = workload.check(fastest);
    if (!verdict.mismatch) return fastest;
    noteOnce(
        fmt::format("{}: {} is left out: {}", workload.request().label, fastest.name, *verdict.mismatch));
    fastest.microseconds = HUGE_VAL;
  }
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Summary::Summary(std::span<const double> ratios) : worst(*std::min_element(ratios.begin(), ratios.end())) {
  double logarithms = 0;
  for (const double ratio : ratios) logarithms += std::log(ratio);
  geometricMean = std::exp(logarithms / static_cast<double>(ratios.size()));
}

}  // namespace gemmlt::clients
