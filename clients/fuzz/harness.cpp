#include "clients/fuzz/harness.hpp"

#include <cmath>

#include "library/problem/operations.hpp"
#include "library/select/rules.hpp"
#include "python-free-tools/catalog/build.hpp"

namespace gemmlt::fuzz {

bool accepted(const std::function<void()>& action) try {
  action();
  return true;
} catch (const Error&) {
  return false;
}

void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print("broken: {}\n", promise);
  std::fflush(stdout);
  std::abort();
}

Catalog shippedCatalog(std::string_view target) {
  const catalog::TargetLogic logic = catalog::readLogic(GEMMLT_SOURCE_DIR "/logic", target);
  std::vector<catalog::Recipe> recipes = catalog::recipesOf(logic);
  std::ranges::move(catalog::supportRecipes(catalog::targetNamed(target)), std::back_inserter(recipes));
  return catalog::catalogOf(logic, recipes);
}

Problem problemFor(const Solution& solution, int64_t m, int64_t n, int64_t k) {
  if (solution.operation == Operation::transform3d) return TransformGeometry{k % 32 + 1, m}.problem();
  Problem p{m, n, k, 1, {}, {}, {}, {}, solution.layout, solution.types};
  if (nameOf(p.types).empty()) p.types = allTypeSets().front().types;
  p.operation = solution.operation;
  p.batch = p.operation == Operation::grouped ? 8 : 1;
  p.a.ld = std::max<int64_t>(p.rowsOfA(), 1);
  p.b.ld = std::max<int64_t>(p.rowsOfB(), 1);
  p.c.ld = p.d.ld = m;
  if (solution.scaling() == Scaling::weights) {
    p.scaleA = Scale::ue4m3Per16;
  } else if (solution.scaling() != Scaling::none) {
    p.scaleA = p.scaleB = solution.scaling() == Scaling::mx ? Scale::mx : Scale::vector128;
  }
  if (p.operation == Operation::convolution) ConvolutionGeometry{n, 9, 9, k + 1, m, 3, 3}.applyTo(p);
  return p;
}

void checkPlan(const Selector& selector, const Problem& problem, const Candidate& candidate) {
  const Plan& plan = candidate.plan;
  const Kernel& kernel = selector.catalog().kernelOf(*plan.solution);
  require(!std::isnan(candidate.estimate.microseconds), "estimates can be ordered");
  require(!checkPartition(*plan.solution, Tiling::of(problem, *plan.solution, kernel), plan.partition),
          "a plan can be launched");
  scheduleOf(problem, plan, kernel, selector.device());
}

void selectFrom(const Catalog& catalog) {
  constexpr auto kSizes = std::to_array<std::array<int64_t, 3>>(
      {{1, 1, 0}, {128, 64, 8191}, {4096, 4096, 4096}, {5'326'463, 255, 47}});
  const DeviceLogic& logic = catalog.logicFor(128);
  const Selector selector(catalog, Device::of(logic.name, logic.computeUnits, logic), {});
  for (size_t i = 0; i < catalog.solutions.size(); i += 1 + catalog.solutions.size() / 4) {
    const Solution& solution = catalog.solutions[i];
    for (const auto& [m, n, k] : kSizes) {
      const Problem problem = problemFor(solution, m, n, k);
      for (const auto& [workspace, count] : {std::pair<size_t, size_t>(0, 8), {size_t{32} << 20, 1}}) {
        accepted([&] {
          for (const Candidate& candidate : selector.rank(problem, workspace, count)) {
            require(candidate.plan.workspaceBytes <= workspace, "a plan fits its workspace");
            checkPlan(selector, problem, candidate);
          }
          if (!selector.whyNotRanked(problem, solution, workspace))
            checkPlan(selector, problem, selector.planFor(problem, solution, {}, workspace));
        });
      }
    }
  }
}

}  // namespace gemmlt::fuzz
