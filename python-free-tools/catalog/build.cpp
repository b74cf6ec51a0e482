#include "python-free-tools/catalog/build.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "library/catalog/index.hpp"
#include "library/support/file.hpp"
#include "library/support/limits.hpp"
#include "python-free-tools/catalog/compile.hpp"
#include "python-free-tools/catalog/toolchain.hpp"

namespace gemmlt::catalog {
namespace {

namespace fs = std::filesystem;

void writeCatalog(const Catalog& catalog, const std::vector<std::string>& objects,
                  std::string_view extension) {
  const std::string index = encodeIndex(catalog);
  if (index.size() > limits::kIndexBytes)
    fail(kBuildFailed, "the index would have {} bytes; the limit is {}", index.size(), limits::kIndexBytes);
  fs::create_directories(catalog.folder);
  std::set<fs::path> current;
  for (size_t i = 0; i < objects.size(); ++i) {
    if (objects[i].empty()) continue;
    replaceFile(*current.insert(catalog.folder / catalog.kernels[i].file).first, objects[i], kBuildFailed);
  }
  replaceFile(catalog.folder / kIndexFile, index, kBuildFailed);
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(catalog.folder), {})) {
    const bool isCodeObject =
        path.extension() == kCompressedExtension && path.stem().extension() == extension;
    if (!extension.empty() && isCodeObject && !current.contains(path)) fs::remove(path);
  }
}

// The clock falls as the pipe gets busier, so the two limits add like the sides of a right triangle. That
// fits the published rates of loops from 70% to 100% busy. matrix_efficiency is the rate of a usual one.
double efficiencyAt(double busy, double matrixEfficiency) {
  constexpr double kUsualBusy = 0.9;
  const double ofPower = std::max(0.0, std::pow(matrixEfficiency, -2) - std::pow(kUsualBusy, -2));
  return 1 / std::sqrt(std::pow(busy, -2) + ofPower);
}

// A kernel's own entry goes before its family's, and that before its busy share.
auto efficienciesOf(std::span<const Efficiency> listed, std::span<const Recipe> recipes,
                    const ModelConstants& model) {
  decltype(DeviceLogic::efficiencies) efficiencies;
  for (const auto& [entry, value] : listed) {
    bool used = false;
    for (const Kernel& kernel : recipes | std::views::transform(&Recipe::kernel)) {
      if (kernel.name == entry.key()) efficiencies[kernel.name] = value;
      if (kernel.family == entry.key()) efficiencies.emplace(kernel.name, value);
      used |= kernel.name == entry.key() || kernel.family == entry.key();
    }
    if (!used) entry.refuse("efficiency has '{}', which is no family or kernel of this list", entry.key());
  }
  for (const Recipe& recipe : recipes) {
    if (recipe.busy)
      efficiencies.emplace(recipe.kernel.name, efficiencyAt(*recipe.busy, model.matrixEfficiency));
  }
  return efficiencies;
}

}  // namespace

std::vector<Recipe> recipesOf(const TargetLogic& logic) {
  struct Origin {
    std::string name;
    const LogicValue* line;
  };
  std::map<SolutionIndex, Origin> taken;
  std::vector<Recipe> recipes;
  for (const LogicValue& line : logic.tileLines) {
    for (Recipe& recipe : declare(line, targetNamed(logic.target))) {
      auto same =
          std::ranges::find(recipes, recipe.kernel.name, [](const Recipe& old) { return old.kernel.name; });
      if (same == recipes.end()) {
        same = recipes.insert(
            same, {recipe.kernel, {}, recipe.source, recipe.flags, {}, recipe.twinOf, recipe.ownCode});
      } else if (same->kernel != recipe.kernel || same->flags != recipe.flags) {
        line.refuse("an earlier line gives the name {} to a different kernel", recipe.kernel.name);
      }
      if (recipe.busy) same->busy = recipe.busy;
      for (Solution& solution : recipe.solutions) {
        solution.index = indexOfName(solution.name);
        if (const auto [first, added] = taken.emplace(solution.index, Origin{solution.name, &line}); !added) {
          const auto& [name, earlier] = first->second;
          if (name == solution.name) line.refuse("{} is already listed at {}", name, earlier->place());
          line.refuse("{} has the same solution index as {} at {}", solution.name, name, earlier->place());
        }
        same->solutions.push_back(std::move(solution));
      }
    }
  }
  return recipes;
}

Catalog catalogOf(const TargetLogic& logic, std::span<const Recipe> recipes) {
  Catalog catalog{logic.target, {}, logic.devices, {}, {}};
  for (const Recipe& recipe : recipes) {
    for (const Solution& solution : recipe.solutions)
      catalog.solutions.emplace_back(solution).kernel = catalog.kernels.size();
    if (!recipe.twinOf.empty()) {
      Kernel& plain = *std::ranges::find(catalog.kernels, recipe.twinOf, &Kernel::name);
      plain.gatedTwin = catalog.kernels.size();
      plain.limits.gateMultiple = recipe.kernel.limits.gateMultiple;
      plain.limits.maxGateBytes = recipe.kernel.limits.maxGateBytes;
    }
    catalog.kernels.push_back(recipe.kernel);
  }
  for (size_t device = 0; device < logic.efficiencies.size(); ++device)
    catalog.devices[device].efficiencies =
        efficienciesOf(logic.efficiencies[device], recipes, logic.devices[device].model);
  std::ranges::sort(catalog.solutions, {}, &Solution::index);
  if (const auto flaw = flawOf(catalog)) fail(kBuildFailed, "{}", printable(*flaw));
  return catalog;
}

Catalog buildCatalog(const BuildOptions& options) {
  const TargetLogic logic = readLogic(options.logic, options.target);
  std::vector<Recipe> recipes = recipesOf(logic);
  const Toolchain* toolchain = toolchainOf(targetNamed(logic.target));
  if (toolchain != nullptr)
    std::ranges::move(supportRecipes(targetNamed(logic.target)), std::back_inserter(recipes));
  catalogOf(logic, recipes);  // A mistake in the logic should not wait for the compiler.
  const std::vector<std::string> objects = compileAll(recipes, options);

  Catalog catalog = catalogOf(logic, recipes);
  catalog.folder = options.output / logic.target;
  writeCatalog(catalog, objects, toolchain != nullptr ? toolchain->extension : "");
  return catalog;
}

}  // namespace gemmlt::catalog
