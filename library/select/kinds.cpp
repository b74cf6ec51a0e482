#include "library/select/kinds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "library/problem/names.hpp"

namespace gemmlt {
namespace {

// The first part in which two kinds differ.
enum class Difference : uint8_t { operation, types, scaling, layout, none };

bool serves(const TypeSet& offered, TypeSet wanted) {
  if (satisfies(offered.math, wanted.math)) wanted.math = offered.math;
  return offered == wanted;
}

Difference differenceOf(const Problem& problem, const Solution& solution) {
  if (solution.operation != problem.operation) return Difference::operation;
  if (!serves(solution.types, problem.types)) return Difference::types;
  if (!solution.takesScales(problem)) return Difference::scaling;
  return solution.layout != problem.layout ? Difference::layout : Difference::none;
}

std::string_view wordsFor(Operation operation) {
  constexpr std::array kWords{"plain matmuls", "grouped matmuls", "convolutions", "3D transforms"};
  return kWords.at(static_cast<size_t>(operation));
}

std::string_view wordsFor(Scaling scaling) {
  constexpr std::array kWords{"without block scales", "with f32 scales per 128 of K", "with MX scales",
                              "with scales for groups of weights"};
  return kWords.at(static_cast<size_t>(scaling));
}

std::vector<Twins> listFor(const Problem& problem, const Catalog& catalog, const Device& device) {
  std::vector<Twins> list;
  for (const Solution& solution : catalog.solutions) {
    if (differenceOf(problem, solution) != Difference::none) continue;
    auto twins = std::ranges::find_if(list, [&](const Twins& other) {
      return other.any().kernel == solution.kernel && other.any().cluster == solution.cluster &&
             other.any().types == solution.types;
    });
    if (twins == list.end()) {
      const Kernel& kernel = catalog.kernelOf(solution);
      twins = list.insert(twins, {.kernel = &kernel, .widths = {}});
      for (int32_t narrowing = 0; narrowing <= kernel.narrowings; ++narrowing) {
        twins->widths.push_back(
            SolutionCosts::of(solution, kernel, kernel.width() - narrowing * kernel.widthStep, device.logic));
      }
    }
    (solution.streamK ? twins->streamed : twins->whole) = &solution;
  }
  // In the logic file's order, kernels with the same limits are neighbours.
  std::ranges::sort(list, {}, &Twins::kernel);
  for (size_t i = 1; i < list.size(); ++i)
    list[i].newLimits = list[i].kernel->limits != list[i - 1].kernel->limits;
  return list;
}

}  // namespace

const std::vector<Twins>& Kinds::solutionsFor(const Problem& problem, const Catalog& catalog,
                                              const Device& device) {
  const TypeSet& types = problem.types;
  const Key key{types.a,          types.b,           types.output,   types.math,     problem.layout.a,
                problem.layout.b, problem.operation, problem.scaleA, problem.scaleB, problem.outScale};
  const std::scoped_lock lock(mutex_);
  auto found = lists_.find(key);
  if (found == lists_.end()) found = lists_.emplace(key, listFor(problem, catalog, device)).first;
  return found->second;
}

std::optional<std::string> otherKind(const Problem& problem, const Solution& solution) {
  switch (differenceOf(problem, solution)) {
    case Difference::operation: return fmt::format("it is for {}", wordsFor(solution.operation));
    case Difference::types: return fmt::format("it is for the types {}", nameOf(solution.types));
    case Difference::scaling:
      if (solution.outScale != problem.outScale)
        return solution.outScale == Scale::none ? "it writes no out scales"
                                                : "it is for gates with out scales";
      if (solution.scaling() == Scaling::f32Per128 && problem.scaling() == Scaling::f32Per128)
        return fmt::format("it needs {} to have 128x128 scales",
                           solution.scalesOfA.has(problem.scaleA) != problem.transposed ? 'B' : 'A');
      return fmt::format("it is for operands {}", wordsFor(solution.scaling()));
    case Difference::layout: return fmt::format("it is for the layout {}", nameOf(solution.layout));
    default: return std::nullopt;
  }
}

std::string whatIsMissing(const Problem& problem, const Catalog& catalog) {
  Difference nearest = Difference::operation;
  for (const Solution& solution : catalog.solutions)
    nearest = std::max(nearest, differenceOf(problem, solution));
  if (nearest == Difference::operation) return std::string(wordsFor(problem.operation));

  std::string text = fmt::format("the types {}", nameOf(problem.types));
  if (problem.operation != Operation::matmul)
    text = fmt::format("{} of {}", wordsFor(problem.operation), text);
  if (nearest == Difference::scaling || (nearest == Difference::layout && problem.scaling() != Scaling::none))
    text += fmt::format(" {}", wordsFor(problem.scaling()));
  if (nearest != Difference::types && problem.outScale != Scale::none) text += ", and out scales";
  if (nearest == Difference::types) {
    std::vector<NamedTypeSet> offered;
    for (const Solution& solution : catalog.solutions) {
      if (solution.operation == problem.operation) offered.push_back({{}, {}, solution.types});
    }
    const TypeSet near = nearestTo(problem.types, offered);
    text += fmt::format("; the nearest that it has are {}: A {}, B {} and D {}", nameOf(near),
                        benchName(near.a), benchName(near.b), benchName(near.output));
  }
  if (nearest == Difference::layout) text += fmt::format(" in the layout {}", nameOf(problem.layout));
  return text;
}

}  // namespace gemmlt
