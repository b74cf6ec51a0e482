#include "python-free-tools/tune/fit.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "clients/common/parallel.hpp"
#include "clients/workloads/request.hpp"
#include "library/catalog/ranges.hpp"
#include "library/select/select.hpp"
#include "library/support/error.hpp"
#include "library/tuning/stored_solutions.hpp"

namespace gemmlt::clients {
namespace {

constexpr Eigen::Index kConstants = kModelConstants.size();
constexpr int kIterations = 20;
constexpr double kNearBest = 0.06;     // In log time: how fast a plan's weight falls behind the best.
constexpr double kCommonError = 0.92;  // The share forgiven of an error that all of a problem's plans have.
constexpr double kOutlier = 0.03;      // In log time: a larger error counts by its size, not by its square.
// These pull towards the start. An efficiency rests on few plans, so it needs more evidence to move.
constexpr double kPullOnConstants = 1e-3;
constexpr double kPullOnEfficiencies = 0.3;

Device deviceOf(const Catalog& catalog, const Measurement& first) {
  Device device =
      Device::of(first.target, first.computeUnits, catalog.logicFor(first.computeUnits), first.reported);
  device.unitsInClusters = first.unitsInClusters;
  return device;
}

}  // namespace

ModelFit::ModelFit(const Catalog& catalog, std::span<const Measurement> measurements)
    : catalog_(catalog), device_(deviceOf(catalog, measurements.front())) {
  const Selector selector(catalog, device_, {});
  std::vector<double> logTimes;
  for (const Measurement& row : measurements) {
    if (row.target != catalog.target || row.computeUnits != device_.computeUnits) {
      fail(kInvalid, "the measurements are of two devices: {} with {} compute units, and {} with {}",
           catalog.target, device_.computeUnits, row.target, row.computeUnits);
    }
    const Solution* solution = findStored(catalog, row.solution);
    if (solution == nullptr) continue;
    const Plan plan = selector.planFor(row.problem, *solution, row.partition, SIZE_MAX).plan;
    // It ran in slices, whose size the file does not record.
    if (plan.repacking && plan.workspaceBytes > kDefaultWorkspace) continue;
    if (problems_.empty() || problems_.back().problem != row.problem)
      problems_.push_back({row.problem, std::ssize(plans_), 0});
    plans_.push_back({solution, plan.partition});
    logTimes.push_back(std::log(row.microseconds));
    ++problems_.back().plans;
    const std::string& kernel = catalog.kernelOf(*solution).name;
    device_.logic.efficiencies.emplace(kernel, device_.logic.efficiencyOf(kernel));
  }
  logTimes_ = Vector::Map(logTimes.data(), std::ssize(logTimes));
  if (plans_.empty()) fail(kInvalid, "none of the measured solutions is in the {} catalog", catalog.target);
}

// The fit moves logarithms, which keeps every constant positive.
DeviceLogic ModelFit::logicAt(const Vector& point) const {
  DeviceLogic logic = device_.logic;
  // A logic file must accept the result.
  const auto scale = [](double& value, double factor, Range<double> range) {
    value = std::clamp(value * factor, range.least, range.most);
  };
  for (Eigen::Index i = 0; i < kConstants; ++i)
    scale(logic.model.*kModelConstants[i].value, std::exp(point[i]), rangeOf(kModelConstants[i]));
  // What all kernels have in common moves with matrix_efficiency, on which the pull is weak.
  const double common = logic.model.matrixEfficiency / device_.logic.model.matrixEfficiency;
  for (size_t kernel = 0; kernel < catalog_.kernels.size(); ++kernel) {
    const auto found = logic.efficiencies.find(catalog_.kernels[kernel].name);
    if (found != logic.efficiencies.end())
      scale(found->second, common * std::exp(point[kConstants + static_cast<Eigen::Index>(kernel)]),
            kRateRange);
  }
  return logic;
}

ModelFit::Vector ModelFit::predict(const DeviceLogic& logic) const {
  Device device = device_;
  device.logic = logic;
  Vector logTimes(plans_.size());
  parallelFor(std::ssize(problems_), [&](int64_t index) {
    const auto& [problem, first, count] = problems_[index];
    for (Eigen::Index i = first; i < first + count; ++i) {
      const CostModel model(problem, *plans_[i].solution, catalog_.kernelOf(*plans_[i].solution), device);
      logTimes[i] = std::log(model.estimate(plans_[i].partition).microseconds);
    }
  });
  return logTimes;
}

// A plan matters if it is near the best, or is thought to be. Each problem's weights add up to 1.
ModelFit::Vector ModelFit::weigh(const Vector& predicted) const {
  Vector weights(plans_.size());
  for (const auto& [problem, first, count] : problems_) {
    const auto behindBest = [&](const Vector& all) -> Eigen::ArrayXd {
      return all.segment(first, count).array() - all.segment(first, count).minCoeff();
    };
    const Vector nearness = (-behindBest(logTimes_).min(behindBest(predicted)) / kNearBest).exp();
    weights.segment(first, count) = nearness / nearness.sum();
  }
  return weights;
}

// It is linear, so it serves for slopes too.
ModelFit::Vector ModelFit::forgiven(Vector errors, const Vector& weights) const {
  for (const auto& [problem, first, count] : problems_) {
    auto own = errors.segment(first, count);
    own.array() -= kCommonError * own.dot(weights.segment(first, count));
  }
  return errors;
}

FitQuality ModelFit::quality(const DeviceLogic& logic) const {
  const Vector predicted = predict(logic);
  double losses = 0;
  double worstLoss = 0;
  for (const auto& [problem, first, count] : problems_) {
    Eigen::Index chosen = 0;
    predicted.segment(first, count).minCoeff(&chosen);
    const double loss = logTimes_[first + chosen] - logTimes_.segment(first, count).minCoeff();
    losses += loss;
    worstLoss = std::max(worstLoss, loss);
  }
  const double squares = weigh(predicted).dot((predicted - logTimes_).cwiseAbs2());
  const auto count = static_cast<double>(problems_.size());
  return {std::sqrt(squares / count), std::exp(-losses / count), std::exp(-worstLoss)};
}

// This is Levenberg-Marquardt, with the weights renewed at each step.
DeviceLogic ModelFit::fit(std::span<const std::string> only) const {
  constexpr double kNudge = 1e-3;
  const Eigen::Index kernels = std::ssize(catalog_.kernels);
  Vector at = Vector::Zero(kConstants + kernels);
  Vector pull = Vector::Constant(at.size(), kPullOnEfficiencies);
  pull.head(kConstants).fill(kPullOnConstants);
  Eigen::MatrixXd slopes(logTimes_.size(), at.size());
  double damping = 1;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Vector predicted = predict(logicAt(at));
    const Vector weights = weigh(predicted);
    const Eigen::ArrayXd outlying = forgiven(predicted - logTimes_, weights) / kOutlier;
    const Vector factors = (weights.array() * (1 + outlying.square()).rsqrt()).sqrt();
    const auto weighted = [&](const Vector& errors) -> Vector {
      return forgiven(errors, weights).cwiseProduct(factors);
    };
    const auto slopeAlong = [&](Eigen::Index first, Eigen::Index count) -> Vector {
      Vector nudged = at;
      nudged.segment(first, count).array() += kNudge;
      return (predict(logicAt(nudged)) - predicted) / kNudge;
    };
    for (Eigen::Index i = 0; i < kConstants; ++i) {
      const bool moves = only.empty() || std::ranges::count(only, kModelConstants[i].name) > 0;
      slopes.col(i) = moves ? slopeAlong(i, 1) : Vector::Zero(slopes.rows());
    }
    // A plan depends on one efficiency, so one nudge gives the slopes of them all.
    const Vector ofEfficiency = slopeAlong(kConstants, kernels);
    slopes.rightCols(kernels).setZero();
    for (Eigen::Index i = 0; i < slopes.rows(); ++i)
      slopes(i, kConstants + plans_[i].solution->kernel) = ofEfficiency[i];
    for (auto column : slopes.colwise()) column = weighted(column);

    const Vector errors = weighted(predicted - logTimes_);
    const Eigen::MatrixXd curvature = slopes.transpose() * slopes;
    const Vector downhill = -(slopes.transpose() * errors) - pull.cwiseProduct(at);
    for (int attempt = 0; attempt < 8; ++attempt, damping *= 4) {
      Eigen::MatrixXd damped = curvature;
      damped.diagonal().array() += pull.array() + damping;
      const Vector next = at + damped.llt().solve(downhill);
      const Vector nextErrors = weighted(predict(logicAt(next)) - logTimes_);
      if (nextErrors.squaredNorm() + pull.dot(next.cwiseAbs2()) <
          errors.squaredNorm() + pull.dot(at.cwiseAbs2())) {
        at = next;
        damping /= 3;
        break;
      }
    }
  }
  return logicAt(at);
}

std::string modelSection(const DeviceLogic& logic, std::string_view source) {
  std::string text = fmt::format("model:\n  source: {}", source);
  for (const ModelConstant& constant : kModelConstants)
    text += fmt::format("\n  {}: {:.4g}", constant.name, logic.model.*constant.value);
  text += "\n  efficiency:";
  for (const auto& [kernel, efficiency] : logic.efficiencies)
    text += fmt::format("\n    {}: {:.3f}", kernel, efficiency);
  return text;
}

}  // namespace gemmlt::clients
