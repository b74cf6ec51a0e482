// Fair timing of contenders against each other.
#pragma once

#include <span>
#include <vector>

#include "clients/workloads/workload.hpp"

namespace gemmlt::clients {

// Launches back to back hold the card at its power limit, and overlap each other. In a model a matmul gets
// neither: it stands between other kernels, with a cold L2 and a high clock.
// `both` is the geometric mean of the two times.
enum class Timing : uint8_t { backToBack, inModel, both };

// By the values of --timing.
const std::map<std::string, Timing>& timingNames();

// The defaults are the speed suite's method.
struct Method {
  Timing timing = Timing::backToBack;
  int rounds = 25;
  double sampleMicroseconds = 2000;
  int minLaunches = 3;
  int maxLaunches = 200;
  int64_t rotatingMib = 256;  // So that L2 does not hold the operands.

  // Without a real GPU, one launch is a sample and there is one round.
  static Method on(const Runtime& runtime, Timing timing = Timing::backToBack);
};

// Sets each contender's time per call. A sample is one replay of a graph of back-to-back launches, or in the
// in-model timing one call after L2 has been flushed and the card has rested. Each round takes one of every
// contender in a new order, since in a fixed one power throttling favours some. The result is the median.
void timeInRounds(Workload& workload, std::span<Contender> contenders, const Method& method);

// The fastest of them whose result is right. Each faster one is reported and loses its time. Fails if
// none is left.
Contender& fastestRight(Workload& workload, std::span<Contender> contenders);

double median(std::vector<double> values);

// Of ratios.
struct Summary {
  double geometricMean = 1;
  double worst = 1;

  explicit Summary(std::span<const double> ratios);
};

}  // namespace gemmlt::clients
