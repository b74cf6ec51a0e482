#include "python-free-tools/tune/layers.hpp"

#include <unordered_map>

#include "clients/workloads/matmul_request.hpp"
#include "clients/workloads/sweeps.hpp"
#include "clients/workloads/workload.hpp"
#include "library/support/error.hpp"
#include "library/support/hash.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::clients {
namespace {

// Beyond it, a matmul is long enough for the model, and too long to time at many sizes.
constexpr int64_t kLongestUsualSweep = 16384;
constexpr size_t kHotCounts = 16;

// Only the library knows which group it takes for typical.
Problem keyOf(const Request& request) {
  try {
    return tuningKeyOf(request.matmul.grouped() ? apiProblemOf(request) : request.matmul.problem);
  } catch (const Error&) {
    return request.matmul.problem;  // Its refusal is reported when its turn comes.
  }
}

// Elsewhere a leading dimension or a stride grows with n, so each n is a layer of its own.
bool canSweep(const Request& request) {
  const Problem& p = request.matmul.problem;
  return request.isMatmul() && request.unsupported.empty() && p.layout.b == Transpose::no &&
         (p.batch == 1 || request.matmul.grouped());
}

int64_t endOfSweep(const Layer& layer, std::optional<int64_t> sweep) {
  if (!canSweep(*layer.uses.begin()->second.request)) return 0;
  if (sweep) return *sweep;
  int64_t end = 0;
  size_t seen = 0;
  for (const auto& [n, use] : layer.uses) {
    const Source source = use.request->source;
    if ((source == Source::tunedRange && n <= kLongestSweep) ||
        (source != Source::tunedRow && n <= kLongestUsualSweep && ++seen > 1))
      end = n;
  }
  return end;
}

// Each row of a tuning file is measured again, so that none stays behind.
std::set<int64_t> hotCountsOf(const Layer& layer) {
  std::vector<std::pair<double, int64_t>> byCalls;
  std::set<int64_t> hot;
  for (const auto& [n, use] : layer.uses) {
    byCalls.emplace_back(-use.calls, n);
    if (use.request->source >= Source::tunedRow) hot.insert(n);
  }
  std::ranges::sort(byCalls);
  for (size_t rank = 0; rank < std::min(kHotCounts, byCalls.size()); ++rank) hot.insert(byCalls[rank].second);
  return hot;
}

}  // namespace

Request Layer::requestAt(int64_t n) const {
  const auto used = uses.find(n);
  Request request = *(used != uses.end() ? used->second : uses.rbegin()->second).request;
  MatmulCase matmul = request.matmul;
  if (matmul.alpha == 0) request.matmul.alpha = matmul.alpha = 1;  // There would be no product to time.
  if (used != uses.end()) return request;
  matmul.problem.n = n;
  matmul.problem.scaleStridesB = {};  // They may be too short for it.
  for (GroupShape& group : matmul.groups) group.n = n;
  if (matmul.grouped()) matmul.setGroups(matmul.groups);
  setMatmul(request, matmul);
  return request;
}

std::vector<Span> Layer::spans() const {
  if (sweptTo == 0) return {{uses.begin()->first, uses.begin()->first}};
  std::vector<Span> all;
  for (int64_t n = sweptTo; n > 0; n = all.back().least - 1) {
    const auto above = hot.lower_bound(n);
    all.push_back({1 + std::max(roundSizeBelow(n), above == hot.begin() ? 0 : *std::prev(above)), n});
  }
  std::ranges::sort(all, {},
                    [&](Span span) { return std::pair(-callsWithin(span.least, span.most), span.most); });
  return all;
}

double Layer::callsWithin(int64_t least, int64_t most) const {
  double calls = 0;
  for (auto use = uses.lower_bound(least); use != uses.end() && use->first <= most; ++use)
    calls += use->second.calls;
  return calls;
}

std::vector<Layer> layersOf(std::span<const Request> requests, std::optional<int64_t> sweep) {
  // A row ignores alpha, beta and the data, so the first request stands for all with its key.
  std::vector<Layer> found;
  std::unordered_map<Problem, std::map<std::string, size_t>, BytewiseHash> positions;
  for (const Request& request : requests) {
    const Problem key = keyOf(request);
    const auto [position, isNew] = positions[layerOf(key)].emplace(request.unsupported, found.size());
    if (isNew) found.emplace_back();
    Layer::Use& use = found[position->second].uses.try_emplace(key.n, &request).first->second;
    use.calls += static_cast<double>(std::max<int64_t>(request.calls, 1));
  }

  std::multimap<double, Layer, std::greater<>> byCalls;
  for (Layer& layer : found) {
    layer.sweptTo = endOfSweep(layer, sweep);
    std::erase_if(layer.uses, [&](const auto& use) {
      const bool apart = use.first == 0 || use.first > layer.sweptTo;
      if (apart) byCalls.emplace(use.second.calls, Layer{{use}, 0, {}});
      // A sweep needs one request to copy.
      return apart && layer.uses.size() > 1;
    });
    layer.hot = hotCountsOf(layer);
    if (layer.sweptTo > 0) byCalls.emplace(layer.callsWithin(1, layer.sweptTo), std::move(layer));
  }
  std::vector<Layer> layers;
  for (auto& [calls, layer] : byCalls) layers.push_back(std::move(layer));
  return layers;
}

Partition forAnyN(Partition partition) {
  return {partition.splitK == 0 ? partition.grid : 0, partition.splitK};
}

int64_t leastServed(const Selector& selector, Problem problem, const Plan& winner, double gain, int64_t floor,
                    size_t workspaceLimit) {
  constexpr double kTie = 1.01;
  const auto predictedLoss = [&] {
    try {
      const Candidate own =
          selector.planFor(problem, *winner.solution, forAnyN(winner.partition), workspaceLimit);
      if (own.plan.workspaceBytes > workspaceLimit) return HUGE_VAL;
      return own.estimate.microseconds /
             selector.rank(problem, workspaceLimit, 1).front().estimate.microseconds;
    } catch (const Error&) {
      return HUGE_VAL;  // There are too few steps of K left for its grid.
    }
  };
  const double allowed = predictedLoss() * gain * kTie;
  do {
    --problem.n;
  } while (problem.n >= floor && predictedLoss() < allowed);
  return problem.n + 1;
}

}  // namespace gemmlt::clients
