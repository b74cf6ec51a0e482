#include "python-free-tools/catalog/support.hpp"

#include "kernels/common/support/arguments.hpp"
#include "library/select/support_kernels.hpp"

namespace gemmlt::catalog {

std::vector<Recipe> supportRecipes(std::string_view target) {
  struct Entry {
    Support support;
    std::string_view arguments;
    int32_t threads = support::kThreads;
  };
  const Vendor& vendor = vendorOf(target);
  std::vector<Recipe> recipes;
  if (vendor.flags == nullptr) return recipes;
  for (const Entry& entry :
       {Entry{Support::repack, "RepackArguments"}, Entry{Support::matrixTransform, "TransformArguments"},
        Entry{Support::biasGradient, "GradientArguments", support::GradientArguments::kThreads},
        Entry{Support::groupSetUp, "GroupArguments"}}) {
    Recipe& recipe = recipes.emplace_back();
    Kernel& kernel = recipe.kernel;
    kernel.family = familyOf(entry.support);
    kernel.name = fmt::format("{}_{}", target, kernel.family);
    kernel.threads = entry.threads;
    kernel.teams = entry.threads / (target.starts_with("gfx9") ? 64 : 32);
    recipe.source = &vendor == &kAmd ? "../common/support/entry.hip" : "../common/support/entry.cu";
    recipe.flags = vendor.flags(target);
    recipe.flags.insert(recipe.flags.end(), {"-DGEMMLT_KERNEL_NAME=" + kernel.name,
                                             fmt::format("-DGEMMLT_ARGUMENTS={}", entry.arguments),
                                             fmt::format("-DGEMMLT_THREADS={}", entry.threads)});
  }
  return recipes;
}

}  // namespace gemmlt::catalog
