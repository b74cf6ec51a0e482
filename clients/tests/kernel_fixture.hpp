// The fixture of the tests that run once for each kernel of the catalog.
#pragma once

#include <gtest/gtest.h>

#include "clients/tests/features.hpp"

namespace gemmlt::test {

inline constexpr std::array kAlignments{Alignment::full, Alignment::least};

enum class Depth : uint8_t { shallow, pastOneLap };

using Solutions = std::vector<const Solution*>;
using Wanted = bool (*)(const Solution&, const Kernel&);

// What picks a path through a kernel at run time.
inline auto inputsOf(const Solution* s) {
  return std::tuple(s->types.a, s->types.b, s->types.math, s->scaling());
}
inline auto layoutOf(const Solution* s) { return s->layout; }
inline auto loopOf(const Solution* s) { return std::tuple(inputsOf(s), s->layout); }
inline auto outputOf(const Solution* s) { return std::tuple(s->types.output, s->operation); }
inline auto launchOf(const Solution* s) { return std::tuple(s->cluster, s->streamK, s->operation); }
inline auto loadsOf(const Solution* s) { return std::tuple(launchOf(s), s->layout); }

inline bool writesOutScales(const Solution& solution, const Kernel& /*kernel*/) {
  return solution.outScale != Scale::none;
}

// Those with out scales take so little else that they have a suite of their own.
inline Solutions solutionsOf(size_t kernel, Wanted wanted) {
  Solutions solutions;
  if (catalog().kernels[kernel].tilesWholeProducts()) return solutions;  // TinyKernels has its sizes.
  for (const Solution& solution : catalog().solutions) {
    if (solution.kernel == kernel && solution.operation <= Operation::grouped &&
        (wanted == writesOutScales || solution.outScale == Scale::none) &&
        wanted(solution, catalog().kernels[kernel])) {
      solutions.push_back(&solution);
    }
  }
  return solutions;
}

class Kernels : public testing::TestWithParam<size_t> {
 public:
  static bool wants(const Solution& /*solution*/, const Kernel& /*kernel*/) { return true; }

 protected:
  explicit Kernels(Wanted wanted = wants) : solutions(solutionsOf(GetParam(), wanted)) {}

  // Two by two tiles, or clusters of them: one whole, the others ragged. The last K step is partial.
  Trial ragged(const Solution& solution, Depth depth, int64_t batch, Alignment alignment,
               int32_t rowMultiple = 1) {
    const auto beyond = [&](int64_t whole, int64_t unit, int32_t multiple = 1) {
      // Rounding up to the kernel's multiple must not fill the last unit.
      return whole * unit + 1 +
             random.below(std::max<int64_t>(1, unit - std::max(multiple, kernel.limits.rowMultiple)));
    };
    const int64_t m = roundUp(beyond(1, kernel.tile.m * solution.cluster.m, rowMultiple), rowMultiple);
    const int64_t n = beyond(1, kernel.tile.n * solution.cluster.n);
    int64_t steps = depth == Depth::shallow ? 0 : kernel.stages * solution.cluster.k + 1 + random.below(2);
    // More than one block of scales.
    if (depth != Depth::shallow && !blockScalesAmong(solution.scalesOfA).empty())
      steps = std::max<int64_t>(steps, 256 / kernel.tile.k);
    return trialFor(solution, m, n, beyond(steps, kernel.tile.k, kernel.limits.depthMultiple), batch,
                    alignment);
  }
  Trial ragged(const Solution& solution, Depth depth, int64_t batch = 1) {
    return ragged(solution, depth, batch, pick(kAlignments, random));
  }

  // The columns of C and D also end on 16 bytes, without which Hopper does not move them by TMA.
  Trial inWholeChunks(const Solution& solution, Depth depth, int64_t batch = 1) {
    return ragged(solution, depth, batch, Alignment::full, 8);
  }

  Trial withACommonEpilogue(const Trial& trial) { return withOneOf(trial, commonEpilogues(), random); }
  // As much of the full epilogue as the trial can have at once.
  Trial loaded(const Trial& trial) {
    return with(trial,
                {"RELU_BIAS", "SWISH_BIAS", "GELU_AUX_BIAS", "vector scaleA", "vector scaleB", "scaleC",
                 "scaleD", "scaleAux", "amax", "device scalars", "alpha vector"},
                random);
  }
  Trial sometimes(const Trial& trial, std::string_view feature) {
    return random.below(2) == 0 ? with(trial, {feature}, random) : trial;
  }

  Solutions everyPath() { return cover(solutions, random, loopOf, loadsOf, outputOf); }
  const Solution& any() { return *pick(solutions, random); }

  const Kernel& kernel = catalog().kernels[GetParam()];
  const Solutions solutions;
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
};

inline std::vector<size_t> kernelsWith(Wanted wanted) try {
  std::vector<size_t> kernels;
  for (size_t kernel = 0; kernel < catalog().kernels.size(); ++kernel) {
    if (!solutionsOf(kernel, wanted).empty()) kernels.push_back(kernel);
  }
  return kernels;
} catch (const std::exception&) {
  return {};  // The tests of whole problems fail with the reason.
}

inline std::string nameOfKernel(const testing::TestParamInfo<size_t>& info) {
  return catalog().kernels[info.param].name;
}

#define GEMMLT_TEST_KERNELS(Suite)                                                               \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(kernelsWith(Suite::wants)), nameOfKernel); \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite)

}  // namespace gemmlt::test
