#include "kernels/common/support/arguments.hpp"
#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {

std::vector<Recipe> supportRecipes(const Target& target) {
  struct Entry {
    std::string_view name;
    ArgumentLayout layout;
    std::string_view type;
    int32_t threads = support::kThreads;
  };
  using enum ArgumentLayout;
  constexpr Entry kEntries[]{
      {"repack", repack, "RepackArguments"},
      {"matrix_transform", matrixTransform, "TransformArguments"},
      {"bias_gradient", biasGradient, "GradientArguments", support::GradientArguments::kThreads},
      {"recomputed_gradient", recomputedGradient, "RecomputingArguments",
       support::RecomputingArguments::kThreads},
      {"group_set_up", groupSetUp, "GroupArguments"}};
  std::vector<Recipe> recipes;
  for (const Entry& entry : kEntries) {
    Recipe& recipe = recipes.emplace_back();
    Kernel& kernel = recipe.kernel;
    kernel.name = fmt::format("{}_{}", target.codeTarget(), entry.name);
    kernel.family = "support";
    kernel.arguments = entry.layout;
    kernel.threads = entry.threads;
    recipe.source = "common/support/entry.hip";
    recipe.flags = {fmt::format("-DGEMMLT_ARGUMENTS={}", entry.type),
                    fmt::format("-DGEMMLT_THREADS={}", entry.threads)};
    // They have few workgroups, and ptxas would spill to make room for two on a compute unit.
    if (entry.layout == groupSetUp || entry.layout == recomputedGradient)
      recipe.flags.emplace_back("-DGEMMLT_OCCUPANCY=1");
    if (target.architecture.mx && entry.layout == repack) recipe.flags.emplace_back("-DGEMMLT_MX");
  }
  return recipes;
}

}  // namespace gemmlt::catalog
