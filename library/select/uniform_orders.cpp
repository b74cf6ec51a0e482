#include "library/select/uniform_orders.hpp"

#include <algorithm>
#include <cmath>

namespace gemmlt {
namespace {

constexpr size_t kMaxLayers = 1024;
// These stand in for what the order must not depend on.
constexpr int64_t kTypicalSide = 4096;
constexpr int64_t kTypicalGroups = 8;
constexpr std::array<int64_t, 5> kTokenCounts{16, 64, 256, 1024, 4096};
constexpr int64_t kMostRowsPriced = int64_t{1} << 20;  // So many fill any device.
// By Reach, how much faster an order must be to be worth the problems that it leaves without a solution.
constexpr std::array kHandicaps{1.0, 1.15, 6.0};

constexpr Layout kAlongK{Transpose::yes, Transpose::no};
constexpr std::array kLayouts{kAlongK, Layout{Transpose::no, Transpose::no},
                              Layout{Transpose::no, Transpose::yes}, Layout{Transpose::yes, Transpose::yes}};

bool takesAnyOperands(const KernelLimits& limits) {
  return limits.alignment == 1 && !limits.alongK && limits.maxSize == KernelLimits{}.maxSize;
}

}  // namespace

UniformOrders::UniformOrders(const Catalog& catalog, const DeviceLogic& logic, bool maySplit)
    : catalog_(&catalog), device_(Device::of(logic.name, logic.computeUnits, logic)), maySplit_(maySplit) {}

std::optional<SummationOrder> UniformOrders::orderFor(const Problem& problem) {
  const Problem layer = layerOf(problem);
  const std::scoped_lock lock(mutex_);
  if (const auto found = chosen_.find(layer); found != chosen_.end()) return found->second;
  if (chosen_.size() == kMaxLayers) chosen_.clear();
  return chosen_.emplace(layer, choose(layer)).first->second;
}

const std::vector<Twins>& UniformOrders::solutionsFor(const Problem& problem) {
  return kinds_.solutionsFor(problem, *catalog_, device_);
}

// All that the choice may see of a problem. Under a row-order D, m counts the caller's columns.
Problem UniformOrders::layerOf(const Problem& problem) {
  const bool anySize = orderIgnoresSizes(problem);
  Problem layer;
  layer.uniformity = anySize ? Uniformity::elements : Uniformity::columns;
  layer.transposed = problem.transposed && !anySize;
  layer.m = anySize || problem.transposed ? kTypicalSide : std::min(problem.m, kMostRowsPriced);
  layer.k = anySize ? kTypicalSide : problem.k;
  layer.a.ld = layer.b.ld = roundUp(layer.k, 8 * kCopyLineBytes);
  layer.c.ld = layer.d.ld = layer.m;
  layer.layout = kAlongK;
  layer.types = problem.types;
  if (layer.types.math == Math::emulated) layer.types.math = Math::f32;  // It gets the bits of plain f32.
  if (problem.gated()) layer.activation = Activation::swiglu;            // Fewer kernels take one.
  layer.outScale = problem.outScale;
  if (problem.scaling() != Scaling::none) {
    layer.scaleA = problem.scaleA;
    layer.scaleB = problem.scaleB;
  }
  // A group gets the same bits from a launch of its own.
  Problem groups = layer;
  groups.operation = Operation::grouped;
  groups.batch = kTypicalGroups;
  return anySize && !solutionsFor(groups).empty() ? groups : layer;
}

std::vector<SummationOrder> UniformOrders::ordersOf(const Problem& layer) {
  const bool splits = maySplit_ && !orderIgnoresSizes(layer) && !layer.transposed;
  std::vector<SummationOrder> orders;
  for (const Twins& twins : solutionsFor(layer)) {
    if (twins.kernel->limits.maxSize < kTokenCounts.back()) continue;  // Its order could not serve every n.
    if (twins.any().types.math == Math::emulated) continue;
    const int32_t parts = twins.any().cluster.k;
    const auto order = SummationOrder::of(layer, *twins.kernel, parts);
    if (order && (splits || parts == 1) && std::ranges::count(orders, *order) == 0) orders.push_back(*order);
  }
  return orders;
}

UniformOrders::Reach UniformOrders::reachOf(Problem layer, const SummationOrder& order) {
  Reach reach = Reach::all;
  for (const Layout layout : kLayouts) {
    if (layer.gated() && layout != kAlongK) continue;
    layer.layout = layout;
    const std::vector<Twins>& list = solutionsFor(layer);
    Reach best = list.empty() ? Reach::all : Reach::someLayouts;
    for (const Twins& twins : list) {
      if (twins.any().cluster.k != order.parts || checkOrder(layer, twins.any(), *twins.kernel, order) ||
          (layer.gated() && twins.kernel->limits.gateMultiple == 0))
        continue;
      best = std::min(best, takesAnyOperands(twins.kernel->limits) ? Reach::all : Reach::withWorkspace);
    }
    reach = std::max(reach, best);
  }
  return reach;
}

// The order with the least geometric mean of its times, from decoding to a long prompt. A count of tokens
// weighs as its square root, since a loss on many takes longer than one on few.
std::optional<SummationOrder> UniformOrders::choose(const Problem& layer) {
  if (!selector_) selector_.emplace(*catalog_, device_, SelectionSettings{});
  std::optional<SummationOrder> best;
  double leastCost = 0;
  for (const SummationOrder& order : ordersOf(layer)) {
    const Reach reach = reachOf(layer, order);
    if (order.parts > 1 && reach != Reach::all) continue;  // No split is worth a refusal.
    const double handicap = kHandicaps.at(static_cast<size_t>(reach));
    double cost = 0;
    for (const int64_t tokens : kTokenCounts) {
      Problem problem = layer;
      problem.n = tokens;
      cost += std::sqrt(tokens) * std::log(handicap * selector_->timeIn(problem, order));
    }
    if (best && cost >= leastCost) continue;
    best = order;
    leastCost = cost;
  }
  return best;
}

}  // namespace gemmlt
