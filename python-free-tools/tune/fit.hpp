// Fits a device's cost-model constants to timed plans.
#pragma once

#include "python-free-tools/tune/measurements.hpp"

namespace gemmlt::clients {

struct FitQuality {
  double timeError = 0;  // Root mean square of log(predicted / measured), over the plans near each best.
  // The speed of the plan predicted fastest, as a share of the fastest measured.
  double meanChoice = 0;
  double worstChoice = 0;
};

class ModelFit {
 public:
  // The catalog must outlive it. Rows of solutions that it no longer has are left out.
  ModelFit(const Catalog& catalog, std::span<const Measurement> measurements);

  const DeviceLogic& logic() const { return device_.logic; }
  size_t problems() const { return problems_.size(); }
  size_t plans() const { return plans_.size(); }

  FitQuality quality(const ModelConstants& constants) const;
  // Constants that are 0 stay 0, and those that the measurements say nothing about stay near their start.
  ModelConstants fit(const ModelConstants& start) const;

 private:
  struct TimedPlan {
    const Solution* solution;
    Partition partition;
    double logTime;
  };
  struct TimedProblem {
    Problem problem;
    size_t firstPlan;
    size_t endPlan;
  };

  std::vector<double> predict(const ModelConstants& constants) const;
  std::vector<double> weigh(const std::vector<double>& predicted) const;
  std::vector<double> residuals(const ModelConstants& constants, const std::vector<double>& weights) const;

  const Catalog& catalog_;
  Device device_;
  std::vector<TimedProblem> problems_;
  std::vector<TimedPlan> plans_;
};

// The `model:` section of a logic file.
std::string modelSection(const ModelConstants& constants, std::string_view source);

}  // namespace gemmlt::clients
