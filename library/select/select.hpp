// Chooses plans. Pure: the answers depend on the arguments alone, and no device is needed.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "library/select/cost_model.hpp"
#include "library/select/summation.hpp"
#include "library/support/selection_settings.hpp"

namespace gemmlt {

class Kinds;
class UniformOrders;

struct Candidate {
  Plan plan;
  Estimate estimate;
};

// Safe on any number of threads.
class Selector {
 public:
  // The catalog must outlive it.
  Selector(const Catalog& catalog, Device device, SelectionSettings settings);

  // The best plan of each of up to `count` solutions, fastest first. NOT_SUPPORTED if there is none.
  std::vector<Candidate> rank(const Problem& problem, size_t workspaceLimit, size_t count) const;

  // A plan for one solution, whatever the selection method. NOT_SUPPORTED, with the reason, if it cannot run
  // the problem or the partition. The limit binds the repacking, and what the request leaves open.
  Candidate planFor(const Problem& problem, const Solution& solution, Partition request,
                    size_t workspaceLimit) const;

  // Why a solution cannot run the problem at all, or nothing.
  std::optional<std::string> obstacle(const Problem& problem, const Solution& solution,
                                      size_t workspaceLimit = SIZE_MAX) const;

  // Why a solution that was chosen for `foreseen` no longer suits the problem as it is launched, or nothing.
  std::optional<std::string> setback(const Problem& foreseen, const Problem& launched,
                                     const Solution& solution, size_t workspaceLimit) const;

  // Why rank leaves a solution out, or nothing.
  std::optional<std::string> whyNotRanked(const Problem& problem, const Solution& solution,
                                          size_t workspaceLimit) const;

  // The order that every plan for the problem has, or nothing if any will do. NOT_SUPPORTED if it needs one
  // and the catalog has none.
  std::optional<SummationOrder> orderFor(const Problem& problem) const;
  // The microseconds of the best plan in that order, which are infinite if there is none.
  double timeIn(const Problem& problem, const SummationOrder& order) const;

  const Catalog& catalog() const { return *catalog_; }
  const Device& device() const { return device_; }

 private:
  Repacking repackingFor(const Problem& problem, const KernelLimits& limits) const;
  [[noreturn]] void refuse(const Problem& problem, size_t workspaceLimit) const;
  Problem withinStreamKBudget(Problem problem) const;
  bool exceedsBudget(const Problem& problem, const Solution& solution,
                     const std::optional<SummationOrder>& order) const;
  Candidate bestPlan(const Problem& problem, const CostModel& model, const Solution& solution,
                     Repacking repacking, size_t workspaceLimit) const;
  std::vector<Candidate> gather(const Problem& problem, size_t workspaceLimit, SelectionMethod method,
                                bool onlyTheBest, const std::optional<SummationOrder>& order) const;
  std::optional<Candidate> planInOrder(const Problem& problem, const CostModel& model,
                                       const Solution& solution, Repacking repacking, size_t workspaceLimit,
                                       int32_t parts) const;

  const Catalog* catalog_;
  Device device_;
  SelectionSettings settings_;
  bool canRepack_;
  std::shared_ptr<Kinds> kinds_;
  std::shared_ptr<UniformOrders> orders_;
};

}  // namespace gemmlt
