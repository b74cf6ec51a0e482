// Chooses the one order of summation that serves a problem for every n, alignment and workspace.
#pragma once

#include <unordered_map>

#include "library/select/kinds.hpp"
#include "library/select/select.hpp"
#include "library/support/hash.hpp"

namespace gemmlt {

// Safe on any number of threads.
class UniformOrders {
 public:
  // It plans for the device that the logic describes, so that cards with one logic agree.
  UniformOrders(const Catalog& catalog, const DeviceLogic& logic, bool maySplit);

  // Nothing if no solution of the problem's kind has an order.
  std::optional<SummationOrder> orderFor(const Problem& problem);

 private:
  // Which problems have a solution in an order, from most to fewest.
  enum class Reach : uint8_t { all, withWorkspace, someLayouts };

  const std::vector<Twins>& solutionsFor(const Problem& problem);
  Problem layerOf(const Problem& problem);
  std::vector<SummationOrder> ordersOf(const Problem& layer);
  Reach reachOf(Problem layer, const SummationOrder& order);
  std::optional<SummationOrder> choose(const Problem& layer);

  const Catalog* catalog_;
  Device device_;
  bool maySplit_;
  Kinds kinds_;
  std::mutex mutex_;
  std::optional<Selector> selector_;  // It is made on first use, as it has orders of its own.
  std::unordered_map<Problem, std::optional<SummationOrder>, BytewiseHash> chosen_;  // By layer.
};

}  // namespace gemmlt
