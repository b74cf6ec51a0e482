// Fits a device's cost-model constants to timed plans.
#pragma once

#include <Eigen/Core>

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

  FitQuality quality(const DeviceLogic& logic) const;
  // Constants that are 0 stay 0, and those that the measurements say nothing about stay near their start.
  // Each kernel that was measured gets an efficiency of its own.
  // If `only` names any constants, the others keep their values.
  DeviceLogic fit(std::span<const std::string> only = {}) const;

 private:
  struct TimedPlan {
    const Solution* solution;
    Partition partition;
  };
  struct TimedProblem {
    Problem problem;
    Eigen::Index firstPlan;
    Eigen::Index plans;
  };

  // A vector has an entry for each plan, except that a point has the logarithms of the factors on the
  // installed constants, followed by those on the kernels' efficiencies.
  using Vector = Eigen::VectorXd;
  DeviceLogic logicAt(const Vector& point) const;
  Vector predict(const DeviceLogic& logic) const;
  Vector weigh(const Vector& predicted) const;
  Vector forgiven(Vector errors, const Vector& weights) const;

  const Catalog& catalog_;
  Device device_;
  std::vector<TimedProblem> problems_;
  std::vector<TimedPlan> plans_;
  Vector logTimes_;
};

// The `model:` section of a logic file.
std::string modelSection(const DeviceLogic& logic, std::string_view source);

}  // namespace gemmlt::clients
