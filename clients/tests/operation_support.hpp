// What the tests of the convolution and of the 3D transform share.
#pragma once

#include <gtest/gtest.h>

#include <set>

#include "clients/tests/trial.hpp"

namespace gemmlt::test {

// The positions in the catalog of those with a wanted solution. OutScaleKernels has those with out scales.
std::vector<size_t> kernelsWith(const auto& wants) try {
  std::set<size_t> kernels;
  for (const Solution& solution : catalog().solutions) {
    if (solution.outScale == Scale::none && wants(solution)) kernels.insert(solution.kernel);
  }
  return {kernels.begin(), kernels.end()};
} catch (const std::exception&) {
  return {};  // The tests of whole problems fail with the reason.
}

inline std::vector<size_t> kernelsOf(Operation operation) {
  return kernelsWith([=](const Solution& solution) { return solution.operation == operation; });
}

inline std::string nameOfItsKernel(const testing::TestParamInfo<size_t>& info) {
  return catalog().kernels[info.param].name;
}

template <Operation kOperation>
class KernelsOf : public testing::TestWithParam<size_t> {
 protected:
  KernelsOf() {
    for (const Solution& solution : catalog().solutions) {
      if (solution.kernel == GetParam() && solution.operation == kOperation) solutions.push_back(&solution);
    }
  }

  const Kernel& kernel = catalog().kernels[GetParam()];
  std::vector<const Solution*> solutions;
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
};

// Captures a call, with no algo unless the trial has a solution, and replays it twice.
inline void expectCorrectInAGraph(const Trial& trial) {
  constexpr size_t kWorkspaceBytes = size_t{1} << 20;
  Lane lane;
  TrialMemory memory(trial, lane);
  const clients::MatmulMemory addresses = memory.prepare(kWorkspaceBytes);
  const clients::Descriptors descriptors(trial, addresses, kWorkspaceBytes);
  std::optional<gemmltMatmulAlgo_t> algo;
  if (trial.solution != nullptr) {
    const auto [grid, splitK] = trial.partition;
    algo = descriptors.forced(handle(), static_cast<int32_t>(trial.solution->index), grid, splitK).algo;
  }
  const clients::Graph replay = lane.queue.capture([&, on = handle()] {
    clients::check(descriptors.matmul(on, addresses, algo ? &*algo : nullptr, lane.queue.stream()));
  });
  for (int pass = 0; pass < 2; ++pass) {
    ASSERT_EQ(memory.prepare(kWorkspaceBytes).workspace.data(), addresses.workspace.data());
    replay();
    memory.check(pass > 0);
  }
}

}  // namespace gemmlt::test
