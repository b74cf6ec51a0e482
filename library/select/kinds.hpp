// A catalog's solutions by kind: operation, scaling, types and layout.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "library/select/base_costs.hpp"

namespace gemmlt {

// The solutions on one kernel and cluster. Either may be missing.
struct Twins {
  const Kernel* kernel = nullptr;
  const Solution* whole = nullptr;
  const Solution* streamed = nullptr;
  std::vector<SolutionCosts> widths;  // From the widest down.
  bool newLimits = true;              // Its kernel's differ from those of the twins before it.

  const Solution& any() const { return whole != nullptr ? *whole : *streamed; }
  const SolutionCosts& at(int32_t width) const {
    return widths[(kernel->width() - width) / kernel->widthStep];
  }
};

// A program uses few of a catalog's hundreds of kinds, so each list is made on first use.
class Kinds {
 public:
  // Every call passes the same catalog and device.
  const std::vector<Twins>& solutionsFor(const Problem& problem, const Catalog& catalog,
                                         const Device& device);

 private:
  using Key =
      std::tuple<DataType, DataType, DataType, Math, Transpose, Transpose, Operation, Scale, Scale, Scale>;

  std::mutex mutex_;
  std::map<Key, std::vector<Twins>> lists_;
};

// How the solution's kind differs from the problem's, or nothing.
std::optional<std::string> otherKind(const Problem& problem, const Solution& solution);

// Completes "there is no solution for", with the first part of the problem's kind that the catalog lacks.
std::string whatIsMissing(const Problem& problem, const Catalog& catalog);

}  // namespace gemmlt
